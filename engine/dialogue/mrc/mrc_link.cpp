#include "engine/dialogue/mrc/mrc_link.h"

#include "generators/mrc/profiles.h"

namespace wireproof {
namespace {

/// No dialogue provokes so many. A NIC that floods cannot use up the memory.
constexpr std::size_t most_heard = 200'000;

MrcProfile tester_profile(const NicSite& site) {
  auto profile = as_declared(site.config.mrc.value(), {.planes = site.ports.size()});
  profile.sack_threshold = MrcProfile().sack_threshold;
  // A case feigns a trim by giving a packet one of these.
  profile.trimmed_dscp = 62;
  profile.last_hop_dscp = 63;
  return profile;
}

}  // namespace

MrcLink::MrcLink(CaseContext& context, const NicSite& site, Witness& witness, Duration patience)
    : ports(context, site.ports, true),
      peer(tester_profile(site)),
      loop_(*context.rig.loop),
      site_(site),
      witness_(witness),
      patience_(patience) {}

Moment MrcLink::send(MrcDatagram packet, std::optional<Trim> trim) {
  if (packet.is_feedback()) packet.p_key = control_p_key;
  auto bytes = encode_mrc(packet);
  if (trim) trim_packet(bytes, trim->size, trim->dscp, trim->keeps_length);
  return send_frame(
      packet.plane,
      encode_ethernet(ports.link(packet.plane), ether_type(packet.outer().version()), bytes),
      trim.has_value());
}

Moment MrcLink::send_frame(std::size_t plane, Buffer frame, bool trimmed) {
  const auto now = loop_.now();
  const Moment sent{witness_.record(frame, now, trimmed), now};
  ports.send(plane, std::move(frame));
  return sent;
}

/// Returns whether the tester's responder is to have it.
bool MrcLink::deliver(MrcMailbox& box, MrcDatagram& packet, const MrcHeard& heard) {
  if (box.feedback.size() + box.data.size() + box.probes.size() >= most_heard) {
    witness_.doubt("the NIC sent more packets than a dialogue keeps");
    return false;
  }
  const bool is_request =
      packet.is_data() || packet.is(MrcOpcode::probe) || packet.is(MrcOpcode::endpoint_request);
  if (!is_request) box.feedback.push_back(heard);
  if (packet.is_data()) box.data.push_back(heard);
  if (packet.is(MrcOpcode::probe) || (is_request && packet.op == EndpointOp::ev_probe))
    box.probes.push_back(heard);
  if (!is_request || !box.passes_in || box.passes_in(packet)) return is_request;
  witness_.checker().trail().remark("withheld by the tester");
  return false;
}

void MrcLink::take(std::size_t plane, const RxFrame& frame) {
  const auto view = decode_mrc_frame(frame.bytes, peer.profile.port);
  if (!view || Mac::from(frame.bytes) != ports.link(plane).source) return;
  const auto own = site_.config.ip.find(view->ip.version());
  if (own == site_.config.ip.end() || own->second != view->ip.source) return;
  if (frame.slack > patience_)
    witness_.doubt_failures("the tester left a frame unread for " + format_duration(frame.slack));
  auto packet = view->datagram(plane);
  const MrcHeard heard{
      {*view, *view, {}, plane, packet.intact},
      {witness_.record(frame.bytes, frame.time), frame.time, frame.slack},
      view->payload_size,
      packet.is_data() ? Buffer() : Buffer(frame.bytes.begin(), frame.bytes.end())};
  if (watch) watch(heard);
  // An endpoint operation belongs to no queue pair, so each is shown it.
  bool passes = true;
  for (auto& [qp, box] : mailboxes) {
    if (qp == packet.qp || packet.is(MrcOpcode::endpoint_request) ||
        packet.is(MrcOpcode::endpoint_response))
      passes = deliver(box, packet, heard) && passes;
  }
  if (passes) peer.receive(packet, frame.time);
}

Time MrcLink::poll() {
  const bool more =
      ports.read([this](std::size_t plane, const RxFrame& frame) { take(plane, frame); });
  while (auto next = peer.next(ports.all_planes(), loop_.now())) {
    const auto box = mailboxes.find(next->qp);
    if (box == mailboxes.end() || !box->second.passes_out || box->second.passes_out(next->packet))
      send(next->packet);
  }
  return more || ports.flush() != ports.all_planes() ? Time::min() : never;
}

}  // namespace wireproof
