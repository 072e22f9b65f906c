#include "engine/dialogue/nic_session.h"

#include "engine/core/suite.h"

namespace wireproof {
namespace {

/// No case provokes so many packets on one queue pair.
constexpr std::size_t most_packets_kept = 200'000;
/// A port that takes no frame for this long is out of order.
constexpr Duration longest_wait_to_send = 10s;

}  // namespace

NicSession::NicSession(Attempt& its_attempt, const std::string& role, const SessionTimes& its_times)
    : attempt(its_attempt),
      findings(attempt.findings),
      loop(attempt.loop),
      times(its_times),
      nic(attempt.rig, role),
      monitor(attempt, put_under_test(attempt, {&nic})),
      ports(attempt, nic.ports, PortGroup::Role::one_host) {
  monitor.exempt(nic.port);
  attempt.note(nic.description());
}

void NicSession::need(bool present, const std::string& what) const {
  if (!present) throw Unsupported("it needs a NIC " + what);
}

void NicSession::part(const std::string& label, const std::function<void()>& script) {
  findings.part(label, script);
  destroy_queue_pairs();
}

void NicSession::conclude() {
  // What the checkers have found is kept even if the agent has died.
  run_then_conclude([&] { destroy_queue_pairs(); }, [&] { monitor.conclude(); });
}

IpHeader NicSession::route(IpVersion version) {
  const auto& destination = nic.address(version);
  if (!next_hops_.contains(version)) {
    polling_.reset();  // The rig reads the ports itself while it resolves an address.
    ports.resolve(destination);
    auto& headers = next_hops_[version];
    headers.reserve(ports.size());
    for (std::size_t plane = 0; plane < ports.size(); ++plane) headers.push_back(ports.link(plane));
  }
  if (!polling_) polling_ = loop.attend(*this);
  return {.source = nic.port.ip.at(version).address.address, .destination = destination};
}

Timestamp NicSession::send(std::size_t plane, Bytes frame, bool trimmed) {
  const auto lost_before = attempt.watch.budget().lost_time;
  const auto before = loop.now();
  const auto number = monitor.record(frame, before, trimmed);
  ports.send(plane, frame);
  const auto after = loop.now();
  const auto budget = attempt.watch.budget();
  const bool was_slow = budget.lost_time > lost_before;
  return {.frame = number,
          .time = after,
          .slack = after - before,
          .send_delay = was_slow ? budget.longest_delay : Duration()};
}

Timestamp NicSession::send_and_wait(std::size_t plane, Bytes frame, bool trimmed) {
  auto sent = send(plane, frame, trimmed);
  const auto is_taken = [&] { return (ports.flush() & (1U << plane)) != 0; };
  if (!is_taken() && !loop.run_for(is_taken, longest_wait_to_send))
    throw Inconclusive("the tester port " + ports.config(plane).name + " takes no frames");
  const auto waited = loop.now() - sent.time;
  sent.time += waited;
  sent.slack += waited;
  return sent;
}

bool NicSession::is_from_nic(std::size_t plane, const RxFrame& frame,
                             const IpAddress& source) const {
  const auto address = nic.config.ip.find(source.version());
  return address != nic.config.ip.end() && address->second == source &&
         Mac::from(frame.bytes) == ports.link(plane).source;
}

Timestamp NicSession::record(const RxFrame& frame) {
  return {
      .frame = monitor.record(frame.bytes, frame.time), .time = frame.time, .slack = frame.slack};
}

bool NicSession::has_room(std::size_t kept) {
  if (kept < most_packets_kept) return true;
  attempt.watch.note_dropped(1, "got more packets from the NIC than it can keep");
  return false;
}

void NicSession::listen(Duration length) const {
  wait_until([] { return false; }, loop.now() + length);
}

Figure NicSession::interval(const Timestamp& from, const Timestamp& to) const {
  // The two timestamps hold the delays of these two frames, and no other delay can matter.
  const auto unseen = nic.port.timestamp_error + from.send_delay;
  const Estimate seconds{.value = to_seconds(to.time - from.time),
                         .low = std::max(to_seconds(to.earliest() - from.time - unseen), 0.0),
                         .high = to_seconds(to.time - from.earliest())};
  return timed_figure(seconds, "s");
}

Time NicSession::poll() {
  const bool more_to_read =
      ports.read([this](std::size_t plane, const RxFrame& frame) { receive(plane, frame); });
  const auto next_due = transmit();
  const bool more_to_send = ports.flush() != ports.all_ports();
  return more_to_read || more_to_send ? Time::min() : next_due;
}

}  // namespace wireproof
