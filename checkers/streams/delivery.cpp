#include "checkers/streams/delivery.h"

#include <fmt/core.h>

#include "checkers/streams/citations.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

using Field = std::uint64_t PacketCounts::*;

double share_of(const PacketCounts& counts, Field field) {
  return static_cast<double>(counts.*field) / static_cast<double>(std::max(counts.sent, 1UL));
}

/// The stream with the highest share of packets counted in a field.
struct Worst {
  Worst(const TrafficRecord& traffic, const Phases& phases, Field counted) : field(counted) {
    for (const auto& candidate : traffic.streams) {
      const auto its = candidate.counts(phases);
      all_sent += its.sent;
      too_few = too_few || its.sent < 2UL * candidate.plan.flows;
      if (stream == nullptr || share_of(its, field) > share_of(counts, field)) {
        stream = &candidate;
        counts = its;
      }
    }
  }

  /// `excusable` packets of the count may not be the device's doing.
  Finding judge(const Requirement& rule, const char* outcome, double limit,
                std::uint64_t excusable = 0) const {
    const auto count = static_cast<double>(counts.*field);
    const Estimate estimate{count, count - static_cast<double>(excusable), count};
    Finding finding{std::string(rule.id),
                    estimate.at_most(limit * static_cast<double>(counts.sent))};
    finding.expected = limit == 0 ? fmt::format("no packet {}", outcome)
                                  : fmt::format("at most {} of a stream's packets {}",
                                                format_quantity(100 * limit, "%"), outcome);
    finding.observed = count == 0
                           ? fmt::format("0 of {} packets {}", all_sent, outcome)
                           : fmt::format("{} of {} packets {} {} ({})", counts.*field, counts.sent,
                                         stream->route(), outcome,
                                         format_quantity(100 * share_of(counts, field), "%"));
    if (too_few && finding.verdict == Verdict::pass) {
      finding.leave_undecided("a flow sent fewer than two packets; raise the rate or duration");
    }
    return finding;
  }

  Field field;
  const StreamRecord* stream = nullptr;
  PacketCounts counts;
  std::uint64_t all_sent = 0;
  bool too_few = false;
};

struct CountRule {
  const Requirement& requirement;
  Field field;
  const char* outcome;
  Anomaly anomaly;
};

Finding judge_count(const CountRule& rule, const TrafficRecord& traffic, const Phases& phases,
                    double limit, Evidence& evidence) {
  const Worst worst(traffic, phases, rule.field);
  auto finding = worst.judge(rule.requirement, rule.outcome, limit);
  if (finding.verdict == Verdict::fail) {
    finding.frames = cite(evidence, *worst.stream, rule.anomaly, phases);
  }
  return finding;
}

}  // namespace

Finding judge_loss(const TrafficRecord& traffic, const Phases& phases, double limit,
                   Evidence& evidence) {
  const Worst worst(traffic, phases, &PacketCounts::lost);
  const auto catch_up = traffic.counts(phases).catch_up;
  auto finding = worst.judge(fabric::no_loss, "lost", limit, catch_up + traffic.damaged);
  if (worst.counts.late != 0) {
    finding.observed += fmt::format(", of which {} came too late", worst.counts.late);
  }
  if (!traffic.doubt.empty()) {
    finding.leave_undecided(traffic.doubt);
  } else if (finding.verdict == Verdict::inconclusive && !worst.too_few) {
    finding.leave_undecided(fmt::format(
        "the sender stalled and then sent {} packets too fast, and {} frames had a bad FCS",
        catch_up, traffic.damaged));
  } else if (finding.verdict == Verdict::fail) {
    finding.frames = cite_loss(evidence, *worst.stream, phases);
  }
  return finding;
}

Finding judge_order(const TrafficRecord& traffic, const Phases& phases, double limit,
                    Evidence& evidence) {
  return judge_count({fabric::in_order, &PacketCounts::reordered, "reordered", Anomaly::reordered},
                     traffic, phases, limit, evidence);
}

Finding judge_duplicates(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence) {
  return judge_count(
      {fabric::no_duplicates, &PacketCounts::duplicated, "duplicated", Anomaly::duplicate}, traffic,
      phases, 0, evidence);
}

Finding judge_integrity(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence) {
  auto finding = judge_count(
      {fabric::no_corruption, &PacketCounts::corrupted, "corrupted", Anomaly::corrupted}, traffic,
      phases, 0, evidence);
  if (traffic.read_payloads || finding.verdict != Verdict::pass) return finding;
  return {finding.requirement, Verdict::skip, finding.expected,
          "only headers were read, since tester.read-payloads is false"};
}

Metrics count_metrics(const PacketCounts& counts) {
  const auto packets = [](std::uint64_t count) {
    return Metric{static_cast<double>(count), "packets"};
  };
  return {{"sent", packets(counts.sent)},
          {"lost", packets(counts.lost)},
          {"late", packets(counts.late)},
          {"reordered", packets(counts.reordered)},
          {"duplicated", packets(counts.duplicated)},
          {"corrupted", packets(counts.corrupted)}};
}

}  // namespace wireproof
