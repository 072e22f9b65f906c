#include "checkers/neighbours/ledger.h"
#include "checkers/transports.h"
#include "harness/spec/neighbours.h"
#include "harness/wire/neighbours/veroce.h"

namespace wireproof {
namespace {

/// Feedback does not name its flow, so it is looked for among this many between its two hosts.
constexpr std::size_t most_veroce_candidates = 256;

struct VeroceFlow {
  explicit VeroceFlow(CaptureBook& book) : ledger(book, 24) { ledger.trim_rule = &veroce::trims; }

  Ledger ledger;
  bool shows_flag = false;  ///< which confirms where that lies
  bool is_paired = false;
  std::optional<Duration> shortest_round_trip;
  std::optional<std::uint32_t> resent_for_trim;  ///< if that was the last packet
};

class VeroceChecker final : public TransportChecker {
 public:
  bool add(const CapturedDatagram& datagram) override {
    if (!datagram.to_own_port || datagram.udp.payload.size() < bth_size) return false;
    const auto headers = load_veroce(datagram.udp.payload);
    if (datagram.text != nullptr) *datagram.text = describe(headers);
    const auto& ip = datagram.ip.header;
    if (headers.is_data()) {
      auto* flow =
          flow_in(flows_, {ip.source, ip.destination, headers.of_responses(), headers.qp}, book);
      if (flow != nullptr) take_data(datagram, headers, *flow);
    }
    if (datagram.udp.payload.size() < headers.size()) return true;
    if (headers.is_feedback()) take_feedback(datagram, headers);
    if (headers.opcode == VeroceHeaders::rtt_response) {
      const auto& stamps = headers.stamps;
      judge(veroce::stamps,
            (stamps[1] | stamps[2]) != 0 && static_cast<std::int32_t>(stamps[2] - stamps[1]) >= 0,
            datagram, "lacks the responder's stamps, or was sent before its request came");
    }
    return true;
  }

  void finish() override {
    for (auto& entry : flows_) entry.second.ledger.finish();
  }

 private:
  using Key = std::tuple<IpAddress, IpAddress, bool, std::uint32_t>;

  void take_data(const CapturedDatagram& datagram, const VeroceHeaders& headers, VeroceFlow& flow) {
    if (const auto* old = flow.ledger.slot(headers.psn);
        old != nullptr && !headers.resent && old->reported < datagram.time - 1s) {
      flow.ledger.finish();  // the queue pair is in use again
    }
    const bool was_overtaken =
        flow.ledger.is_near(headers.psn) && flow.ledger.ahead(headers.psn) < 0;
    // Until the flag has been seen, its absence proves nothing.
    const auto before = flow.ledger.add(
        datagram, headers.psn, datagram.is_trimmed(),
        headers.resent || flow.shows_flag ? std::optional(headers.resent) : std::nullopt);
    if (auto* slot = flow.ledger.slot(headers.psn)) slot->message = headers.message;
    const auto certainty = flow.shows_flag ? Verdict::fail : Verdict::warn;
    const auto after_trim = std::exchange(flow.resent_for_trim, {});
    flow.shows_flag = flow.shows_flag || headers.resent;
    if (before.copies() == 0 && was_overtaken && !headers.resent && !datagram.is_trimmed()) {
      judge(veroce::takes_disorder, before.refused == never, datagram,
            "was only overtaken, and had drawn a NAK", certainty);
    }
    if (before.copies() == 0) return;
    ++totals.retransmitted;
    const auto gap = datagram.time - before.last;
    if (gap > 20us) {  // or else it is a mirror's second copy
      judge(veroce::resends, headers.resent, datagram, "repeats a PSN without the flag", certainty);
      if (before.whole > 1 && 2 * gap < flow.shortest_round_trip.value_or(0s)) {
        judge(veroce::resends, false, datagram, "is a second resend within half a round trip");
      }
    }
    if (before.trimmed != 0 && before.refused != never) flow.resent_for_trim = headers.psn;
    if (flow.resent_for_trim) book.kept(veroce::trims);
    const auto* trimmed = after_trim ? flow.ledger.slot(*after_trim) : nullptr;
    if (trimmed != nullptr && headers.psn == Psn(*after_trim + 1).value() && before.whole != 0) {
      judge(veroce::trims, false, datagram,
            "follows the resend of a trimmed packet, though it had come whole",
            before.reported < trimmed->refused ? Verdict::fail : Verdict::warn);
    }
  }

