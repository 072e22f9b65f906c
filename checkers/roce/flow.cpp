#include "checkers/roce/flow.h"

namespace wireproof {
namespace {

constexpr std::size_t smallest_ring = 8;
constexpr std::size_t largest_ring = 512;
constexpr std::uint32_t smallest_pmtu = 256;
/// A quarter of the PSN space is as far back as a PSN can safely be called earlier.
constexpr std::int32_t longest_span = 1 << 22;

std::uint64_t mix(std::uint64_t hash, Bytes bytes) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += 4) {
    hash = (hash ^ hash >> 31 ^ load<std::uint32_t>(bytes, offset)) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

}  // namespace

std::uint64_t FlowKey::path_hash() const {
  return mix(mix(1, source.bytes()), destination.bytes());
}

bool SeenPsns::add(Psn psn) {
  constexpr auto width = static_cast<std::int32_t>(decltype(bits_)().size());
  const auto ahead = psn - highest_;
  if (span_ < 0 || -ahead >= std::max(span_ + 1, width)) {
    bits_.reset();
    highest_ = psn;
    span_ = 0;
  } else if (ahead > 0) {
    if (ahead >= width) bits_.reset();
    for (auto i = 1; i <= ahead && ahead < width; ++i) bits_.reset((highest_ + i).value() % width);
    highest_ = psn;
    span_ = ahead >= width ? 0 : std::min(span_ + ahead, longest_span);
  } else if (-ahead >= width) {
    return true;
  }
  const bool seen = bits_[psn.value() % width];
  bits_.set(psn.value() % width);
  return seen;
}

SeenRequest* RequestRing::find(Psn psn) {
  if (slots_.empty()) return nullptr;
  auto& slot = slots_[psn.value() & (slots_.size() - 1)];
  return slot.frame != 0 && slot.psn == psn ? &slot : nullptr;
}

void RequestRing::add(const SeenRequest& request) {
  if (++added_ > slots_.size() / 2 && slots_.size() < largest_ring) {
    std::vector<SeenRequest> larger(std::max(4 * slots_.size(), smallest_ring));
    for (const auto& slot : slots_) {
      if (slot.frame != 0) larger[slot.psn.value() & (larger.size() - 1)] = slot;
    }
    slots_ = std::move(larger);
  }
  slots_[request.psn.value() & (slots_.size() - 1)] = request;
}

Flow::PsnCount Flow::read_span(std::uint32_t length) const {
  return {.least = static_cast<std::int32_t>(packets_for(length, pmtu != 0 ? pmtu : largest_pmtu)),
          .most = static_cast<std::int32_t>(packets_for(length, pmtu != 0 ? pmtu : smallest_pmtu))};
}

}  // namespace wireproof
