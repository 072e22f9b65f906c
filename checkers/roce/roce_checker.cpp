#include "checkers/roce/roce_checker.h"

#include <fmt/core.h>

#include <utility>

#include "checkers/roce/request_rules.h"
#include "harness/spec/roce.h"
#include "harness/wire/roce/connection_manager.h"

namespace wireproof {
namespace {

constexpr auto roce_rules = std::to_array<CheckedRule>({
    {&roce::ip_header, "the IP header was one that RoCEv2 allows", not_in_capture},
    {&roce::lengths, "PadCnt and the lengths were right", not_in_capture},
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

bool is_reliable(Service service) { return service == Service::rc || service == Service::xrc; }

/// No rule applies to the opcodes of RD, or to a vendor's own.
bool is_standard(Opcode opcode) {
  const auto service = service_of(opcode);
  return service != Service::vendor && service != Service::rd &&
         (service != Service::cnp || opcode == Opcode::cnp);
}

}  // namespace

RoceChecker::RoceChecker(const RoceFacts& facts)
    : context_{.facts = facts, .book = RuleBook(roce_rules)} {}

Ends RoceChecker::declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu) {
  context_.flows.declare(key, source_qp, pmtu, last_time_);
  trail().forget(key.hash());
  return {key.hash(), key.back_to(source_qp).hash()};
}

/// Forgets what a long silence puts in doubt, and applies the user's facts.
void RoceChecker::update(Flow& flow, Time time) const {
  if (time - std::exchange(flow.last_time, time) > long_idle && !flow.peer_declared) [[unlikely]] {
    flow.pmtu = 0;
    flow.source_port.reset();
  }
  if (flow.pmtu == 0) [[unlikely]]
    flow.pmtu = context_.facts.pmtu.value_or(0);
  if (context_.facts.selective_repeat) flow.places_out_of_order = true;
}

bool RoceChecker::add(std::size_t frame, Time time, const NetworkPacket& packet) {
  if (decode(packet) == nullptr) return false;
  add_decoded(frame, time, packet);
  return true;
}

[[gnu::flatten]] bool RoceChecker::observe(std::uint16_t tenant) {
  const auto& view = latest_->decoder.view();
  auto* flow = context_.flows.find(view.ip.header, view.headers.bth.destination_qp, tenant);
  if (flow == nullptr) {
    ++context_.unjudged[past_most_connections];
    return false;
  }
  const bool is_whole_enough = view.icrc_known || view.ip.missing != 0;
  auto& observed = latest_->observed.emplace(view, *flow, context_.book, context_.trail);
  observed.is_sound = view.udp && view.length_fault == nullptr && is_whole_enough;
  observed.is_plain_request =
      observed.is_sound && !view.headers_cut && observed.kind.is_request() &&
      service_of(view.headers.bth.opcode) == Service::rc && view.ip.header.ecn != Ecn::ce;
  observed.judged = exempt_.empty() || !exempt_.contains(flow->key.source);
  return true;
}

[[gnu::flatten]] void RoceChecker::add_decoded(std::size_t frame, Time time,
                                               const NetworkPacket& packet) {
  auto& slot = *latest_;
  const bool is_observed = slot.observed && slot.observed->flow.key.tenant == packet.tenant;
  if (!is_observed && !observe(packet.tenant)) return;
  const auto& view = slot.decoder.view();
  auto& observed = slot.observed.value();
  observed.frame = frame;
  observed.time = time;
  observed.most_cut = packet.most_cut;
  update(observed.flow, time);
  count(observed);
  if (view.icrc_known && is_standard(view.headers.bth.opcode)) check_icrc(observed);
  // The frame is quicker to copy once its CRC has brought it into the cache.
  context_.trail.add(frame, time, packet, packet.cut_by_tap(view.ip.missing), observed.flow.end);
  if (!observed.is_plain_request || observed.icrc == IcrcState::bad || packet.is_sample)
      [[unlikely]] {
    sort_out(observed, packet.is_sample);
    return;
  }
  check_request(context_, observed);
  count_request(observed);
  framing_.check(observed);
}

[[gnu::flatten]] void RoceChecker::sort_out(ObservedRocePacket& packet, bool is_sample) {
  const auto& view = packet.view;
  const auto service = service_of(view.headers.bth.opcode);
  count_oddities(packet);
  if (!is_standard(view.headers.bth.opcode)) {
    ++counts_.of_vendors;
    return;
  }
  const bool usable = packet.is_sound && packet.icrc != IcrcState::bad && !is_sample;
  if (usable && view.headers_cut) ++context_.unjudged[headers_are_cut];
  if (usable && !view.headers_cut && service == Service::rc) follow(packet);
  if (!is_sample && is_reliable(service) && packet.kind.is_request()) {
    auto& exchange = packet.flow.exchange;
    if (!exchange) exchange = std::make_unique<Exchange>(context_.flows.connections);
    if (view.ip.header.ecn == Ecn::ce) ++exchange->log.marks;
    count_request(packet);
  }
  framing_.check(packet);
  if (usable && !view.headers_cut && is_management(view)) learn_connection(packet);
}

void RoceChecker::check_icrc(ObservedRocePacket& packet) {
  const auto bytes = packet.view.ip.bytes;
  packet.icrc_through_bth = icrc_through_bth(bytes);
  const bool is_valid = finish_icrc(packet.icrc_through_bth, bytes) == stored_icrc(bytes);
  packet.icrc = is_valid ? IcrcState::valid : IcrcState::bad;
  ++(is_valid ? counts_.icrc_valid : counts_.icrc_bad);
}

void RoceChecker::add_mark(const NetworkPacket& packet) {
  const auto view = decode_roce(packet.type, packet.payload);
  if (!view) return;
  ++counts_.marked;
  const auto* flow =
      context_.flows.find(view->ip.header, view->headers.bth.destination_qp, packet.tenant);
  if (flow != nullptr && flow->exchange) ++flow->exchange->log.marks;
}

void RoceChecker::follow(const ObservedRocePacket& packet) {
  if (packet.kind.is_request()) check_request(context_, packet);
  if (!packet.kind.is_response()) return;
  if (!packet.flow.source_port && packet.view.udp)
    packet.flow.source_port = packet.view.udp->source_port;
  check_response(context_, packet);
  if (packet.flow.peer == nullptr) ++counts_.unpaired;
}

void RoceChecker::count(const ObservedRocePacket& packet) {
  if (totals_.frames++ == 0) [[unlikely]]
    first_time_ = last_time_ = packet.time;
  counts_.longest_gap = std::max(counts_.longest_gap, packet.time - last_time_);
  last_time_ = packet.time;
  ++counts_.opcodes[static_cast<std::uint8_t>(packet.headers().bth.opcode)];
}

void RoceChecker::count_oddities(const ObservedRocePacket& packet) {
  const auto& headers = packet.headers();
  if (!packet.view.udp) ++counts_.roce_v1;
  if (is_management(packet.view)) ++counts_.management;
  if (packet.view.ip.header.ecn == Ecn::ce) ++counts_.marked;
  if (headers.bth.opcode == Opcode::cnp) ++packet.flow.cnps;
  if (is_reliable(service_of(headers.bth.opcode)) && packet.kind.has(OpcodeInfo::aeth) &&
      !headers.aeth.is_ack()) {
    ++totals_.naks;
    ++counts_.naks[headers.aeth.syndrome];
  }
}

/// The flow must have its exchange.
void RoceChecker::count_request(const ObservedRocePacket& packet) {
  const auto& headers = packet.headers();
  const auto& kind = packet.kind;
  auto* const exchange = packet.flow.exchange.get();
  auto& log = exchange->log;
  const bool is_read = kind.operation == Operation::read;
  const bool is_resend = exchange->seen.add(headers.psn());
  if (is_resend) ++totals_.retransmitted;
  // A READ that is asked for again from its middle has a PSN that no request had before.
  const bool is_read_retry =
      is_read && !exchange->reads.empty() && exchange->reads.back().frame != packet.frame;
  if (is_resend || is_read_retry) [[unlikely]] {
    log.add_resend(packet.time, headers.psn().value());
  } else {
    const auto bytes = is_read ? headers.reth.length : packet.view.payload_size;
    log.add_data(packet.time, headers.psn().value(), bytes, kind.ends);
  }
}

void RoceChecker::learn_connection(const ObservedRocePacket& packet) {
  const auto message = decode_cm(packet.view);
  if (!message) return;
  auto key = packet.flow.key;
  if (!message->is_reply) {
    key.qp = message->request_id;
    if (requested_.size() < most_connections) requested_[key] = {message->qp, message->pmtu};
  } else if (const auto request = requested_.extract(key.back_to(message->request_id))) {
    key.qp = request.mapped().qp;
    context_.flows.declare(key, message->qp, request.mapped().pmtu, packet.time);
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

std::vector<CitedFinding> RoceChecker::finish(Time end) {
  framing_.finish(context_.unjudged);
  const auto settled = first_time_ + 2 * context_.longest_round_trip;
  if (const auto count = context_.flows.finish(settled, std::max(end, last_time_)))
    context_.unjudged[fit_no_request] = count;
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
           {counts_.of_vendors, "packets with RD or vendors' opcodes, not judged"},
           {counts_.unpaired,
            "responses that could not be matched to a request, and were judged alone"}}) {
    if (count != 0) notes.push_back(fmt::format("{} {}.", count, text));
  }
  if (const auto size = framing_.slice_size()) {
    notes.push_back(fmt::format(
        "A mirror or a packet broker has cut the longer packets to {} bytes of IP.", *size));
  }
  return notes;
}

}  // namespace wireproof
