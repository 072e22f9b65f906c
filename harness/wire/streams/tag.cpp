#include "harness/wire/streams/tag.h"

#include <isa-l/crc.h>

#include <array>

namespace wireproof {
namespace {

// Starting from ones makes a tag of zeros invalid.
std::uint16_t check(Bytes payload) {
  return crc16_t10dif(0xffff, payload.data(), tag_check_offset);
}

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
  const auto words = TagWords::of(tag);
  store<8>(payload, 0, words.first);
  store<8>(payload, 8, words.second);
  store<2>(payload, tag_check_offset, check(payload));
}

std::optional<Tag> decode_tag(Bytes payload, Time now) {
  if (payload.size() < tag_size ||
      load<std::uint16_t>(payload, tag_check_offset) != check(payload)) {
    return std::nullopt;
  }
  Tag tag;
  TagWords::in(payload).read_into(tag, now);
  return tag;
}

Bytes payload_fill(std::size_t payload_size) { return Bytes(fill).first(payload_size - tag_size); }

}  // namespace wireproof
