// ISA-L 2.30 multiplies 512 bits at a time on a CPU with AVX-512, and otherwise only 128. This file
// adds the step between, which doubles the speed on AMD's Zen 3 and on Intel's desktop cores. It
// folds a long input down to 32 bytes with the same CRC, and leaves the rest to ISA-L. The method
// is that of Gopal et al., "Fast CRC Computation for Generic Polynomials Using PCLMULQDQ".

#include "harness/wire/roce/crc32.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace wireproof {

#ifdef __x86_64__
namespace {

#define WIREPROOF_FOLDS [[gnu::target("avx2,vpclmulqdq")]]

constexpr std::size_t vector_size = sizeof(__m256i);
/// Four vectors are folded side by side, so that no multiplication waits for the one before.
constexpr std::size_t block_size = 4 * vector_size;

/// Returns x^exponent modulo the CRC's polynomial, bit-reflected and placed for a multiplication.
constexpr std::int64_t power_of_x(std::size_t exponent) {
  constexpr std::uint32_t reflected_polynomial = 0xedb88320;
  std::uint32_t remainder = 1U << 31;
  for (std::size_t i = 0; i < exponent; ++i)
    remainder = remainder >> 1 ^ ((remainder & 1) != 0 ? reflected_polynomial : 0);
  return std::int64_t{remainder} << 1;
}

/// Adds `earlier` to the vector that lies `Distance` bytes after it, which keeps the CRC.
template <std::size_t Distance>
WIREPROOF_FOLDS __m256i fold_onto(__m256i earlier, __m256i later) {
  constexpr auto for_low_half = power_of_x(8 * Distance + 32);
  constexpr auto for_high_half = power_of_x(8 * Distance - 32);
  const auto factors = _mm256_set_epi64x(for_high_half, for_low_half, for_high_half, for_low_half);
  return _mm256_clmulepi64_epi128(earlier, factors, 0x00) ^ later ^
         _mm256_clmulepi64_epi128(earlier, factors, 0x11);
}

WIREPROOF_FOLDS __m256i vector_at(const std::uint8_t* bytes, std::size_t index) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes) + index);
}

WIREPROOF_FOLDS void copy_block(const std::uint8_t* from, std::uint8_t* to) {
#pragma GCC unroll 4
  for (std::size_t index = 0; index < block_size / vector_size; ++index)
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to) + index, vector_at(from, index));
}

/// `bytes` hold at least one block. With each block, a block of `copy` is made.
WIREPROOF_FOLDS std::uint32_t fold_crc32(std::uint32_t crc, Bytes bytes, PendingCopy& copy) {
  const auto in_blocks = bytes.size() / block_size * block_size;
  const auto copied = std::min(in_blocks, copy.from.size() / block_size * block_size);
  const auto* const from = copy.from.data();
  auto* const to = copy.to;

  auto first = vector_at(bytes.data(), 0) ^ _mm256_set_epi64x(0, 0, 0, ~crc);
  auto second = vector_at(bytes.data(), 1);
  auto third = vector_at(bytes.data(), 2);
  auto fourth = vector_at(bytes.data(), 3);
  if (copied != 0) copy_block(from, to);
  for (auto offset = block_size; offset < in_blocks; offset += block_size) {
    first = fold_onto<block_size>(first, vector_at(&bytes[offset], 0));
    second = fold_onto<block_size>(second, vector_at(&bytes[offset], 1));
    third = fold_onto<block_size>(third, vector_at(&bytes[offset], 2));
    fourth = fold_onto<block_size>(fourth, vector_at(&bytes[offset], 3));
    if (offset < copied) copy_block(from + offset, to + offset);
  }
  copy = {.from = copy.from.subspan(copied), .to = to + copied};

  auto folded = fold_onto<vector_size>(fold_onto<2 * vector_size>(first, third),
                                       fold_onto<2 * vector_size>(second, fourth));
  auto rest = bytes.subspan(in_blocks);
  for (; rest.size() >= vector_size; rest = rest.subspan(vector_size))
    folded = fold_onto<vector_size>(folded, vector_at(rest.data(), 0));
  std::array<std::uint8_t, vector_size> shortened{};
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(shortened.data()), folded);
  // The earlier CRC is in those bytes already, and ISA-L inverts the one that it is given.
  crc = crc32_gzip_refl(~0U, shortened.data(), shortened.size());
  return rest.empty() ? crc : crc32_gzip_refl(crc, rest.data(), rest.size());
}

bool folds_faster_than_isal() {
  return __builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2") &&
         !__builtin_cpu_supports("avx512f");
}

}  // namespace
#endif

std::uint32_t continue_crc32(std::uint32_t crc, Bytes bytes, PendingCopy* copy) {
#ifdef __x86_64__
  if (bytes.size() >= block_size && folds_faster_than_isal()) {
    PendingCopy nothing;
    return fold_crc32(crc, bytes, copy != nullptr ? *copy : nothing);
  }
#endif
  // The copy's stores reach the cache while the CRC is computed.
  if (copy != nullptr) copy->finish();
  return bytes.empty() ? crc : crc32_gzip_refl(crc, bytes.data(), bytes.size());
}

}  // namespace wireproof
