#include "checkers/switch/switch_frames.h"

#include <fmt/core.h>

#include "checkers/srv6/behaviours.h"
#include "harness/spec/srv6.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

constexpr std::size_t most_stations = 4096;
constexpr Duration capture_error = 20us;

/// A quick test that rules out nearly every other packet.
bool may_be_srv6(const NetworkPacket& packet) {
  if (packet.type != EtherType::ipv6 || packet.payload.size() < 48) return false;
  const auto next = load<IpProtocol>(packet.payload, 6);
  return next == IpProtocol::routing || next == IpProtocol::ipv4 || next == IpProtocol::ipv6;
}

}  // namespace

NetworkPacket SwitchFrameChecker::add(std::size_t frame, Time time, const NetworkPacket& packet) {
  if (packet.type == EtherType::mac_control) add_pause(frame, time, packet);
  if (!silences_.empty()) check_silence(frame, time, packet);
  if (!may_be_srv6(packet)) return packet;
  const auto outer = decode_srv6(packet.payload);
  if (!outer || (!outer->srh && !outer->holds_ip())) return packet;
  const auto inner = tunnelled_packet(decode_ip_packet(packet.payload).value());
  const auto carried = inner ? NetworkPacket{ether_type(inner->header.version()),
                                             inner->bytes,
                                             {},
                                             packet.place,
                                             packet.vlan}
                             : packet;
  if (outer->srh) judge_srh(frame, time, packet, *outer);
  if (packet.place &&
      copies_.is_copy(inner ? inner->payload : Bytes(outer->payload), 0, *packet.place, time))
    return carried;
  ++srv6_;
  with_srh_ += outer->srh ? 1 : 0;

  marked_ += outer->ip.ecn == Ecn::ce ? 1 : 0;
  return carried;
}

void SwitchFrameChecker::judge_srh(std::size_t frame, Time time, const NetworkPacket& packet,
                                   const SegmentPacket& outer) {
  const auto fault = srh_fault(outer.srh.value());
  if (fault.empty()) return book_.kept(srv6::encaps);
  const CapturedPacket culprit(frame, time, packet, "capture");
  book_.broken(srv6::encaps, Verdict::fail,
               fmt::format("frame {} from {}: {}", frame, outer.ip.source.text(), fault),
               {&culprit});
}

void SwitchFrameChecker::add_pause(std::size_t frame, Time time, const NetworkPacket& packet) {
  const auto view = decode_pause(packet.ethernet);
  if (!view) return;
  ++pauses_;
  if (view->fault == nullptr) {
    book_.kept(switching::lossless);
  } else {
    const CapturedPacket culprit(frame, time, packet, "capture");
    book_.broken(
        switching::lossless, breach_of(switching::lossless),
        fmt::format("frame {} is a pause from {}, and {}", frame, view->source.text(), view->fault),
        {&culprit});
  }
  for (std::size_t priority = 0; priority < priorities; ++priority) {
    if (!view->pause.names(priority)) continue;
    ++by_priority_[priority];
    if (!speed_ || (silences_.size() >= most_stations && !silences_.contains(view->source)))
      continue;
    auto& silence = silences_[view->source][priority];
    if (time > silence.until)
      silence.from = time + pause_time(quanta_to_react, *speed_) + capture_error;
    silence.until = time + pause_time(view->pause.quanta[priority], *speed_);
  }
}

/// Which priority a frame has is configuration, and a capture's times are rough, so it only warns.
void SwitchFrameChecker::check_silence(std::size_t frame, Time time, const NetworkPacket& packet) {
  const auto link = decode_ethernet(packet.ethernet);
  const auto ip = link ? decode_ip(*link) : std::nullopt;
  if (!ip || !silences_.contains(link->header.destination)) return;
  const std::size_t priority =
      link->header.vlan ? link->header.vlan->priority : ip->header.dscp / 8;
  auto& silence = silences_.at(link->header.destination)[priority];
  if (time < silence.from) return;
  if (time + capture_error < silence.until) {
    const CapturedPacket culprit(frame, time, packet, "capture");
    book_.broken(switching::obeys_pause, Verdict::warn,
                 fmt::format("frame {} has priority {}, whose pause had {} to run", frame, priority,
                             format_duration(silence.until - time)),
                 {&culprit});
  } else if (silence.until > silence.from) {
    book_.kept(switching::obeys_pause);
  }
  if (time >= silence.until) silence.from = never;
}

Metrics SwitchFrameChecker::metrics() const {
  Metrics metrics;
  const auto add = [&](const std::string& name, std::uint64_t count) {
    if (count != 0) metrics[name] = {static_cast<double>(count), "packets"};
  };
  add("srv6", srv6_);
  add("srh", with_srh_);
  add("outer-ce", marked_);
  add("pauses", pauses_);
  for (std::size_t i = 0; i < priorities; ++i)
    add(fmt::format("pauses-priority-{}", i), by_priority_[i]);
  return metrics;
}

}  // namespace wireproof
