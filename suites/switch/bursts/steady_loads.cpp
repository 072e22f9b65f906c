#include <fmt/format.h>

#include <algorithm>

#include "checkers/figures/statistics.h"
#include "checkers/streams/citations.h"
#include "checkers/streams/loss_causes.h"
#include "checkers/streams/performance.h"
#include "engine/probes/switch_fixture.h"
#include "engine/streams/burst_fixture.h"
#include "harness/spec/queueing.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

/// RFC 2544 §24 and §26.3 give the length of a trial, and the steps from 100% down.
constexpr Duration full_trial_time = 60s;
constexpr int load_steps = 10;
/// Senders in step would meet a full queue in the same order each time, and one would starve by no
/// fault of the switch. So their rates differ, by up to this share.
constexpr double rate_spread = 0.05;
/// The senders of an incast offer this many times the port's rate between them.
constexpr double incast_load = 1.9;

/// Returns the share of a trial's frames that was lost, in per cent. The upper bound also counts
/// what the tester sent too late, since the switch might have lost that at the full rate.
Estimate loss_rate(const TrafficRecord& record) {
  const auto& stream = record.streams.front();
  const auto counts = stream.counts(trial_phase);
  const auto percent = [&](std::uint64_t frames) {
    return 100 * static_cast<double>(frames) / static_cast<double>(std::max(counts.sent, 1UL));
  };
  const auto lost = percent(counts.lost);
  const auto delivered = delivered_rate(stream, trial_phase).low / stream.plan.rate().bps;
  // A frame or two at the ends of a trial is the rounding of its rate.
  const auto shortfall = 100 * (1 - delivered) - percent(2);
  return {.value = lost,
          .low = percent(counts.lost - record.excusable_loss(stream, trial_phase)),
          .high = std::max(lost, shortfall)};
}

/// Judges the worst loss at one frame size, and returns the loss against the load.
Series sweep_loads(BurstFixture& test, std::size_t frame_size) {
  const auto& limit = test.settings.frame_loss;
  const auto is_clear = [&](const TrafficRecord& record) {
    return !limit.value || is_judged(loss_rate(record).at_most(*limit.value));
  };
  Series curve{.label = fmt::format("{} bytes", frame_size)};
  Estimate worst;
  std::optional<TrafficRecord> worst_traffic;
  int clean_in_a_row = 0;
  for (int step = load_steps; step > 0 && clean_in_a_row < 2; --step) {
    auto offer = test.full_offer(frame_size);
    auto& rate = offer.loads.front().rate;
    rate.bps *= static_cast<double>(step) / load_steps;
    const auto record = test.trial(offer, is_clear);
    const auto loss = loss_rate(record);
    clean_in_a_row = loss.value == 0 ? clean_in_a_row + 1 : 0;
    curve.x.insert(curve.x.begin(), rate.bps);
    curve.y.insert(curve.y.begin(), loss.value);
    if (loss.value > worst.value) worst_traffic = record;
    worst = highest(worst, loss);
  }

  const auto name = fmt::format("frame-loss-{}", frame_size);
  test.findings.measure(name, certain_figure(worst, "%"));
  auto finding = judge_limit(queueing::frame_loss, name, worst, "%", limit);
  if (worst_traffic) {
    const auto& stream = worst_traffic->streams.front();
    finding.observed = fmt::format("at {} {}: {}", format_quantity(stream.plan.rate().bps, "b/s"),
                                   stream.route(), finding.observed);
    if (finding.verdict == Verdict::fail) {
      finding.frames = cite_loss(test.attempt.evidence, stream, trial_phase);
      finding.cause = explain_loss(*worst_traffic, trial_phase);
    }
  }
  test.findings.add(finding, Basis::certain);
  return curve;
}

// RFC 2544 §26.3: the load falls from 100% in steps of 10%, until two trials in a row lose nothing.
void loss_is_within_limit(BurstFixture& test) {
  if (test.settings.trial_time < full_trial_time) {
    test.note_shortened(fmt::format("a trial lasts {}, where RFC 2544 asks for {}",
                                    format_duration(test.settings.trial_time),
                                    format_duration(full_trial_time)));
  }
  Chart chart{.title = "Frame loss against the offered load", .x_unit = "b/s", .y_unit = "%"};
  for (const auto size : test.settings.frame_sizes) chart.series.push_back(sweep_loads(test, size));
  test.attempt.result.charts.push_back(chart);
}

/// `splitter` sends half its line rate to each of the others, and `free` overloads `congested`.
void judge_blocking(BurstFixture& test, const PortConfig& splitter, const PortConfig& congested,
                    const PortConfig& free) {
  const auto full = full_load * test.speed(congested).bps;
  const Offer offer{.loads = {{&splitter, &free, {full / 2}},
                              {&splitter, &congested, {full / 2}},
                              {&free, &congested, {full * (1 - rate_spread)}}},
                    .frame_size = test.largest_frame()};
  const auto is_clear = [](const TrafficRecord& record) {
    const auto& stream = record.streams.front();
    const auto lost = stream.counts(trial_phase).lost;
    return lost == 0 || lost > record.excusable_loss(stream, trial_phase);
  };
  const auto record = test.overload(offer, congested, is_clear);
  const auto& stream = record.streams.front();
  const auto counts = stream.counts(trial_phase);
  Finding finding{.requirement = std::string(queueing::no_blocking.id),
                  .verdict = counts.lost == 0 ? Verdict::pass : Verdict::fail,
                  .expected = "no loss " + stream.route(),
                  .observed = fmt::format(
                      "{} of {} frames {} were lost, while {} also fed the congested {}",
                      counts.lost, counts.sent, stream.route(), splitter.name, congested.name)};
  if (!is_clear(record)) finding.leave_undecided("the tester sent a burst to make up for a stall");
  if (finding.verdict == Verdict::fail)
    finding.frames = cite_loss(test.attempt.evidence, stream, trial_phase);
  test.findings.add(finding, Basis::certain);
}

