#include "checkers/neighbours/ledger.h"

namespace wireproof {
namespace {

constexpr std::int64_t ledger_span = 4096;
constexpr Duration time_to_refuse = 10ms;

}  // namespace

bool Ledger::is_near(std::uint32_t psn) const {
  return !slots_.empty() && std::abs(ahead(psn)) < ledger_span;
}

Ledger::Slot* Ledger::slot(std::uint32_t psn) {
  const auto number = highest_ + ahead(psn);
  return is_near(psn) && number >= first_ ? &slots_[number] : nullptr;
}

void Ledger::close(const Slot& slot) {
  if (!slot.exhibit || is_in_doubt) return;
  if (slot.claimed_under != nullptr) {
    const auto& rule =
        skip_rule != nullptr && slot.copies() == 0 ? *skip_rule : *slot.claimed_under;
    book_.blame(rule, *slot.exhibit,
                "reports a PSN that had not come, unless the capture missed it", Verdict::warn);
  } else if (trim_rule != nullptr && last_report_ > slot.exhibit->time + time_to_refuse) {
    book_.blame(*trim_rule, *slot.exhibit, "is trimmed, and the capture has no NAK for it",
                Verdict::warn);
  }
}

Ledger::Slot Ledger::add(const CapturedDatagram& datagram, std::uint32_t psn, bool is_trimmed,
                         std::optional<bool> is_resend) {
  if (!is_near(psn)) {  // a new connection, or a long hole in the capture
    finish();
    claimed_through_.clear();
    highest_psn_ = psn;
    slots_[first_ = highest_];
  }
  if (const auto step = ahead(psn); step > 0) {
    highest_ += step;
    highest_psn_ = psn;
  }
  for (; slots_.size() > 1 && slots_.begin()->first <= highest_ - ledger_span;
       slots_.erase(slots_.begin()))
    close(slots_.begin()->second);
  auto& own = slots_[highest_ + ahead(psn)];
  auto before = own;
  ++(is_trimmed ? own.trimmed : own.whole);
  own.last = datagram.time;
  own.marked = datagram.ip.header.ecn == Ecn::ce;
  if (is_trimmed && !own.exhibit) own.exhibit = std::make_shared<CapturedPacket>(datagram.kept());
  if (is_trimmed || own.claimed_under == nullptr) return before;
  const bool is_late = datagram.time > own.exhibit->time + capture_skew;
  if (!is_in_doubt && (is_late || is_resend == true)) {
    const bool is_proof = is_late && (is_resend == false || own.trimmed != 0);
    book_.blame(*own.claimed_under, *own.exhibit,
                "reports a PSN that came only in frame " + std::to_string(datagram.frame),
                is_proof ? Verdict::fail : Verdict::warn);
  }
  own.claimed_under = nullptr;
  own.exhibit.reset();
  return before;
}

void Ledger::claim(const CapturedDatagram& report, std::uint32_t psn, const Requirement& rule) {
  auto* own = slot(psn);
  last_report_ = report.time;
  if (own == nullptr) return;
  own->reported = std::min(own->reported, report.time);
  if (own->whole != 0) return book_.kept(rule);
  if (own->claimed_under != nullptr) return;
  own->claimed_under = &rule;
  own->exhibit = std::make_shared<CapturedPacket>(report.kept());
}

void Ledger::claim_through(const CapturedDatagram& report, std::uint32_t psn,
                           const Requirement& rule) {
  last_report_ = report.time;
  if (!slots_.empty() && ahead(psn) >= ledger_span && !is_in_doubt)
    book_.blame(rule, report.kept(), "reports a PSN far past all that the capture has",
                Verdict::warn);
  if (!is_near(psn)) return;
  const auto last = highest_ + ahead(psn);
  auto& done = claimed_through_.try_emplace(&rule, first_ - 1).first->second;
  // Of the PSNs past the highest, the first stands for them all.
  for (done = std::max(done, highest_ - ledger_span); done < std::min(last, highest_ + 1); ++done) {
    claim(report, static_cast<std::uint32_t>(psn - (last - done - 1)), rule);
  }
}

void Ledger::refuse(const CapturedDatagram& report, std::uint32_t psn) {
  last_report_ = report.time;
  auto* own = slot(psn);
  if (own == nullptr) return;
  own->refused = std::min(own->refused, report.time);
  if (own->claimed_under == nullptr) own->exhibit.reset();
}

void Ledger::finish() {
  for (const auto& entry : slots_) close(entry.second);
  slots_.clear();
}

}  // namespace wireproof
