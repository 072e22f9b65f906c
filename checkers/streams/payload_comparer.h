#pragma once

#include "harness/wire/bytes.h"

// A payload comes from the L3 cache or from memory, which takes longer than comparing it. So the
// receiver asks for it ahead of time, and a little at once: a CPU has room for only some 20
// fetches, and waits if it is given more.
namespace wireproof {

/// Starts to fetch a dozen of the cache lines that follow a frame's headers, if it has them.
inline void fetch_part(Bytes frame, std::size_t part) {
  constexpr std::size_t line_size = 64;
  constexpr std::size_t header_lines = 2;
  constexpr std::size_t lines = 12;
  const auto first = header_lines + part * lines;
  if (frame.size() < (first + lines) * line_size) return;
#pragma GCC unroll 12
  for (std::size_t i = 0; i < lines; ++i) __builtin_prefetch(&frame[(first + i) * line_size]);
}

/// Returns whether the bytes are those at `expected`, and meanwhile fetches as many at `next`.
bool has_bytes(Bytes arrived, const std::uint8_t* expected, const std::uint8_t* next);
/// Does the same for the fill that follows a tag.
bool has_fill(Bytes arrived, const std::uint8_t* next);

}  // namespace wireproof
