#include <fmt/format.h>

#include "checkers/srv6/behaviours.h"
#include "engine/probes/counter_rise.h"
#include "engine/probes/held_queue.h"
#include "harness/spec/switch_ports.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

constexpr std::size_t counted_samples = 100;

/// The queue fills from empty, so that many packets pass unmarked too. None is sent as CE, which
/// some switches count as a mark of their own.
bool expect_marks_counted(SwitchFixture& test, IpVersion version, Ecn ecn) {
  auto plan = test.flow("host1", "host3", test.settings.dscp.lossless, version);
  plan.packet.ip.ecn = ecn;
  plan.kept_bytes = header_bytes;
  const auto comparison = compare_counter(test, "host3", "ecn-marked", [&] {
    const auto before = count_marks(test);
    hold_above_threshold(test, plan, counted_samples);
    const auto after = count_marks(test);
    const auto marked = after.marked - before.marked;
    if (marked == 0) throw Inconclusive("the switch marked nothing above its high threshold");
    // A packet that was lost may have been marked and counted first.
    const auto lost = after.lost - std::min(before.lost, after.lost);
    return CountRange{.least = marked, .most = marked + lost};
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
       .needs = {.ports = {"host2", "host3"}, .features = {"congestion", "ecn"}}},
  });
}

}  // namespace wireproof
