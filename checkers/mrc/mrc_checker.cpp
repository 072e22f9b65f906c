#include "checkers/mrc/mrc_checker.h"

#include <fmt/core.h>

#include <algorithm>

#include "checkers/rules/ipv4_checksum.h"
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
    {&roce::ipv4_checksum, "the IPv4 header checksum was right"},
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

/// No queue pair has this number, which stands for several.
constexpr std::uint32_t shared_id = UINT32_MAX;
constexpr std::size_t most_probes = 1024;
constexpr std::size_t most_listed_ports = 8;
/// A queue pair that has been quiet for this long may have been connected anew.
constexpr Duration time_to_reconnect = 100ms;
/// After this long, even a connection that sends the same packets again is a new one.
constexpr Duration time_to_rerun = 2s;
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

/// Feedback names its responder by the low half of the queue pair's number, which two may share.
void MrcChecker::note_id(const FlowKey& key) {
  auto by_id = key;
  by_id.qp = id_of(key.qp);
  if (by_id == key && long_numbers_.empty()) return;
  if (const auto known = long_numbers_.find(by_id); known != long_numbers_.end()) {
    known->second = facts_.live ? key.qp : shared_id;
  } else if (by_id != key) {
    const auto other = flows_.find(by_id);
    const bool is_shared = !facts_.live && other != flows_.end() && other->second.packets != 0;
    long_numbers_[by_id] = is_shared ? shared_id : key.qp;
  }
}

/// Returns null if there is no room for a new flow.
MrcFlow* MrcChecker::open_flow(const FlowKey& key) {
  if (const auto found = flows_.find(key); found != flows_.end()) return &found->second;
  if (flows_.size() >= most_connections) return nullptr;
  paths_with_data_.insert(key.path_hash());
  note_id(key);
  MrcFlow flow{.log = ConnectionLog(connections_),
               .ends = {end_of(key.destination, key.qp)},
               .responder_qp = key.qp};
  return &flows_.emplace(key, std::move(flow)).first->second;
}

MrcFlow* MrcChecker::flow_of_feedback(const MrcView& view, const FlowKey& requester) {
  const auto own_id = id_of(view.qp);
  auto key = requester;
  key.qp = view.source_id == own_id ? view.destination_id : view.source_id;
  const bool states_ids = !view.is(MrcOpcode::ack) && !view.headers_cut;
  if (const auto found = long_numbers_.find(key); found != long_numbers_.end())
    key.qp = found->second;
  auto known = responders_.find(requester);
  if (states_ids && key.qp == shared_id) {
    ++unjudged_[fit_no_request];
    return &unconnected_;
  }
  if (known == responders_.end()) {
    const bool names_requester = view.source_id == own_id || view.destination_id == own_id;
    if (view.is(MrcOpcode::ack) && lone_acks_.size() < most_connections) ++lone_acks_[requester];
    if (!states_ids || (!names_requester && !paths_with_data_.contains(key.path_hash())))
      return &unconnected_;
    if (responders_.size() >= most_connections) return nullptr;
    known = responders_.emplace(requester, key.qp).first;
    lone_acks_.erase(requester);
  }
  // The requester's number may have come to serve another connection.
  if (states_ids && known->second != key.qp && flows_.contains(key)) known->second = key.qp;
  key.qp = known->second;
  auto* flow = open_flow(key);
  if (flow != nullptr) flow->ends[1] = end_of(key.source, view.qp);
  return flow;
}

/// Returns null if there is no room for a new flow.
MrcFlow* MrcChecker::flow_of(const MrcView& view, std::uint16_t tenant) {
  const FlowKey own{view.ip.source, view.ip.destination, view.qp, tenant};
  if (view.is_data() || view.is(MrcOpcode::probe)) return open_flow(own);
  const bool is_endpoint_operation =
      view.is(MrcOpcode::endpoint_request) || view.is(MrcOpcode::endpoint_response);
  if (is_endpoint_operation || !view.is_known()) return &unconnected_;
  return flow_of_feedback(view, own.back_to(view.qp));
}

