#include "checkers/roce/flow.h"

#include <utility>

namespace wireproof {
namespace {

constexpr std::size_t smallest_ring = 2;
constexpr std::size_t usual_ring = 512;
/// A ring grows to this size only for requests that are seen to be in flight.
constexpr std::size_t largest_ring = 1 << 16;
constexpr std::uint32_t smallest_pmtu = 256;
/// A quarter of the PSN space is as far back as a PSN can safely be called earlier.
constexpr std::int32_t longest_span = 1 << 22;

}  // namespace

bool SeenPsns::add(Psn psn) {
  constexpr auto width = static_cast<std::int32_t>(Bits().size());
  const auto ahead = psn - highest_;
  if (span_ < 0 || -ahead >= std::max(span_ + 1, width) || ahead >= width) {
    bits_.reset();
    highest_ = psn;
    span_ = 0;
    return false;
  }
  if (-ahead >= width) return true;
  if (!bits_ && (ahead > 1 || -ahead > span_)) {
    bits_ = std::make_unique<Bits>();
    for (auto i = 0; i <= std::min(span_, width - 1); ++i)
      bits_->set((highest_ + -i).value() % width);
  }
  for (auto i = 1; bits_ && i <= ahead; ++i) bits_->reset((highest_ + i).value() % width);
  if (ahead > 0) {
    highest_ = psn;
    span_ = std::min(span_ + ahead, longest_span);
  }
  if (!bits_) return ahead <= 0;
  const bool seen = (*bits_)[psn.value() % width];
  bits_->set(psn.value() % width);
  return seen;
}

SeenRequest* RequestRing::find(Psn psn) {
  if (slots_.empty()) return nullptr;
  auto& slot = slot_of(psn);
  return slot.frame != 0 && slot.psn == psn ? &slot : nullptr;
}

void RequestRing::add(const SeenRequest& request, std::optional<Psn> acknowledged,
                      std::size_t& spare_slots) {
  if (slots_.empty()) slots_.resize(smallest_ring);
  while (slots_.size() < largest_ring && slot_of(request.psn).frame != 0) {
    const bool is_done = acknowledged && slot_of(request.psn).psn - *acknowledged <= 0;
    if (is_done && spare_slots < slots_.size()) break;
    if (slots_.size() >= usual_ring && (is_done || !acknowledged || spare_slots < slots_.size()))
      break;
    spare_slots -= std::min(spare_slots, slots_.size());
    const auto smaller = std::exchange(slots_, std::vector<SeenRequest>(2 * slots_.size()));
    for (const auto& slot : smaller) {
      if (slot.frame != 0) slot_of(slot.psn) = slot;
    }
  }
  slot_of(request.psn) = request;
  // Among many flows, the slots ahead have left the cache since their last turn.
  __builtin_prefetch(&slot_of(request.psn + 2));
}

Flow::PsnCount Flow::read_span(std::uint32_t length) const {
  return {.least = static_cast<std::int32_t>(packets_for(length, pmtu != 0 ? pmtu : largest_pmtu)),
          .most = static_cast<std::int32_t>(packets_for(length, pmtu != 0 ? pmtu : smallest_pmtu))};
}

}  // namespace wireproof