// RFC 8239 §5: the roles go round the ports. The free port also sends, so three ports are enough.
void free_port_is_not_blocked(BurstFixture& test) {
  auto ports = test.like_ports();
  // The port to host3 may be shaped, so host3 only sends, and only where it is needed.
  const auto* host3 = test.port("host3");
  std::erase(ports, host3);
  const auto count = ports.size();
  for (std::size_t i = 0; i < count; ++i) {
    const auto* splitter = count > 2 ? ports[(i + 2) % count] : host3;
    judge_blocking(test, *splitter, *ports[i], *ports[(i + 1) % count]);
  }
}

/// Returns what a sender got through, in per cent of an equal share. What any sender sent late may
/// have taken another's place in the queue.
Estimate sender_share(const TrafficRecord& record, const StreamRecord& stream, Duration lateness) {
  const auto all = record.counts(trial_phase);
  const auto own = stream.counts(trial_phase);
  const auto equal = static_cast<double>(std::max(all.sent - all.lost, 1UL)) /
                     static_cast<double>(record.streams.size());
  const auto arrived = static_cast<double>(own.sent - own.lost);
  const auto moved = std::max(static_cast<double>(own.catch_up),
                              to_seconds(lateness) * stream.plan.packets_per_second);
  return {.value = 100 * arrived / equal,
          .low = 100 * std::max(arrived - moved, 0.0) / equal,
          .high = 100 * (arrived + moved) / equal};
}

Offer incast_offer(const BurstFixture& test) {
  const auto ports = test.like_ports();
  const auto* receiver = ports.front();
  const auto senders = static_cast<double>(ports.size() - 1);
  const auto fastest = incast_load * test.speed(*receiver).bps / senders;
  Offer offer{.frame_size = test.largest_frame()};
  for (std::size_t i = 1; i < ports.size(); ++i) {
    const auto slower_by = rate_spread * static_cast<double>(i - 1) / (senders - 1);
    offer.loads.push_back({ports[i], receiver, {fastest * (1 - slower_by)}});
  }
  return offer;
}

// RFC 8239 §6 has many ports send to one. Here all are stateless, and offer more than their share.
void no_sender_starves(BurstFixture& test) {
  const auto& limit = test.settings.sender_share;
  const auto share_of_stream = [&](const TrafficRecord& record, const StreamRecord& stream) {
    return sender_share(record, stream, test.lateness(record, trial_phase.front()));
  };
  const auto is_clear = [&](const TrafficRecord& record) {
    return std::ranges::all_of(record.streams, [&](const StreamRecord& stream) {
      return is_judged(share_of_stream(record, stream).at_least(limit.value.value_or(0)));
    });
  };
  const auto record = test.overload(incast_offer(test), *test.port("host2"), is_clear);

  auto chart = bar_chart("What each sender got, of an equal share", "%");
  std::vector<double> shares;
  for (const auto& stream : record.streams) {
    const auto share = share_of_stream(record, stream);
    const auto name = "share-of-" + stream.from;
    shares.push_back(share.value);
    chart.series.push_back({.label = stream.from, .y = {share.value}});
    test.findings.measure_aside(name, certain_figure(share, "%"));
    auto finding = judge_limit(queueing::sender_share, name, share, "%", limit);
    if (finding.verdict == Verdict::fail)
      finding.frames = cite_loss(test.attempt.evidence, stream, trial_phase);
    test.findings.add(finding, Basis::certain);
  }
  test.attempt.result.charts.push_back(chart);
  test.findings.measure("senders", certain_figure(exactly(shares.size()), "ports"));
  test.findings.measure("fairness", certain_figure(exactly(100 * jain_index(shares)), "%"));
}

}  // namespace

Recipes burst_load_cases() {
  return BurstSuite::of({
      {.id = "switch/bursts/frame-loss",
       .title = "Frame loss rate by RFC 2544",
       .requirements = {queueing::frame_loss},
       .script = loss_is_within_limit,
       .needs = {.ports = {"host1"}}},
      {.id = "switch/bursts/head-of-line",
       .title = "Head-of-line blocking by RFC 8239",
       .requirements = {queueing::no_blocking},
       .script = free_port_is_not_blocked,
       .needs = {.ports = {"host1", "host3"}}},
      {.id = "switch/bursts/incast",
       .title = "Each sender's share when all ports send to one",
       .requirements = {queueing::sender_share},
       .script = no_sender_starves,
       .needs = {.ports = {"host1", "host3"}}},
  });
}

}  // namespace wireproof
