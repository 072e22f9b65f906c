#include "engine/streams/traffic.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr Duration start_delay = 20ms;
constexpr Duration shortest_warm_up = 50ms;
constexpr Duration longest_warm_up = 2s;
constexpr Duration longest_tester_stall = 60s;
constexpr Duration wait_for_duplicates = 20ms;
/// With more streams than this, what reads them all is asked once in this long for each stream.
constexpr std::size_t few_streams = 16;
constexpr Duration watch_period_per_stream = 2us;

void add_doubt(TrafficRecord& record, const std::string& doubt) {
  record.doubt += record.doubt.empty() ? doubt : ", and " + doubt;
}

/// Records a flaw that may have cost the stream any number of packets.
void excuse_stream(StreamRecord& stream, const std::string& why, TrafficRecord& record) {
  stream.excuse = why;
  if (record.doubt.find(why) == std::string::npos) add_doubt(record, why);
}

void account_for_stream(StreamRecord& stream, Duration threshold, TrafficRecord& record) {
  if (stream.sent.unsent != 0) {
    add_doubt(record, fmt::format("the tester missed its rate {} by {} packets", stream.route(),
                                  stream.sent.unsent));
  }
  if (stream.received.split_flow)
    excuse_stream(stream, "the tester port " + stream.to + " spread a flow over its queues",
                  record);
  const auto was_held = [&](const SentPhase& phase) { return phase.hand_over > threshold / 2; };
  if (std::any_of(stream.sent.phases.begin() + 1, stream.sent.phases.end(), was_held)) {
    const auto why = "the tester held packets " + stream.route() + " for half the delay threshold";
    excuse_stream(stream, why, record);
  }
}

/// A stream of which nothing arrived is the device's fault only if another shows that the path
/// between its ports is there.
void require_paths(TrafficRecord& record) {
  for (auto& stream : record.streams) {
    const auto proves_path = [&](const StreamRecord& other) {
      return other.received.frames != 0 && other.plan.format.ip == stream.plan.format.ip &&
             std::minmax(other.from, other.to) == std::minmax(stream.from, stream.to);
    };
    if (std::ranges::any_of(record.streams, proves_path)) continue;
    const auto doubt = "no packet " + stream.route() +
                       " arrived: check the cabling, routes, VLANs and MTU of the testbed";
    const auto is_dead = [](const StreamRecord& other) { return other.received.frames == 0; };
    if (std::ranges::all_of(record.streams, is_dead)) throw Inconclusive(doubt);
    excuse_stream(stream, doubt, record);
  }
}

}  // namespace

template <class Count>
std::uint64_t Traffic::sum(const Stream& stream, Count count) {
  std::uint64_t total = 0;
  for (const auto& tally : stream.tallies) total += std::invoke(count, tally);
  return total;
}

Traffic::Traffic(Attempt& attempt, const std::vector<BoundStream>& streams, TallyRules rules,
                 bool proves_rate)
    : attempt_(attempt), loop_(attempt.loop), delay_threshold_(rules.delay_threshold) {
  rules.reads_payloads = attempt.rig.testbed.tester.reads_payloads;
  const auto& ports = attempt.rig.testbed.ports;
  for (const auto& stream : streams) ports_.insert({stream.from, stream.to});
  for (const auto* port : ports_) attempt.watch.cover(*port);
  start_ = loop_.now() + start_delay;
  auto id = static_cast<std::uint16_t>(attempt.random());
  for (auto bound : streams) {
    bound.plan.id = id++;
    bound.plan.seed = static_cast<std::uint32_t>(attempt.random());
    bound.plan.phases = static_cast<std::uint16_t>(rules.steady.size());
    bound.plan.start = start_;
    streams_.push_back({bound, StreamSender(bound.plan, bound.from->queues)});
  }
  for (const auto& port : ports) {
    for (auto& stream : streams_) {
      for (std::size_t i = 0; stream.bound.to == &port && i < port.queues; ++i) {
        stream.tallies.emplace_back(stream.bound.plan, rules);
      }
    }
    for (std::size_t index = 0; index < port.queues; ++index) add_queue(port, index);
  }
  std::vector<Task*> tasks;
  for (const auto& queue : queues_) tasks.push_back(queue.pump.get());
  running_ = loop_.start(tasks);

  // Switches resolve their neighbours and learn addresses on the first packets.
  loop_.sleep(start_delay + shortest_warm_up);
  await_all_flows(loop_.now() + longest_warm_up);
  if (proves_rate) require_rate();
  next_phase();
}

