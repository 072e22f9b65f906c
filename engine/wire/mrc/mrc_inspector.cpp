#include "engine/wire/mrc/mrc_inspector.h"

namespace wireproof {
namespace {

/// A trimmed packet keeps this many bytes, which hold every header even inside an SRv6 tunnel.
constexpr std::size_t trim_size = 200;
/// This many bytes of a frame hold as much, and the whole of a SACK.
constexpr std::size_t mrc_headers_size = 256;

}  // namespace

void MrcInspector::inspect(WireFrame& frame) {
  const auto view =
      decode_mrc_frame(monitor_.part_to_show(frame.arrived.bytes, mrc_headers_size), port_);
  if (!view) return;
  const bool is_forward = frame.from == WireSide::near;
  if (is_forward && frame.plane == dead_plane) frame.impair({.action = Impairment::drop});

  const bool is_of_connection =
      connection && view->qp == (is_forward ? connection->responder : connection->requester);
  if (is_of_connection && is_forward && view->is_data()) {
    inspect_data(frame, *view);
    return;
  }
  const WireFeedback feedback{
      .headers = *view, .time = frame.arrived.time, .frame = record(frame, *view)};
  if (!is_of_connection || is_forward) return;
  if (view->is(MrcOpcode::sack) && !view->answers_probe) log.sacks.push_back(feedback);
  if (view->is(MrcOpcode::nack)) log.nacks.push_back(feedback);
}

void MrcInspector::inspect_data(WireFrame& frame, const MrcView& view) {
  WireData packet{.index = view.psn - log.first_psn,
                  .psn = view.psn,
                  .entropy = {.plane = frame.plane,
                              .source_port = view.source_port,
                              .flow_label = view.outer().flow_label,
                              .destination = view.outer().destination},
                  .is_resend = view.retransmit,
                  .has_immediate = view.has_immediate(),
                  .time = frame.arrived.time};
  frame.flow = view.qp;
  if (rule && frame.plane != dead_plane) {
    frame.impair({.action = rule(packet),
                  .delay = log.delay,
                  .trim_size = trim_size,
                  .trim_dscp = trimmed_dscp_});
  }
  packet.impairment = frame.treatment().action;
  packet.frame = record(frame, view);
  // A needless resend from the previous transfer may still be on its way.
  if (packet.index >= log.first_index) log.data.push_back(packet);
}

/// The checker holds the responder to each mark and trim, so it sees the frame as it leaves.
std::size_t MrcInspector::record(const WireFrame& frame, const MrcView& view) {
  const auto action = frame.treatment().action;
  const auto time = frame.arrived.time;
  const auto bytes = frame.bytes();
  const auto shown = monitor_.part_to_show(bytes, mrc_headers_size);
  const auto number = alters_frame(action)
                          ? monitor_.record(bytes, time, action == Impairment::trim)
                          : monitor_.record(view, shown, shown.size() < bytes.size(), time);
  if (action != Impairment::none) monitor_.remark(remark_for(action));
  return number;
}

}  // namespace wireproof
