#pragma once

#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

/// What a capture needs of a connection manager's request or reply.
struct CmMessage {
  bool is_reply = false;
  std::uint32_t request_id = 0;  ///< the requesting side's communication id, in both
  std::uint32_t qp = 0;          ///< of the sender
  std::uint32_t pmtu = 0;        ///< in a request
};

inline bool is_management(const RoceView& view) {
  return view.headers.bth.opcode == Opcode::ud_send_only && view.headers.bth.destination_qp == 1;
}

inline std::optional<CmMessage> decode_cm(const RoceView& view) {
  constexpr std::size_t mad_header_size = 24;
  constexpr std::uint16_t version_1_class_cm = 0x0107;
  const auto mad = view.payload;
  if (!is_management(view) || mad.size() < mad_header_size + 52 ||
      load<std::uint16_t>(mad, 0) != version_1_class_cm) {
    return std::nullopt;
  }
  const auto data = mad.subspan(mad_header_size);
  switch (load<std::uint16_t>(mad, 16)) {
    case 0x10:
      return CmMessage{false, load<std::uint32_t>(data, 0), load<std::uint32_t, 3>(data, 32),
                       128U << (data[50] >> 4)};
    case 0x13:
      return CmMessage{true, load<std::uint32_t>(data, 4), load<std::uint32_t, 3>(data, 12)};
    default:
      return std::nullopt;
  }
}

}  // namespace wireproof