void MrcChecker::close(const FlowKey& key, MrcFlow& flow) {
  if (close_flow(flow, book_)) ++partial_flows_;
  connections_.add("MRC", key, flow.log, now_);
  flow = {.log = ConnectionLog(connections_), .ends = flow.ends, .responder_qp = flow.responder_qp};
}

bool MrcChecker::starts_new_connection(MrcFlow& flow, const MrcView& view, Time time) const {
  const auto idle = facts_.live ? Duration() : time - flow.last_data;
  const bool is_original = view.is_data() && !view.retransmit;
  if (is_original && flow.highest && std::abs(view.psn - *flow.highest) >= furthest_step)
    return idle > time_to_reconnect || view.psn - *flow.highest > 0;
  if (idle <= time_to_reconnect) return false;
  if (view.is(MrcOpcode::sack)) return view.received_bytes == 0 && flow.acknowledged_bytes != 0;
  if (!is_original || !flow.cack || view.psn - *flow.cack > 0) return false;
  // The very same packet again is a resend, since its SACK may have been lost past the tap. Only a
  // program that is run again sends it anew, and that starts from its first PSN.
  const auto* record = flow.find(view.psn);
  if (record == nullptr || !repeats(view, *record)) return true;
  const auto timeout = facts_.timeout ? mrc_timeout(*facts_.timeout) : Duration();
  return view.psn == flow.base && idle > std::max(time_to_rerun, 4 * timeout);
}

/// MRC 1.0 §7.4.7, §7.4.8: an endpoint request is answered to queue pair 2, with its id and op.
void MrcChecker::check_endpoint_operation(const ObservedMrcPacket& packet, std::uint16_t tenant) {
  const auto& view = packet.view;
  const FlowKey key{view.ip.source, view.ip.destination, id_of(view.psn.value()), tenant};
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
    return view.op == op ? "is not for queue pair 2" : "has another op than its request";
  });
}

void MrcChecker::follow_data(const ObservedMrcPacket& packet, bool damaged) {
  const auto& view = packet.view;
  auto& log = packet.flow.log;
  if (view.outer().ecn == Ecn::ce) ++log.marks;
  if (check_data(packet, damaged)) {
    ++totals_.retransmitted;
    log.add_resend(packet.time, view.psn.value());
  } else {
    log.add_data(packet.time, view.psn.value(), view.payload_size, view.ends());
  }
}

