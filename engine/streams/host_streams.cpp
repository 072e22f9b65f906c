#include "engine/streams/host_streams.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

/// A bridge forgets its addresses in a fault. Behind a router they only age, which takes minutes.
constexpr Duration bridged_learning_period = 50ms;
constexpr Duration routed_learning_period = 10s;
constexpr Duration lag_check_period = 1ms;

template <class Items, class Count>
std::uint64_t total_of(const Items& items, Count count) {
  std::uint64_t total = 0;
  for (const auto& item : items) total += std::invoke(count, item);
  return total;
}

template <class Items, class Test>
std::uint64_t one_unless_all(const Items& items, Test test) {
  return std::ranges::all_of(items, test) ? 0 : 1;
}

}  // namespace

bool listens_for_strays(const PortConfig& port) {
  return !port.is_mirror && port.name != "tap" && std::ranges::count(port.roles, "tap") == 0;
}

template <class Count>
std::uint64_t HostStreams::ReceivedStream::sum(Count count) const {
  return total_of(tallies, count);
}

HostStreams::HostStreams(const Rig& rig, Recorder& recorder, TrialPlan plan)
    : rig_(rig), plan_(std::move(plan)) {
  const auto& ports = rig.testbed.ports;
  for (const auto& stream : plan_.streams) {
    const auto& from = ports.at(stream.from);
    const auto& to = ports.at(stream.to);
    if (from.is_on_this_host())
      senders_.push_back({&stream, StreamSender(stream.plan, from.queues)});
    if (!to.is_on_this_host()) continue;
    receivers_.push_back({&stream});
    for (std::size_t index = 0; index < to.queues; ++index)
      receivers_.back().tallies.emplace_back(stream.plan, plan_.rules, stream.expected);
  }
  for (std::size_t port = 0; port < ports.size(); ++port) {
    if (!ports[port].is_on_this_host()) continue;
    for (std::size_t index = 0; index < ports[port].queues; ++index)
      add_queue(port, index, recorder);
  }
}

void HostStreams::add_queue(std::size_t port, std::size_t index, Recorder& recorder) {
  const auto& config = rig_.testbed.ports[port];
  auto receiver =
      std::make_unique<StreamReceiver>(rig_.port(config).mac(), config.vlan.value_or(0));
  Pump::Parts parts{.clock = *rig_.loop,
                    .port = rig_.port(config),
                    .queue = index,
                    .neighbour = rig_.neighbour(config),
                    .sink = receiver.get(),
                    .log = recorder.log(config, index)};
  for (const auto& [stream, sender] : senders_) {
    if (stream->from == port && index < sender.lanes().size())
      parts.sources.push_back(sender.lanes()[index].get());
  }
  const bool listens = listens_for_strays(config);
  auto own = receivers_.begin();
  for (const auto& stream : plan_.streams) {
    if (stream.to == port) {
      while (own->stream != &stream) ++own;
      receiver->expect(own->tallies[index]);
    } else if (listens) {
      receiver->listen_for(stream.plan, plan_.rules.steady);
    }
  }
  if (index == 0 && parts.sources.empty()) add_learning_frames(port, parts);
  queues_.push_back({port, std::move(receiver), std::make_unique<Pump>(parts)});
}

/// A bridge rightly floods what is for a port that it has not heard from.
void HostStreams::add_learning_frames(std::size_t port, Pump::Parts& parts) {
  const auto& own = parts.neighbour;
  bool receives = false;
  std::vector<Mac> peers;
  for (const auto& stream : plan_.streams) {
    if (stream.to != port) continue;
    receives = true;
    // A frame to the sender crosses every bridge between the two.
    const auto& sender = stream.plan.link.source;
    const bool is_bridged = !stream.expected.is_routed();
    if (is_bridged && std::ranges::count(peers, sender) == 0) peers.push_back(sender);
  }
  if (!receives) return;
  const auto period = peers.empty() ? routed_learning_period : bridged_learning_period;
  // Behind a router, a frame to the port itself teaches the nearest bridge and goes no further.
  if (peers.empty()) peers.push_back(own.mac);
  const auto now = rig_.loop->now();
  parts.sources.push_back(&learning_.emplace_back(own.mac, own.vlan, peers, now, period));
}

void HostStreams::start() {
  std::vector<Task*> tasks;
  tasks.reserve(queues_.size());
  for (const auto& queue : queues_) tasks.push_back(queue.pump.get());
  running_ = rig_.loop->start(tasks);
}

