#include "checkers/roce/roce_checker.h"

#include <fmt/core.h>

#include <utility>

#include "harness/spec/roce.h"
#include "harness/wire/roce/connection_manager.h"

namespace wireproof {
namespace {

constexpr auto checked_rules = std::to_array<CheckedRule>({
    {&roce::ip_header, "the IP header was one that RoCEv2 allows", not_in_capture},
    {&roce::lengths, "the IP and UDP lengths agreed with the pad and the iCRC", not_in_capture},
    {&roce::valid_icrc, "the iCRC was valid", not_in_capture},
    {&roce::udp_header, "the source port was steady and the UDP checksum 0 or right",
     not_in_capture},
    {&roce::ipv4_checksum, "the IPv4 header checksum was right", not_in_capture},
    {&roce::read_psns, "the request after a READ left one PSN for each response", not_in_capture},
    {&roce::segmentation, "a request's opcode and size fitted its place in its message",
     not_in_capture},
    {&roce::go_back_n, "a resent request was the same as its first transmission", not_in_capture},
    {&roce::timeout, "an unanswered request was resent after one to four timeouts", not_in_capture},
    {&roce::retry_limit, "the resends stayed within retry_cnt", not_in_capture},
    {&roce::rnr_waits, "the resend came after the wait that the RNR NAK asked for", not_in_capture},
    {&roce::rnr_limit, "the resends after RNR NAKs stayed within rnr_retry", not_in_capture},
    {&roce::read_retry, "a READ retry agreed with the original in PSN, address and length",
     not_in_capture},
    {&roce::acknowledges, "an atomic acknowledgement answered an atomic request", not_in_capture},
    {&roce::msn, "the MSN kept in step with the messages", not_in_capture},
    {&roce::gap_nak, "the sequence NAK asked for a PSN that was not yet acknowledged",
     not_in_capture},
    {&roce::one_nak, "a gap drew no NAK beyond the first and those that resends allow",
     not_in_capture},
    {&roce::duplicate_write, "the ACK for a duplicate had the newest PSN", not_in_capture},
    {&roce::read_responses, "a READ response had the right opcode and size", not_in_capture},
    {&roce::duplicate_atomic, "a duplicate atomic got the first result", not_in_capture},
    {&roce::sends_cnps, "the CNP was well formed", not_in_capture},
});

/// These rules hold a response to its request, or a request to a response.
constexpr std::array two_way_rules{
    &roce::rnr_waits, &roce::rnr_limit, &roce::acknowledges,    &roce::msn,
    &roce::gap_nak,   &roce::one_nak,   &roce::duplicate_write, &roce::duplicate_atomic};

constexpr std::size_t most_connect_requests = 8192;
constexpr std::size_t ipv4_id_offset = 4;

}  // namespace

RoceChecker::RoceChecker(const RoceFacts& facts)
    : context_{.facts = facts, .book = RuleBook(checked_rules)} {}

Ends RoceChecker::declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu) {
  context_.flows.declare(key, source_qp, pmtu, last_frame_);
  return context_.flows.find(key, last_frame_).ends();
}

bool RoceChecker::is_copy(const RoceView& view, std::uint32_t place, Time time) {
  const auto& ip = view.ip;
  const auto ip_id =
      ip.header.version() == IpVersion::v4 ? load<std::size_t, 2>(ip.bytes, ipv4_id_offset) : 0;
  return copies_.is_copy(ip.payload,
                         FlowKey{ip.header.source, ip.header.destination}.path_hash() + ip_id,
                         place, time);
}

/// Forgets what a long silence or another VLAN puts in doubt, and applies the user's facts.
void RoceChecker::update(Flow& flow, Time time, std::uint16_t vlan) const {
  if (time - std::exchange(flow.last_time, time) > long_idle && !flow.peer_declared) {
    flow.pmtu = 0;
    flow.source_port.reset();
  }
  if (flow.pmtu == 0) flow.pmtu = context_.facts.pmtu.value_or(0);
  flow.places_out_of_order = flow.places_out_of_order || context_.facts.selective_repeat;
  if (std::exchange(flow.vlan, vlan).value_or(vlan) != vlan) flow.in_several_vlans = true;
  if (flow.in_several_vlans) FlowTable::restart(flow);
}

