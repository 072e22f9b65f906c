#include <fmt/format.h>

#include <algorithm>

#include "checkers/figures/statistics.h"
#include "checkers/srv6/behaviours.h"
#include "engine/probes/congestion.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/fabric.h"
#include "harness/spec/switching.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

/// For a curve that rises to 50%. A gentler one takes more, up to 50 times as many.
constexpr std::size_t samples_per_depth = 400;
/// A switch that counts cells finds a queue this much deeper than its bytes, or a little shallower.
constexpr double cell_overhead = 1.25;
constexpr double threshold_rounding = 0.95;

bool is_marked(const Seen& packet) { return packet.ip().header.ecn == Ecn::ce; }

double configured_chance(const SwitchSettings::Marking& marking, double depth) {
  if (depth > marking.high) return 1;
  return std::max(marking.probability * (depth - marking.low) / (marking.high - marking.low), 0.0);
}

struct CurvePoint {
  Estimate depth;
  std::size_t marked = 0;
  std::size_t samples = 0;
  Frames first_marked;
  Frames first_unmarked;

  std::string text() const {
    return fmt::format("{} of {} packets were marked with {} queued", marked, samples,
                       format_quantity(depth.value, "B"));
  }
};

/// With no depth, above the high threshold.
CurvePoint measure_depth(SwitchTrial& t, std::optional<double> bytes) {
  auto plan = t.flow("host1", "host3", t.settings.dscp.lossless);
  plan.vary = [](TestPacket& packet, std::uint32_t sequence) {
    packet.ip.ecn = sequence % 2 == 0 ? Ecn::ect0 : Ecn::ect1;
  };
  plan.kept_bytes = 160;
  const auto gentleness = bytes > t.settings.marking.low
                              ? std::clamp(0.5 / t.settings.marking.probability, 1.0, 50.0)
                              : 1;
  const auto held =
      bytes ? hold_queue(t, plan, *bytes, static_cast<std::size_t>(samples_per_depth * gentleness))
            : hold_above_threshold(t, plan, samples_per_depth);
  CurvePoint point{held.depth, 0, held.samples.size()};
  for (const auto* packet : held.samples) {
    point.marked += is_marked(*packet) ? 1 : 0;
    auto& example = is_marked(*packet) ? point.first_marked : point.first_unmarked;
    if (example.empty()) example = cite_both(held.flow, *packet);
  }

  return point;
}

/// Classic RED spaces its marks evenly, which up to doubles their share.
void judge_point(SwitchTrial& t, const CurvePoint& point) {
  const auto least = configured_chance(t.settings.marking, point.depth.low * threshold_rounding);
  const auto most =
      std::min(2 * configured_chance(t.settings.marking, point.depth.high * cell_overhead), 1.0);
  const auto share = share_of(point.marked, point.samples, verdict_confidence);
  t.require(switching::marking_curve, share.high >= least && share.low <= most,
            fmt::format("{:.3g}% to {:.3g}% marked at that depth", 100 * least, 100 * most),
            point.text(), share.low > most ? point.first_marked : point.first_unmarked);
}

Chart curve_chart(const SwitchSettings::Marking& marking, const std::vector<CurvePoint>& points) {
  Series measured{"measured, with 95% intervals"};
  for (const auto& point : points) {
    const auto share = share_of(point.marked, point.samples, usual_confidence);
    measured.x.push_back(point.depth.value);
    measured.y.push_back(100 * share.value);
    measured.low.push_back(100 * share.low);
    measured.high.push_back(100 * share.high);
  }
  const Series configured{"configured",
                          {0, marking.low, marking.high, marking.high, measured.x.back()},
                          {0, 0, 100 * marking.probability, 100, 100}};
  return {"Marked packets against queue depth", "B", "%", {measured, configured}};
}

void judge_thresholds(SwitchTrial& t, const std::vector<CurvePoint>& points) {
  const auto& rule = switching::marking_thresholds;
  const auto& [below, above] = std::tie(points.front(), points.back());
  t.require(rule, below.marked == 0, "no mark below the low threshold", below.text(),
            below.first_marked);
  t.require(rule, above.marked == above.samples, "every packet marked above the high threshold",
            above.text(), above.first_unmarked);
  double due = 0;
  std::size_t marked = 0;
  for (std::size_t i = 1; i + 1 < points.size(); ++i) {
    due += static_cast<double>(points[i].samples) *
           configured_chance(t.settings.marking, points[i].depth.low * threshold_rounding);
    marked += points[i].marked;
  }
  if (t.settings.marking.probability == 0) return;
  if (due < 20)
    return t.judge(switching::marking_curve, Verdict::inconclusive, "marks between the thresholds",
                   "the slope is too gentle to measure");
  t.require(rule, marked != 0, "marks between the thresholds",
            fmt::format("{} were marked between the thresholds", marked));
}