/// A sender that can keep its pace is on time at some moment, whatever stalls it has had.
void Traffic::require_rate() {
  const auto lags = [&](const Stream& stream) {
    const auto now = loop_.now();
    const auto allowed =
        from_seconds(attempt_.rig.testbed.tester.rate_tolerance * to_seconds(now - start_));
    return std::ranges::any_of(stream.sender.lanes(),
                               [&](const auto& lane) { return lane->lag(now) > allowed; });
  };
  for (const auto& stream : streams_) {
    if (loop_.ask_until([&] { return !lags(stream); }, longest_warm_up, 1ms)) continue;
    const auto reached = static_cast<double>(stream.sender.packets_sent()) *
                         stream.bound.plan.bits_per_packet() / to_seconds(loop_.now() - start_);
    throw Inconclusive(
        fmt::format("the tester cannot reach the rate on {}: it sent {} of {}. Give it more queues "
                    "and CPUs, or lower the rate",
                    stream.bound.from->name, format_quantity(reached, "b/s"),
                    format_quantity(stream.bound.plan.rate().bps, "b/s")));
  }
}

void Traffic::add_queue(const PortConfig& port, std::size_t index) {
  auto& rig = attempt_.rig;
  auto receiver = std::make_unique<StreamReceiver>(rig.port(port).mac(), port.vlan.value_or(0));
  Pump::Parts parts{.clock = loop_,
                    .port = rig.port(port),
                    .queue = index,
                    .neighbour = rig.neighbour(port),
                    .sink = receiver.get(),
                    .log = attempt_.recorder.log(port, index)};
  for (auto& stream : streams_) {
    const auto& lanes = stream.sender.lanes();
    if (stream.bound.from == &port && index < lanes.size()) {
      parts.sources.push_back(lanes[index].get());
    }
    if (stream.bound.to == &port) receiver->expect(stream.tallies[index]);
  }
  queues_.push_back({&port, std::move(receiver), std::make_unique<Pump>(parts)});
}

std::uint16_t Traffic::next_phase() {
  ++phase_;
  for (auto& stream : streams_) stream.sender.request_phase(phase_);
  const auto entered = [&] {
    return std::ranges::all_of(streams_, [&](auto& each) { return each.sender.in_phase(phase_); });
  };
  if (!loop_.run_for(entered, longest_tester_stall)) throw TesterError("a packet thread is stuck");
  return phase_;
}

bool Traffic::watch_until(const std::function<bool()>& condition, Time deadline) const {
  if (streams_.size() <= few_streams) return loop_.run_until(condition, deadline);
  const auto period = watch_period_per_stream * std::ssize(streams_);
  return loop_.ask_until(condition, deadline - loop_.now(), period);
}

bool Traffic::await_all_flows(Time deadline) {
  const auto now = loop_.now();
  for (auto& stream : streams_) {
    for (auto& tally : stream.tallies) tally.start_roll_call(now);
  }
  const auto complete = [](const Stream& stream) {
    return sum(stream, &StreamTally::flows_present) >= stream.bound.plan.flows;
  };
  return watch_until([&] { return std::ranges::all_of(streams_, complete); }, deadline);
}

std::uint64_t Traffic::anomalies() const {
  std::uint64_t total = 0;
  for (const auto& stream : streams_) total += sum(stream, &StreamTally::anomalies);
  return total;
}