void RoceChecker::add(std::size_t frame, Time time, const NetworkPacket& packet) {
  if (const auto view = decode_roce(packet.type, packet.payload)) add(frame, time, packet, &*view);
}

void RoceChecker::add(std::size_t frame, Time time, const NetworkPacket& packet,
                      const RoceView* view) {
  if (packet.place && is_copy(*view, *packet.place, time)) {
    ++counts_.copies;
    return;
  }
  const auto& ip = view->ip.header;
  const auto& bth = view->headers.bth;
  last_frame_ = frame;
  auto& flow = context_.flows.find({ip.source, ip.destination, bth.destination_qp}, frame);
  update(flow, time, packet.vlan);
  context_.trail.add(frame, time, packet, view->ip.missing, flow.end);

  ObservedRocePacket observed{.frame = frame,
                              .time = time,
                              .view = *view,
                              .flow = flow,
                              .book = context_.book,
                              .trail = context_.trail,
                              .judged = exempt_.empty() || !exempt_.contains(ip.source)};
  std::optional<bool> intact;
  const auto service = service_of(bth.opcode);
  const bool standard = service != Service::vendor && service != Service::rd &&
                        (service != Service::cnp || bth.opcode == Opcode::cnp);
  if (view->icrc_known && standard) {
    observed.icrc_through_bth = icrc_through_bth(view->ip.bytes);
    intact = finish_icrc(observed.icrc_through_bth, view->ip.bytes) == stored_icrc(view->ip.bytes);
  }
  count(observed, intact);
  if (!standard) return;
  const bool usable = intact != false && view->udp && !view->headers_cut &&
                      view->length_fault == nullptr && (view->icrc_known || view->ip.missing != 0);
  if (usable && service == Service::rc) follow(observed);
  framing_.check(observed, intact);
  if (usable && is_management(*view)) learn_connection(*view, frame);
}

void RoceChecker::follow(const ObservedRocePacket& packet) {
  const auto& kind = packet.headers().kind();
  if (kind.is_request()) check_request(context_, packet);
  if (!kind.is_response()) return;
  if (!packet.flow.source_port && packet.view.udp)
    packet.flow.source_port = packet.view.udp->source_port;
  check_response(context_, packet);
  if (packet.flow.peer == nullptr) ++counts_.unpaired;
}

void RoceChecker::count(const ObservedRocePacket& packet, std::optional<bool> intact) {
  const auto& headers = packet.headers();
  if (totals_.frames++ != 0) {
    counts_.longest_gap = std::max(counts_.longest_gap, packet.time - last_time_);
  }
  last_time_ = packet.time;
  ++counts_.opcodes[static_cast<std::uint8_t>(headers.bth.opcode)];
  if (intact == true) ++counts_.icrc_valid;
  if (intact == false) ++counts_.icrc_bad;
  if (!packet.view.udp) ++counts_.roce_v1;
  if (packet.flow.in_several_vlans) ++counts_.in_several_vlans;
  if (is_management(packet.view)) ++counts_.management;
  if (packet.view.ip.header.ecn == Ecn::ce) ++counts_.marked;
  const auto service = service_of(headers.bth.opcode);
  if (service != Service::rc && service != Service::xrc) return;
  if (headers.kind().is_request() && packet.flow.seen.add(headers.psn())) ++totals_.retransmitted;
  if (headers.kind().has(OpcodeInfo::aeth) && !headers.aeth.is_ack()) {
    ++totals_.naks;
    ++counts_.naks[headers.aeth.syndrome];
  }
}

