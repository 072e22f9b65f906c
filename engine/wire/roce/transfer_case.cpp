#include "engine/wire/roce/transfer_case.h"

#include <fmt/core.h>

#include "engine/wire/roce/transfer_run.h"
#include "harness/spec/roce.h"
#include "harness/wire/streams/stream_format.h"

namespace wireproof {
namespace {

/// However much time the tester lost, a transfer is taken to need this share of what was measured.
constexpr double least_share_of_time = 0.01;

void require_abilities(const TransferScenario& scenario, const NicSite& nic) {
  const auto lack_of = [&](const std::string& what) {
    return Unsupported("it needs " + what + ", which " + nic.device.name + " lacks");
  };
  if (scenario.needs_congestion_control && nic.traits().congestion_control != true)
    throw lack_of("congestion-control");
  nic.need_completions();
  nic.need_memory();
  std::size_t queue_pairs = 0;
  for (const auto& transfer : scenario.transfers) {
    nic.need(transfer.verb);
    nic.need_pmtu(transfer.settings.pmtu);
    nic.need_queue_pairs(queue_pairs += transfer.queue_pairs);
    if (is_atomic(transfer.verb) && !nic.host.info().atomics) throw lack_of("atomics");
    const auto first_class = scenario.transfers.front().settings.traffic_class;
    if (transfer.settings.traffic_class != first_class && nic.traits().forced_dscp)
      throw Unsupported("it needs two classes, and the host of " + nic.device.name + " forces one");
    if (transfer.ip) nic.address(*transfer.ip);
    const StreamFormat largest{&roce_streams, IpVersion::v6, false, transfer.settings.pmtu};
    if (largest.ip_size() > nic.port.mtu)
      throw lack_of(fmt::format("a port with an MTU of {}", largest.ip_size()));
  }
}

/// A NIC that lacks the usual PMTU gets messages of as many packets of its own, and one whose timer
/// is fixed gets the time for its retries.
TransferScenario fitted_to(const NicSite& requester, TransferScenario scenario) {
  constexpr int most_transmissions = 8;
  const auto usual = QpSettings().pmtu;
  for (auto& transfer : scenario.transfers) {
    if (transfer.settings.pmtu != usual) continue;
    const std::uint64_t own = transfer.settings.pmtu = requester.pmtu_for(usual);
    if (!is_atomic(transfer.verb))
      transfer.size = static_cast<std::uint32_t>((transfer.size * own + usual - 1) / usual);
  }
  if (const auto timeout = requester.config.scope.fixed_timeout)
    scenario.deadline += most_transmissions * latest_expiry * *timeout;
  return scenario;
}

/// A wire that holds a frame for longer than the transport timeout makes the requester resend, and
/// a frame that it loses may cost a whole timeout.
void set_patience(TesterWatch& watch, const TransferScenario& scenario, const NicSite& requester) {
  watch.patience = scenario.deadline;
  Duration longest_wait{};
  for (const auto& transfer : scenario.transfers) {
    const auto exponent = transfer.settings.timeout;
    const bool never_times_out = exponent == 0;
    const auto timeout = never_times_out ? scenario.deadline : requester.timeout_for(exponent);
    watch.patience = std::min(watch.patience, timeout);
    longest_wait = std::max(longest_wait, latest_expiry * timeout);
  }
  watch.cost_of_lost_frame = longest_wait;
}

/// Returns the seconds that a group's transfers took, with the tester's share in the bounds.
Estimate seconds_taken(const TransferRun& run, TransferGroup group) {
  return duration_figure(run.duration(group), run.budget()).estimate;
}

/// The fixture of a scenario with `transfers`.
class RocePair {
 public:
  using Settings = TransferScenario;
  struct Needs {};

  static CasePlan plan(const Rig& rig, const TransferScenario& scenario, const Needs& /*needs*/) {
    const NicSite requester(rig, scenario.from);
    const NicSite responder(rig, scenario.to);
    if (&requester.device == &responder.device)
      throw InputError(scenario.where + ": 'from' and 'to' are the same NIC");
    requester.need(Side::requester);
    responder.need(Side::responder);
    return {.traffic = "makes queue pairs through the agents, exchanges packets, and frees them",
            .devices = {requester.device.name, responder.device.name},
            .link_watch = LinkWatch::around,
            .attempts = scenario.attempts};
  }

