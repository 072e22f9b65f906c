#include "checkers/mrc/mrc_checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "checkers/rules/ipv4_checksum.h"
#include "harness/spec/mrc.h"

namespace wireproof {
namespace {

constexpr auto mrc_rules = std::to_array<CheckedRule>({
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
    {&mrc::names_trigger, "a SACK had cack_psn in its BTH, or named a packet that had arrived",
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
    {&roce::ipv4_checksum, "the IPv4 header checksum was right"},
    {&mrc::trim_is_no_arrival, "a NACKed PSN was acknowledged only after its whole copy had come"},
    {&mrc::counts_bytes, "rcvd_bytes agreed with the packets that had come",
     "judging this rule needs a connection that is captured from its start"},
    {&mrc::keeps_window, "the PSN lay within the window",
     "no SACK states the window; give the setting 'mpr'"},
    {&mrc::waits_for_timeout, "a resend in silence came no earlier than the timeout",
     "judging this rule needs a resend after silence, and the setting 'mrc-timeout'"},
    {&mrc::echoes_timestamp, "the timestamp was echoed as it came",
     "judging this rule needs timestamps that are echoed, or the setting 'service-time=false'"},
    {&mrc::classes, "the packet had its configured DSCP",
     "this rule depends on the configured DSCPs, which a live test takes from the testbed"},
});

constexpr std::size_t most_probes = 1024;
/// A queue pair that has been quiet for this long may have been connected anew.
constexpr Duration time_to_reconnect = 100ms;
/// After this long, even a connection that sends the same packets again is a new one.
constexpr Duration time_to_rerun = 2s;
/// Packets that were in flight at a fatal NAK have passed after this long.
constexpr Duration time_to_stop = 100ms;
/// A first transmission this far from the highest PSN belongs to a new connection.
constexpr std::int32_t furthest_step = 2048;

/// Returns whether a switch has trimmed the packet. `has_trim_dscp` settles it for a data packet.
bool is_trimmed(const MrcView& view, const NetworkPacket& network, bool has_trim_dscp) {
  if (!view.is_data()) return false;
  if (has_trim_dscp) return true;
  if (!network.is_snapped()) return view.is_short;
  return view.corrected_length || view.missing > network.most_cut;
}

MrcIcrc icrc_of(const ObservedMrcPacket& packet) {
  if (packet.trimmed) return MrcIcrc::trimmed_off;
  if (packet.view.is_short) return MrcIcrc::cut_off;
  return packet.view.icrc_ok() ? MrcIcrc::valid : MrcIcrc::wrong;
}

void check_ip_header(const ObservedMrcPacket& packet) {
  if (!packet.judged) return;
  check_ipv4_checksum(packet.view.inner, packet.frame, packet.facts.live, packet.book,
                      [&](const std::string& what) { return packet.breach(what); });
}

[[gnu::noinline]] void note_probe(MrcFlow& flow, const MrcView& probe) {
  if (flow.probes.size() >= most_probes) {
    // Ids rise and wrap, so the oldest is the one after this.
    const auto oldest = flow.probes.upper_bound(probe.probe_id);
    flow.probes.erase(oldest != flow.probes.end() ? oldest : flow.probes.begin());
  }
  flow.probes.insert_or_assign(probe.probe_id, SentProbe{Transmission(probe)});
}

}  // namespace

MrcChecker::MrcChecker(Trail& trail, const MrcFacts& facts)
    : trail_(trail), facts_(facts), book_(mrc_rules), flows_(connections_, unjudged_, facts.live) {}

void MrcChecker::close(const FlowKey& key, MrcFlow& flow) {
  if (close_flow(flow, book_)) ++partial_flows_;
  connections_.add("MRC", key, flow.log, now_);
  flow = {.log = ConnectionLog(connections_), .ends = flow.ends, .responder_qp = flow.responder_qp};
}

/// Ends the flow's connection, since this packet belongs to a new one with the same numbers.
void MrcChecker::restart(MrcFlow& flow, const MrcView& view, std::uint16_t tenant) {
  const FlowKey key{view.ip.source, view.ip.destination, view.qp, tenant};
  close(view.is_data() ? key : key.back_to(flow.responder_qp), flow);
}

bool MrcChecker::starts_new_connection(MrcFlow& flow, const MrcView& view, Time time) const {
  const bool was_idle = !facts_.live && time - flow.last_data > time_to_reconnect;
  const bool is_original = view.is_data() && !view.retransmit;
  if (is_original && flow.highest) {
    const auto step = view.psn - *flow.highest;
    if (step >= furthest_step) return true;
    if (step <= -furthest_step) return was_idle;
  }
  if (!was_idle) return false;
  if (view.is(MrcOpcode::sack)) return view.received_bytes == 0 && flow.acknowledged_bytes != 0;
  if (!is_original || !flow.cack || view.psn - *flow.cack > 0) return false;
  // The very same packet again is a resend, since its SACK may have been lost past the tap. Only a
  // program that is run again sends it anew, and that starts from its first PSN.
  const auto* record = flow.records.find(view.psn);
  if (record == nullptr || !repeats(view, *record)) return true;
  const auto timeout = facts_.timeout ? mrc_timeout(*facts_.timeout) : Duration();
  return view.psn == flow.records.first() &&
         time - flow.last_data > std::max(time_to_rerun, 4 * timeout);
}

/// MRC 1.0 §7.4.7, §7.4.8: an endpoint request is answered to queue pair 2, with its id and op.
void MrcChecker::check_endpoint_operation(const ObservedMrcPacket& packet, std::uint16_t tenant) {
  const auto& view = packet.view;
  const FlowKey key{view.ip.source, view.ip.destination, mrc_id_of(view.psn.value()), tenant};
  if (view.is(MrcOpcode::endpoint_request)) {
    if (endpoint_requests_.size() >= most_connections) {
      endpoint_requests_.clear();
      paths_with_endpoint_requests_.clear();
    }
    endpoint_requests_[key] = view.op;
    paths_with_endpoint_requests_.insert(key.path_hash());
    return;
  }
  const auto asked = key.back_to(key.qp);
  if (!paths_with_endpoint_requests_.contains(asked.path_hash())) return;
  const auto request = endpoint_requests_.find(asked);
  const auto op = request != endpoint_requests_.end() ? request->second : view.op;
  const auto& rule = op == EndpointOp::ev_probe ? mrc::answers_ev_probes : mrc::answers_port_status;
  if (request == endpoint_requests_.end()) {
    packet.answered_unsent_request(rule, /*displaces_another=*/false);
    return;
  }
  packet.check(rule, view.op == op && view.qp == endpoint_qp, [&] {
    if (view.op == op) return fmt::format("is for queue pair {}, not {}", view.qp, endpoint_qp);
    return fmt::format("has op {}, where its request had op {}", static_cast<unsigned>(view.op),
                       static_cast<unsigned>(op));
  });
}

void MrcChecker::follow_data(const ObservedMrcPacket& packet, bool damaged) {
  const auto& view = packet.view;
  auto& log = packet.flow.log;
  if (view.outer().ecn == Ecn::ce) ++log.marks;
  if (check_data(packet, damaged)) {
    counts_.add_resend();
    log.add_resend(packet.time, view.psn.value());
  } else {
    log.add_data(packet.time, view.psn.value(), view.payload_size, view.ends());
  }
  RoutineData::learn_from(packet);
}

void MrcChecker::follow_feedback(const ObservedMrcPacket& packet) {
  const auto& view = packet.view;
  auto& flow = packet.flow;
  const bool is_connected = &flow != &flows_.unconnected;
  const auto cack_before = flow.cack;
  if (view.is(MrcOpcode::sack) && is_connected) check_sack(packet);
  if (view.is(MrcOpcode::ack)) check_ack(packet);
  if (view.is(MrcOpcode::nack) && is_connected) check_nack(packet);
  flow.last_feedback = packet.time;
  if (view.is(MrcOpcode::nack) || view.is_nak()) {
    flow.log.add_nak(packet.time, view.psn.value(), view.is_nak());
    if (view.is_nak() && view.aeth.is_fatal()) flow.log.had_fatal_nak = true;
  } else if (flow.cack && flow.highest && !view.answers_probe) {
    flow.log.add_ack(packet.time, flow.cack->value(), flow.cack != cack_before,
                     *flow.cack - *flow.highest >= 0);
  }
}

void MrcChecker::follow(const ObservedMrcPacket& packet, bool damaged, std::uint16_t tenant) {
  const auto& view = packet.view;
  auto& flow = packet.flow;
  if (flow.refused != never && packet.time > flow.refused + time_to_stop) {
    const bool goes_on = view.is_data() || (view.is(MrcOpcode::ack) && view.aeth.is_ack());
    if (goes_on) packet.warn(mrc::obeys_naks, "comes long after a NAK that ended its connection");
  }
  if (view.is_data()) {
    follow_data(packet, damaged);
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
  if (view.is_feedback()) follow_feedback(packet);
  if (view.is(MrcOpcode::endpoint_request) || view.is(MrcOpcode::endpoint_response))
    check_endpoint_operation(packet, tenant);
  if (view.is(MrcOpcode::probe)) note_probe(flow, view);
}

bool MrcChecker::add(std::size_t frame, Time time, const NetworkPacket& packet, bool trimmed) {
  const auto outer = packet.is_directly_in_srv6 ? packet.srv6 : packet.payload;
  const auto view =
      decode_mrc(packet.is_directly_in_srv6 ? EtherType::ipv6 : packet.type, outer, facts_.port);
  return view && add(frame, time, packet, *view, trimmed);
}

[[gnu::flatten]] bool MrcChecker::add(std::size_t frame, Time time, const NetworkPacket& packet,
                                      const MrcView& view, bool trimmed) {
  // A shape says nothing of what surrounded the packet, or of whether its sender is judged.
  const bool is_plain = packet.tenant == 0 && !packet.is_sample && exempt_.empty();
  const bool may_be_routine = view.is(MrcOpcode::write_middle) && view.shape != 0 && is_plain &&
                              !is_trimmed(view, packet, trimmed);
  return (may_be_routine && add_routine(frame, time, packet, view)) ||
         add_any(frame, time, packet, view, trimmed);
}

bool MrcChecker::add_routine(std::size_t frame, Time time, const NetworkPacket& packet,
                             const MrcView& view) {
  const auto has_shape = [&](const MrcFlow& flow) { return flow.routine_shape == view.shape; };
  auto* flow = flows_by_shape_.find(view.shape, has_shape,
                                    [&] { return flows_.flow_of(view, packet.tenant); });
  if (flow == nullptr || !has_shape(*flow) || starts_new_connection(*flow, view, time))
    return false;
  if (!routine_.take(*flow, view, frame, time, book_)) return false;
  now_ = flow->last_data = time;
  infer_udp_port(view, readings_);
  counts_.add(view, view.is_short ? MrcIcrc::cut_off : MrcIcrc::valid);
  if (view.ip.ecn == Ecn::ce) ++flow->log.marks;
  flow->log.add_data(time, view.psn.value(), view.payload_size, /*ends_message=*/false);
  trail_.add(frame, time, packet, packet.cut_by_tap(view.missing), flow->ends[0]);
  return true;
}

[[gnu::flatten]] bool MrcChecker::add_any(std::size_t frame, Time time, const NetworkPacket& packet,
                                          const MrcView& view, bool trimmed) {
  // An unknown opcode on no MRC connection may be a vendor's own in RoCE.
  if (!view.is_known() && !flows_.knows_destination(view, packet.tenant)) return false;
  now_ = time;
  auto* flow = packet.is_sample ? &flows_.unconnected : flows_.flow_of(view, packet.tenant);
  if (flow == nullptr) {
    ++unjudged_[past_most_connections];
    return true;
  }
  const auto end = mrc_end_of(view.ip.destination, view.qp);
  if (flow == &flows_.unconnected) {
    flow->ends = {end, mrc_end_of(view.ip.source, view.qp)};
  } else {
    if (view.is_feedback()) flow->ends[1] = end;
    if (starts_new_connection(*flow, view, time)) restart(*flow, view, packet.tenant);
  }
  if (view.is_data()) flow->last_data = time;
  if (packet.is_directly_in_srv6) [[unlikely]] {
    trail_.add(frame, time, packet.with_srv6(), packet.cut_by_tap(view.missing), end);
  } else {
    trail_.add(frame, time, packet, packet.cut_by_tap(view.missing), end);
  }
  judge({.frame = frame,
         .time = time,
         .view = view,
         .trimmed = is_trimmed(view, packet, trimmed),
         .judged = exempt_.empty() || !exempt_.contains(view.ip.source),
         .flow = *flow,
         .facts = facts_,
         .book = book_,
         .readings = readings_,
         .trail = trail_},
        packet);
  return true;
}

void MrcChecker::judge(const ObservedMrcPacket& packet, const NetworkPacket& network) {
  const auto& view = packet.view;
  const auto icrc = icrc_of(packet);
  const bool damaged = icrc == MrcIcrc::wrong;
  counts_.add(view, icrc);
  if (packet.trimmed && view.is_short && !network.is_snapped() && !facts_.live)
    readings_[Disputed::trimmed_length] = view.stale_length;
  if (icrc == MrcIcrc::valid) packet.met(mrc::valid_icrc);
  if (!damaged) {
    check_framing(packet);
    check_ip_header(packet);
  }
  if (network.is_sample) {
    if (damaged) packet.broke(mrc::valid_icrc, "has a wrong iCRC");
    return;
  }
  if (view.headers_cut && network.is_snapped() && !packet.trimmed) ++unjudged_[headers_are_cut];
  follow(packet, damaged, network.tenant);
}

void MrcChecker::reconnect() {
  for (auto& [key, flow] : flows_.all()) close(key, flow);
}

std::vector<CitedFinding> MrcChecker::finish(Time end) {
  now_ = std::max(now_, end);
  reconnect();
  routine_.count_checks(book_);
  flows_.give_up_lone_acks();
  flows_.unconnected.gaps = partial_flows_ != 0 ? 1 : 0;
  close_flow(flows_.unconnected, book_);
  if (!facts_.live) book_.skip_unchecked();
  return book_.findings();
}

std::vector<std::string> MrcChecker::notes() const {
  std::vector<std::string> notes;
  if (!readings_.empty())
    notes.push_back("On the points that MRC leaves ambiguous, the traffic shows " +
                    readings_.text() + ".");
  if (partial_flows_ != 0) {
    notes.push_back(fmt::format(
        "The capture lacks many packets of {} MRC connections, perhaps those of other planes. "
        "Their feedback is held only to what no missing packet could explain.",
        partial_flows_));
  }
  return notes;
}

}  // namespace wireproof