  /// Null unless just one flow that is still without feedback fits.
  VeroceFlow* flow_for(const IpHeader& ip, const VeroceHeaders& feedback, bool of_responses) {
    const Key key{ip.destination, ip.source, of_responses, feedback.qp};
    if (const auto known = paired_.find(key); known != paired_.end()) return known->second;
    VeroceFlow* found = nullptr;
    const auto end = flows_.upper_bound({ip.destination, ip.source, of_responses, UINT32_MAX});
    std::size_t tried = 0;
    for (auto one = flows_.lower_bound({ip.destination, ip.source, of_responses, 0}); one != end;
         ++one) {
      const auto* slot =
          one->second.ledger.is_near(feedback.psn) && one->second.ledger.ahead(feedback.psn) <= 0
              ? one->second.ledger.slot(feedback.psn)
              : nullptr;
      if (slot != nullptr && one->second.is_paired && of_responses == feedback.of_responses())
        one->second.ledger.is_in_doubt = true;
      const bool fits = !one->second.is_paired && slot != nullptr;
      if (++tried > most_veroce_candidates || (fits && found != nullptr)) return nullptr;
      if (fits) found = &one->second;
    }
    if (found == nullptr || of_responses != feedback.of_responses()) return found;
    found->is_paired = true;
    return paired_[key] = found;
  }

  void judge_space(const CapturedDatagram& datagram, const VeroceHeaders& feedback) {
    const auto& ip = datagram.ip.header;
    const bool has_requests = flows_.lower_bound({ip.destination, ip.source, false, 0}) !=
                              flows_.lower_bound({ip.destination, ip.source, true, 0});
    auto* responses =
        feedback.of_responses() || has_requests ? nullptr : flow_for(ip, feedback, true);
    const auto* slot = responses != nullptr ? responses->ledger.slot(feedback.psn) : nullptr;
    if (slot != nullptr && slot->whole != 0)
      judge(veroce::response_psns, false, datagram,
            "acknowledges a response with the opcode for requests");
  }

  void take_sack(const CapturedDatagram& datagram, const VeroceHeaders& sack, Ledger& ledger) {
    // The order of the start and the length is not settled. A start near the flow's PSNs confirms
    // it.
    if (std::abs(Psn(sack.sack_start) - Psn(sack.psn)) > 1024) return;
    judge(veroce::selective, sack.sack_length <= sack.bitmap.size(), datagram,
          "states more than 128 bits");
    for (std::size_t bit = 0; bit < std::min<std::size_t>(sack.sack_length, sack.bitmap.size());
         ++bit) {
      if (sack.bitmap[bit])
        ledger.claim(datagram, Psn(sack.sack_start + bit).value(), veroce::selective);
    }
  }

  void take_feedback(const CapturedDatagram& datagram, const VeroceHeaders& feedback) {
    totals.naks += feedback.aeth.is_ack() ? 0 : 1;
    auto* flow = flow_for(datagram.ip.header, feedback, feedback.of_responses());
    if (flow == nullptr) return judge_space(datagram, feedback);
    auto& ledger = flow->ledger;
    if (feedback.of_responses()) book.kept(veroce::response_psns);
    if (feedback.aeth.syndrome == psn_sequence_error) ledger.refuse(datagram, feedback.psn);
    if (!feedback.aeth.is_ack()) return;
    if (const auto* slot = ledger.slot(feedback.psn);
        slot != nullptr && slot->copies() == 1 && slot->reported == never) {
      flow->shortest_round_trip =
          std::min(flow->shortest_round_trip.value_or(Duration::max()), datagram.time - slot->last);
    }
    ledger.claim_through(datagram, feedback.psn, veroce::cumulative);
    if (feedback.is_sack()) take_sack(datagram, feedback, ledger);
    const auto* next =
        feedback.of_responses() ? nullptr : ledger.slot(Psn(feedback.psn + 1).value());
    if (next != nullptr && next->message != 0) {
      judge(veroce::completes, Psn(feedback.aeth.msn) - Psn(next->message) < 0, datagram,
            "counts a message that it has not acknowledged whole");
    }
  }

  std::map<Key, VeroceFlow> flows_;
  std::map<Key, VeroceFlow*> paired_;  ///< by the queue pair that the feedback goes to
};

}  // namespace

std::unique_ptr<TransportChecker> make_veroce_checker() {
  return std::make_unique<VeroceChecker>();
}

}  // namespace wireproof
