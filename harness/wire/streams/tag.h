#pragma once

#include <optional>

#include "harness/base/time.h"
#include "harness/wire/bytes.h"

namespace wireproof {

/// Small enough for the payload of a 64-byte UDP frame.
inline constexpr std::size_t tag_size = 18;
inline constexpr std::size_t tag_check_offset = 16;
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

/// The 16 bytes of a tag before its CRC.
struct TagWords {
  std::uint64_t first = 0;
  std::uint64_t second = 0;

  static TagWords of(const Tag& tag) {
    const auto sent = static_cast<std::uint64_t>(tag.sent.time_since_epoch().count());
    return {std::uint64_t{tag.stream} << 48 | std::uint64_t{tag.flow} << 32 |
                std::uint64_t{tag.phase} << 16 | (tag.sequence >> 24 & 0xffff),
            tag.sequence << 40 | (sent & 0xff'ffff'ffff)};
  }
  static TagWords in(Bytes payload) {
    return {load<std::uint64_t>(payload, 0), load<std::uint64_t>(payload, 8)};
  }
  /// The send time is taken to lie within nine minutes of `now`.
  void read_into(Tag& tag, Time now) const {
    tag.stream = static_cast<std::uint16_t>(first >> 48);
    tag.flow = static_cast<std::uint16_t>(first >> 32);
    tag.phase = static_cast<std::uint16_t>(first >> 16);
    tag.sequence = (first & 0xffff) << 24 | second >> 40;
    tag.sent = Time(Duration(unwrap40(second, now.time_since_epoch().count())));
  }
};

/// The fixed pseudo-random bytes that follow the tag in a payload of `payload_size`.
Bytes payload_fill(std::size_t payload_size);

}  // namespace wireproof
