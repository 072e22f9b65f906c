#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace wireproof {

enum class Arrival {
  in_order,
  after_gap,  ///< in order too, by RFC 4737, but numbers were skipped
  reordered,  ///< below the next expected number, and new
  duplicate,
  too_old,  ///< so far back that it could be either of those two
};

/// Remembers which of the latest sequence numbers of each flow have arrived.
class SequenceWindows {
 public:
  /// 2 MiB in all, divided by `thrift`, and from 256 to a million numbers for each flow.
  explicit SequenceWindows(std::size_t flows, std::size_t thrift = 1)
      : width_(std::clamp<std::size_t>(std::bit_floor((1U << 24) / thrift / flows), 1U << 8,
                                       1U << 20)),
        next_(flows),
        words_(flows * width_ / 64) {}

  std::uint64_t next_expected(std::size_t flow) const { return next_[flow]; }
  std::size_t width() const { return width_; }

  Arrival add(std::size_t flow, std::uint64_t sequence) {
    auto& next = next_[flow];
    auto arrival = Arrival::in_order;
    if (sequence == next) [[likely]] {
      ++next;
    } else if (sequence > next) {
      arrival = Arrival::after_gap;
      forget(flow, next, sequence);
      next = sequence + 1;
    } else if (sequence + width_ < next) {
      return Arrival::too_old;
    } else {
      const bool seen = (word(flow, sequence) & bit(sequence)) != 0;
      arrival = seen ? Arrival::duplicate : Arrival::reordered;
    }
    word(flow, sequence) |= bit(sequence);
    return arrival;
  }

 private:
  static std::uint64_t bit(std::uint64_t sequence) { return std::uint64_t{1} << sequence % 64; }
  /// Flows run in step, so their words lie side by side.
  std::uint64_t& word(std::size_t flow, std::uint64_t sequence) {
    return words_[(sequence & (width_ - 1)) / 64 * next_.size() + flow];
  }

  [[gnu::noinline]] void forget(std::size_t flow, std::uint64_t first, std::uint64_t end) {
    for (auto sequence = std::max(first, end - std::min<std::uint64_t>(end, width_));
         sequence < end;) {
      const bool whole_word = sequence % 64 == 0 && end - sequence >= 64;
      word(flow, sequence) &= whole_word ? 0 : ~bit(sequence);
      sequence += whole_word ? 64 : 1;
    }
  }

  std::size_t width_;
  std::vector<std::uint64_t> next_;
  std::vector<std::uint64_t> words_;
};

}  // namespace wireproof
