#include "engine/probes/switch_trial.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof {
namespace {

constexpr double flood_factor = 10;

}  // namespace

EvidenceFrame cite(const Seen& seen, const std::string& comment) {
  return {seen.port, seen.time, seen.frame, seen.size, comment};
}

EvidenceFrame cite(const BenchFlow& flow, std::uint32_t sequence, const std::string& comment) {
  const auto frame = flow.frame(sequence);
  return {flow.from->name, flow.sent.at(sequence).time, frame, frame.size(), comment};
}

SwitchTrial::SwitchTrial(CaseContext& case_context, const SwitchSettings& given,
                         std::vector<const PortConfig*> ports)
    : context(case_context),
      settings(given),
      testbed(context.rig.testbed),
      loop(*context.rig.loop),
      bench(context, ports),
      ports_(std::move(ports)) {}

std::vector<IpVersion> SwitchTrial::versions() const {
  std::vector all{IpVersion::v4, IpVersion::v6};
  for (const auto* one : ports_)
    std::erase_if(all, [&](IpVersion version) { return !one->ip.contains(version); });
  return all;
}

Duration SwitchTrial::timing_error(const std::string& from, const std::string& to) const {
  return port(from).timestamp_error + port(to).timestamp_error;
}

FlowPlan SwitchTrial::flow(const std::string& from, const std::string& to, std::uint8_t dscp,
                           std::optional<IpVersion> version) const {
  const auto chosen = version.value_or(plan::usual_version(testbed));
  return {from,
          {{.source = plan::address(port(from), chosen),
            .destination = plan::address(port(to), chosen),
            .dscp = dscp,
            .ecn = Ecn::ect0}}};
}

void SwitchTrial::warm_up(Duration timeout) {
  std::vector<std::pair<BenchFlow*, std::string>> flows;
  const auto start = [&](const std::string& from, const std::string& to, IpVersion version) {
    auto light = flow(from, to, 0, version);
    light.packet.payload_size = 64;
    light.packets_per_second = 20;
    flows.emplace_back(&bench.start(light), fmt::format("IPv{} packet from {} reached {}",
                                                        static_cast<unsigned>(version), from, to));
  };
  for (const auto version : versions()) {
    for (std::size_t i = 1; i < ports_.size(); ++i)
      start(ports_[0]->name, ports_[i]->name, version);
    start(ports_[1]->name, ports_[0]->name, version);
  }
  const auto is_silent = [](const auto& entry) { return entry.first->arrived.empty(); };
  loop.run_for([&] { return std::ranges::none_of(flows, is_silent); }, timeout);
  for (const auto& [one, text] : flows) one->stop();
  if (const auto silent = std::ranges::find_if(flows, is_silent); silent != flows.end()) {
    throw Inconclusive("no " + silent->second +
                       ": check the cabling, routes and VLANs of the testbed");
  }
}

bool SwitchTrial::await(const BenchFlow& flow, const std::function<bool()>& condition) {
  for (;;) {
    const auto before = flow.arrived.size();
    if (loop.run_for(condition, settings.reply_timeout)) return true;
    if (flow.arrived.size() == before) return false;
  }
}

void SwitchTrial::await_sent(BenchFlow& flow) {
  while (!flow.done()) {
    const auto before = flow.sent.size();
    if (loop.run_for([&] { return flow.done(); }, settings.recovery_timeout) ||
        flow.sent.size() != before)
      continue;
    flow.stop();
    throw Inconclusive(fmt::format("the tester port {} could send nothing for {}", flow.from->name,
                                   format_duration(settings.recovery_timeout)));
  }
}

BenchFlow& SwitchTrial::drain(BenchFlow& flow) {
  await_sent(flow);
  await(flow, [&] { return flow.arrived.size() >= flow.sent.size(); });
  return flow;
}

BenchFlow& SwitchTrial::finish(BenchFlow& flow) {
  flow.stop();
  return drain(flow);
}

BenchFlow& SwitchTrial::flood(FlowPlan plan, const std::function<bool(const BenchFlow&)>& enough) {
  plan.rate = settings.times_bottleneck(flood_factor);
  plan.count = static_cast<std::uint32_t>(std::min<double>(
      settings.max_burst / static_cast<double>(plan.packet.payload_size), most_flow_packets));
  auto& flow = bench.start(plan);
  await(flow, [&] { return flow.done() || enough(flow); });
  flow.stop();
  return flow;
}

