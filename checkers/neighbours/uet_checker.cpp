#include "checkers/neighbours/ledger.h"
#include "checkers/transports.h"
#include "harness/spec/neighbours.h"
#include "harness/wire/neighbours/uet.h"

namespace wireproof {
namespace {

/// For so long after the first ACK, a request with SYN may still be on its way.
constexpr Duration syn_grace = 10ms;
constexpr std::size_t most_open_messages = 1024;

struct UetContext {
  explicit UetContext(CaptureBook& book) : ledger(book, 32) { ledger.trim_rule = &uet::trims; }

  struct Message {
    std::uint32_t length = 0;
    std::uint64_t covered = 0;
    bool started = false;
    bool ended = false;
  };

  Ledger ledger;
  bool ordered = false;
  std::optional<std::uint32_t> start;
  std::optional<std::uint16_t> peer_id;  ///< from the first ACK after a SYN
  Time opened;
  std::optional<std::uint32_t> strayed;  ///< the PSN of a request with another id
  std::optional<std::pair<std::uint32_t, Time>> cack;
  std::map<std::uint16_t, Message> messages;
};

class UetChecker final : public TransportChecker {
 public:
  bool add(const CapturedDatagram& datagram) override {
    if (!datagram.to_own_port) return false;
    const auto headers = load_uet(datagram.udp.payload);
    if (datagram.text != nullptr) *datagram.text = describe(headers);
    if (!is_readable(datagram, headers)) return true;
    const auto& ip = datagram.ip.header;
    // Control packets take PSNs too.
    if (headers.is_request() || (headers.type == UetHeaders::control && headers.psn != 0)) {
      auto* context = flow_in(contexts_, {ip.source, ip.destination, headers.source_id}, book);
      if (context != nullptr)
        headers.is_request() ? take_request(datagram, headers, *context)
                             : take_control(datagram, headers, *context);
    }
    totals.naks += headers.is_nack() ? 1 : 0;
    const auto found = contexts_.find({ip.destination, ip.source, headers.destination_id});
    if (found != contexts_.end() && headers.is_ack()) take_ack(datagram, headers, found->second);
    if (found != contexts_.end() && headers.is_nack()) take_nack(datagram, headers, found->second);
    return true;
  }

  void finish() override {
    for (auto& entry : contexts_) entry.second.ledger.finish();
  }

 private:
  bool is_readable(const CapturedDatagram& datagram, const UetHeaders& headers) {
    const auto present = datagram.udp.payload.size();
    if (present < 2 && datagram.snapped) return false;
    const bool fits = datagram.size() >= headers.size() || datagram.is_trimmed();
    // A switch that trims may rewrite the UDP length too, and leave no more than the PDS header.
    const bool may_be_trimmed =
        headers.is_known() && datagram.size() >= headers.delivery_size() && headers.is_request();
    judge(uet::headers, headers.is_known() && fits, datagram,
          headers.is_known() ? "is shorter than its headers" : "has an unknown type or next header",
          may_be_trimmed ? Verdict::warn : Verdict::fail);
    return headers.is_known() && present >= headers.delivery_size();
  }

  static void take_control(const CapturedDatagram& datagram, const UetHeaders& headers,
                           UetContext& context) {
    if (context.ledger.is_near(headers.psn)) context.ledger.add(datagram, headers.psn, false, {});
  }

  void judge_opening(const CapturedDatagram& datagram, const UetHeaders& headers,
                     UetContext& context) {
    if (!headers.has(UetHeaders::syn)) {
      if (!context.peer_id) return;
      if (headers.destination_id != context.peer_id) context.strayed = headers.psn;
      return judge(uet::opening, headers.destination_id == context.peer_id, datagram,
                   "names another context than the ACK gave");
    }
    const auto start = headers.psn - (headers.destination_id & 0xfffU);
    if (context.peer_id && start != context.start) {  // the id is in use again
      context.ledger.finish();
      context.peer_id.reset();
      context.start.reset();
      context.cack.reset();
    }
    judge(uet::opening, context.start.value_or(start) == start, datagram,
          "gives another start PSN than the SYN before it");
    const bool is_late = context.peer_id && !headers.has(UetHeaders::resent) &&
                         datagram.time > context.opened + syn_grace;
    if (is_late)
      judge(uet::opening, false, datagram, "is new and has SYN, long after the first ACK");
    context.start = start;
  }

