#include "checkers/switch/link_health.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

/// Frames that the tester's counts and a device's may differ by, since they are read at different
/// times while LLDP and routing protocols go on.
double background_frames(double seconds) { return 20 + 5 * seconds; }

/// Gathers the breaches of one rule over the interfaces.
class Tally {
 public:
  Tally(const Requirement& rule, std::string expected)
      : rule_(rule), expected_(std::move(expected)) {}

  void look(const InterfaceRecord& interface) { seen_.insert(interface.name); }
  void object(Verdict verdict, std::string text) {
    verdict_ = std::max(verdict_, verdict);
    objections_.push_back(std::move(text));
  }
  void add_to(std::vector<Finding>& findings) const {
    if (seen_.empty()) return;
    findings.push_back({std::string(rule_.id), verdict_, expected_,
                        objections_.empty()
                            ? fmt::format("so it was on {} interfaces", seen_.size())
                            : fmt::format("{}", fmt::join(objections_, "; "))});
  }

 private:
  const Requirement& rule_;
  std::string expected_;
  std::set<std::string> seen_;
  Verdict verdict_ = Verdict::pass;
  std::vector<std::string> objections_;
};

void judge_errors(const InterfaceRecord& interface, Tally& tally) {
  for (const auto* counter : {"fcs-errors", "fec-uncorrected"}) {
    const auto rise = interface.rise(counter);
    if (!rise) continue;
    tally.look(interface);
    if (*rise == 0) continue;
    tally.object(breach_of(fabric::clean_links),
                 fmt::format("{} on {} rose by {}", counter, interface.name, *rise));
  }
}

void judge_carrier(const InterfaceRecord& interface, Tally& tally) {
  const auto changes = interface.rise("carrier-changes");
  if (!changes) return;
  tally.look(interface);
  if (*changes == 0) return;
  const auto text = fmt::format("the carrier of {} changed {} times", interface.name, *changes);
  if (!interface.wire) return tally.object(Verdict::fail, text);
  tally.object(Verdict::inconclusive, text + ", for which the tester's port may be to blame");
}

/// A device may leave what it drops out of rx-packets, and may count in tx-packets the pause
/// frames that the tester never sees.
void judge_counts(const InterfaceRecord& interface, const WireCounts& wire, double slack,
                  Tally& tally) {
  const auto check = [&](const char* counter, std::uint64_t frames, double fewer, double more) {
    const auto rise = interface.rise(counter);
    if (!rise || static_cast<double>(frames) < 2 * slack) return;
    tally.look(interface);
    const auto excess = static_cast<double>(*rise) - static_cast<double>(frames);
    if (excess >= -fewer && excess <= more) return;
    tally.object(breach_of(fabric::true_counters),
                 fmt::format("{} on {} rose by {}, and the wire carried {}", counter,
                             interface.name, *rise, frames));
  };
  const auto dropped =
      interface.rise("rx-drops").value_or(0) + interface.rise("fcs-errors").value_or(0);
  check("rx-packets", wire.sent, slack + static_cast<double>(dropped), slack);
  check("tx-packets", wire.received, slack, INFINITY);
}

}  // namespace

std::optional<std::uint64_t> InterfaceRecord::rise(const std::string& counter) const {
  if (!before.contains(counter) || !after.contains(counter)) return std::nullopt;
  if (after.at(counter) < before.at(counter)) return std::nullopt;
  return after.at(counter) - before.at(counter);
}

std::vector<Finding> judge_link_health(const std::vector<InterfaceRecord>& interfaces,
                                       double seconds) {
  Tally errors(fabric::clean_links, "no FCS error and no uncorrected FEC codeword");
  Tally carrier(fabric::steady_links, "no change of carrier");
  Tally counts(fabric::true_counters, "the counts of the tester's ports");
  for (const auto& interface : interfaces) {
    if (interface.disturbed) continue;
    judge_errors(interface, errors);
    judge_carrier(interface, carrier);
    if (interface.wire)
      judge_counts(interface, *interface.wire, background_frames(seconds), counts);
  }
  std::vector<Finding> findings;
  for (const auto* tally : {&errors, &carrier, &counts}) tally->add_to(findings);
  return findings;
}

Metrics link_health_metrics(const std::vector<InterfaceRecord>& interfaces) {
  Metrics metrics;
  for (const auto& [counter, unit] : {std::pair{"fcs-errors", "frames"},
                                      {"fec-corrected", "codewords"},
                                      {"fec-uncorrected", "codewords"},
                                      {"carrier-changes", "changes"}}) {
    for (const auto& interface : interfaces) {
      const auto rise = interface.rise(counter);
      if (!rise) continue;
      metrics[counter].unit = unit;
      metrics[counter].value += static_cast<double>(*rise);
    }
  }
  return metrics;
}

}  // namespace wireproof
