#include "checkers/streams/delivery.h"

#include <fmt/core.h>

#include "checkers/streams/citations.h"
#include "checkers/streams/loss_causes.h"
#include "checkers/streams/pairs.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

using Field = std::uint64_t PacketCounts::*;

/// A flow must send this many packets for their order, or a gap among them, to show.
constexpr std::uint64_t fewest_packets_of_a_flow = 2;

/// A rule that limits the share of a stream's packets which meet one fate.
struct CountRule {
  const Requirement& requirement;
  Field field;
  const char* outcome;  ///< It is a word such as "lost".
  double limit = 0;     ///< It is a share of the packets that were sent.
};

double share_of(const PacketCounts& counts, Field field) {
  return static_cast<double>(counts.*field) / static_cast<double>(std::max(counts.sent, 1UL));
}

/// Returns by how many packets a stream is above the rule's limit.
double excess_of(const PacketCounts& counts, const CountRule& rule) {
  const auto allowed = rule.limit * static_cast<double>(counts.sent);
  return std::max(static_cast<double>(counts.*rule.field) - allowed, 0.0);
}

/// Returns the stream with the highest share, or among equals the one with the most packets. A
/// stream that has an excuse comes last, unless no other is above the limit.
const StreamRecord& worst_stream(const CountRule& rule, const TrafficRecord& traffic,
                                 const Phases& phases) {
  const auto rank = [&](const StreamRecord& stream) {
    const auto counts = stream.counts(phases);
    const bool is_to_blame = stream.excuse.empty() && excess_of(counts, rule) > 0;
    return std::tuple(is_to_blame, share_of(counts, rule.field), counts.*rule.field);
  };
  return *std::ranges::max_element(traffic.streams, {}, rank);
}

/// Judges the worst stream as though the tester had been faultless.
Finding judge_count(const CountRule& rule, const StreamRecord& worst, const TrafficRecord& traffic,
                    const Phases& phases) {
  const auto counts = worst.counts(phases);
  const auto count = counts.*rule.field;
  const auto percent = 100 * share_of(counts, rule.field);
  Finding finding{std::string(rule.requirement.id),
                  excess_of(counts, rule) > 0 ? Verdict::fail : Verdict::pass,
                  fmt::format("no packet {}", rule.outcome),
                  fmt::format("0 of {} packets {}", traffic.counts(phases).sent, rule.outcome)};
  finding.magnitude = {std::string(rule.outcome) + "-share", metric(exactly(percent), "%")};
  if (rule.limit != 0) {
    finding.expected = fmt::format("at most {} of a stream's packets {}",
                                   format_quantity(100 * rule.limit, "%"), rule.outcome);
  }
  if (count != 0) {
    finding.observed = fmt::format("{} of {} packets {} {} ({})", count, counts.sent, worst.route(),
                                   rule.outcome, format_quantity(percent, "%"));
  }
  const auto sent_too_few = [&](const StreamRecord& stream) {
    return stream.obstacle.empty() &&
           stream.counts(phases).sent < fewest_packets_of_a_flow * stream.plan.flows;
  };
  if (finding.verdict == Verdict::pass && std::ranges::any_of(traffic.streams, sent_too_few))
    finding.leave_undecided("a flow sent fewer than two packets; raise the rate or duration");
  return finding;
}

Finding judge_anomaly(const CountRule& rule, Anomaly anomaly, const TrafficRecord& traffic,
                      const Phases& phases, Evidence& evidence) {
  const auto& worst = worst_stream(rule, traffic, phases);
  auto finding = judge_count(rule, worst, traffic, phases);
  if (finding.verdict != Verdict::fail) return finding;
  finding.frames = cite(evidence, worst, anomaly, phases);
  const auto where = describe_streams(traffic, [&](const StreamRecord& stream) {
    return excess_of(stream.counts(phases), rule) > 0;
  });
  finding.cause = fmt::format("Packets are {} {}.", rule.outcome, where);
  const auto& excerpts = worst.received.excerpts;
  const auto first = std::ranges::find_if(excerpts, [&](const Excerpt& excerpt) {
    return anomaly == Anomaly::corrupted && excerpt.note.kind == anomaly;
  });
  if (first != excerpts.end())
    finding.cause += fmt::format(" The first at {} has {}.", worst.to, first->note.damage);
  return finding;
}

