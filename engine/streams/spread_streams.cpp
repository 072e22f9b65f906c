#include "engine/streams/spread_streams.h"

#include "engine/streams/trial_messages.h"
#include "harness/run/host_calls.h"

namespace wireproof {
namespace {

/// The number is how many frames each queue is to record.
using TrialOrder = std::pair<TrialPlan, std::size_t>;
/// These are a port's place in the testbed, and the index of one of its queues.
using QueuePlace = std::pair<std::size_t, std::size_t>;

constexpr HostCall<TrialOrder> set_up_trial_call{"set up a trial"};
constexpr HostCall<TrialStep> trial_step_call{"step of a trial"};
constexpr HostCall<TrialGauge, std::uint64_t> trial_gauge_call{"gauge of a trial"};
constexpr HostCall<Nothing, TrialProgress> trial_progress_call{"progress of a trial"};
constexpr HostCall<Duration, std::string> shortfall_call{"shortfall of a trial"};
constexpr HostCall<std::size_t, PortReport> port_report_call{"report of a port"};
constexpr HostCall<QueuePlace, std::vector<EvidenceFrame>> recorded_frames_call{"recorded frames"};
constexpr HostCall<> discard_trial_call{"discard a trial"};

/// A worker's part of the trial that is under way.
struct WorkersTrial {
  WorkersTrial(const Rig& rig, TrialOrder order)
      : recorder(order.second), streams(rig, recorder, std::move(order.first)) {}

  Recorder recorder;
  HostStreams streams;
};

std::vector<EvidenceFrame> copy_of_frames(const FrameLog& log) {
  std::vector<EvidenceFrame> frames;
  for (const auto& frame : log.frames())
    frames.push_back({.time = frame.time, .bytes = {frame.bytes.begin(), frame.bytes.end()}});
  return frames;
}

}  // namespace

SpreadStreams::SpreadStreams(const Rig& rig, Recorder& recorder, const TrialPlan& plan)
    : rig_(rig), recorder_(recorder), own_(rig, recorder, plan) {
  if (spans_hosts()) ask_workers(rig, set_up_trial_call, {plan, recorder.frames_of_a_queue()});
}

SpreadStreams::~SpreadStreams() { tell_workers(rig_, discard_trial_call); }

void SpreadStreams::take(const TrialStep& step) {
  if (step.action == TrialStep::Action::start) take_clock_errors(rig_);
  own_.take(step);
  ask_workers(rig_, trial_step_call, step);
  if (step.action == TrialStep::Action::stop) clock_errors_ = take_clock_errors(rig_);
}

std::uint64_t SpreadStreams::read(TrialGauge gauge) const {
  auto total = own_.read(gauge);
  for (const auto count : ask_workers(rig_, trial_gauge_call, gauge)) total += count;
  return total;
}

TrialProgress SpreadStreams::progress() const {
  auto total = own_.progress();
  for (const auto& part : ask_workers(rig_, trial_progress_call))
    total = {total.packets + part.packets, total.missing + part.missing};
  return total;
}

std::string SpreadStreams::find_shortfall(Duration patience) const {
  auto own = own_.find_shortfall(patience);
  if (!own.empty()) return own;
  for (const auto& shortfall : ask_workers(rig_, shortfall_call, patience)) {
    if (!shortfall.empty()) return shortfall;
  }
  return "";
}

PortReport SpreadStreams::report(std::size_t port) const {
  const auto& config = rig_.testbed.ports.at(port);
  if (config.is_on_this_host()) return own_.report(port);
  const auto worker = process_with(config, rig_);
  for (std::size_t queue = 0; queue < config.queues; ++queue) {
    auto* log = recorder_.log(config, queue);
    if (log == nullptr) break;
    for (const auto& frame : ask_worker(*rig_.hosts, worker, recorded_frames_call, {port, queue}))
      log->add(frame.bytes, frame.time);
  }
  return ask_worker(*rig_.hosts, worker, port_report_call, port);
}

void offer_streams(HostServices& services, Rig& rig) {
  const auto trial = std::make_shared<std::optional<WorkersTrial>>();
  services.offer(set_up_trial_call,
                 [trial, &rig](TrialOrder order) { trial->emplace(rig, std::move(order)); });
  services.offer(trial_step_call, [trial](TrialStep step) { trial->value().streams.take(step); });
  services.offer(trial_gauge_call,
                 [trial](TrialGauge gauge) { return trial->value().streams.read(gauge); });
  services.offer(trial_progress_call, [trial] { return trial->value().streams.progress(); });
  services.offer(shortfall_call, [trial](Duration patience) {
    return trial->value().streams.find_shortfall(patience);
  });
  services.offer(port_report_call,
                 [trial](std::size_t port) { return trial->value().streams.report(port); });
  services.offer(recorded_frames_call, [trial, &rig](QueuePlace place) {
    const auto& port = rig.testbed.ports.at(place.first);
    return copy_of_frames(*trial->value().recorder.log(port, place.second));
  });
  services.offer(discard_trial_call, [trial] { trial->reset(); });
}

}  // namespace wireproof
