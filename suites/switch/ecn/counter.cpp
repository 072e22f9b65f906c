#include <fmt/format.h>

#include <algorithm>

#include "checkers/srv6/behaviours.h"
#include "engine/probes/congestion.h"
#include "engine/probes/counter_rise.h"
#include "harness/spec/switch_ports.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

constexpr std::size_t counted_samples = 100;

/// Returns how many marks the flows from the `first`th on have had. A packet that was lost may have
/// been marked and counted first.
CountRange marks_since(const SwitchFixture& test, std::size_t first) {
  CountRange marks;
  const auto& flows = test.ports.flows();
  for (auto number = first; number < flows.size(); ++number) {
    const auto marked = std::ranges::count_if(flows[number].arrived, is_marked);
    marks.least += marked;
    marks.most += marked + flows[number].lost();
  }
  return marks;
}

/// The queue fills from empty, so that many packets pass unmarked too. None is sent as CE, which
/// some switches count as a mark of their own.
bool expect_marks_counted(SwitchFixture& test, IpVersion version, Ecn ecn) {
  auto plan = test.flow("host1", "host3", test.settings.dscp.lossless, version);
  plan.packet.ip.ecn = ecn;
  plan.kept_bytes = header_bytes;
  const auto comparison = compare_counter(test, "host3", "ecn-marked", [&] {
    const auto first = test.ports.flows().size();
    hold_above_threshold(test, plan, counted_samples);
    const auto marks = marks_since(test, first);
    if (marks.least == 0) throw Inconclusive("the switch marked nothing above its high threshold");
    return marks;
  });
  const auto cause =
      fmt::format("the marks on {} over IPv{}", name(ecn), static_cast<unsigned>(version));
  return comparison.judge(test, switch_ports::counts_marks, cause);
}

void marks_are_counted(SwitchFixture& test) {
  for (const auto version : test.versions()) {
    for (const auto ecn : {Ecn::ect0, Ecn::ect1}) {
      if (!expect_marks_counted(test, version, ecn)) return;
    }
  }
}

}  // namespace

Recipes ecn_counter_cases() {
  return SwitchSuite::of({
      {.id = "switch/ecn/counter",
       .title = "The switch counts the marks that the wire shows",
       .requirements = {switch_ports::counts_marks},
       .script = marks_are_counted,
       .needs = {.ports = {"host3"}, .features = {"bottleneck", "ecn"}}},
  });
}

}  // namespace wireproof
