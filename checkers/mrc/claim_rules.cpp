// Whether a responder has what it says it has. A tap may sit before a loss or behind it, and may
// miss packets. So a claim is false only if the packet came later, or the responder's own words
// refute it.

#include <fmt/core.h>

#include <bit>

#include "checkers/mrc/mrc_flow.h"
#include "harness/spec/mrc.h"

namespace wireproof {
namespace {

/// When a capture begins, this many later PSNs may have passed on other paths.
constexpr std::uint32_t unknown_start = 256;
/// Of the PSNs that are claimed and not yet sent, only so many are followed.
constexpr std::int32_t followed_ahead = 128;

constexpr std::uint32_t smallest_packet =
    nominal_size(udp_header_size + bth_size + meth_size + reth_size + icrc_size);

/// How far a rcvd_bytes field is ahead of a count of bytes, in its own units.
std::int32_t units_ahead(std::uint32_t field, std::uint64_t bytes) {
  return Psn(field) - Psn((bytes + received_bytes_unit - 1) / received_bytes_unit);
}

class Claims {
 public:
  explicit Claims(const MrcSighting& packet)
      : packet_(packet),
        view_(packet.view),
        flow_(packet.flow),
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
    const auto hidden = std::ranges::any_of(unseen_, [&](Psn psn) { return may_be_small(psn); })
                            ? smallest_packet
                            : 0;
    charge_unseen(counts && !flow_.has_small_packets && flow_.gaps + earlier_unseen_ == 0 &&
                  units_ahead(view_.received_bytes, flow_.acknowledged_bytes + selective_bytes_ +
                                                        hidden) < (hidden != 0 ? 0 : 1));
    forget_acknowledged(flow_, packet_.book);
  }

 private:
  /// Unless a trimmed copy, or its place in a message, shows that it is a full one.
  bool may_be_small(Psn psn) const {
    const auto* own = flow_.find(psn);
    const auto* next = flow_.find(psn + 1);
    return (own == nullptr || own->udp_length < received_bytes_unit) &&
           (next == nullptr || !next->data || MrcHeaders{.opcode = next->data->opcode}.begins());
  }

  void begin() {
    const auto ahead = units_ahead(view_.received_bytes, flow_.all_bytes);
    flow_.from_start = packet_.facts.live || view_.received_bytes == 0 ||
                       (ahead <= 0 && view_.received_bytes < flow_.all_bytes);
    const auto first = flow_.highest && cack_ - flow_.base >= 0 && view_.received_bytes != 0
                           ? flow_.base
                           : cack_ + 1;
    flow_.judged_from = flow_.from_start ? first : flow_.highest.value_or(cack_) + unknown_start;
    flow_.cack = first + -1;
    if (const auto* record = flow_.find(first);
        flow_.from_start && record != nullptr && record->data)
      packet_.readings[Disputed::first_msn] = record->data->msn != 1;
  }

  PsnRecord* claim(Psn psn, const Requirement& rule) {
    if (psn - flow_.highest.value_or(*flow_.cack) > followed_ahead && !unseen_.empty())
      return nullptr;
    auto* record = reach(flow_, psn, packet_.book);
    if (record == nullptr) return nullptr;
    if (is_sack_ && !record->claimed_at) record->claimed_at = view_.received_bytes;
    if (record->whole && packet_.judged)
      packet_.book.exercise(
          record->transmissions.size() > 1 && record->nacked ? mrc::trim_is_no_arrival : rule);
    if (record->claim != nullptr) {
      earlier_unseen_ += record->whole ? 0 : 1;
      return record;
    }
    record->claim =
        !record->whole && !record->transmissions.empty() ? &mrc::trim_is_no_arrival : &rule;
    record->claim_frame = packet_.frame;
    record->claim_time = packet_.time;
    if (!record->whole && psn - *flow_.judged_from >= 0) unseen_.push_back(psn);
    return record;
  }

  void claim_cumulative(const Requirement& rule) {
    if (cack_ == flow_.cack) claim_again(rule);
    while (cack_ - *flow_.cack > 0) {
      const auto* record = claim(*flow_.cack + 1, rule);
      if (record == nullptr && *flow_.cack + 1 - flow_.base >= 0) return;
      if (record == nullptr && flow_.base - cack_ > 0) flow_.cack = cack_ + -1;
      if (record == nullptr) flow_.from_start = false;
      if (record != nullptr && record->whole)
        flow_.acknowledged_bytes += nominal_size(record->udp_length);
      flow_.cack = *flow_.cack + 1;
    }
  }

  void claim_again(const Requirement& rule) {
    const auto* record = flow_.find(cack_);
    if (record != nullptr && record->whole && packet_.judged) packet_.book.exercise(rule);
  }