  void judge_piece(const CapturedDatagram& datagram, const UetHeaders& headers,
                   UetContext& context) {
    const bool carries_message =
        headers.opcode == 1 || headers.opcode == 5 || headers.opcode == 9;  // write and the sends
    if (headers.next != UetHeaders::standard_request || !carries_message ||
        datagram.udp.payload.size() < headers.size())
      return;
    if (context.messages.size() == most_open_messages) context.messages.clear();
    const std::uint64_t size =
        headers.starts
            ? datagram.size() - std::min(datagram.size(), headers.size() + uet_trailer_size)
            : headers.piece_length;
    auto& message =
        context.messages.try_emplace(headers.message, UetContext::Message{headers.message_length})
            .first->second;
    const auto end = headers.message_offset + size;
    message.covered += size;
    const bool fits = headers.message_length == message.length &&
                      message.covered <= message.length && end <= message.length &&
                      headers.ends == (end == message.length) &&
                      !(headers.starts && message.started) && !(headers.ends && message.ended);
    message.started = message.started || headers.starts;
    message.ended = message.ended || headers.ends;
    if (fits && message.covered < message.length) return;
    judge(uet::messages, fits && message.started, datagram,
          "does not fit the other pieces of its message, or its length");
    context.messages.erase(headers.message);
  }

  void take_request(const CapturedDatagram& datagram, const UetHeaders& headers,
                    UetContext& context) {
    judge_opening(datagram, headers, context);
    context.ordered = headers.is_ordered();
    const bool is_trimmed = datagram.is_trimmed() || datagram.size() < headers.size();
    const auto before =
        context.ledger.add(datagram, headers.psn, is_trimmed, headers.has(UetHeaders::resent));
    if (before.whole == 0 && !is_trimmed) judge_piece(datagram, headers, context);
    if (before.copies() == 0) return;
    ++totals.retransmitted;
    if (datagram.time > before.last + 20us) {  // or else it is a mirror's second copy
      judge(uet::flags_resends, headers.has(UetHeaders::resent), datagram,
            "repeats a PSN without RETX");
    }
    if (before.trimmed != 0 && before.refused != never) book.kept(uet::trims);
  }

  void take_ack(const CapturedDatagram& datagram, const UetHeaders& headers, UetContext& context) {
    auto& ledger = context.ledger;
    if (!ledger.is_near(headers.psn)) return;
    if (context.start && !context.peer_id) {
      context.peer_id = headers.source_id;
      context.opened = datagram.time;
    }
    const std::uint32_t acked = headers.psn + headers.offset;
    if (context.strayed == acked)
      judge(uet::unknown_context, false, datagram,
            "acknowledges a request for a context that was never opened");
    // A semantic response shows that the request was acted on.
    if (context.ordered && headers.next == UetHeaders::response)
      ledger.claim_through(datagram, acked, uet::in_order);
    ledger.claim_through(datagram, headers.psn, uet::cumulative);
    for (unsigned bit = 0; bit < 64; ++bit) {
      if ((headers.bitmap >> bit & 1) != 0)
        ledger.claim(datagram, headers.psn + headers.sack_offset + bit, uet::selective);
    }
    if (!context.cack || static_cast<std::int32_t>(headers.psn - context.cack->first) > 0)
      context.cack = {headers.psn, datagram.time};
    if (headers.psn != context.cack->first && datagram.time > context.cack->second + capture_skew) {
      judge(uet::cumulative, false, datagram, "moves cack_psn back");
    }
    const auto* slot = headers.has(UetHeaders::probe) ? nullptr : ledger.slot(acked);
    if (slot != nullptr && slot->marked && slot->whole == 1 && slot->trimmed == 0) {
      judge(uet::echoes_marks, headers.has(UetHeaders::marked), datagram,
            "answers a CE-marked request without M");
    }
  }

  void take_nack(const CapturedDatagram& datagram, const UetHeaders& headers, UetContext& context) {
    if (headers.code == UetHeaders::unknown_context) book.kept(uet::unknown_context);
    if (headers.code == UetHeaders::out_of_order) book.kept(uet::in_order);
    if (headers.code == UetHeaders::trimmed || headers.code == UetHeaders::trimmed_last_hop)
      context.ledger.refuse(datagram, headers.psn);
  }

  std::map<std::tuple<IpAddress, IpAddress, std::uint16_t>, UetContext>
      contexts_;  ///< by the requester's id
};

}  // namespace

std::unique_ptr<TransportChecker> make_uet_checker() { return std::make_unique<UetChecker>(); }

}  // namespace wireproof
