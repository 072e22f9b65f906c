#include "engine/streams/traffic.h"

#include <fmt/core.h>

#include "checkers/streams/reach.h"

namespace wireproof {
namespace {

constexpr Duration start_delay = 20ms;
constexpr Duration shortest_warm_up = 50ms;
constexpr Duration longest_warm_up = 2s;
constexpr Duration longest_tester_stall = 60s;
constexpr Duration wait_for_duplicates = 20ms;
/// A bridge forgets its addresses in a fault. Behind a router they only age, which takes minutes.
constexpr Duration bridged_learning_period = 50ms;
constexpr Duration routed_learning_period = 10s;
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

/// A dead pair is the device's fault only if something shows that a device is there.
void require_sign_of_life(const TrafficRecord& record) {
  if (!is_silent(record)) return;
  const auto& first = record.streams.front();
  auto doubt = "no packet " + first.route() +
               " arrived: check the cabling, routes, VLANs and MTU of the testbed";
  const auto blocked =
      std::ranges::find_if_not(record.streams, &std::string::empty, &StreamRecord::obstacle);
  if (blocked != record.streams.end()) doubt += "; " + blocked->obstacle;
  if (const auto* error = record.error_for(first))
    doubt +=
        fmt::format("; {} sent back an {}", error->report.reporter.text(), error->report.text());
  throw Inconclusive(doubt);
}

/// A tap or a mirror port is there to get the frames of other ports.
bool listens_for_strays(const PortConfig& port) {
  return !port.is_mirror && port.name != "tap" && std::ranges::count(port.roles, "tap") == 0;
}

SendLog nothing_sent(const StreamPlan& plan) {
  const std::vector<std::uint64_t> zeros(plan.flows);
  return {.phases = std::vector(plan.phases, SentPhase{zeros, zeros}),
          .offered = RateSeries(plan.start, plan.thrift)};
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
    : attempt_(attempt),
      loop_(attempt.loop),
      delay_threshold_(rules.delay_threshold),
      steady_(rules.steady) {
  rules.reads_payloads = attempt.rig.testbed.tester.reads_payloads;
  const auto& ports = attempt.rig.testbed.ports;
  for (const auto& port : ports) attempt.watch.cover(port);
  start_ = loop_.now() + start_delay;
  auto id = static_cast<std::uint16_t>(attempt.random());
  for (auto bound : streams) {
    bound.plan.id = id++;
    bound.plan.seed = static_cast<std::uint32_t>(attempt.random());
    bound.plan.phases = static_cast<std::uint16_t>(rules.steady.size());
    bound.plan.start = start_;
    if (bound.obstacle.empty()) {
      streams_.push_back({bound, StreamSender(bound.plan, bound.from->queues)});
    } else {
      blocked_.emplace(streams_.size() + blocked_.size(), bound);
    }
  }
  for (const auto& port : ports) {
    for (auto& stream : streams_) {
      for (std::size_t i = 0; stream.bound.to == &port && i < port.queues; ++i) {
        stream.tallies.emplace_back(stream.bound.plan, rules,
                                    expected_headers(stream.bound, attempt.rig));
      }
    }
    for (std::size_t index = 0; index < port.queues; ++index) add_queue(port, index);
  }
  std::vector<Task*> tasks;
  for (const auto& queue : queues_) tasks.push_back(queue.pump.get());
  running_ = loop_.start(tasks);

  // Switches resolve their neighbours and learn addresses on the first packets.
  loop_.sleep(start_delay);
  loop_.run_for([&] { return std::ranges::all_of(learning_, &LearningFrames::has_sent); },
                longest_tester_stall);
  loop_.sleep(shortest_warm_up);
  await_all_flows(loop_.now() + longest_warm_up);
  if (proves_rate) shortfall_ = find_shortfall();
  next_phase();
}

/// A sender that can keep its pace is on time at some moment, whatever stalls it has had.
std::string Traffic::find_shortfall() {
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
    return fmt::format(
        "the tester cannot reach the rate on {}: it sent {} of {}. Give it more queues "
        "and CPUs, or lower the rate",
        stream.bound.from->name, format_quantity(reached, "b/s"),
        format_quantity(stream.bound.plan.rate().bps, "b/s"));
  }
  return "";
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
    if (stream.bound.to == &port) {
      receiver->expect(stream.tallies[index]);
    } else if (listens_for_strays(port)) {
      receiver->listen_for(stream.bound.plan, steady_);
    }
  }
  if (index == 0 && parts.sources.empty()) add_learning_frames(port, parts);
  queues_.push_back({&port, std::move(receiver), std::make_unique<Pump>(parts)});
}

/// A bridge rightly floods what is for a port that it has not heard from.
void Traffic::add_learning_frames(const PortConfig& port, Pump::Parts& parts) {
  const auto& own = parts.neighbour;
  bool receives = false;
  std::vector<Mac> peers;
  for (const auto& stream : streams_) {
    if (stream.bound.to != &port) continue;
    receives = true;
    // A frame to the sender crosses every bridge between the two.
    const auto& sender = stream.bound.plan.link.source;
    const bool is_bridged = !stream.tallies.front().expected_headers().is_routed();
    if (is_bridged && std::ranges::count(peers, sender) == 0) peers.push_back(sender);
  }
  if (!receives) return;
  const auto period = peers.empty() ? routed_learning_period : bridged_learning_period;
  // Behind a router, a frame to the port itself teaches the nearest bridge and goes no further.
  if (peers.empty()) peers.push_back(own.mac);
  parts.sources.push_back(&learning_.emplace_back(own.mac, own.vlan, peers, loop_.now(), period));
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
  } else if (lost.unread != 0 && listens_for_strays(port)) {
    record.listening_doubt = fmt::format(
        "the tester port {} dropped {} frames that it had no room for", port.name, lost.unread);
  }
  const auto sends = [&](const StreamRecord& stream) {
    return stream.from == port.name && stream.obstacle.empty();
  };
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

StreamRecord Traffic::record_of(const BoundStream& bound, SendLog sent, Duration send_delay) const {
  const auto receiver_rate = attempt_.rig.port(*bound.to).speed();
  return {.from = bound.from->name,
          .to = bound.to->name,
          .line_rate = bound.line_rate,
          .timestamp_error = bound.from->timestamp_error + bound.to->timestamp_error + send_delay,
          .plan = bound.plan,
          .sent = std::move(sent),
          .received = ReceiveLog(bound.plan),
          .expected = expected_headers(bound, attempt_.rig),
          .receiver_rate = receiver_rate.bps > 0 ? receiver_rate : bound.line_rate,
          .obstacle = bound.obstacle};
}

void Traffic::account_for_queue(const Queue& queue, TrafficRecord& record) const {
  const auto& port = queue.port->name;
  const auto log = queue.receiver->log();
  std::ranges::copy(log.errors, std::back_inserter(record.errors_at[port]));
  if (!listens_for_strays(*queue.port)) return;
  if (log.strays.empty() && !attempt_.rig.port(*queue.port).link_up()) return;
  auto& first = record.first_stray_at[port];
  if (first.empty()) first = log.first_stray;
  for (const auto& [id, packets] : log.strays) {
    // The streams have their ids in order.
    const auto index = static_cast<std::uint16_t>(id - record.streams.front().plan.id);
    record.streams.at(index).strays[port] += packets;
  }
}

TrafficRecord Traffic::finish() {
  stop();
  TrafficRecord record{.clock_resolution = loop_.resolution(),
                       .read_payloads = attempt_.rig.testbed.tester.reads_payloads};
  record.doubt = shortfall_;
  // A packet can wait in a slow port after it was stamped, and that is no latency of the device.
  const auto send_delay = attempt_.watch.budget().longest_delay;
  const auto count = streams_.size() + blocked_.size();
  record.streams.reserve(count);
  auto next = streams_.begin();
  for (std::size_t index = 0; index < count; ++index) {
    if (blocked_.contains(index)) {
      const auto& bound = blocked_.at(index);
      record.streams.push_back(record_of(bound, nothing_sent(bound.plan), send_delay));
      continue;
    }
    const auto& [bound, sender, tallies] = *next++;
    auto& stream = record.streams.emplace_back(record_of(bound, sender.log(), send_delay));
    for (const auto& tally : tallies) stream.received.merge(tally.log());
    account_for_stream(stream, delay_threshold_, record);
    attempt_.totals.frames += stream.received.frames;
  }
  for (const auto& queue : queues_) account_for_queue(queue, record);
  for (const auto& port : attempt_.rig.testbed.ports) account_for_port(port, record);
  require_sign_of_life(record);
  return record;
}

}  // namespace wireproof
