#include "harness/wire/ethernet/ethernet.h"

namespace wireproof {

void store_ethernet(MutableBytes frame, const EthernetHeader& header, EtherType type) {
  copy_bytes(header.destination.octets, frame.data());
  copy_bytes(header.source.octets, &frame[sizeof(Mac)]);
  if (header.vlan) {
    store<2>(frame, 12, static_cast<std::uint16_t>(EtherType::vlan));
    store<2>(frame, 14, header.vlan->priority << 13 | header.vlan->id);
  }
  store<2>(frame, header.size() - 2, static_cast<std::uint16_t>(type));
}

void append(Buffer& frame, const EthernetHeader& header, EtherType type) {
  store_ethernet(extend(frame, header.size()), header, type);
}

Buffer encode_ethernet(const EthernetHeader& header, EtherType type, Bytes payload) {
  Buffer frame;
  frame.reserve(header.size() + payload.size());
  append(frame, header, type);
  append(frame, payload);
  if (frame.size() < shortest_frame) frame.resize(shortest_frame);
  return frame;
}

std::optional<EthernetFrame> decode_ethernet(Bytes frame) {
  if (frame.size() < 14) return std::nullopt;
  EthernetFrame decoded{{Mac::from(frame), Mac::from(frame.subspan(6))},
                        load<EtherType>(frame, 12)};
  if (decoded.type == EtherType::vlan) {
    if (frame.size() < 18) return std::nullopt;
    const auto control = load<std::uint16_t>(frame, 14);
    decoded.header.vlan =
        Vlan{static_cast<std::uint16_t>(control & 0xfff), static_cast<std::uint8_t>(control >> 13)};
    decoded.type = load<EtherType>(frame, 16);
  }
  decoded.payload = frame.subspan(decoded.header.size());
  return decoded;
}

}  // namespace wireproof
