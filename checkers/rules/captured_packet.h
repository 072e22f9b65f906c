#pragma once

#include "checkers/rules/rule_book.h"

namespace wireproof {

/// Appends the packet as an Ethernet frame, of which it keeps at most `most` bytes. If the capture
/// has no Ethernet header, the addresses are zeros. Returns how many bytes it left off.
inline std::size_t append_as_ethernet(Buffer& frame, const NetworkPacket& packet,
                                      std::size_t most = SIZE_MAX) {
  if (packet.ethernet.empty()) {
    frame.resize(frame.size() + 2 * sizeof(Mac));
    append<2>(frame, static_cast<std::uint16_t>(packet.type));
  }
  const auto whole = packet.ethernet.empty() ? packet.payload : packet.ethernet;
  const auto kept = whole.first(std::min(whole.size(), most));
  append(frame, kept);
  return whole.size() - kept.size();
}

/// Holds a copy of a packet, for as long as a later packet may show that it broke a rule.
struct CapturedPacket {
  std::size_t frame = 0;
  Time time;
  Buffer ethernet;
  std::size_t ip_offset = 0;

  CapturedPacket(std::size_t number, Time at, const NetworkPacket& packet)
      : frame(number), time(at) {
    append_as_ethernet(ethernet, packet);
    ip_offset = ethernet.size() - packet.payload.size();
  }

  Bytes ip() const { return Bytes(ethernet).subspan(ip_offset); }
  /// `interface` names where it was seen. If it is empty, `publish` names that.
  EvidenceFrame as_evidence(const char* interface = "") const {
    return {.interface = interface, .time = time, .bytes = ethernet, .length = ethernet.size()};
  }
  /// Describes a breach that this packet shows alone, with no frames around it.
  Breach breach(std::string text) const {
    auto surroundings = std::make_shared<Surroundings>();
    surroundings->frames[frame] = as_evidence();
    return {.text = std::move(text), .frames = {frame}, .surroundings = surroundings};
  }
};

}  // namespace wireproof
