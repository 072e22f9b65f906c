// These rules judge a responder's claims: the PSNs that its ACKs and SACKs say have arrived. A tap
// may sit before a loss or behind it, and may miss packets. So a claim is false only if the packet
// came later, or the responder's own feedback refutes it.

#include <fmt/core.h>

#include <bit>

#include "checkers/mrc/observed_packet.h"
#include "harness/base/count_text.h"
#include "harness/spec/mrc.h"

namespace wireproof {
namespace {

/// When a capture begins, this many later PSNs may have passed on other paths.
constexpr std::uint32_t unknown_start = 256;
/// Of the PSNs that are claimed and not yet sent, only so many are followed.
constexpr std::int32_t followed_ahead = 128;
/// A wrong cack_psn may claim millions of PSNs that were not seen, of which so many are followed.
constexpr std::size_t most_unseen_claims = 4096;

constexpr std::uint32_t smallest_packet =
    nominal_size(udp_header_size + bth_size + meth_size + reth_size + icrc_size);

/// Returns how far a rcvd_bytes field is ahead of a count of bytes, in its own units.
std::int32_t units_ahead(std::uint32_t field, std::uint64_t bytes) {
  return Psn(field) - Psn((bytes + received_bytes_unit - 1) / received_bytes_unit);
}

/// Checks the claims of one ACK or SACK.
class Claims {
 public:
  explicit Claims(const ObservedMrcPacket& packet)
      : packet_(packet),
        view_(packet.view),
        flow_(packet.flow),
        records_(flow_.records),
        is_sack_(view_.is(MrcOpcode::sack)),
        cack_(is_sack_ ? view_.cack : view_.psn) {}

  void check() {
    if (is_sack_ && !flow_.judged_from) begin();
    if (!flow_.judged_from) return;
    const bool is_latest = !flow_.cack || cack_ - *flow_.cack >= 0;
    claim_cumulative(is_sack_ ? mrc::cack_stops_at_hole : mrc::acknowledges);
    if (is_sack_) {
      claim_selective();
      refute_earlier_claims();
      check_out_of_order();
    }
    const bool counts = is_sack_ && is_latest && flow_.from_start;
    if (counts) check_bytes();
    judge_unseen(counts && bytes_rule_out_unseen());
    forget_acknowledged(flow_, packet_.book);
  }

 private:
  /// Returns whether the packets that were seen use up rcvd_bytes, so that no other can have
  /// arrived.
  bool bytes_rule_out_unseen() const {
    if (flow_.has_small_packets || flow_.gaps + earlier_unseen_ != 0) return false;
    const auto seen_bytes = flow_.acknowledged_bytes + selective_bytes_;
    // The field is rounded up, which can hide a small packet.
    if (std::ranges::any_of(unseen_, [&](Psn psn) { return may_be_small(psn); }))
      return units_ahead(view_.received_bytes, seen_bytes + smallest_packet) < 0;
    return units_ahead(view_.received_bytes, seen_bytes) <= 0;
  }

  /// An unseen packet may be small, unless a trimmed copy or its place in a message shows
  /// otherwise.
  bool may_be_small(Psn psn) const {
    const auto* own = records_.find(psn);
    const auto* next = records_.find(psn + 1);
    return (own == nullptr || own->udp_length < received_bytes_unit) &&
           (next == nullptr || !next->data || begins_message(next->data->opcode));
  }

  /// Decides, at the flow's first SACK, from which PSN on the capture can have seen every packet.
  [[gnu::noinline]] void begin() {
    const auto ahead = units_ahead(view_.received_bytes, flow_.all_bytes);
    flow_.from_start = packet_.facts.live || view_.received_bytes == 0 ||
                       (ahead <= 0 && view_.received_bytes < flow_.all_bytes);
    const auto first = flow_.highest && cack_ - records_.first() >= 0 && view_.received_bytes != 0
                           ? records_.first()
                           : cack_ + 1;
    flow_.judged_from = flow_.from_start ? first : flow_.highest.value_or(cack_) + unknown_start;
    flow_.cack = first + -1;
    if (const auto* record = records_.find(first);
        flow_.from_start && record != nullptr && record->data)
      packet_.readings[Disputed::first_msn] = record->data->msn != 1;
  }

  /// Notes in a PSN's record that the responder claims to have it.
  void note_claim(PsnRecord& record, const Requirement& rule) const {
    if (is_sack_ && !record.claimed_at) record.claimed_at = view_.received_bytes;
    if (record.claim != nullptr) return;
    record.claim = &rule;
    record.claim_frame = packet_.frame;
  }