  RocePair(Attempt& attempt, const TransferScenario& scenario, const Needs& /*needs*/)
      : attempt_(attempt),
        requester_(attempt.rig, scenario.from),
        responder_(attempt.rig, scenario.to),
        scenario_(
            fitted_to(requester_, scenario.on_link(attempt.rig.port(requester_.port).speed()))),
        monitors_(monitors_for_lanes(attempt, put_pair_under_test(attempt, requester_, responder_),
                                     requester_.port, responder_.port)) {
    for (const auto* nic : {&requester_, &responder_}) require_abilities(scenario_, *nic);
    for (const auto* nic : {&requester_, &responder_}) attempt.note(nic->description());
    set_patience(attempt.watch, scenario_, requester_);
  }

  /// The scenario's own first request proves the path, so it sends nothing more.
  void warm_up() {}
  void run();
  void conclude();

 private:
  void measure_goodput(const TransferRun& run);
  void judge(const TransferRun& run, const Requirement& rule, const char* name,
             const Figure& figure, const Limit& limit, TransferGroup group = TransferGroup::main);
  bool recovers_by_naks() const;
  void judge_time(const TransferRun& run, const Requirement& rule, const char* name,
                  const std::optional<Estimate>& longest, const std::optional<Limit>& limit);
  void judge_pauses(const TransferRun& run, const Limit& limit);

