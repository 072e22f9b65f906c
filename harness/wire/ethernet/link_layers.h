#pragma once

#include <optional>

#include "harness/wire/ip/ip.h"

namespace wireproof {

enum class LinkType { ethernet, linux_cooked, linux_cooked_v2, raw_ip, unknown };

/// Folds one more value into a hash.
constexpr std::uint64_t mix_in(std::uint64_t hash, std::uint64_t value) {
  return (hash ^ hash >> 31 ^ value) * 0x9e3779b97f4a7c15;
}

/// It is the value of `most_cut` where a mirror or sFlow does not say how much it has cut off.
inline constexpr std::size_t unknown_cut = SIZE_MAX;

/// What a frame holds inside the headers that have been taken off it so far.
struct NetworkPacket {
  EtherType type{};
  Bytes payload;
  Bytes ethernet;  ///< It is the innermost Ethernet frame, if there is one. It ends with `payload`.
  Bytes srv6;      ///< It is the innermost IPv6 packet that was opened, if there was one.
  /// The capture or a mirror has cut up to this many bytes off its end. Whatever it lacks beyond
  /// those was missing on the wire.
  std::size_t most_cut = 0;
  bool is_directly_in_srv6 = false;  ///< No other header lies between `srv6` and `payload`.
  bool is_sample = false;            ///< It is one of the few packets that sFlow picked out.
  /// Connections with the same addresses are kept apart by this number.
  std::uint16_t tenant = 0;
  // These are hashes of what the headers around the packet said.
  std::uint64_t interface = 0;  ///< It stands for where the packet was captured, and which way.
  std::uint64_t hop = 0;        ///< It stands for the MAC addresses and the tunnels' hop limits.
  std::uint64_t network = 0;    ///< It stands for the VLANs, VNIs, GRE keys and MPLS labels.

  bool is_snapped() const { return most_cut != 0; }
  /// Returns how many bytes the tap has cut off a packet that lacks `missing` by its IP length.
  std::size_t cut_by_tap(std::size_t missing) const {
    return most_cut == unknown_cut ? missing : most_cut;
  }
  std::optional<IpPacket> ip() const { return decode_ip({.type = type, .payload = payload}); }
  /// Returns the SRv6 packet that directly holds this one, or else this one.
  NetworkPacket with_srv6() const {
    auto outer = *this;
    if (!is_directly_in_srv6) return outer;
    outer.type = EtherType::ipv6;
    outer.payload = srv6;
    return outer;
  }
};

/// Takes the link header off a frame, with its VLAN tags, VN-Tag and Arista timestamp. It returns
/// nothing if the frame ends within those.
std::optional<NetworkPacket> open_link(LinkType link, Bytes frame, std::size_t most_cut = 0);

/// Does the same for an Ethernet frame that `packet` carries, and leaves its content in `packet`.
bool open_ethernet(NetworkPacket& packet, Bytes frame);

}  // namespace wireproof
