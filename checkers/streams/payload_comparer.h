#pragma once

#include "harness/wire/bytes.h"

// A payload comes from the L3 cache or from memory, which takes longer than comparing it. So these
// fetch the next frame's payload while they compare one, which memcmp cannot do.
namespace wireproof {

/// Returns whether the bytes are those at `expected`, and meanwhile fetches as many at `next`.
bool has_bytes(Bytes arrived, const std::uint8_t* expected, const std::uint8_t* next);
/// It is what `has_bytes` does on other CPUs, and takes at least 128 bytes.
bool has_bytes_without_avx512(Bytes arrived, const std::uint8_t* expected,
                              const std::uint8_t* next);
/// Does what `has_bytes` does for the fill that follows a tag.
bool has_fill(Bytes arrived, const std::uint8_t* next);

}  // namespace wireproof
