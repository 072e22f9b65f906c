#include "checkers/streams/failover.h"

#include <fmt/core.h>

#include <map>

#include "checkers/streams/citations.h"
#include "checkers/streams/fault_record.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

/// The longest that the tester itself stood still during a phase.
Duration longest_stall(const TrafficRecord& traffic, std::uint16_t phase) {
  Duration stall{};
  for (const auto& stream : traffic.streams) {
    stall =
        std::max({stall, stream.sent.phases[phase].lateness, stream.received.phases[phase].slack});
  }
  return stall;
}

/// Why the traffic says nothing about this fault, or "".
std::string why_undecided(const TrafficRecord& traffic, const FaultEvent& event,
                          const Outage& outage) {
  if (!traffic.doubt.empty()) return traffic.doubt;
  if (const auto stall = longest_stall(traffic, event.phase);
      !event.recovered && (outage.flows_affected == 0 || stall > event.recovery_timeout / 2)) {
    return fmt::format("the tester stalled for up to {}, or sent too little to see a recovery",
                       format_duration(stall));
  }
  if (outage.flows_affected != 0 || event.kind == FaultKind::link_up) return "";
  if (event.silent || event.kind == FaultKind::black_hole)
    return "the black hole swallowed no packet";
  if (event.kind == FaultKind::restart && !event.seen_away) {
    return "no packet was lost and the device never stopped answering, so it may not have "
           "restarted";
  }
  if (!event.was_used) return "no packet was lost, and no counter shows that traffic went that way";
  return *event.was_used ? "" : "the counters show that no test traffic went that way";
}

Finding judge_recovery(const FaultEvent& event, const Outage& outage) {
  const auto timeout = format_duration(event.recovery_timeout);
  return {std::string(fabric::recovers.id), event.recovered ? Verdict::pass : Verdict::fail,
          "every flow forwarded cleanly within " + timeout,
          event.recovered ? fmt::format("{}: all {} flows recovered", event.label, outage.flows)
                          : fmt::format("{}: {} of {} flows were hit, and not all had recovered",
                                        event.label, outage.flows_affected, outage.flows)};
}

Finding judge_outage(const FaultEvent& event, const Outage& outage) {
  Finding finding{std::string(outage_rule(event.kind).id), Verdict::skip, no_limit};
  finding.observed = fmt::format(
      "{}: an outage of {}{}, on {} of {} flows", event.label, event.recovered ? "" : "at least ",
      metric(outage.worst, "s").text(), outage.flows_affected, outage.flows);
  if (!event.max_outage) return finding;
  finding.expected = "an outage of at most " + format_duration(*event.max_outage);
  finding.verdict = outage.worst.at_most(to_seconds(*event.max_outage));
  const bool nothing_moved =
      event.kind == FaultKind::link_up && outage.flows_affected == 0 && event.used_again != true;
  if (nothing_moved) {
    finding.verdict = Verdict::skip;
    finding.observed += "; no counter shows that traffic returned to the link";
  } else if (finding.verdict == Verdict::inconclusive) {
    finding.leave_undecided(limit_within_uncertainty);
  } else if (finding.verdict == Verdict::pass && !event.recovered) {
    finding.leave_undecided("the outage had not ended");
  }
  return finding;
}

Finding judge_reuse(const FaultEvent& event, bool used_again) {
  return {std::string(fabric::link_reused.id),
          used_again ? Verdict::pass : breach_of(fabric::link_reused),
          "test traffic on it again within " + format_duration(event.recovery_timeout),
          fmt::format("{}: the counters show {} test traffic afterwards", event.label,
                      used_again ? "the" : "no")};
}

Finding judge_link_up(const FaultEvent& event, const Estimate& time) {
  Finding finding{std::string(fabric::link_up_time.id), Verdict::skip, no_limit,
                  fmt::format("{}: the link came up in {}", event.label, metric(time, "s").text())};
  if (!event.max_link_up_time) return finding;
  finding.expected = "a link within " + format_duration(*event.max_link_up_time);
  finding.verdict = time.at_most(to_seconds(*event.max_link_up_time));
  if (finding.verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
  return finding;
}

std::vector<Finding> judge_event(const TrafficRecord& traffic, const FaultEvent& event,
                                 const Outage& outage) {
  std::vector findings{judge_recovery(event, outage), judge_outage(event, outage)};
  if (event.used_again) findings.push_back(judge_reuse(event, *event.used_again));
  if (const auto why = why_undecided(traffic, event, outage); !why.empty()) {
    for (auto& finding : findings) {
      if (finding.verdict != Verdict::skip) finding.leave_undecided(why);
    }
  }
  if (event.link_up_time) findings.push_back(judge_link_up(event, *event.link_up_time));
  return findings;
}

/// The worst finding so far for one requirement and step.
struct Candidate {
  Finding finding;
  std::uint16_t phase = 0;
  Outage outage;

  auto rank() const { return std::pair(finding.verdict, outage.worst.value); }
};

void keep_highest(Metrics& metrics, const std::string& name, const Estimate& seconds) {
  auto& kept = metrics.try_emplace(name, metric(seconds, "s")).first->second;
  if (seconds.value > kept.value) kept = metric(seconds, "s");
}

}  // namespace

const Requirement& outage_rule(FaultKind kind) {
  if (kind == FaultKind::link_up) return fabric::restoration;
  return kind == FaultKind::restart ? fabric::restart_outage : fabric::link_outage;
}

void judge_faults(const TrafficRecord& traffic, const std::vector<FaultEvent>& events,
                  bool reordering_allowed, CaseResult& result, Evidence& evidence) {
  std::map<std::pair<std::size_t, std::string>, Candidate> worst;
  const RatePlotter plotter(traffic);
  for (const auto& event : events) {
    const auto outage = measure_outage(traffic, event.phase, reordering_allowed);
    result.faults.push_back(record_fault(traffic, event, outage, plotter));
    const std::string name = event.kind == FaultKind::link_up ? "restoration" : "outage";
    keep_highest(result.metrics, name, outage.worst);
    keep_highest(result.metrics, name + "-median", outage.median);
    if (event.link_up_time) keep_highest(result.metrics, "link-up-time", *event.link_up_time);
    for (const auto& finding : judge_event(traffic, event, outage)) {
      const Candidate candidate{finding, event.phase, outage};
      auto& kept = worst.try_emplace({event.step, finding.requirement}, candidate).first->second;
      if (candidate.rank() > kept.rank()) kept = candidate;
    }
  }
  if (!events.empty()) result.main_metrics = {"outage", "restoration"};
  std::map<std::uint16_t, std::vector<std::size_t>> cited;
  for (auto& [key, kept] : worst) {
    const bool about_loss = key.second != fabric::link_up_time.id;
    if (kept.finding.verdict == Verdict::fail && about_loss &&
        kept.outage.worst_stream != nullptr) {
      auto& frames = cited[kept.phase];
      if (frames.empty()) frames = cite_loss(evidence, *kept.outage.worst_stream, {kept.phase});
      kept.finding.frames = frames;
    }
    result.add(kept.finding);
  }
}

}  // namespace wireproof
