#include "engine/wire/portals/script_run.h"

#include <utility>

#include "harness/wire/ip/neighbour.h"

namespace wireproof {
namespace {

/// The hosts are asked for their reports this often, and more rarely while a library recovers.
constexpr Duration report_period = 2ms;
constexpr Duration report_period_in_recovery = 20ms;
/// A frame that is reordered, and the copy of one that is duplicated, come this late.
constexpr Duration overtaking_time = 3ms;

/// Returns what a `W impair` line does to the frame that drew this number from 0 to 99.
Impairment impairment_for(const PtlLine& shares, std::uint64_t draw) {
  if (draw < shares.loss) return Impairment::drop;
  if (draw < shares.loss + shares.duplicate) return Impairment::duplicate;
  if (draw < shares.loss + shares.duplicate + shares.reorder) return Impairment::delay;
  return Impairment::none;
}

PtlSide other_side(PtlSide side) {
  return side == PtlSide::target ? PtlSide::initiator : PtlSide::target;
}

}  // namespace

ScriptRun::ScriptRun(Attempt& attempt, const PortalsHosts& hosts, const ScriptTimes& times,
                     TransportMonitor& monitor)
    : attempt_(attempt), times_(times), monitor_(monitor) {
  const auto inspector = [this](std::span<WireFrame> frames) {
    for (auto& frame : frames) inspect(frame);
  };
  if (hosts.initiator == nullptr || hosts.target == nullptr) {
    const auto& host = hosts.initiator != nullptr ? *hosts.initiator : *hosts.target;
    const auto& address = host.portals.value().portails4.value().address;
    const auto& port = *hosts.ports.at(0);
    played_.emplace(attempt.loop, port);
    wire_.emplace(attempt, port, address, *played_, inspector);
  } else if (!hosts.ports.empty()) {
    wire_.emplace(attempt, std::vector{hosts.ports.at(0)}, std::vector{hosts.ports.at(1)},
                  inspector);
  }
  const auto host_of = [&](const DeviceConfig* device) -> PortalsHost* {
    if (device == nullptr) return &played_.value();
    return attempt.rig.portals_hosts.at(device->name).get();
  };
  hosts_[PtlSide::initiator] = host_of(hosts.initiator);
  hosts_[PtlSide::target] = host_of(hosts.target);
}

ScriptRun::~ScriptRun() {
  for (const auto& [side, host] : hosts_) host->close();
}

/// Two hosts may use any format, so the choice of an impairment does not look into the frame.
void ScriptRun::inspect(WireFrame& frame) {
  if (may_be_neighbour_message(frame.arrived.bytes)) return;
  if (played_) monitor_.record(frame.arrived);
  const auto action = impairment_for(impairment_, attempt_.random() % 100);
  if (action == Impairment::none) return;
  frame.impair({.action = action, .delay = overtaking_time});
  ++impaired_frames_;
}

ScriptOutcome ScriptRun::run(const PtlLines& script) {
  PtlLines batch;  // These calls go to one side, with no wait between them.
  for (const auto& line : script) {
    if (!line.is_call() || line.verb == PtlVerb::connect) continue;
    if (!batch.empty() && batch.back().side != line.side) perform(std::exchange(batch, {}));
    // The checker judges what came of the earlier calls when it is shown the next one.
    checker_.add(line);
    if (checker_.has_stopped()) break;
    outcome_.log.push_back(line);
    batch.push_back(line);
    const bool opens = line.verb == PtlVerb::open;
    if (line.more != 0 && !opens && &line != &script.back()) continue;
    perform(std::exchange(batch, {}));
    if (opens) {
      exchange_addresses();
    } else {
      await_reports();
    }
  }
  outcome_.findings = checker_.finish();
  return std::move(outcome_);
}

void ScriptRun::log(const PtlLine& line) {
  outcome_.log.push_back(line);
  checker_.add(line);
}

void ScriptRun::keep_reports(const PtlLines& reports) {
  for (const auto& report : reports) {
    if (report.is_call()) throw TesterError("an agent reported a call: " + report.text());
    // A counter or a status register is a running total, so only its latest value is kept.
    if (report.verb == PtlVerb::counter || report.verb == PtlVerb::status) {
      std::erase_if(reports_, [&](const PtlLine& earlier) {
        return earlier.verb == report.verb && earlier.side == report.side;
      });
    }
    reports_.push_back(report);
  }
}

void ScriptRun::perform(const PtlLines& calls) {
  const auto side = calls.front().side;
  if (side != PtlSide::wire) {
    keep_reports(hosts_.at(side)->perform(calls));
    return;
  }
  for (const auto& call : calls) {
    if (call.verb == PtlVerb::impair) {
      impairment_ = call;
    } else {
      attempt_.loop.sleep(1ms * call.value);
    }
  }
}

/// Once both processes are open, each is told the other's NID and PID.
void ScriptRun::exchange_addresses() {
  std::erase_if(reports_, [](const PtlLine& report) { return report.verb != PtlVerb::id; });
  if (reports_.size() < hosts_.size()) return;
  for (const auto& id : std::exchange(reports_, {})) {
    log(id);
    const auto peer = other_side(id.side);
    hosts_.at(peer)->perform(
        {{.side = peer, .verb = PtlVerb::connect, .nid = id.nid, .pid = id.pid}});
  }
}

bool ScriptRun::has_all_reports() {
  for (const auto& [side, host] : hosts_) keep_reports(host->perform({}));
  return checker_.is_complete(reports_);
}

void ScriptRun::await_reports() {
  auto& loop = attempt_.loop;
  const auto is_complete = [this] { return has_all_reports(); };
  if (!loop.ask_until(is_complete, times_.reply_timeout, report_period) && impaired_frames_ != 0) {
    // With the wire mended, a library that resends at all gets its message across.
    const auto impairment = std::exchange(impairment_, {});
    loop.ask_until(is_complete, times_.recovery_timeout, report_period_in_recovery);
    impairment_ = impairment;
  }
  // An event that should not come at all gets the quiet time to do so.
  if (wire_) {
    wire_->listen_for(times_.quiet_time);
  } else {
    loop.sleep(times_.quiet_time);
  }
  if (!has_all_reports()) outcome_.timed_out = true;

  for (const auto& report : std::exchange(reports_, {})) log(report);
  const auto newly_impaired = impaired_frames_ - impaired_frames_logged_;
  impaired_frames_logged_ = impaired_frames_;
  if (newly_impaired != 0)
    log({.side = PtlSide::wire, .verb = PtlVerb::impaired, .value = newly_impaired});
  log({.side = PtlSide::wire, .verb = PtlVerb::quiet});
}

}  // namespace wireproof
