#include "checkers/mrc/mrc_checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/spec/mrc.h"

namespace wireproof {
namespace {

constexpr auto checked_rules = std::to_array<CheckedRule>({
    {&mrc::valid_icrc, "the iCRC was valid", not_in_capture},
    {&mrc::no_udp_checksum, "the UDP checksum was 0", not_in_capture},
    {&mrc::known_packets, "the opcode was one of MRC's, with its headers and size", not_in_capture},
    {&mrc::clean_control, "a control packet had SE, M, pad, tver, ts and the reserved bits 0",
     not_in_capture},
    {&mrc::one_srh, "an SRv6 packet had at most one SRH", not_in_capture},
    {&mrc::full_packets, "a packet carried the PMTU, or was the last of its message",
     not_in_capture},
    {&mrc::reth_in_each, "the RETH had the packet's own address, and the message's key and length",
     not_in_capture},
    {&mrc::meth_in_each, "the MSN and rqmsn kept in step with the messages", not_in_capture},
    {&mrc::acknowledges, "a PSN under a Transport ACK had been seen to arrive", not_in_capture},
    {&mrc::plain_syndrome, "an ACK had the syndrome 0x1f, or that of a fatal NAK", not_in_capture},
    {&mrc::sacks_marks, "the SACK for a CE-marked packet reported the mark", not_in_capture},
    {&mrc::sacks_resends, "the SACK for a resend had rtx", not_in_capture},
    {&mrc::cack_stops_at_hole, "a PSN under cack_psn had been seen to arrive", not_in_capture},
    {&mrc::true_bitmap, "a PSN in the bitmap had been seen to arrive", not_in_capture},
    {&mrc::names_trigger, "a SACK had cack_psn in its BTH, or named a trigger that had arrived",
     not_in_capture},
    {&mrc::counts_out_of_order, "ooo_count agreed with the packets above cack_psn", not_in_capture},
    {&mrc::echoes_entropy, "a SACK echoed the entropy of the packet that drew it", not_in_capture},
    {&mrc::names_queue_pairs, "spdcid and dpdcid held the two queue pairs", not_in_capture},
    {&mrc::resend_is_marked, "a resend had rtx", not_in_capture},
    {&mrc::nack_draws_resend, "a NACKed packet was sent again", not_in_capture},
    {&mrc::nacks_trims, "a trim's NACK had the packet's PSN and entropy", not_in_capture},
    {&mrc::nack_states_length, "a trim's NACK had the packet's UDP length", not_in_capture},
    {&mrc::states_window, "a SACK stated mpr if the one before it did", not_in_capture},
    {&mrc::answers_probes, "a SACK had the id of a probe that was sent", not_in_capture},
    {&mrc::answers_ev_probes, "an EV probe was answered to queue pair 2, with its id and op",
     not_in_capture},
    {&mrc::answers_port_status, "a port status update was answered with its id and op",
     not_in_capture},
    {&mrc::trim_is_no_arrival, "a NACKed PSN was acknowledged only after its whole copy had come"},
    {&mrc::counts_bytes, "rcvd_bytes agreed with the packets that had come",
     "it needs a connection that is captured from its start"},
    {&mrc::keeps_window, "the PSN lay within the window",
     "no SACK states the window; give the setting 'mpr'"},
    {&mrc::waits_for_timeout, "a resend in silence came no earlier than the timeout",
     "it needs a resend after silence, and the setting 'mrc-timeout'"},
    {&mrc::echoes_timestamp, "the timestamp was echoed as it came",
     "it needs timestamps that are echoed, or the setting 'service-time=false'"},
    {&mrc::classes, "the packet had its configured DSCP",
     "it depends on the configured DSCPs, which a live test takes from the testbed"},
});

constexpr std::size_t most_flows = 2048;
constexpr std::size_t most_ids = 65536;
constexpr std::size_t most_probes = 1024;
constexpr std::size_t most_listed_ports = 8;
/// A queue pair that has been quiet for this long may have been connected anew.
constexpr Duration time_to_reconnect = 100ms;
/// Packets that were in flight at a fatal NAK have passed after this long.
constexpr Duration time_to_stop = 100ms;
/// A first transmission this far from the highest PSN belongs to a new connection.
constexpr std::int32_t furthest_step = 2048;

/// Returns the low half of a queue pair's number, which is its id in spdcid and dpdcid.
std::uint16_t id_of(std::uint32_t qp) { return static_cast<std::uint16_t>(qp); }

}  // namespace

MrcChecker::MrcChecker(Trail& trail, const MrcFacts& facts)
    : trail_(trail), facts_(facts), book_(checked_rules) {}

std::uint64_t MrcChecker::end_of(const IpAddress& address, std::uint32_t qp) {
  return std::uint64_t{ones_sum(address.bytes())} << 32 | 1U << 31 | id_of(qp);
}

MrcFlow& MrcChecker::open_flow(const Key& key) {
  if (flows_.size() >= most_flows && !flows_.contains(key)) {
    std::vector<std::size_t> ages;
    for (const auto& entry : flows_) ages.push_back(entry.second.last_frame);
    std::ranges::sort(ages);
    for (auto each = flows_.begin(); each != flows_.end();) {
      if (each->second.last_frame > ages[ages.size() / 2]) {
        ++each;
        continue;
      }
      close(each->second);
      each = flows_.erase(each);
    }
  }
  auto& flow = flows_[key];
  flow.responder_id = static_cast<std::uint16_t>(std::get<2>(key));
  flow.ends[0] = end_of(std::get<1>(key), flow.responder_id);
  return flow;
}

/// Returns null for an unknown opcode on no MRC connection, which may be a vendor's own in RoCE.
MrcFlow* MrcChecker::flow_of(const MrcView& view) {
  const auto& [source, destination] = std::tie(view.ip.source, view.ip.destination);
  if (view.is(MrcOpcode::endpoint_request) || view.is(MrcOpcode::endpoint_response))
    return &unconnected_;
  if (view.is_data() || view.is(MrcOpcode::probe))
    return &open_flow({source, destination, id_of(view.qp)});
  const Key requester{destination, source, view.qp};
  if (!view.is_known()) {
    const bool connected =
        responders_.contains(requester) || flows_.contains({source, destination, id_of(view.qp)});
    return connected ? &unconnected_ : nullptr;
  }
  if (!responders_.contains(requester)) {
    const auto any = flows_.lower_bound({destination, source, 0});
    const bool is_sent_to = any != flows_.end() && std::get<0>(any->first) == destination &&
                            std::get<1>(any->first) == source;
    const bool names_requester =
        view.source_id == id_of(view.qp) || view.destination_id == id_of(view.qp);
    if (view.is(MrcOpcode::ack) || view.headers_cut || (!is_sent_to && !names_requester))
      return &unconnected_;
    if (responders_.size() >= most_ids) responders_.clear();
    responders_[requester] =
        view.source_id == id_of(view.qp) ? view.destination_id : view.source_id;
  }
  // The requester's number may have come to serve another connection.
  const auto stated = view.source_id == id_of(view.qp) ? view.destination_id : view.source_id;
  if (!view.is(MrcOpcode::ack) && flows_.contains({destination, source, stated}))
    responders_[requester] = stated;
  auto& flow = open_flow({destination, source, responders_[requester]});
  flow.ends[1] = end_of(destination, view.qp);
  return &flow;
}

void MrcChecker::close(MrcFlow& flow) {
  if (close_flow(flow, book_)) ++partial_flows_;
}

void MrcChecker::restart_if_new(MrcFlow& flow, const MrcView& view, Time time) {
  const bool was_idle = time - flow.last_time > time_to_reconnect && !facts_.live;
  const bool is_original = view.is_data() && !view.retransmit;
  const bool starts_over =
      (is_original && flow.cack && view.psn - *flow.cack <= 0) ||
      (view.is(MrcOpcode::sack) && view.received_bytes == 0 && flow.acknowledged_bytes != 0);
  const bool jumps =
      is_original && flow.highest && std::abs(view.psn - *flow.highest) >= furthest_step;
  if ((was_idle && starts_over) || (jumps && (was_idle || view.psn - *flow.highest > 0)))
    close(flow);
}

/// MRC 1.0 §7.4.7, §7.4.8: an endpoint request is answered to queue pair 2, with its id and op.
void MrcChecker::check_endpoint_operation(const ObservedMrcPacket& packet) {
  const auto& view = packet.view;
  const auto id = view.psn.value() & 0xffff;
  if (view.is(MrcOpcode::endpoint_request)) {
    if (endpoint_requests_.size() >= most_ids) endpoint_requests_.clear();
    endpoint_requests_[{view.ip.source, view.ip.destination, id}] = view.op;
    return;
  }
  const auto asked = endpoint_requests_.lower_bound({view.ip.destination, view.ip.source, 0});
  if (asked == endpoint_requests_.end() || std::get<0>(asked->first) != view.ip.destination ||
      std::get<1>(asked->first) != view.ip.source)
    return;
  const auto request = endpoint_requests_.find({view.ip.destination, view.ip.source, id});
  const auto op = request != endpoint_requests_.end() ? request->second : view.op;
  const auto& rule = op == EndpointOp::ev_probe ? mrc::answers_ev_probes : mrc::answers_port_status;
  if (request == endpoint_requests_.end()) {
    packet.answered_unsent_request(rule, /*displaces_another=*/false);
    return;
  }
  packet.check(rule, view.op == op && view.qp == endpoint_qp, [&] {
    return view.op == op ? "is not for queue pair 2" : "has another op than its request";
  });
}

void MrcChecker::follow(const ObservedMrcPacket& packet, bool damaged) {
  const auto& view = packet.view;
  auto& flow = packet.flow;
  const bool goes_on = view.is_data() || (view.is(MrcOpcode::ack) && view.aeth.is_ack());
  if (goes_on && flow.refused != never && packet.time > flow.refused + time_to_stop) {
    packet.warn(mrc::obeys_naks, "comes long after a NAK that ended its connection");
  }
  if (view.is_data()) {
    if (check_data(packet, damaged)) ++totals_.retransmitted;
    return;
  }
  if (damaged) {
    // In a capture, the first damaged control packet of a flow may be the link's doing.
    if (!facts_.live && ++flow.damaged_controls == 1) {
      packet.warn(mrc::valid_icrc, "has a wrong iCRC");
    } else {
      packet.broke(mrc::valid_icrc, "has a wrong iCRC");
    }
    return;
  }
  if (view.headers_cut || view.length_fault != nullptr) return;
  const bool is_connected = &flow != &unconnected_;
  if (view.is(MrcOpcode::sack) && is_connected) check_sack(packet);
  if (view.is(MrcOpcode::ack)) check_ack(packet);
  if (view.is(MrcOpcode::nack) && is_connected) check_nack(packet);
  if (view.is_feedback()) flow.last_feedback = packet.time;
  if (view.is(MrcOpcode::endpoint_request) || view.is(MrcOpcode::endpoint_response))
    check_endpoint_operation(packet);
  if (!view.is(MrcOpcode::probe)) return;
  if (flow.probes.size() >= most_probes) {
    // Ids rise and wrap, so the oldest is the one after this.
    const auto oldest = flow.probes.upper_bound(view.probe_id);
    flow.probes.erase(oldest != flow.probes.end() ? oldest : flow.probes.begin());
  }
  flow.probes.insert_or_assign(view.probe_id, Transmission(view));
}

bool MrcChecker::add(std::size_t frame, Time time, const NetworkPacket& packet, bool snapped,
                     bool trimmed) {
  const auto view = decode_mrc(packet.type, packet.payload, facts_.port);
  return view && add(frame, time, packet, &*view, snapped, trimmed);
}

bool MrcChecker::add(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView* view,
                     bool snapped, bool trimmed) {
  auto* flow = flow_of(*view);
  if (flow == nullptr) return false;
  const auto transport = view->inner.subspan(ip_header_size(view->ip.version()));
  if (packet.place && copies_.is_copy(transport, 0, *packet.place, time)) return true;
  if (flow != &unconnected_) restart_if_new(*flow, *view, time);
  flow->last_frame = frame;
  flow->last_time = time;
  const auto end = end_of(view->ip.destination, view->qp);
  if (flow == &unconnected_) flow->ends = {end, end_of(view->ip.source, view->qp)};
  trail_.add(frame, time, packet, 0, end);

  // Of a frame that the capture cut, only a corrected length shows a trim.
  const auto by_ip = decode_ip_packet(view->inner).value();
  const bool is_corrected = view->udp_length > by_ip.payload.size() + by_ip.missing ||
                            (by_ip.missing != 0 && !view->stale_length);
  trimmed = view->is_data() && (trimmed || (snapped ? is_corrected : view->is_short));
  const ObservedMrcPacket observed{.frame = frame,
                                   .time = time,
                                   .view = *view,
                                   .trimmed = trimmed,
                                   .judged = !exempt_.contains(view->ip.source),
                                   .flow = *flow,
                                   .facts = facts_,
                                   .book = book_,
                                   .readings = readings_,
                                   .trail = trail_};
  const auto intact = view->is_short || trimmed ? std::nullopt : std::optional(view->icrc_ok());
  if (trimmed && view->is_short && !snapped && !facts_.live)
    readings_[Disputed::trimmed_length] = view->stale_length;
  count(observed, intact);
  if (intact == true) observed.met(mrc::valid_icrc);
  if (intact != false) check_framing(observed);
  follow(observed, intact == false);
  return true;
}

void MrcChecker::count(const ObservedMrcPacket& packet, std::optional<bool> intact) {
  const auto& view = packet.view;
  ++totals_.frames;
  ++opcodes_[static_cast<std::uint8_t>(view.opcode)];
  if (intact == true) ++valid_;
  if (intact == false) ++counts_["icrc-bad"];
  if (!intact) ++counts_[packet.trimmed ? "trimmed" : "icrc-unknown"];
  if (view.is_data()) ++data_by_port_[view.source_port];
  if (view.is_data() && view.retransmit) ++counts_["rtx"];
  if (view.is(MrcOpcode::sack) && view.mark != PathMark::none)
    ++counts_[fmt::format("sack-m{}", static_cast<unsigned>(view.mark))];
  if (view.is(MrcOpcode::nack))
    ++counts_[fmt::format("nack-{:#04x}", static_cast<unsigned>(view.reason))];
  if (view.is_nak()) ++counts_[fmt::format("nak-{:#04x}", view.aeth.syndrome)];
  if (view.is_nak() || view.is(MrcOpcode::nack)) ++totals_.naks;
}

void MrcChecker::reconnect() {
  for (auto& [key, flow] : flows_) close(flow);
}

std::vector<CitedFinding> MrcChecker::finish() {
  reconnect();
  unconnected_.gaps = partial_flows_ != 0 ? 1 : 0;
  close_flow(unconnected_, book_);
  if (!facts_.live) book_.skip_unchecked();
  return book_.findings();
}

Metrics MrcChecker::metrics() const {
  Metrics metrics;
  const auto put = [&](const std::string& name, std::uint64_t count) {
    metrics[name] = {static_cast<double>(count), "packets"};
  };
  put("retransmitted", totals_.retransmitted);
  put("naks", totals_.naks);
  put("icrc-valid", valid_);
  for (const auto* name : {"rtx", "trimmed", "icrc-bad"}) put(name, 0);
  for (const auto& [name, count] : counts_) put(name, count);
  for (std::size_t opcode = 0; opcode < opcodes_.size(); ++opcode) {
    if (opcodes_[opcode] != 0) put(fmt::format("opcode-{:#04x}", opcode), opcodes_[opcode]);
  }
  metrics["source-ports"] = {static_cast<double>(data_by_port_.size()), "ports"};
  for (const auto& [port, count] : data_by_port_) {
    if (data_by_port_.size() <= most_listed_ports)
      put(fmt::format("data-from-port-{}", port), count);
  }
  return metrics;
}

std::vector<std::string> MrcChecker::notes() const {
  std::vector<std::string> notes;
  if (!readings_.empty())
    notes.push_back("Of MRC's disputed points, the traffic shows " + readings_.text() + ".");
  if (partial_flows_ != 0) {
    notes.push_back(fmt::format(
        "The capture lacks many packets of {} MRC connections, perhaps those of other planes. "
        "Their feedback is held only to what no missing packet could explain.",
        partial_flows_));
  }
  return notes;
}

}  // namespace wireproof
