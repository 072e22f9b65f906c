#include "engine/dialogue/roce/counter_watch.h"

#include <fmt/core.h>

#include "harness/base/nearest.h"

namespace wireproof {

CounterWatch::CounterWatch(const NicSession& session, const std::string& event)
    : session_(session), event_(event) {
  const auto& names = session.nic.config.counters;
  if (!names.contains(event)) return;
  name_ = names.at(event);
  before_ = read();
}

std::uint64_t CounterWatch::read() const {
  const auto& nic = session_.nic;
  session_.listen(nic.device.counter_age);
  const auto counters = nic.host.counters();
  if (counters.contains(name_)) return counters.at(name_);
  std::vector<std::string> names;
  names.reserve(counters.size());
  for (const auto& [name, value] : counters) names.push_back(name);
  throw TesterError(
      fmt::format("{} has no counter '{}'{}", nic.device.name, name_, nearest_hint(name_, names)));
}

void CounterWatch::expect_rise(NicQueuePair& qp, std::uint64_t count, const StepRule& rule) const {
  if (name_.empty()) {
    if (!rule.can_pass) return;
    session_.findings.not_applicable(rule.requirement,
                                     "the testbed names no counter for " + event_);
    return;
  }
  const auto rise = static_cast<std::uint32_t>(read() - before_);  // Some are 32 bits wide.
  qp.check(rule, rise == count, fmt::format("{} to rise by {}, as the wire shows", name_, count),
           fmt::format("{} rose by {}", name_, rise));
}

void need_counter(const NicSession& session, std::initializer_list<const char*> events) {
  const auto is_named = [&](const char* event) {
    return session.nic.config.counters.contains(event);
  };
  session.need(std::ranges::any_of(events, is_named), "whose counters the testbed names");
}

}  // namespace wireproof