  /// Takes the claim to PSNs that were seen whole, which are those of the `bits` from `base` on.
  /// Returns what their packets count for in rcvd_bytes.
  std::uint64_t claim_whole(Psn base, std::uint64_t bits, const Requirement& rule) {
    std::uint64_t bytes = 0;
    std::uint64_t plain = 0;
    for (; bits != 0; bits &= bits - 1) {
      auto& record = records_[base + std::countr_zero(bits)];
      note_claim(record, rule);
      bytes += nominal_size(record.udp_length);
      if (record.nacked && record.was_resent()) [[unlikely]] {
        packet_.met(mrc::trim_is_no_arrival);
      } else {
        ++plain;
      }
    }
    packet_.met(rule, plain);
    return bytes;
  }

  /// Takes the claim to a PSN that was not seen whole. Returns false if the PSN is not followed.
  [[gnu::noinline]] bool claim_unseen(Psn psn, const Requirement& rule) {
    if (++unseen_claims_ > most_unseen_claims) return false;
    if (psn - flow_.highest.value_or(*flow_.cack) > followed_ahead && !unseen_.empty())
      return false;
    auto* record = record_for(flow_, psn, packet_.book);
    if (record == nullptr) return false;
    if (record->claim != nullptr) {
      ++earlier_unseen_;
    } else if (psn - *flow_.judged_from >= 0) {
      unseen_.push_back(psn);
    }
    note_claim(*record, record->was_sent() ? mrc::trim_is_no_arrival : rule);
    return true;
  }

  /// MRC 1.0 §7.5: cack_psn stops just before the first PSN that is missing.
  void claim_cumulative(const Requirement& rule) {
    auto& claimed = *flow_.cack;
    if (cack_ == claimed && records_.find(cack_) != nullptr && records_.is_whole(cack_))
      packet_.met(rule);
    while (cack_ - claimed > 0) {
      const auto next = claimed + 1;
      const auto whole_run = std::min(std::countr_one(records_.whole_from(next)), cack_ - claimed);
      if (whole_run != 0) {
        flow_.acknowledged_bytes += claim_whole(next, bits_below(whole_run), rule);
        claimed = claimed + whole_run;
      } else if (claim_unseen(next, rule)) {
        claimed = next;
      } else if (next - records_.first() < 0) {
        // The PSN is forgotten, and so is the size of its packet.
        claimed = records_.first() - cack_ > 0 ? cack_ : next;
        flow_.from_start = false;
      } else {
        return;
      }
    }
  }

  /// Returns the bits for the PSNs after cack. Bit 0 stands for the bitmap's base.
  std::uint64_t above_cack(std::uint64_t bits) const {
    return bits & ~bits_below(1 - view_.bitmap_offset);
  }

  /// Returns whether the responder can hold the PSNs of these bits.
  bool is_possible(std::uint64_t bits) const {
    bits = above_cack(bits);
    if (bits == 0) return true;
    return view_.out_of_order != 0 && (bits & ~records_.whole_from(view_.bitmap_base())) == 0 &&
           std::popcount(bits) <= view_.out_of_order;
  }

  /// The order of the bits is disputed. Returns the bitmap in the order that has met fewer
  /// contradictions, or nothing while that is open.
  std::optional<std::uint64_t> read_bitmap() {
    const std::array orders{view_.bitmap, MrcReadings::mirrored(view_.bitmap)};
    for (std::size_t i = 0; i < 2; ++i) flow_.contradictions[i] += is_possible(orders[i]) ? 0 : 1;
    const auto [usual, other] = flow_.contradictions;
    if (usual == other)
      return orders[0] == orders[1] || !is_possible(orders[0]) ? std::optional(orders[0])
                                                               : std::nullopt;
    packet_.infer(Disputed::bitmap_order, other < usual);
    return orders[other < usual ? 1 : 0];
  }

  /// Takes the claim to the PSNs of the `bits` from `base` on, which lie above this SACK's cack.
  void claim_above(Psn base, std::uint64_t bits, const Requirement& rule) {
    if (bits == 0) return;
    selective_count_ += std::popcount(bits);
    const auto whole = bits & records_.whole_from(base);
    // A later SACK may have overtaken this one, and its cack has counted the bytes of these.
    const auto counted = whole & bits_below(*flow_.cack - base + 1);
    claim_whole(base, counted, rule);
    selective_bytes_ += claim_whole(base, whole & ~counted, rule);
    for (bits &= ~whole; bits != 0; bits &= bits - 1)
      claim_unseen(base + std::countr_zero(bits), rule);
  }

  /// MRC 1.0 §7.5.2.2: the bitmap shows the PSNs that have arrived, and no others.
  void claim_selective() {
    bitmap_ = read_bitmap();
    claim_above(view_.bitmap_base(), above_cack(bitmap_.value_or(0)), mrc::true_bitmap);
    if (!view_.answers_probe && view_.trigger_offset > 0 && !is_set(view_.trigger()))
      claim_above(view_.trigger(), 1, mrc::names_trigger);
  }