void SwitchTrial::judge(const Requirement& rule, Verdict verdict, const std::string& expected,
                        const std::string& observed, const Frames& frames) {
  auto& finding =
      findings_.emplace_back(Finding{std::string(rule.id), verdict, expected, observed});
  if (verdict <= Verdict::pass) return;
  for (const auto& frame : frames) finding.frames.push_back(context.evidence.add(frame));
}

bool SwitchTrial::require(const Requirement& rule, bool holds, const std::string& expected,
                          const std::string& observed, const Frames& frames) {
  judge(rule, holds ? Verdict::pass : breach_of(rule), expected, observed, frames);
  return holds;
}

void SwitchTrial::require_no_loss(const Requirement& rule, const BenchFlow& flow,
                                  const std::string& what) {
  if (flow.sent.empty()) throw Inconclusive("the tester sent nothing of " + what);
  const auto delivered = flow.delivered();
  const auto first = static_cast<std::uint32_t>(
      std::find(delivered.begin(), delivered.end(), false) - delivered.begin());
  const bool whole = first == delivered.size();
  require(rule, whole, "no loss of " + what,
          fmt::format("{} of {} packets of {} were lost", flow.lost(), flow.sent.size(), what),
          whole ? Frames() : Frames{cite(flow, first, "the first that was lost")});
}

void SwitchTrial::measure(const std::string& name, const Estimate& figure, const char* unit,
                          bool main) {
  context.result.metrics[name] = metric(figure, unit);
  if (main) context.result.main_metrics.push_back(name);
}

void SwitchTrial::hold_to_limit(const Requirement& rule, const std::string& name,
                                const Estimate& figure, const char* unit,
                                const std::string& limit) {
  if (!std::isinf(figure.high)) measure(name, figure, unit);
  findings_.push_back(judge_limit(rule, name, figure, unit, settings.limits, limit));
}

void SwitchTrial::hold_to_window(const Requirement& rule, const std::string& what,
                                 const Estimate& time, double least, double most,
                                 const Frames& frames) {
  const bool inside = time.low >= least && time.high <= most;
  const bool outside = time.high < least || time.low > most;
  const auto verdict = outside                                    ? breach_of(rule)
                       : inside || time.uncertainty() < most / 10 ? Verdict::pass
                                                                  : Verdict::inconclusive;
  const auto window = least > 0 ? format_quantity(least, "s") + " to " : "at most ";
  judge(rule, verdict, fmt::format("{}: {}{}", what, window, format_quantity(most, "s")),
        what + ": " + estimate_text(time, "s"), frames);
  if (verdict == Verdict::inconclusive)
    findings_.back().leave_undecided("the tester cannot time it that finely");
}

bool SwitchTrial::has_failed() const {
  return std::ranges::count(findings_, Verdict::fail, &Finding::verdict) != 0;
}

void SwitchTrial::run(const std::function<void(SwitchTrial&)>& script) {
  std::exception_ptr error;
  try {
    warm_up(testbed.tester.link_timeout);
    script(*this);
  } catch (const Inconclusive&) {
    error = std::current_exception();
  } catch (const TesterError&) {
    error = std::current_exception();
  }
  bench.require_nothing_lost();
  for (const auto& finding : findings_) context.result.add(finding);
  if (error) std::rethrow_exception(error);
}

CounterRise::CounterRise(SwitchTrial& trial, const std::string& role, std::string counter)
    : trial_(trial),
      interface_(trial.port(role).interface),
      counter_(std::move(counter)),
      before_(now()) {}

std::optional<std::uint64_t> CounterRise::now() const {
  auto& device = trial_.device();
  if (interface_.empty() || !device.has("link-counters")) return std::nullopt;
  trial_.loop.sleep(device.config().counter_age * 3 / 2);
  const auto counters = device.link_counters({interface_})[interface_];
  return counters.contains(counter_) ? std::optional(counters.at(counter_)) : std::nullopt;
}

std::optional<std::uint64_t> CounterRise::read() const {
  const auto after = before_ ? now() : std::nullopt;
  return after && *after >= *before_ ? std::optional(*after - *before_) : std::nullopt;
}

}  // namespace wireproof