void HostStreams::take(const TrialStep& step) {
  switch (step.action) {
    case TrialStep::Action::start:
      start();
      break;
    case TrialStep::Action::enter_phase:
      phase_ = step.phase;
      for (auto& each : senders_) each.sender.request_phase(phase_);
      break;
    case TrialStep::Action::call_roll:
      for (auto& receiver : receivers_) {
        for (auto& tally : receiver.tallies) tally.start_roll_call(step.time);
      }
      break;
    case TrialStep::Action::end:
      for (auto& each : senders_) each.sender.end_at(step.time);
      break;
    case TrialStep::Action::halt:
      for (auto& each : senders_) each.sender.halt();
      break;
    case TrialStep::Action::stop:
      running_.reset();
      break;
  }
}

std::uint64_t HostStreams::read(TrialGauge gauge) const {
  switch (gauge) {
    case TrialGauge::unannounced_ports:
      return one_unless_all(learning_, &LearningFrames::has_sent);
    case TrialGauge::senders_in_old_phase:
      return one_unless_all(senders_,
                            [&](const SentStream& one) { return one.sender.in_phase(phase_); });
    case TrialGauge::unfinished_senders:
      return one_unless_all(senders_, [](const SentStream& one) { return one.sender.finished(); });
    case TrialGauge::unhalted_senders:
      return one_unless_all(senders_, [](const SentStream& one) { return one.sender.halted(); });
    case TrialGauge::streams_missing_flows:
      return one_unless_all(receivers_, [](const ReceivedStream& one) {
        return one.sum(&StreamTally::flows_present) >= one.stream->plan.flows;
      });
    case TrialGauge::packets_sent:
      return total_of(senders_, [](const SentStream& one) { return one.sender.packets_sent(); });
    case TrialGauge::packets_arrived:
      return total_of(receivers_,
                      [](const ReceivedStream& one) { return one.sum(&StreamTally::arrived); });
    case TrialGauge::anomalies:
      break;
  }
  return total_of(receivers_,
                  [](const ReceivedStream& one) { return one.sum(&StreamTally::anomalies); });
}

TrialProgress HostStreams::progress() const {
  TrialProgress progress;
  for (const auto& receiver : receivers_) {
    // In this order, so that what arrives in between can only be counted as missing.
    const auto arrived = static_cast<double>(receiver.sum(&StreamTally::arrived));
    const auto passed = static_cast<double>(receiver.sum(&StreamTally::passed));
    progress = {progress.packets + passed, progress.missing + passed - arrived};
  }
  return progress;
}

/// A sender that can keep its pace is on time at some moment, whatever stalls it has had.
std::string HostStreams::find_shortfall(Duration patience) const {
  auto& loop = *rig_.loop;
  for (const auto& each : senders_) {
    const auto& plan = each.stream->plan;
    const auto is_on_time = [&] {
      const auto now = loop.now();
      const auto allowed =
          from_seconds(rig_.testbed.tester.rate_tolerance * to_seconds(now - plan.start));
      return std::ranges::all_of(each.sender.lanes(),
                                 [&](const auto& lane) { return lane->lag(now) <= allowed; });
    };
    if (loop.ask_until(is_on_time, patience, lag_check_period)) continue;
    const auto reached = static_cast<double>(each.sender.packets_sent()) * plan.bits_per_packet() /
                         to_seconds(loop.now() - plan.start);
    return fmt::format(
        "the tester cannot reach the rate on {}: it sent {} of {}. Give it more queues "
        "and CPUs, or lower the rate",
        rig_.testbed.ports[each.stream->from].name, format_quantity(reached, "b/s"),
        format_quantity(plan.rate().bps, "b/s"));
  }
  return "";
}

PortReport HostStreams::report(std::size_t port) const {
  PortReport report;
  for (const auto& [stream, sender] : senders_) {
    if (stream->from == port) report.sent.push_back({stream->plan.id, sender.log()});
  }
  for (const auto& [stream, tallies] : receivers_) {
    if (stream->to != port) continue;
    ReceiveLog log(stream->plan);
    for (const auto& tally : tallies) log.merge(tally.log());
    report.received.push_back({stream->plan.id, std::move(log)});
  }
  for (const auto& queue : queues_) {
    if (queue.port != port) continue;
    report.queues.push_back(queue.receiver->log());
    report.lost_link = report.lost_link || queue.pump->lost_link();
  }
  return report;
}

}  // namespace wireproof
