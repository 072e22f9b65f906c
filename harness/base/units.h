#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/base/time.h"

namespace wireproof {

/// Bits per second on the wire, preamble and inter-frame gap included.
struct BitRate {
  double bps = 0;
  auto operator<=>(const BitRate&) const = default;
};

/// What a frame of `frame_size` bytes, FCS included, takes of a link: 20 bytes more.
constexpr double wire_bits(std::size_t frame_size) {
  return 8.0 * static_cast<double>(frame_size + 20);
}

/// A rate as a user states it. Only a port and a frame size turn it into packets per second.
struct Rate {
  enum class Unit { bits, packets, share };
  double value = 0;
  Unit unit = Unit::share;

  double packets_per_second(BitRate line_rate, std::size_t frame_size) const;
};

// Each parser throws InputError, with the forms that it takes.
Duration parse_duration(std::string_view text);  ///< 50ms, 1.5 s, 2min
BitRate parse_bit_rate(std::string_view text);   ///< 400Gb/s, 100 Mbps
Rate parse_rate(std::string_view text);          ///< a bit rate, 20kpps or 50%
double parse_share(std::string_view text);       ///< 0.1% gives 0.001
std::size_t parse_size(std::string_view text);   ///< 1024, 1024B, 4KiB
bool parse_boolean(std::string_view text);
std::uint32_t parse_count(std::string_view text, std::uint32_t most, std::uint32_t least = 0);

/// "12.3 ms" or "400 Gb/s". The unit is one of s, b/s, packets/s and %, or a counted noun.
std::string format_quantity(double value, std::string_view unit);

inline std::string format_duration(Duration duration) {
  return format_quantity(to_seconds(duration), "s");
}

}  // namespace wireproof
