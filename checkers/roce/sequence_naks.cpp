#include "checkers/roce/sequence_naks.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t remembered_rewinds = 64;
/// A capture can miss a lone duplicate without a trace. That explains this many NAKs of a
/// connection.
constexpr unsigned naks_put_down_to_chance = 1;

}  // namespace

void SequenceNaks::add_resend(Psn psn, Psn highest, bool continues) {
  if (continues && !rewinds_.empty()) {
    rewinds_.back().last = psn;
    return;
  }
  if (rewinds_.size() == remembered_rewinds) rewinds_.erase(rewinds_.begin());
  rewinds_.push_back({.first = psn, .last = psn, .highest = highest});
}

void SequenceNaks::add_rnr_nak(Psn psn) {
  if (gap_ && psn - gap_->latest.psn >= 0) gap_.reset();
}

bool SequenceNaks::may_be_copy(const Nak& nak) const {
  const auto& latest = gap_.value().latest;
  return nak.msn == latest.msn && nak.icrc == latest.icrc && nak.time - latest.time < copy_window;
}

/// Looks for a rewind that allows one more NAK, and uses it up. The rewind may have passed the tap
/// before the first NAK did, since the two can cross on the wire. But it counts only if a request
/// past the gap went before it, for only such a request can have drawn the first NAK.
std::optional<SequenceNaks::Judgement> SequenceNaks::explain_by_rewind(Psn expected, bool live) {
  const auto use = [&](auto allows) {
    for (auto& rewind : rewinds_) {
      if (rewind.highest - expected <= 0 || !allows(rewind)) continue;
      ++rewind.naks;
      return true;
    }
    return false;
  };
  const auto reaches_gap = [&](const Rewind& rewind) {
    return rewind.naks == 0 && expected - rewind.first >= 0;
  };
  // Each duplicate would end the silence anew, if a request past the gap slipped in before it.
  const auto has_spare_duplicate = [&](const Rewind& rewind) {
    return rewind.naks <= std::min(rewind.last - rewind.first, expected - rewind.first);
  };
  // A rewind that seems to start past the gap has lost its start, on the wire or in the capture.
  const auto lacks_its_start = [&](const Rewind& rewind) { return rewind.naks == 0; };

  if (use(reaches_gap)) return Judgement::allowed;
  if (use(has_spare_duplicate)) return Judgement::maybe_reordered;
  if (!live && use(lacks_its_start)) return Judgement::maybe_missed;
  return std::nullopt;
}

SequenceNaks::Judgement SequenceNaks::add(const Nak& nak, const Requests& requests, bool live) {
  if (!gap_ || gap_->latest.psn != nak.psn) {
    gap_ = Gap{.first_frame = nak.frame, .run = requests.run, .latest = nak};
    return Judgement::first;
  }
  auto& gap = *gap_;
  // In a live test only the tester's wire makes copies, and it shows none of a response.
  const bool is_alike = !live && may_be_copy(nak);
  if (is_alike && !gap.latest_was_copied) {
    gap.latest_was_copied = true;
    return Judgement::allowed;
  }
  const auto explained = explain_by_rewind(nak.psn, live);
  if (!explained && is_alike && tap_makes_copies_) return Judgement::maybe_missed;
  gap.latest = nak;
  gap.latest_was_copied = false;
  ++gap.naks;
  if (explained) return *explained;
  if (live) return Judgement::forbidden;

  // Each NAK answers a request past the gap. If the capture lacks those, it may lack duplicates
  // too.
  const auto requests_past_gap = std::int64_t{requests.highest - nak.psn} + requests.resent;
  if (requests.run != gap.run || gap.naks > requests_past_gap) return Judgement::maybe_missed;
  ++unexplained_naks_;
  return unexplained_naks_ > naks_put_down_to_chance ? Judgement::forbidden
                                                     : Judgement::maybe_missed;
}

}  // namespace wireproof
