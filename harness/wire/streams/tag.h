#pragma once

#include <optional>

#include "harness/base/time.h"
#include "harness/wire/bytes.h"

namespace wireproof {

/// Small enough for the payload of a 64-byte UDP frame.
inline constexpr std::size_t tag_size = 18;
inline constexpr std::size_t largest_payload = 9216;

/// What starts the payload of every stream packet. On the wire: stream 2 bytes, flow 2, phase 2,
/// sequence 5, send time in ns 5, and a CRC-16 of those.
struct Tag {
  std::uint16_t stream = 0;
  std::uint16_t flow = 0;
  std::uint16_t phase = 0;     ///< the part of the timeline in which it was sent
  std::uint64_t sequence = 0;  ///< within the flow, from 0; the low 40 bits travel
  Time sent;
  bool operator==(const Tag&) const = default;
};

void encode_tag(const Tag& tag, MutableBytes payload);

/// Nothing if the payload is short or the CRC is wrong. The send time is taken to lie within nine
/// minutes of `now`.
std::optional<Tag> decode_tag(Bytes payload, Time now);

/// The value with these low 40 bits that lies nearest to `reference`.
constexpr std::int64_t unwrap40(std::uint64_t low_bits, std::uint64_t reference) {
  const auto ahead = static_cast<std::int64_t>((low_bits - reference) << 24) >> 24;
  return static_cast<std::int64_t>(reference) + ahead;
}

/// The fixed pseudo-random bytes that follow the tag in a payload of `payload_size`.
Bytes payload_fill(std::size_t payload_size);

}  // namespace wireproof