void marks_follow_the_curve(SwitchTrial& t) {
  const auto& marking = t.settings.marking;
  const CounterRise counter(t, "host3", "ecn-marked");
  std::vector points{measure_depth(t, marking.low / 2)};
  for (const auto share : {0.15, 0.35, 0.55, 0.75, 0.9})
    points.push_back(measure_depth(t, std::lerp(marking.low, marking.high, share)));
  points.push_back(measure_depth(t, {}));
  std::size_t marked = 0;
  for (const auto& flow : t.bench.flows()) marked += std::ranges::count_if(flow.arrived, is_marked);
  for (const auto& point : points) judge_point(t, point);
  judge_thresholds(t, points);
  t.context.result.charts.push_back(curve_chart(marking, points));
  t.measure("marked", exactly(marked), "packets");
  const auto counted = counter.read();
  if (!counted)
    return t.judge(fabric::true_counters, Verdict::skip, "a count of marks",
                   "the switch has no ecn-marked counter");
  t.measure("marks-counted", exactly(*counted), "packets");
  t.require(fabric::true_counters, *counted == marked,
            fmt::format("ecn-marked to rise by {}, as the wire shows", marked),
            fmt::format("it rose by {}", *counted));
}

Ecn ecn_of(std::uint32_t sequence) {
  return sequence % 16 == 0 ? Ecn::not_ect : static_cast<Ecn>(1 + sequence % 3);
}

/// Judges the first packet that has a `fault`, among those that were sent with this ECN value.
void require_of_all(SwitchTrial& t, const Requirement& rule, const HeldQueue& held, Ecn sent,
                    const std::string& expected,
                    const std::function<const char*(const Seen&)>& fault) {
  std::size_t count = 0;
  for (const auto* packet : held.samples) {
    if (ecn_of(packet->sequence) != sent) continue;
    ++count;
    if (const auto* wrong = fault(*packet))
      return void(t.require(rule, false, expected, wrong, cite_both(held.flow, *packet)));
  }
  // A congested queue may drop Not-ECT, and with it none was marked.
  if (count != 0 || sent == Ecn::not_ect)
    t.require(rule, true, expected, fmt::format("so it was in {} packets", count));
}

const char* damage_to(const Seen& packet) {
  if (!header_checksum_ok(packet.ip())) return "a marked packet has a wrong IPv4 checksum";
  const auto roce = decode_roce_frame(packet.frame);
  return roce && roce->icrc_ok() ? nullptr : "a marked packet has a wrong iCRC";
}

void marks_are_clean(SwitchTrial& t) {
  for (const auto version : t.versions()) {
    auto plan = t.flow("host1", "host3", t.settings.dscp.lossless, version);
    plan.vary = [](TestPacket& packet, std::uint32_t sequence) {
      packet.ip.ecn = ecn_of(sequence);
    };
    // A sixteenth more, in case it drops Not-ECT.
    const auto held = hold_above_threshold(t, plan, 200, 16.0 / 15);
    const auto was_marked = [](const Seen* packet) {
      return ecn_of(packet->sequence) == Ecn::ect0 && is_marked(*packet);
    };
    if (std::ranges::none_of(held.samples, was_marked))
      throw Inconclusive("the switch marked nothing above its high threshold");
    const auto over = fmt::format(" over IPv{}", static_cast<unsigned>(version));
    require_of_all(t, switching::marks_only_ect, held, Ecn::not_ect, "Not-ECT stays so" + over,
                   [](const Seen& packet) {
                     return packet.ip().header.ecn == Ecn::not_ect
                                ? nullptr
                                : "a Not-ECT packet got other ECN bits";
                   });
    require_of_all(
        t, switching::marks_only_ect, held, Ecn::ce, "CE stays so" + over,
        [](const Seen& packet) { return is_marked(packet) ? nullptr : "a packet lost its CE"; });
    for (const auto ecn : {Ecn::ect0, Ecn::ect1}) {
      require_of_all(t, switching::marks_cleanly, held, ecn,
                     fmt::format("valid checksums in a marked {}{}", name(ecn), over), damage_to);
    }
  }
}

void marks_come_first(SwitchTrial& t) {
  const auto [flow, pause] = provoke_pause(t);
  const auto early =
      std::ranges::count_if(flow.arrived, [&, &log = flow, time = pause.time](const Seen& packet) {
        return is_marked(packet) && log.sent[packet.sequence].time <= time;
      });
  t.require(switching::marking_curve, early != 0,
            "marks on packets that were sent before the first pause",
            fmt::format("{} packets that were sent before the first pause were marked", early),
            {cite(pause, "the first pause")});
}

}  // namespace

SwitchCases marking_cases() {
  using namespace switching;
  return {{"switch/ecn/marking-curve",
           "The share of marked packets follows the queue's depth",
           {marking_curve, marking_thresholds, fabric::true_counters},
           {"host3"},
           {"bottleneck", "ecn"},
           marks_follow_the_curve},
          {"switch/ecn/clean-marks",
           "Only ECT is marked, and a mark spoils no checksum",
           {marks_only_ect, marks_cleanly},
           {"host3"},
           {"bottleneck", "ecn"},
           marks_are_clean},
          {"switch/ecn/before-pause",
           "Marking begins before PFC does",
           {marking_curve},
           {"host3"},
           {"bottleneck", "classes", "ecn", "pfc"},
           marks_come_first}};
}

}  // namespace wireproof
