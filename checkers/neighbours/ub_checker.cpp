#include "checkers/neighbours/ledger.h"
#include "checkers/transports.h"
#include "harness/spec/neighbours.h"
#include "harness/wire/neighbours/unified_bus.h"
#include "harness/wire/roce/roce.h"

namespace wireproof {
namespace {

constexpr Duration time_to_resend = 1s;

struct UbChannel {
  explicit UbChannel(CaptureBook& book) : ledger(book, 24) { ledger.skip_rule = &ub::counts_up; }

  Ledger ledger;
  /// A report of a loss that is still unanswered, with its PSN.
  std::optional<std::pair<CapturedPacket, Psn>> nak;
  Time last_feedback;
  unsigned jumps = 0;
};

// The sources do not say whether feedback names the last PSN received or the next expected, so
// either is allowed.
class UbChecker final : public TransportChecker {
 public:
  bool add(const CapturedDatagram& datagram) override {
    if (!datagram.to_own_port) return false;
    const auto headers = load_ub(datagram.udp.payload);
    if (datagram.text != nullptr) *datagram.text = describe(headers);
    const bool is_whole = datagram.size() >= UbHeaders::fixed_size;
    if (is_whole && datagram.udp.payload.size() < headers.size()) return true;
    judge(ub::headers, is_whole && headers.is_known(), datagram,
          is_whole ? "has an unknown opcode" : "is shorter than its header");
    const auto& ip = datagram.ip.header;
    if (is_whole && headers.opcode == UbHeaders::data) {
      auto* channel = flow_in(
          channels_, {ip.source, ip.destination, headers.source, headers.destination}, book);
      if (channel != nullptr) take_data(datagram, headers, *channel);
    }
    totals.naks += headers.is_nak() ? 1 : 0;
    const auto found =
        channels_.find({ip.destination, ip.source, headers.destination, headers.source});
    if (is_whole && headers.is_feedback() && found != channels_.end())
      take_feedback(datagram, headers, found->second);
    return true;
  }

  void finish() override {
    for (auto& [key, channel] : channels_) {
      channel.ledger.finish();
      if (!channel.nak || channel.last_feedback < channel.nak->first.time + time_to_resend / 10)
        continue;
      book.blame(ub::resends, channel.nak->first,
                 "reports a loss, and the capture ends without the resend", Verdict::warn);
    }
  }

 private:
  void take_data(const CapturedDatagram& datagram, const UbHeaders& headers, UbChannel& channel) {
    const auto step = channel.ledger.is_near(headers.psn) ? channel.ledger.ahead(headers.psn) : 0;
    if (step == 1) book.kept(ub::counts_up);
    if (step > 0) channel.jumps = step == 1 ? 0 : channel.jumps + 1;
    if (step > 1 && channel.jumps == 16)
      judge(ub::counts_up, false, datagram, "is the 16th in a row that leaves a PSN out");
    totals.retransmitted +=
        channel.ledger.add(datagram, headers.psn, false, {}).copies() != 0 ? 1 : 0;
    if (!channel.nak) return;
    const auto past = Psn(headers.psn) - channel.nak->second;
    if (step <= 0 && (past == 0 || past == 1)) {
      book.kept(ub::resends);
    } else if (datagram.time > channel.nak->first.time + time_to_resend) {
      // Only a receiver that still waits shows that the capture did not miss the resend.
      const bool still_waits = channel.last_feedback > channel.nak->first.time + time_to_resend / 2;
      book.blame(ub::resends, channel.nak->first,
                 "reports a loss, and a second later the sender went on without the resend",
                 still_waits ? Verdict::fail : Verdict::warn);
    } else {
      return;
    }
    channel.nak.reset();
  }

  static void take_feedback(const CapturedDatagram& datagram, const UbHeaders& headers,
                            UbChannel& channel) {
    channel.last_feedback = datagram.time;
    if (channel.nak && Psn(headers.psn) - channel.nak->second > 1) channel.nak.reset();
    const bool shows_hole = headers.bitmap.any() && (headers.bitmap >> 1).any() &&
                            !(headers.bitmap[0] && headers.bitmap[1]);
    const auto is_missing = [&](std::uint32_t psn) {
      return channel.ledger.slot(psn) != nullptr && channel.ledger.slot(psn)->whole == 0;
    };
    const bool reports_loss =
        headers.is_nak() ||
        (shows_hole && (is_missing(headers.psn) || is_missing(headers.psn + 1)));
    if (reports_loss && !channel.nak) channel.nak.emplace(datagram.kept(), Psn(headers.psn));
    channel.ledger.claim_through(datagram, headers.psn - 1, ub::acknowledges);
    for (std::uint32_t bit = 0; bit < headers.bitmap_size(); ++bit) {
      if (headers.bitmap[bit]) channel.ledger.claim(datagram, headers.psn + bit, ub::acknowledges);
    }
  }

  std::map<std::tuple<IpAddress, IpAddress, std::uint32_t, std::uint32_t>, UbChannel> channels_;
};

}  // namespace

std::unique_ptr<TransportChecker> make_ub_checker() { return std::make_unique<UbChecker>(); }

}  // namespace wireproof