void RoceChecker::learn_connection(const RoceView& view, std::size_t frame) {
  const auto message = decode_cm(view);
  if (!message) return;
  const auto& ip = view.ip.header;
  if (!message->is_reply) {
    if (requested_.size() == most_connect_requests) requested_.clear();
    requested_[{ip.source, message->request_id}] = {message->qp, message->pmtu};
  } else if (const auto request = requested_.extract({ip.destination, message->request_id})) {
    const auto [qp, pmtu] = request.mapped();
    context_.flows.declare({ip.source, ip.destination, qp}, message->qp, pmtu, frame);
  }
}

void RoceChecker::skip_unchecked() {
  auto& book = context_.book;
  if (context_.flows.pairs_made() == 0) {
    for (const auto* rule : two_way_rules) {
      if (!book.has_record_of(*rule)) book.skip(*rule, "no connection was seen in both directions");
    }
  }
  book.skip_unchecked();
}

std::vector<CitedFinding> RoceChecker::finish() {
  framing_.finish();
  return context_.book.findings();
}

Metrics RoceChecker::metrics() const {
  Metrics metrics;
  const auto put = [&](const std::string& name, std::uint64_t count, const char* unit = "packets") {
    metrics[name] = {static_cast<double>(count), unit};
  };
  put("frames", totals_.frames);
  put("retransmitted", totals_.retransmitted);
  put("naks", totals_.naks);
  put("icrc-valid", counts_.icrc_valid);
  put("icrc-bad", counts_.icrc_bad);
  put("icrc-unknown", totals_.frames - counts_.icrc_valid - counts_.icrc_bad);
  put("ce-marked", counts_.marked);
  put("connections", context_.flows.pairs_made(), "pairs");
  for (std::size_t code = 0; code < byte_values; ++code) {
    if (counts_.opcodes[code] != 0) put(fmt::format("opcode-{:#04x}", code), counts_.opcodes[code]);
    if (counts_.naks[code] != 0) put(fmt::format("nak-{:#04x}", code), counts_.naks[code]);
  }
  const auto& recovery = context_.recovery;
  put("resends-after-nak", recovery.resends_after_nak, "times");
  put("resends-unasked", recovery.resends_unasked, "times");
  for (const auto& [name, time] : {std::pair{"longest-gap", std::optional(counts_.longest_gap)},
                                   {"nak-to-resend", recovery.longest_nak_to_resend},
                                   {"recovery", recovery.longest_recovery}}) {
    if (time) metrics[name] = {to_seconds(*time), "s"};
  }
  return metrics;
}

std::vector<std::string> RoceChecker::notes() const {
  std::map<Service, std::uint64_t> packets;
  for (std::size_t code = 0; code < byte_values; ++code)
    packets[service_of(static_cast<Opcode>(code))] += counts_.opcodes[code];
  std::vector<std::string> notes;
  for (const auto& [count, text] : std::initializer_list<std::pair<std::uint64_t, const char*>>{
           {packets[Service::uc], "UC packets, of which only the framing is judged"},
           {packets[Service::ud] - counts_.management,
            "UD packets, of which only the framing is judged"},
           {packets[Service::xrc], "XRC packets, of which only the framing is judged"},
           {counts_.management, "connection management (CM) packets, used to pair queue pairs"},
           {counts_.roce_v1, "RoCEv1 packets, of which only the iCRC is checked"},
           {packets[Service::vendor] + packets[Service::rd],
            "packets with RD or vendors' opcodes, not judged"},
           {counts_.copies, "second copies of packets that crossed two interfaces, not counted"},
           {counts_.unpaired, "responses whose requests could not be told, judged alone"},
           {counts_.in_several_vlans, "packets of flows that show in several VLANs, judged alone"},
           {context_.flows.forgotten(), "idle flows forgotten, to bound the memory"}}) {
    if (count != 0) notes.push_back(fmt::format("{} {}.", count, text));
  }
  return notes;
}

}  // namespace wireproof
