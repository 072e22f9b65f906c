#include "engine/wire/mrc/mrc_inspector.h"

namespace wireproof {
namespace {

/// A trimmed packet keeps this many bytes, which hold every header even inside an SRv6 tunnel.
constexpr std::size_t trim_size = 200;
/// This many bytes of a frame hold as much, and the whole of a SACK.
constexpr std::size_t mrc_headers_size = 256;
/// This lane takes what belongs to no connection, so that an EV probe and its answer meet.
constexpr std::size_t common_lane = 0;

/// Shows a frame that was marked or trimmed to the checkers as it leaves, since they hold the
/// responder to each mark and trim.
[[gnu::noinline]] std::size_t record_altered(const WireFrame& frame, WireMonitor& monitor) {
  const bool is_trimmed = frame.treatment().action == Impairment::trim;
  return monitor.record(frame.bytes(), frame.arrived.time, is_trimmed);
}

/// Shortens a frame that is shown in part to its headers, unless it was trimmed. The start of a
/// payload proves nothing, and to keep it would bring it into the cache.
void leave_out_cut_payload(const MrcView& view, NetworkPacket& shown) {
  if (view.missing == 0 || view.missing > shown.most_cut || view.headers_cut) return;
  const auto* end_of_headers = view.payload.data();
  shown.most_cut += shown.payload.data() + shown.payload.size() - end_of_headers;
  shown.ethernet = {shown.ethernet.data(), end_of_headers};
  shown.payload = {shown.payload.data(), end_of_headers};
}

}  // namespace

MrcInspector::MrcInspector(std::deque<WireMonitor>& monitors, std::uint16_t port,
                           std::uint8_t trimmed_dscp)
    : trimmed_dscp_(trimmed_dscp) {
  lanes_.reserve(monitors.size());
  for (auto& monitor : monitors)
    lanes_.push_back({.monitor = monitor, .decoder = MrcDecoder(port, watched_queue_pairs)});
}

WatchedMrcConnection& MrcInspector::watch(const QueuePairs& queue_pairs) {
  connections_.push_back({.lane = connections_.size() % lanes_.size()});
  auto& connection = connections_.back();
  by_destination_[destination_key(WireSide::near, queue_pairs.responder)] = &connection;
  by_destination_[destination_key(WireSide::far, queue_pairs.requester)] = &connection;
  return connection;
}

[[gnu::flatten]] void MrcInspector::inspect(std::span<WireFrame> frames) {
  auto& lane = lanes_[frames.front().lane];
  for (auto& frame : frames) inspect_frame(frame, lane);
}

void MrcInspector::inspect_frame(WireFrame& frame, Lane& lane) const {
  auto& shown = lane.monitor.show(frame.arrived.bytes, mrc_headers_size);
  const auto* view = lane.decoder.decode(shown.type, shown.payload);
  if (view == nullptr) return;
  const auto* found =
      lane.destinations.find_in(by_destination_, destination_key(frame.from, view->qp));
  auto* const connection = found != nullptr ? found->second : nullptr;
  const auto owner = connection != nullptr ? connection->lane : common_lane;
  if (owner != frame.lane) {
    frame.lane = owner;
    return;
  }

  const bool is_forward = frame.from == WireSide::near;
  if (is_forward && frame.plane == dead_plane) frame.impair({.action = Impairment::drop});
  if (connection == nullptr) {
    record(frame, *view, lane);
  } else if (is_forward && view->is_data()) {
    leave_out_cut_payload(*view, shown);
    inspect_data(frame, *view, *connection, lane);
  } else {
    connection->last_frame = record(frame, *view, lane);
    if (!is_forward)
      connection->log.add_feedback(*view, frame.arrived.time, connection->last_frame);
  }
}

void MrcInspector::inspect_data(WireFrame& frame, const MrcView& view,
                                WatchedMrcConnection& connection, Lane& lane) const {
  auto& log = connection.log;
  auto& packet = log.add_data(view, frame.plane, frame.arrived.time);
  frame.flow = view.qp;
  const auto action = rule != nullptr ? rule(packet) : Impairment::none;
  if (action != Impairment::none && frame.plane != dead_plane) {
    frame.impair(
        {.action = action, .delay = log.delay, .trim_size = trim_size, .trim_dscp = trimmed_dscp_});
  }
  packet.impairment = frame.treatment().action;
  connection.last_frame = record(frame, view, lane);
  packet.frame = connection.last_frame;
  // A needless resend from the previous transfer may still be on its way.
  if (packet.index < log.first_index) log.data.pop_back();
}

/// Shows the frame to the checkers, and returns its number.
std::size_t MrcInspector::record(const WireFrame& frame, const MrcView& view, Lane& lane) {
  const auto action = frame.treatment().action;
  const auto number = alters_frame(action) ? record_altered(frame, lane.monitor)
                                           : lane.monitor.record_shown(view, frame.arrived.time);
  if (action != Impairment::none) lane.monitor.remark(remark_for(action));
  return number;
}

}  // namespace wireproof
