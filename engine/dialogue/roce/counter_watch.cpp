#include "engine/dialogue/roce/counter_watch.h"

#include <fmt/core.h>

#include "harness/base/nearest.h"

namespace wireproof {

CounterWatch::CounterWatch(Dialogue& dialogue, const std::string& event)
    : dialogue_(dialogue), event_(event) {
  const auto& names = dialogue.nic().config.counters;
  if (!names.contains(event)) return;
  name_ = names.at(event);
  before_ = read();
}

std::uint64_t CounterWatch::read() const {
  const auto& site = dialogue_.nic();
  dialogue_.loop().sleep(site.device.counter_age);
  const auto counters = site.host.counters();
  if (counters.contains(name_)) return counters.at(name_);
  std::vector<std::string> names;
  for (const auto& entry : counters) names.push_back(entry.first);
  throw TesterError(
      fmt::format("{} has no counter '{}'{}", site.device.name, name_, nearest_hint(name_, names)));
}

void CounterWatch::expect_rise(Connection& qp, std::uint64_t count, Rule rule) const {
  const std::string id(rule.requirement.id);
  if (name_.empty()) {
    return qp.add({id, Verdict::skip, "a counter for " + event_, "the testbed names none"});
  }
  const auto rise = static_cast<std::uint32_t>(read() - before_);  // some are 32 bits wide
  qp.add({id, rise == count ? Verdict::pass : Verdict::fail,
          fmt::format("{} to rise by {}, as the wire shows", name_, count),
          fmt::format("it rose by {}", rise)});
}

}  // namespace wireproof
