#include "engine/peers/planes/resilience_run.h"

#include <fmt/core.h>

#include "harness/spec/planes.h"

namespace wireproof {

ResilienceRun::ResilienceRun(CaseContext& case_context, const PlaneSettings& given,
                             const std::vector<Pairing>& pairings)
    : context(case_context),
      settings(given),
      loop(*context.rig.loop),
      traffic(context, settings, pairings),
      running_(loop.attend(traffic)) {
  const auto is_flowing = [&] {
    return std::ranges::all_of(traffic.transfers,
                               [](const auto& transfer) { return transfer.verified != 0; });
  };
  if (!loop.run_for(is_flowing, settings.recovery_timeout)) {
    throw Inconclusive(
        "no message arrived before any fault: check the cabling, routes, uSIDs and MTU of the "
        "testbed");
  }
  loop.sleep(settings.steady / 2);
  context.result.notes.push_back(traffic.description());
}

Estimate ResilienceRun::goodput_while(const std::function<void()>& during,
                                      std::optional<std::size_t> planes) {
  const auto start = traffic.mark();
  during();
  return traffic.goodput(0, start, traffic.mark(), planes);
}

void ResilienceRun::suffer(const TimedFault& fault, const std::function<void()>& meanwhile) {
  auto& log = traffic.transfers.front().log;
  const auto start = traffic.mark();
  context.progress(fault.label());
  log.watch(start.time);
  const auto [applied, undone] = fault.play(
      context.faults, [&](const Change&) { meanwhile(); }, [&] { log.repaired(loop.now()); });
  loop.sleep(traffic.patience());
  loop.run_for([&] { return log.all_back().has_value(); }, settings.recovery_timeout);
  const auto& episode = log.episode();
  lost_ += episode.lost;
  if (episode.hit.empty()) return;
  // While the tester stalls, it neither leaves a path nor probes one.
  const auto stalled = to_seconds(traffic.mark().stalled - start.stalled);
  const auto leaving = to_seconds(episode.last_loss - episode.first_loss);
  leave_time_ = highest(leave_time_.value_or(Estimate()),
                        {leaving, std::max(leaving - stalled, 0.0), leaving});
  const auto back = log.all_back();
  const auto low = std::max(to_seconds(back.value_or(loop.now()) - undone.confirmed), 0.0);
  const auto high = back ? to_seconds(*back - undone.sent) : INFINITY;
  return_time_ =
      highest(return_time_, {back ? (low + high) / 2 : low, std::max(low - stalled, 0.0), high});
}

void ResilienceRun::judge(const Requirement& rule, const std::string& name, const Estimate& figure,
                          const char* unit, const std::string& limit) {
  findings_.push_back(judge_limit(rule, name, figure, unit, settings.limits, limit));
  if (std::isinf(figure.high)) return;
  context.result.measure(name, metric(figure, unit));
}

void ResilienceRun::judge_paths() {
  context.result.metrics["lost"] = metric(exactly(lost_), "packets");
  if (leave_time_) {
    judge(planes::leaves_in_time, "leave-time", *leave_time_, "s", "max-leave-time");
    return judge(planes::returns_in_time, "return-time", return_time_, "s", "max-return-time");
  }
  for (const auto* rule : {&planes::leaves_in_time, &planes::returns_in_time}) {
    findings_.push_back(
        {std::string(rule->id), Verdict::skip, "a path that loses data", "no fault cost a packet"});
  }
}

void ResilienceRun::finish(bool with_resends) {
  auto& result = context.result;
  const auto& first = traffic.transfers.front();
  std::vector<std::uint32_t> before;
  for (const auto& transfer : traffic.transfers) before.push_back(transfer.posted);
  std::string fault;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const auto& transfer = traffic.transfers[i];
    // All that was posted must complete, however long that takes, as long as it goes on.
    for (auto placed = UINT64_MAX;
         transfer.verified < before[i] && placed != traffic.mark().bytes[i];) {
      placed = traffic.mark().bytes[i];
      loop.run_for([&] { return transfer.verified >= before[i]; }, settings.recovery_timeout);
    }
    if (fault.empty())
      fault = !transfer.fault.empty() || transfer.verified >= before[i]
                  ? transfer.fault
                  : "a transfer stood still for " + format_duration(settings.recovery_timeout);
    bytes += traffic.verified_bytes(i);
  }
  running_.reset();
  const auto& sent = first.sender->state.events;
  const auto duplicates = static_cast<double>(first.receiver->state.events.duplicates);
  result.metrics["resent"] = metric(exactly(sent.resent), "packets");
  result.metrics["verified"] = metric(exactly(bytes), "B");
  const auto needless = 100 * duplicates / static_cast<double>(sent.data_sent);
  if (with_resends)
    judge(planes::few_needless_resends, "needless-resends",
          {needless, traffic.mark().stalled > 0s ? 0 : needless, needless}, "%",
          "max-needless-resends");
  result.add({std::string(planes::survives.id), fault.empty() ? Verdict::pass : Verdict::fail,
              "every message completes in order, with every byte right",
              fault.empty() ? format_quantity(static_cast<double>(bytes), "B") + " were verified"
                            : fault});
  const auto lost_by_tester = traffic.own_losses();
  for (auto& finding : findings_) {
    if (lost_by_tester != 0 && finding.verdict == Verdict::fail)
      finding.leave_undecided(fmt::format("the tester's ports lost {} frames", lost_by_tester));
    result.add(finding);
  }
  result.charts = {first.log.chart(2 * traffic.rotation_time()),
                   {"Goodput against time", "s", "b/s", {traffic.goodput_series("MRC")}}};
}

}  // namespace wireproof