Traffic::Progress Traffic::progress() const {
  Progress progress;
  for (const auto& stream : streams_) {
    // In this order, so that what arrives in between can only be counted as missing.
    const auto arrived = static_cast<double>(sum(stream, &StreamTally::arrived));
    const auto passed = static_cast<double>(sum(stream, &StreamTally::passed));
    progress = {progress.packets + passed, progress.missing + passed - arrived};
  }
  return progress;
}

double Traffic::longest_flow_interval() const {
  double longest = 0;
  for (const auto& stream : streams_)
    longest = std::max(longest, stream.bound.plan.flow_interval());
  return longest;
}

bool Traffic::enters_or_leaves_at(const std::string& device) const {
  return std::ranges::any_of(streams_, [&](const Stream& stream) {
    return stream.bound.from->cabled_to == device || stream.bound.to->cabled_to == device;
  });
}

void Traffic::stop() {
  const auto end = loop_.now();
  for (auto& stream : streams_) stream.sender.end_at(end);
  const auto all = [&](auto holds) {
    return [this, holds] { return std::ranges::all_of(streams_, holds); };
  };
  const auto grace = attempt_.rig.testbed.tester.rate_tolerance * to_seconds(end - start_);
  loop_.run_for(all([](const Stream& stream) { return stream.sender.finished(); }),
                from_seconds(grace));
  for (auto& stream : streams_) stream.sender.halt();
  loop_.run_for(all([](const Stream& stream) { return stream.sender.halted(); }),
                longest_tester_stall);
  watch_until(all([](const Stream& stream) {
                return sum(stream, &StreamTally::arrived) >= stream.sender.packets_sent();
              }),
              loop_.now() + delay_threshold_);
  loop_.sleep(wait_for_duplicates);
  running_.reset();
}

void Traffic::account_for_port(const PortConfig& port, TrafficRecord& record) {
  const auto lost = attempt_.watch.release(port);
  const auto receives = [&](const StreamRecord& stream) { return stream.to == port.name; };
  if (std::ranges::any_of(record.streams, receives)) {
    record.dropped_at[port.name] = lost.unread + lost.damaged;
    if (lost.unread != 0) {
      add_doubt(record, fmt::format("the tester port {} dropped {} frames that it had no room for",
                                    port.name, lost.unread));
    }
  }
  const auto sends = [&](const StreamRecord& stream) { return stream.from == port.name; };
  if (std::ranges::none_of(record.streams, sends)) return;
  if (restarted_.contains(port.cabled_to) || flapped_.contains(&port)) {
    record.lost_link = true;
    return;
  }
  record.unsent += lost.unsent;
  if (lost.unsent != 0)
    add_doubt(record,
              fmt::format("the tester port {} failed to send {} frames", port.name, lost.unsent));
  const auto lost_link = [&](const Queue& queue) {
    return queue.port == &port && queue.pump->lost_link();
  };
  if (std::ranges::none_of(queues_, lost_link)) return;
  for (auto& stream : record.streams) {
    if (sends(stream) || receives(stream))
      excuse_stream(stream, "the tester port " + port.name + " lost its link", record);
  }
}

TrafficRecord Traffic::finish() {
  stop();
  TrafficRecord record{.clock_resolution = loop_.resolution(),
                       .read_payloads = attempt_.rig.testbed.tester.reads_payloads};
  // A packet can wait in a slow port after it was stamped, and that is no latency of the device.
  const auto send_delay = attempt_.watch.budget().longest_delay;
  for (const auto& [bound, sender, tallies] : streams_) {
    auto& stream = record.streams.emplace_back(StreamRecord{
        .from = bound.from->name,
        .to = bound.to->name,
        .line_rate = bound.line_rate,
        .timestamp_error = bound.from->timestamp_error + bound.to->timestamp_error + send_delay,
        .plan = bound.plan,
        .sent = sender.log(),
        .received = ReceiveLog(bound.plan)});
    for (const auto& tally : tallies) stream.received.merge(tally.log());
    account_for_stream(stream, delay_threshold_, record);
    attempt_.totals.frames += stream.received.frames;
  }
  for (const auto* port : ports_) account_for_port(*port, record);
  require_paths(record);
  return record;
}

}  // namespace wireproof
