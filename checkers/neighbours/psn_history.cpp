#include "checkers/neighbours/psn_history.h"

namespace wireproof {
namespace {

constexpr std::int64_t remembered_psns = 4096;
/// A receiver that sends other feedback this long after a trim has had time to send the NAK.
constexpr Duration time_to_nak = 10ms;

}  // namespace

bool PsnHistory::is_near(std::uint32_t psn) const {
  return !records_.empty() && std::abs(ahead(psn)) < remembered_psns;
}

PsnHistory::Record* PsnHistory::find(std::uint32_t psn) {
  const auto number = highest_ + ahead(psn);
  return is_near(psn) && number >= first_ ? &records_[number] : nullptr;
}

void PsnHistory::close(const Record& record) {
  if (!record.unexplained || is_pairing_uncertain) return;
  if (record.acked_early_under != nullptr) {
    const bool was_skipped = skipped_psn_rule != nullptr && record.copies() == 0;
    checker_.blame(was_skipped ? *skipped_psn_rule : *record.acked_early_under, *record.unexplained,
                   "reports a PSN that had not come, unless the capture missed it", Verdict::warn);
  } else if (trim_rule != nullptr && last_feedback_ > record.unexplained->time + time_to_nak) {
    checker_.blame(*trim_rule, *record.unexplained, "is trimmed, and the capture has no NAK for it",
                   Verdict::warn);
  }
}

void PsnHistory::advance_to(std::uint32_t psn) {
  if (!is_near(psn)) {  // This is a new connection, or the capture has a long hole.
    finish();
    acknowledged_through_.clear();
    acknowledged_ = INT64_MIN;
    highest_psn_ = psn;
    first_ = highest_;
    records_.try_emplace(first_);
  }
  if (const auto step = ahead(psn); step > 0) {
    highest_ += step;
    highest_psn_ = psn;
  }
  while (records_.size() > 1 && records_.begin()->first <= highest_ - remembered_psns) {
    close(records_.begin()->second);
    records_.erase(records_.begin());
  }
}

/// Judges the acknowledgement that came before this packet.
void PsnHistory::judge_late_arrival(const CapturedDatagram& datagram, const Record& record,
                                    std::optional<bool> is_resend) {
  const bool is_late = datagram.time > record.unexplained->time + capture_skew;
  if (is_pairing_uncertain || (!is_late && is_resend != true)) return;
  // The capture may have missed the first transmission of a resend, unless it saw that trimmed.
  const bool is_proof = is_late && (is_resend == false || record.trimmed != 0);
  checker_.blame(*record.acked_early_under, *record.unexplained,
                 "reports a PSN that came only in frame " + std::to_string(datagram.frame),
                 is_proof ? Verdict::fail : Verdict::warn);
}

PsnHistory::Record PsnHistory::add(const CapturedDatagram& datagram, const Packet& packet) {
  advance_to(packet.psn);
  auto& record = records_[highest_ + ahead(packet.psn)];
  auto before = record;
  if (before.copies() == 0 && !packet.is_control) {
    log.add_data(datagram.time, packet.psn, packet.bytes, packet.ends_message);
  } else if (!packet.is_control) {
    log.add_resend(datagram.time, packet.psn);
  }
  record.last_seen = datagram.time;
  record.marked = datagram.ip.header.ecn == Ecn::ce;
  if (record.marked) ++log.marks;
  if (packet.is_trimmed) {
    ++record.trimmed;
    if (!record.unexplained) record.unexplained = std::make_shared<CapturedPacket>(datagram.copy());
    return before;
  }
  ++record.whole;
  if (record.acked_early_under != nullptr) {
    judge_late_arrival(datagram, record, packet.is_resend);
    record.acked_early_under = nullptr;
    record.unexplained.reset();
  }
  return before;
}

void PsnHistory::acknowledge(const CapturedDatagram& ack, std::uint32_t psn,
                             const Requirement& rule) {
  last_feedback_ = ack.time;
  auto* record = find(psn);
  if (record == nullptr) return;
  record->first_acked = std::min(record->first_acked, ack.time);
  if (record->whole != 0) {
    checker_.book.met(rule);
  } else if (record->acked_early_under == nullptr) {
    record->acked_early_under = &rule;
    record->unexplained = std::make_shared<CapturedPacket>(ack.copy());
  }
}

void PsnHistory::acknowledge_through(const CapturedDatagram& ack, std::uint32_t psn,
                                     const Requirement& rule) {
  last_feedback_ = ack.time;
  if (!records_.empty() && ahead(psn) >= remembered_psns && !is_pairing_uncertain) {
    checker_.blame(rule, ack.copy(), "reports a PSN far past all that the capture has",
                   Verdict::warn);
  }
  if (!is_near(psn)) return;
  const auto last = highest_ + ahead(psn);
  log.add_ack(ack.time, psn, last > acknowledged_, last >= highest_);
  acknowledged_ = std::max(acknowledged_, last);
  auto& done = acknowledged_through_.try_emplace(&rule, first_ - 1).first->second;
  done = std::max(done, highest_ - remembered_psns);
  // Of the PSNs past the highest, the first stands for them all.
  while (done < std::min(last, highest_ + 1)) {
    ++done;
    acknowledge(ack, static_cast<std::uint32_t>(psn - (last - done)), rule);
  }
}

void PsnHistory::refuse(const CapturedDatagram& nak, std::uint32_t psn) {
  last_feedback_ = nak.time;
  log.add_nak(nak.time, psn);
  auto* record = find(psn);
  if (record == nullptr) return;
  record->first_naked = std::min(record->first_naked, nak.time);
  if (record->acked_early_under == nullptr) record->unexplained.reset();
}

void PsnHistory::finish() {
  for (const auto& [number, record] : records_) close(record);
  records_.clear();
}

}  // namespace wireproof
