#include "checkers/streams/payload_comparer.h"

#include <cstring>

#include "harness/base/packet_loop.h"
#include "harness/wire/streams/tag.h"

namespace wireproof {
namespace {

using Vector [[gnu::vector_size(32)]] = std::uint64_t;
/// These are two cache lines.
constexpr std::size_t vectors_per_step = 4;
constexpr std::size_t step_size = vectors_per_step * sizeof(Vector);

/// A vector that straddles two cache lines takes twice as long to load. So there is a copy of the
/// fill for each alignment that a payload may have, and each lies one byte further on.
constexpr std::size_t fill_stride = largest_payload + 1;
static_assert(fill_stride % sizeof(Vector) == 1);

Buffer copies_of_the_fill() {
  Buffer copies(sizeof(Vector) * fill_stride);
  for (std::size_t i = 0; i < sizeof(Vector); ++i)
    copy_bytes(payload_fill(largest_payload), &copies[i * fill_stride]);
  return copies;
}

std::uintptr_t address_of(const std::uint8_t* byte) {
  return reinterpret_cast<std::uintptr_t>(byte);
}

/// It takes at least `step_size` bytes. The first vector and the last step overlap the others.
WIREPROOF_PACKET_LOOP bool are_equal_by_vectors(const std::uint8_t* arrived,
                                                const std::uint8_t* expected, std::size_t size,
                                                const std::uint8_t* next) {
  Vector left;
  Vector right;
  std::memcpy(&left, arrived, sizeof left);
  std::memcpy(&right, expected, sizeof right);
  auto difference = left ^ right;
  const auto last_step = size - step_size;
  auto offset = sizeof(Vector) - address_of(arrived) % sizeof(Vector);
  const auto compare_step = [&](std::size_t start) {
    __builtin_prefetch(next + start);
    __builtin_prefetch(next + start + step_size / 2);
    Vector in_step{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < vectors_per_step; ++i) {
      std::memcpy(&left, arrived + start + i * sizeof left, sizeof left);
      std::memcpy(&right, expected + start + i * sizeof right, sizeof right);
      in_step |= left ^ right;
    }
    difference |= in_step;
  };
  for (; offset < last_step; offset += step_size) compare_step(offset);
  compare_step(last_step);
  return (difference[0] | difference[1] | difference[2] | difference[3]) == 0;
}

}  // namespace

bool has_bytes(Bytes arrived, const std::uint8_t* expected, const std::uint8_t* next) {
  if (arrived.size() < step_size) return std::memcmp(arrived.data(), expected, arrived.size()) == 0;
  return are_equal_by_vectors(arrived.data(), expected, arrived.size(), next);
}

bool has_fill(Bytes arrived, const std::uint8_t* next) {
  static const auto copies = copies_of_the_fill();
  const auto alignment = (address_of(arrived.data()) - address_of(copies.data())) % sizeof(Vector);
  return has_bytes(arrived, &copies[alignment * fill_stride], next);
}

}  // namespace wireproof
