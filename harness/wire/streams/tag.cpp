#include "harness/wire/streams/tag.h"

#include <isa-l/crc.h>

#include <array>

namespace wireproof {
namespace {

constexpr std::size_t check_offset = 16;

// Starting from ones makes a tag of zeros invalid.
std::uint16_t check(Bytes payload) { return crc16_t10dif(0xffff, payload.data(), check_offset); }

constexpr auto fill = [] {
  std::array<std::uint8_t, largest_payload - tag_size> bytes{};
  std::uint32_t state = 1;
  for (auto& byte : bytes) {
    state = state * 1664525 + 1013904223;
    byte = static_cast<std::uint8_t>(state >> 24);
  }
  return bytes;
}();

}  // namespace

void encode_tag(const Tag& tag, MutableBytes payload) {
  store<2>(payload, 0, tag.stream);
  store<2>(payload, 2, tag.flow);
  store<2>(payload, 4, tag.phase);
  store<5>(payload, 6, tag.sequence);
  store<5>(payload, 11, tag.sent.time_since_epoch().count());
  store<2>(payload, check_offset, check(payload));
}

std::optional<Tag> decode_tag(Bytes payload, Time now) {
  if (payload.size() < tag_size || load<std::uint16_t>(payload, check_offset) != check(payload)) {
    return std::nullopt;
  }
  const auto sent = unwrap40(load<std::uint64_t, 5>(payload, 11), now.time_since_epoch().count());
  return Tag{.stream = load<std::uint16_t>(payload, 0),
             .flow = load<std::uint16_t>(payload, 2),
             .phase = load<std::uint16_t>(payload, 4),
             .sequence = load<std::uint64_t, 5>(payload, 6),
             .sent = Time(Duration(sent))};
}

Bytes payload_fill(std::size_t payload_size) { return Bytes(fill).first(payload_size - tag_size); }

}  // namespace wireproof