  Attempt& attempt_;
  NicSite requester_;
  NicSite responder_;
  TransferScenario scenario_;
  std::deque<WireMonitor> monitors_;
  bool has_main_figure_ = false;  ///< Without one, the summary line shows the goodput.
};

/// Returns the goodput of the impaired run, in percent of that of the clean run.
Figure goodput_kept(const Estimate& clean, const Estimate& impaired) {
  if (clean.value <= 0 || impaired.value <= 0)
    throw Inconclusive("a transfer took no time to measure");
  const auto least_time = std::max(impaired.low, least_share_of_time * impaired.value);
  // A frame that the tester lost in either run moves the ratio, so the basis is the exchange.
  return {.estimate = {.value = 100 * clean.value / impaired.value,
                       .low = 100 * clean.low / impaired.high,
                       .high = 100 * clean.high / least_time},
          .unit = "%"};
}

void RocePair::run() {
  const RoceNics nics{.requester = requester_, .responder = responder_, .monitors = monitors_};
  std::map<TransferGroup, Estimate> clean_seconds;
  if (scenario_.goodput || scenario_.bystander_goodput) {
    TransferRun clean(attempt_, scenario_, nics, TransferRun::Kind::clean);
    if (!clean.run()) throw Abandoned();
    for (const auto group : {TransferGroup::main, TransferGroup::bystanders})
      clean_seconds[group] = seconds_taken(clean, group);
  }

  TransferRun run(attempt_, scenario_, nics, TransferRun::Kind::impaired);
  const bool delivered = run.run();
  // The wire's delay describes the tester, so it is no figure of the device's.
  const auto wire_delay = run.budget().longest_delay;
  attempt_.result.metrics["wire-delay"] = {.value = to_seconds(wire_delay), .unit = "s"};
  attempt_.note("The wire added up to " + format_duration(wire_delay) + " to a frame.");
  if (!delivered) throw Abandoned();
  attempt_.findings.check(roce::delivers, true, whole_transfer, run.summary());

  const auto times = run.loss_times();
  judge_time(run, roce::nak_time, "loss-to-nak", times.loss_to_nak, scenario_.loss_to_nak);
  judge_time(run, roce::resend_time, "nak-to-resend", times.nak_to_resend, scenario_.nak_to_resend);
  judge_time(run, roce::recovery_time, "recovery", times.recovery, scenario_.recovery);
  if (scenario_.goodput) {
    const auto kept = goodput_kept(clean_seconds.at(TransferGroup::main),
                                   seconds_taken(run, TransferGroup::main));
    judge(run, roce::goodput, "goodput-kept", kept, *scenario_.goodput);
  }
  if (scenario_.bystander_goodput) {
    const auto kept = goodput_kept(clean_seconds.at(TransferGroup::bystanders),
                                   seconds_taken(run, TransferGroup::bystanders));
    judge(run, roce::bystanders, "bystander-goodput-kept", kept, *scenario_.bystander_goodput,
          TransferGroup::bystanders);
  }
  if (scenario_.pauses) judge_pauses(run, *scenario_.pauses);
  measure_goodput(run);
}

void RocePair::judge(const TransferRun& run, const Requirement& rule, const char* name,
                     const Figure& figure, const Limit& limit, TransferGroup group) {
  attempt_.findings.hold_to_limit(rule, name, figure, limit, {}, run.cite_slowest(group));
  has_main_figure_ = true;
}

/// Returns whether both NICs use go-back-N, in which a loss draws a NAK.
bool RocePair::recovers_by_naks() const {
  return !requester_.traits().selective_repeat && !responder_.traits().selective_repeat;
}

void RocePair::judge_time(const TransferRun& run, const Requirement& rule, const char* name,
                          const std::optional<Estimate>& longest,
                          const std::optional<Limit>& limit) {
  if (!longest) {
    if (!limit) return;
    const auto why = fmt::format("no {} was seen", name);
    if (limit->value && recovers_by_naks()) {
      attempt_.findings.not_provoked(rule, why);
    } else {
      attempt_.findings.not_applicable(rule, why);
    }
    return;
  }
  // The packet that shows a loss and the answer to it both cross the wire, which may delay each.
  const auto time = interval_figure(*longest, run.budget());
  if (limit) {
    judge(run, rule, name, time, *limit);
  } else {
    attempt_.findings.measure_aside(name, time);
  }
}

void RocePair::judge_pauses(const TransferRun& run, const Limit& limit) {
  const Figure count{.estimate = exactly(run.pause_frames()), .unit = "frames"};
  const auto misses_none = [&](const PortConfig& port) {
    return port.sees_pause || attempt_.rig.port(port).traits().counts_all_pauses;
  };
  const bool sees_all = misses_none(requester_.port) && misses_none(responder_.port);
  const bool would_pass = limit.value && count.estimate.value <= *limit.value;
  if (would_pass && !sees_all)
    throw Unsupported("the tester's ports do not declare sees-pause, so a pause could go unseen");
  judge(run, roce::no_pauses, "pauses", count, limit);
}

void RocePair::measure_goodput(const TransferRun& run) {
  const auto seconds = run.duration(TransferGroup::main);
  if (seconds.value <= 0) return;
  double bits = 0;
  for (const auto& transfer : scenario_.transfers) {
    if (!transfer.bystander) bits += 8.0 * transfer.bytes() * transfer.queue_pairs;
  }
  const Estimate rate{
      .value = bits / seconds.value, .low = bits / seconds.high, .high = bits / seconds.value};
  // A scenario may have both READs and WRITEs, which fill the two directions of the link.
  const auto line_rate = attempt_.rig.port(requester_.port).speed().bps;
  const auto ceiling = line_rate > 0 ? 2 * line_rate : rate.value / least_share_of_time;
  const auto figure = rate_figure(rate, "b/s", from_seconds(seconds.value), ceiling, run.budget());
  if (has_main_figure_) {
    attempt_.findings.measure_aside("goodput", figure);
  } else {
    attempt_.findings.measure("goodput", figure);
  }
}

void RocePair::conclude() {
  Metrics totals;
  for (auto& monitor : monitors_) {
    monitor.conclude();
    for (const auto& [name, count] : monitor.roce().metrics()) {
      const auto [total, is_first] = totals.try_emplace(name, count);
      if (!is_first) total->second.value += count.value;
    }
  }
  for (const auto* name : {"frames", "retransmitted", "naks"})
    attempt_.result.metrics[name] = totals.at(name);
}

}  // namespace

Case transfer_case(const Node& document, const Settings& overrides, const Testbed* testbed) {
  // The built-in limits on times rest on timeouts that a simulation shortens, so it has none of
  // them.
  const auto no_time_limits =
      Settings::from_options({"max-loss-to-nak=", "max-nak-to-resend=", "max-loss-recovery="});
  const bool drops_limits = overrides.is_for_simulation && testbed == nullptr;
  const auto scenario = read_transfer_scenario(
      document, drops_limits ? no_time_limits.merged_with(overrides) : overrides);
  if (testbed != nullptr) require_names(scenario, *testbed);
  return Suite<RocePair>::make_case({.id = scenario.id,
                                     .title = scenario.title,
                                     .requirements = scenario.requirements(),
                                     .script = &RocePair::run},
                                    scenario, scenario.settings);
}

}  // namespace wireproof
