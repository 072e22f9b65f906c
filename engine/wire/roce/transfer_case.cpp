#include "engine/wire/roce/transfer_case.h"

#include <fmt/core.h>

#include "engine/wire/roce/transfer_run.h"
#include "harness/run/runner.h"
#include "harness/spec/roce.h"
#include "harness/wire/streams/stream_format.h"

namespace wireproof {
namespace {

void require_abilities(const TransferScenario& scenario, const NicSite& site) {
  const auto lacks = [&](const std::string& what) {
    throw Unsupported("it needs " + what + ", which " + site.device.name + " lacks");
  };
  if (scenario.needs_congestion_control && !site.config.congestion_control)
    lacks("congestion-control");
  for (const auto& transfer : scenario.transfers) {
    site.require_declared();
    if (is_atomic(transfer.verb) && !site.host.info().atomics) lacks("atomics");
    if (transfer.ip) site.address(*transfer.ip);
    const StreamFormat largest{&roce_streams, IpVersion::v6, false, transfer.settings.pmtu};
    if (largest.ip_size() > site.port.mtu)
      lacks(fmt::format("a port with an MTU of {}", largest.ip_size()));
  }
}

class Judge {
 public:
  Judge(const TransferScenario& scenario, TransferRun& run, CaseResult& result)
      : scenario_(scenario), run_(run), result_(result) {}

  void times() {
    const auto times = run_.loss_times();
    time("loss-to-nak", roce::nak_time, scenario_.loss_to_nak, times.loss_to_nak);
    time("nak-to-resend", roce::resend_time, scenario_.nak_to_resend, times.nak_to_resend);
    time("recovery", roce::recovery_time, scenario_.recovery, times.recovery);
  }

  void share(const char* name, const Requirement& rule, const Asked& asked, const Estimate& clean,
             bool bystanders) {
    if (!asked.asked) return;
    const auto taken = run_.duration(bystanders);
    if (taken.value <= 0 || clean.value <= 0)
      throw Inconclusive("a transfer took no time to measure");
    const Estimate percent{100 * clean.value / taken.value, 100 * clean.low / taken.high,
                           100 * clean.high / std::max(taken.low, taken.value / 100)};
    const auto figure = main(name, metric(percent, "%"));
    Finding finding{std::string(rule.id), Verdict::skip, no_limit,
                    figure.text() + " of the goodput without impairments"};
    if (asked.limit) {
      finding.expected = "at least " + format_quantity(100 * *asked.limit, "%");
      finding.verdict = percent.at_least(100 * *asked.limit);
    }
    add(finding, bystanders);
  }

  void pauses(bool visible) {
    if (!scenario_.pauses.asked) return;
    const auto count = static_cast<double>(run_.figures().pauses);
    Finding finding{std::string(roce::no_pauses.id), Verdict::skip, no_limit,
                    main("pauses", {count, "frames"}).text()};
    if (const auto limit = scenario_.pauses.limit) {
      finding.expected = "at most " + format_quantity(*limit, "pause frames");
      finding.verdict = count <= *limit ? Verdict::pass : Verdict::fail;
    }
    if (finding.verdict == Verdict::pass && !visible) {
      finding.verdict = Verdict::skip;
      finding.observed = "the tester's ports do not declare sees-pause";
    }
    add(finding, false);
  }

 private:
  const Metric& main(const char* name, const Metric& figure) {
    result_.main_metrics.emplace_back(name);
    return result_.metrics[name] = figure;
  }

  void add(Finding finding, bool bystanders) {
    if (finding.verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
    run_.add(std::move(finding), bystanders);
  }

  void time(const char* name, const Requirement& rule, const Asked& asked,
            const std::optional<Estimate>& longest) {
    if (longest) result_.metrics[name] = metric(*longest, "s");
    if (!asked.asked) return;
    Finding finding{std::string(rule.id), Verdict::skip, no_limit, "no such event was seen"};
    if (longest) finding.observed = "at worst " + main(name, metric(*longest, "s")).text();
    if (asked.limit) finding.expected = "at most " + format_quantity(*asked.limit, "s");
    if (asked.limit && longest) finding.verdict = longest->at_most(*asked.limit);
    add(finding, false);
  }

  const TransferScenario& scenario_;
  TransferRun& run_;
  CaseResult& result_;
};

double bits_of(const TransferScenario& scenario, bool bystanders) {
  double bits = 0;
  for (const auto& transfer : scenario.transfers) {
    if (transfer.bystander == bystanders) bits += 8.0 * transfer.bytes() * transfer.queue_pairs;
  }
  return bits;
}

void measure(const TransferScenario& scenario, CaseContext& context, const NicSite& from,
             const NicSite& to, Witness& witness) {
  std::array<Estimate, 2> clean;
  if (scenario.goodput.asked || scenario.bystander_goodput.asked) {
    TransferRun baseline(context, scenario, from, to, witness, false);
    if (!baseline.run()) return;
    clean = {baseline.duration(false), baseline.duration(true)};
  }
  TransferRun run(context, scenario, from, to, witness, true);
  const bool delivered = run.run();
  auto& result = context.result;
  result.metrics["wire-delay"] = {to_seconds(run.figures().longest_delay), "s"};
  result.notes.push_back(fmt::format("The wire added up to {} to a frame.",
                                     format_duration(run.figures().longest_delay)));
  if (!delivered) return;
  if (const auto seconds = run.duration(false).value; seconds > 0) {
    result.metrics["goodput"] = {bits_of(scenario, false) / seconds, "b/s"};
  }
  Judge judge(scenario, run, result);
  judge.times();
  judge.share("goodput-kept", roce::goodput, scenario.goodput, clean[0], false);
  judge.share("bystander-goodput-kept", roce::bystanders, scenario.bystander_goodput, clean[1],
              true);
  judge.pauses(from.port.sees_pause && to.port.sees_pause);
  if (result.main_metrics.empty()) result.main_metrics = {"goodput"};
}

}  // namespace

void run_transfers(const TransferScenario& scenario, CaseContext& context) {
  const NicSite from(context.rig, scenario.from);
  const NicSite to(context.rig, scenario.to);
  if (&from.device == &to.device)
    throw InputError(scenario.where + ": 'from' and 'to' are the same NIC");
  for (const auto* site : {&from, &to}) require_abilities(scenario, *site);
  for (const auto* site : {&from, &to}) context.result.notes.push_back(site->description());
  repeat_while_inconclusive(context, scenario.attempts, [&] {
    Witness witness(context, {&from, &to}, scenario.requirements());
    try {
      measure(scenario, context, from, to, witness);
    } catch (const Inconclusive& error) {
      context.result.conclude(Verdict::inconclusive, error.what());
    }
    witness.conclude();
    const auto seen = witness.checker().metrics();
    for (const auto* count : {"frames", "retransmitted", "naks"}) {
      context.result.metrics[count] = seen.at(count);
    }
  });
}

}  // namespace wireproof