  bool is_set(Psn psn) const {
    const auto bit = psn - view_.bitmap_base();
    return bitmap_ && bit >= 0 && bit < static_cast<int>(sack_bits) && (*bitmap_ >> bit & 1) != 0;
  }

  /// Records a breach if this SACK lacks a PSN that an earlier one had claimed.
  void refute(Psn psn) {
    auto* record = records_.find(psn);
    if (record == nullptr || !record->claimed_at || psn - cack_ <= 0 || is_set(psn) ||
        (!view_.answers_probe && psn == view_.trigger()))
      return;
    // SACKs overtake each other, and their counts of bytes tell which was made later.
    if (Psn(view_.received_bytes) - Psn(*record->claimed_at) <= 0) return;
    packet_.check(
        *record->claim, false,
        [&] {
          return fmt::format("lacks PSN {}, which frame {} had acknowledged", psn.value(),
                             record->claim_frame);
        },
        record->claim_frame);
    record->claimed_at.reset();
    if (record->trouble) record->trouble->early_ack.reset();
  }

  void refute_earlier_claims() {
    refute(cack_ + 1);
    if (!bitmap_ || view_.out_of_order == 0) return;
    const auto base = view_.bitmap_base();
    const auto holes = above_cack(~*bitmap_ & records_.recorded_from(base));
    for (auto bits = holes; bits != 0; bits &= bits - 1) refute(base + std::countr_zero(bits));
  }

  /// MRC 1.0 §7.5.2.2: ooo_count is the number of packets that are held above cack_psn.
  void check_out_of_order() const {
    const std::size_t stated = view_.out_of_order;
    packet_.check(mrc::counts_out_of_order, stated >= selective_count_, [&] {
      return fmt::format("acknowledges {} above cack, but has an ooo_count of {}",
                         count_text(selective_count_, "PSN"), stated);
    });
    if (stated == 0 || cack_ + 1 - *flow_.judged_from < 0 || records_.find(cack_ + 1) == nullptr)
      return;
    const auto seen = records_.count_whole_from(cack_ + 1);
    packet_.check_if_complete(mrc::counts_out_of_order, seen >= stated, [&] {
      return fmt::format("has an ooo_count of {}, but only {} above cack had come", stated,
                         count_text(seen, "PSN"));
    });
  }

  /// MRC 1.0 §7.5.5.4: rcvd_bytes counts the nominal sizes of what has arrived.
  void check_bytes() const {
    const auto stated = view_.received_bytes;
    const auto lacking = -units_ahead(stated, flow_.acknowledged_bytes + selective_bytes_);
    const auto extra = units_ahead(stated, flow_.all_bytes);
    packet_.check(mrc::counts_bytes, lacking <= 0, [&] {
      return fmt::format("has a rcvd_bytes of {}, which is {} less than what it acknowledges",
                         stated, lacking);
    });
    packet_.check_if_complete(mrc::counts_bytes, extra <= 0, [&] {
      return fmt::format("has a rcvd_bytes of {}, which is {} more than has come", stated, extra);
    });
    if (extra <= 0 && units_ahead(stated, flow_.distinct_bytes) > 0)
      packet_.infer(Disputed::counts_duplicates, true);
  }

  /// Judges the claims to PSNs that were not seen. `is_ruled_out` says that none can have arrived.
  void judge_unseen(bool is_ruled_out) {
    for (const auto psn : unseen_) {
      auto* record = records_.find(psn);
      if (record == nullptr || !packet_.judged) continue;
      const auto what = [&] {
        return fmt::format("acknowledges PSN {}, which had {}", psn.value(),
                           record->was_sent() ? "come only trimmed" : "not come");
      };
      if (packet_.facts.live || is_ruled_out) {
        packet_.check(*record->claim, false, what);
      } else if (++flow_.pending_breaches <= most_pending_breaches) {
        auto& trouble = record->note_trouble();
        trouble.early_ack = packet_.breach(what());
        trouble.early_ack_time = packet_.time;
      }
    }
  }

  const ObservedMrcPacket& packet_;
  const MrcView& view_;
  MrcFlow& flow_;
  PsnRecords& records_;
  bool is_sack_;
  Psn cack_;
  std::optional<std::uint64_t> bitmap_;
  std::size_t selective_count_ = 0;
  std::uint64_t selective_bytes_ = 0;
  std::vector<Psn> unseen_;  ///< This feedback is the first to claim them.
  std::size_t unseen_claims_ = 0;
  std::size_t earlier_unseen_ = 0;  ///< It counts unseen PSNs that were claimed before.
};

}  // namespace

[[gnu::flatten]] void check_claims(const ObservedMrcPacket& packet) { Claims(packet).check(); }

}  // namespace wireproof
