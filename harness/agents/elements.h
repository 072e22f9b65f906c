#pragma once

#include <cstdint>
#include <cstring>
#include <span>

// The arithmetic of a collective. It works on four elements at a time, since one at a time it takes
// several times as long as the transport does.
namespace wireproof {

using FourElements [[gnu::vector_size(16)]] = std::uint32_t;
inline constexpr std::size_t elements_in_a_step = 4;

inline FourElements four_at(const void* place) {
  FourElements four;
  std::memcpy(&four, place, sizeof four);
  return four;
}

/// Elements that differ with their place. Two patterns with the same `start` add up to the one with
/// the sums of their factors and of their addends, which is how a result is known beforehand.
class ElementPattern {
 public:
  ElementPattern(std::uint32_t start, std::uint32_t factor, std::uint32_t addend)
      : start_(start), factor_(factor), addend_(addend) {}

  std::uint32_t at(std::size_t index) const {
    return ((start_ + static_cast<std::uint32_t>(index)) * golden_ratio | 1) * factor_ + addend_;
  }

  void fill(std::span<std::uint32_t> elements) const {
    const auto rise = rise_in_a_step();
    std::size_t i = 0;
    for (auto next = first_four(); i + elements_in_a_step <= elements.size(); next += rise) {
      std::memcpy(&elements[i], &next, sizeof next);
      i += elements_in_a_step;
    }
    for (; i < elements.size(); ++i) elements[i] = at(i);
  }

  std::uint64_t count_wrong(std::span<const std::uint32_t> elements) const {
    const auto rise = rise_in_a_step();
    FourElements counts{};
    std::size_t i = 0;
    for (auto next = first_four(); i + elements_in_a_step <= elements.size(); next += rise) {
      counts -= four_at(&elements[i]) != next;  // A comparison that holds gives -1.
      i += elements_in_a_step;
    }
    auto wrong = std::uint64_t{counts[0]} + counts[1] + counts[2] + counts[3];
    for (; i < elements.size(); ++i) wrong += elements[i] == at(i) ? 0 : 1;
    return wrong;
  }

 private:
  static constexpr std::uint32_t golden_ratio = 2654435761U;

  FourElements first_four() const { return FourElements{at(0), at(1), at(2), at(3)}; }
  /// It is the same from every place, since an even step keeps the bit that `at` sets.
  std::uint32_t rise_in_a_step() const { return at(elements_in_a_step) - at(0); }

  std::uint32_t start_;
  std::uint32_t factor_;
  std::uint32_t addend_;
};

/// `message` has the bytes of as many elements as `sums` has.
inline void add_elements(std::span<std::uint32_t> sums, std::span<const std::uint8_t> message) {
  std::size_t i = 0;
  for (; i + elements_in_a_step <= sums.size(); i += elements_in_a_step) {
    const auto four = four_at(&sums[i]) + four_at(&message[sizeof sums[i] * i]);
    std::memcpy(&sums[i], &four, sizeof four);
  }
  for (std::uint32_t one = 0; i < sums.size(); ++i) {
    std::memcpy(&one, &message[sizeof one * i], sizeof one);
    sums[i] += one;
  }
}

}  // namespace wireproof
