#pragma once

#include <cstddef>

namespace wireproof {

/// What one packet thread writes for every burst is aligned to this, so that it shares no cache
/// line with another thread's. CPUs fetch their 64-byte lines in pairs.
inline constexpr std::size_t cache_line_size = 128;

}  // namespace wireproof