void MrcChecker::follow_feedback(const ObservedMrcPacket& packet) {
  const auto& view = packet.view;
  auto& flow = packet.flow;
  const bool is_connected = &flow != &unconnected_;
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
  const bool goes_on = view.is_data() || (view.is(MrcOpcode::ack) && view.aeth.is_ack());
  if (goes_on && flow.refused != never && packet.time > flow.refused + time_to_stop) {
    packet.warn(mrc::obeys_naks, "comes long after a NAK that ended its connection");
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
  if (!view.is(MrcOpcode::probe)) return;
  if (flow.probes.size() >= most_probes) {
    // Ids rise and wrap, so the oldest is the one after this.
    const auto oldest = flow.probes.upper_bound(view.probe_id);
    flow.probes.erase(oldest != flow.probes.end() ? oldest : flow.probes.begin());
  }
  flow.probes.insert_or_assign(view.probe_id, Transmission(view));
}

bool MrcChecker::add(std::size_t frame, Time time, const NetworkPacket& packet, bool trimmed) {
  const auto outer = packet.is_directly_in_srv6 ? packet.srv6 : packet.payload;
  const auto view =
      decode_mrc(packet.is_directly_in_srv6 ? EtherType::ipv6 : packet.type, outer, facts_.port);
  return view && add(frame, time, packet, *view, trimmed);
}

bool MrcChecker::add(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView& view,
                     bool trimmed) {
  const FlowKey key{view.ip.source, view.ip.destination, view.qp, packet.tenant};
  // An unknown opcode on no MRC connection may be a vendor's own in RoCE.
  if (!view.is_known() && !flows_.contains(key) && !responders_.contains(key.back_to(view.qp)))
    return false;
  now_ = time;
  auto* flow = packet.is_sample ? &unconnected_ : flow_of(view, packet.tenant);
  if (flow == nullptr) {
    ++unjudged_[past_most_connections];
    return true;
  }
  if (flow != &unconnected_ && starts_new_connection(*flow, view, time))
    close(view.is_data() ? key : key.back_to(flow->responder_qp), *flow);
  if (view.is_data()) flow->last_data = time;
  const auto end = end_of(view.ip.destination, view.qp);
  if (flow == &unconnected_) flow->ends = {end, end_of(view.ip.source, view.qp)};
  trail_.add(frame, time, packet.with_srv6(), 0, end);
  judge(frame, time, packet, view, *flow, trimmed);
  return true;
}

void MrcChecker::judge(std::size_t frame, Time time, const NetworkPacket& packet,
                       const MrcView& view, MrcFlow& flow, bool trimmed) {
  const bool snapped = packet.snapped;
  // Of a frame that the capture cut, only a corrected length shows a trim.
  const auto by_ip = decode_ip_packet(view.inner).value();
  const bool is_corrected = view.udp_length > by_ip.payload.size() + by_ip.missing ||
                            (by_ip.missing != 0 && !view.stale_length);
  trimmed = view.is_data() && (trimmed || (snapped ? is_corrected : view.is_short));
  const ObservedMrcPacket observed{.frame = frame,
                                   .time = time,
                                   .view = view,
                                   .trimmed = trimmed,
                                   .judged = !exempt_.contains(view.ip.source),
                                   .flow = flow,
                                   .facts = facts_,
                                   .book = book_,
                                   .readings = readings_,
                                   .trail = trail_};
  const auto intact = view.is_short || trimmed ? std::nullopt : std::optional(view.icrc_ok());
  if (trimmed && view.is_short && !snapped && !facts_.live)
    readings_[Disputed::trimmed_length] = view.stale_length;
  count(observed, intact);
  if (intact == true) observed.met(mrc::valid_icrc);
  if (intact != false) check_framing(observed);
  if (intact != false && observed.judged) {
    check_ipv4_checksum(by_ip, frame, facts_.live, book_,
                        [&](const std::string& what) { return observed.breach(what); });
  }
  if (packet.is_sample) {
    if (intact == false) observed.broke(mrc::valid_icrc, "has a wrong iCRC");
    return;
  }
  if (view.headers_cut && snapped && !trimmed) ++unjudged_[headers_are_cut];
  follow(observed, intact == false, packet.tenant);
}

void MrcChecker::count(const ObservedMrcPacket& packet, std::optional<bool> intact) {
  const auto& view = packet.view;
  ++totals_.frames;
  ++opcodes_[static_cast<std::uint8_t>(view.opcode)];
  if (intact == true) ++valid_;
  if (intact == false) ++counts_["icrc-bad"];
  if (!intact && packet.trimmed) ++counts_["trimmed"];
  if (!intact && !packet.trimmed) ++icrc_unknown_;
  data_by_port_.resize(UINT16_MAX + 1);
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
  for (auto& [key, flow] : flows_) close(key, flow);
}

std::vector<CitedFinding> MrcChecker::finish(Time end) {
  now_ = std::max(now_, end);
  reconnect();
  // An ACK does not name its connection. One alone may end a connection from before the capture.
  for (const auto& [requester, acks] : lone_acks_) {
    if (acks > 1 && paths_with_data_.contains(requester.path_hash()))
      unjudged_[fit_no_request] += acks;
  }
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
  if (icrc_unknown_ != 0) put("icrc-unknown", icrc_unknown_);
  for (const auto* name : {"rtx", "trimmed", "icrc-bad"}) put(name, 0);
  for (const auto& [name, count] : counts_) put(name, count);
  for (std::size_t opcode = 0; opcode < opcodes_.size(); ++opcode) {
    if (opcodes_[opcode] != 0) put(fmt::format("opcode-{:#04x}", opcode), opcodes_[opcode]);
  }
  const auto ports = data_by_port_.size() - std::ranges::count(data_by_port_, 0);
  metrics["source-ports"] = {static_cast<double>(ports), "ports"};
  for (std::size_t port = 0; port < data_by_port_.size() && ports <= most_listed_ports; ++port) {
    if (data_by_port_[port] != 0) put(fmt::format("data-from-port-{}", port), data_by_port_[port]);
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