  /// The bits for PSNs after cack, with bit 0 for the base.
  std::uint64_t above_cack(std::uint64_t bits) const {
    const int below = 1 - view_.bitmap_offset;
    return below <= 0 ? bits : below >= static_cast<int>(sack_bits) ? 0 : bits >> below << below;
  }

  bool is_possible(std::uint64_t bits) const {
    bits = above_cack(bits);
    if (std::popcount(bits) > view_.out_of_order) return false;
    for (; bits != 0; bits &= bits - 1) {
      const auto* record = flow_.find(view_.bitmap_base() + std::countr_zero(bits));
      if (record == nullptr || !record->whole) return false;
    }
    return true;
  }

  /// In the order that has met fewer objections; nothing while that is open.
  std::optional<std::uint64_t> read_bitmap() {
    const std::array orders{view_.bitmap, MrcReadings::mirrored(view_.bitmap)};
    for (std::size_t i = 0; i < 2; ++i) flow_.objections[i] += is_possible(orders[i]) ? 0 : 1;
    const auto [usual, other] = flow_.objections;
    if (usual == other)
      return orders[0] == orders[1] || !is_possible(orders[0]) ? std::optional(orders[0])
                                                               : std::nullopt;
    packet_.infer(Disputed::bitmap_order, other < usual);
    return orders[other < usual ? 1 : 0];
  }

  void claim_above(Psn psn, const Requirement& rule) {
    ++selective_count_;
    const auto* record = claim(psn, rule);
    const bool is_counted = psn - *flow_.cack <= 0;
    if (record != nullptr && record->whole && !is_counted)
      selective_bytes_ += nominal_size(record->udp_length);
  }

  void claim_selective() {
    bitmap_ = read_bitmap();
    for (auto bits = above_cack(bitmap_.value_or(0)); bits != 0; bits &= bits - 1) {
      claim_above(view_.bitmap_base() + std::countr_zero(bits), mrc::true_bitmap);
    }
    if (!view_.answers_probe && view_.trigger_offset > 0 && !is_set(view_.trigger()))
      claim_above(view_.trigger(), mrc::names_trigger);
  }

  bool is_set(Psn psn) const {
    const auto bit = psn - view_.bitmap_base();
    return bitmap_ && bit >= 0 && bit < static_cast<int>(sack_bits) && (*bitmap_ >> bit & 1) != 0;
  }

  void refute(Psn psn) {
    auto* record = flow_.find(psn);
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
    record->suspicion.reset();
  }

  void refute_earlier_claims() {
    refute(cack_ + 1);
    for (std::size_t bit = 0; bitmap_ && view_.out_of_order != 0 && bit < sack_bits; ++bit)
      refute(view_.bitmap_base() + bit);
  }

  void check_out_of_order() const {
    const std::size_t stated = view_.out_of_order;
    packet_.check(mrc::counts_out_of_order, stated >= selective_count_, [&] {
      return fmt::format("acknowledges {} PSNs above cack, and counts {}", selective_count_,
                         stated);
    });
    if (stated == 0 || cack_ + 1 - *flow_.judged_from < 0 || flow_.find(cack_ + 1) == nullptr)
      return;
    std::size_t seen = 0;
    for (auto psn = cack_ + 1; const auto* record = seen < stated ? flow_.find(psn) : nullptr;
         psn = psn + 1)
      seen += record->whole ? 1 : 0;
    packet_.check_if_complete(mrc::counts_out_of_order, seen >= stated, [&] {
      return fmt::format("counts {} PSNs above cack, where {} had come", stated, seen);
    });
  }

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

  /// `no_room`: the responder's own count of bytes is used up by the packets that were seen.
  void charge_unseen(bool no_room) {
    for (const auto psn : unseen_) {
      auto* record = flow_.find(psn);
      if (record == nullptr || !packet_.judged) continue;
      const auto what = [&] {
        return fmt::format("acknowledges PSN {}, which had {}", psn.value(),
                           record->transmissions.empty() ? "not come" : "come only trimmed");
      };
      if (packet_.facts.live || no_room) {
        packet_.check(*record->claim, false, what);
      } else if (++flow_.suspicions <= MrcSighting::most_charges) {
        record->suspicion = packet_.charge(what());
      }
    }
  }

  const MrcSighting& packet_;
  const MrcView& view_;
  MrcFlow& flow_;
  bool is_sack_;
  Psn cack_;
  std::optional<std::uint64_t> bitmap_;
  std::size_t selective_count_ = 0;
  std::uint64_t selective_bytes_ = 0;
  std::vector<Psn> unseen_;
  std::size_t earlier_unseen_ = 0;
};

}  // namespace

void check_claims(const MrcSighting& packet) { Claims(packet).check(); }

}  // namespace wireproof
