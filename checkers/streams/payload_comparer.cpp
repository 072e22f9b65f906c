#include "checkers/streams/payload_comparer.h"

#include <cstring>

#include "harness/base/packet_loop.h"
#include "harness/wire/streams/tag.h"

namespace wireproof {
namespace {

constexpr std::size_t line_size = 64;
/// Each step compares two cache lines.
constexpr std::size_t step_size = 2 * line_size;

/// A vector that straddles two cache lines takes twice as long to load. So there is a copy of the
/// fill for each place in a line at which a payload may start, and each lies one byte further on.
constexpr std::size_t fill_stride = largest_payload + 1;
static_assert(fill_stride % line_size == 1);

Buffer copies_of_the_fill() {
  Buffer copies(line_size * fill_stride);
  for (std::size_t i = 0; i < line_size; ++i)
    copy_bytes(payload_fill(largest_payload), &copies[i * fill_stride]);
  return copies;
}

std::uintptr_t address_of(const std::uint8_t* byte) {
  return reinterpret_cast<std::uintptr_t>(byte);
}

/// It takes at least `step_size` bytes. The first vector and the last step overlap the others.
template <class Vector>
[[gnu::always_inline]] inline bool are_equal(Bytes arrived, const std::uint8_t* expected,
                                             const std::uint8_t* next) {
  Vector difference{};
  const auto compare_vector = [&](std::size_t offset) {
    Vector left;
    Vector right;
    std::memcpy(&left, &arrived[offset], sizeof left);
    std::memcpy(&right, &expected[offset], sizeof right);
    difference |= left ^ right;
  };
  const auto compare_step = [&](std::size_t start) {
    __builtin_prefetch(next + start);
    __builtin_prefetch(next + start + line_size);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < step_size; i += sizeof(Vector)) compare_vector(start + i);
  };
  compare_vector(0);
  const auto last_step = arrived.size() - step_size;
  auto offset = sizeof(Vector) - address_of(arrived.data()) % sizeof(Vector);
  for (; offset < last_step; offset += step_size) compare_step(offset);
  compare_step(last_step);
  std::uint64_t any_bit = 0;
  for (std::size_t word = 0; word < sizeof(Vector) / sizeof any_bit; ++word)
    any_bit |= difference[word];
  return any_bit == 0;
}

#ifdef __x86_64__
/// AVX-512 needs half as many instructions. That lets the CPU start on the next frame's headers
/// while it still waits for this payload.
[[gnu::flatten, gnu::target("avx512f")]] bool are_equal_by_lines(Bytes arrived,
                                                                 const std::uint8_t* expected,
                                                                 const std::uint8_t* next) {
  using Line [[gnu::vector_size(line_size)]] = std::uint64_t;
  return are_equal<Line>(arrived, expected, next);
}
#endif

}  // namespace

WIREPROOF_PACKET_LOOP bool has_bytes_without_avx512(Bytes arrived, const std::uint8_t* expected,
                                                    const std::uint8_t* next) {
  using HalfLine [[gnu::vector_size(line_size / 2)]] = std::uint64_t;
  return are_equal<HalfLine>(arrived, expected, next);
}

bool has_bytes(Bytes arrived, const std::uint8_t* expected, const std::uint8_t* next) {
  if (arrived.size() < step_size) return std::memcmp(arrived.data(), expected, arrived.size()) == 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return are_equal_by_lines(arrived, expected, next);
#endif
  return has_bytes_without_avx512(arrived, expected, next);
}

bool has_fill(Bytes arrived, const std::uint8_t* next) {
  static const auto copies = copies_of_the_fill();
  const auto alignment = (address_of(arrived.data()) - address_of(copies.data())) % line_size;
  return has_bytes(arrived, &copies[alignment * fill_stride], next);
}

}  // namespace wireproof