/// Returns how many lost packets above the limit the tester cannot explain. Each frame that it
/// dropped or sent too fast excuses one packet of one stream, and is then used up.
double unexplained_loss(const CountRule& rule, const TrafficRecord& traffic, const Phases& phases) {
  std::map<std::string, double> excess_at;
  for (const auto& stream : traffic.streams) {
    if (stream.excuse.empty()) excess_at[stream.to] += excess_of(stream.counts(phases), rule);
  }
  double excess = 0;
  for (const auto& [port, packets] : excess_at)
    excess += std::max(packets - static_cast<double>(traffic.drops_of(port)), 0.0);
  // A burst overflows a queue. It does not pick out whole flows or sizes, and spare the rest.
  const auto excuse =
      is_loss_selective(traffic, phases) ? traffic.unsent : traffic.shared_excuse(phases);
  return excess - static_cast<double>(excuse);
}

std::string why_loss_is_excused(const TrafficRecord& traffic, const Phases& phases) {
  if (!traffic.doubt.empty()) return traffic.doubt;
  if (const auto burst = traffic.counts(phases).catch_up; burst != 0) {
    return fmt::format(
        "the sender stalled and then sent a burst of {} packets to catch up, and that burst could "
        "explain the loss",
        burst);
  }
  return "frames reached the tester with a bad FCS, so its own cable could explain the loss";
}

}  // namespace

Finding judge_loss(const TrafficRecord& traffic, const Phases& phases, double limit,
                   Evidence& evidence) {
  const CountRule rule{fabric::no_loss, &PacketCounts::lost, "lost", limit};
  const auto& worst = worst_stream(rule, traffic, phases);
  const auto counts = worst.counts(phases);
  auto finding = judge_count(rule, worst, traffic, phases);
  if (counts.late != 0) finding.observed += fmt::format(", of which {} came too late", counts.late);

  auto& share = finding.magnitude.value().figure;
  const auto excusable = share_of(
      {.sent = counts.sent, .lost = traffic.excusable_loss(worst, phases)}, &PacketCounts::lost);
  share = metric({share.value, share.value - 100 * excusable, share.value}, "%");

  if (finding.verdict != Verdict::fail) {
    if (!traffic.doubt.empty()) finding.leave_undecided(traffic.doubt);
  } else if (unexplained_loss(rule, traffic, phases) > 0) {
    finding.frames = cite_loss(evidence, worst, phases);
    if (const auto* error = traffic.error_for(worst)) {
      const auto cited =
          cite_sample(evidence, worst, worst.from, error->first, error->report.text());
      finding.frames.insert(finding.frames.end(), cited.begin(), cited.end());
    }
    finding.cause = explain_loss(traffic, phases, limit);
  } else {
    finding.leave_undecided(why_loss_is_excused(traffic, phases));
  }
  return finding;
}

Finding judge_order(const TrafficRecord& traffic, const Phases& phases, double limit,
                    Evidence& evidence) {
  const CountRule rule{fabric::in_order, &PacketCounts::reordered, "reordered", limit};
  return judge_anomaly(rule, Anomaly::reordered, traffic, phases, evidence);
}

Finding judge_duplicates(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence) {
  const CountRule rule{fabric::no_duplicates, &PacketCounts::duplicated, "duplicated"};
  return judge_anomaly(rule, Anomaly::duplicate, traffic, phases, evidence);
}

Finding judge_integrity(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence) {
  const CountRule rule{fabric::no_corruption, &PacketCounts::corrupted, "corrupted"};
  auto finding = judge_anomaly(rule, Anomaly::corrupted, traffic, phases, evidence);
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
