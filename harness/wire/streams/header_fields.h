#pragma once

#include <array>
#include <string>

#include "harness/wire/ip/ip.h"

namespace wireproof {

/// The header fields that a fabric could rewrite, and that no checksum of the transport covers.
enum class HeaderField : std::uint8_t {
  destination_mac,
  source_mac,
  vlan_id,
  vlan_priority,
  dscp,
  ecn,
  hop_limit
};

inline constexpr std::array header_fields{
    HeaderField::destination_mac, HeaderField::source_mac, HeaderField::vlan_id,
    HeaderField::vlan_priority,   HeaderField::dscp,       HeaderField::ecn,
    HeaderField::hop_limit};

/// Holds one value for each header field.
template <class Value>
class PerHeaderField {
 public:
  Value& operator[](HeaderField field) { return values_[static_cast<std::size_t>(field)]; }
  const Value& operator[](HeaderField field) const {
    return values_[static_cast<std::size_t>(field)];
  }

 private:
  std::array<Value, header_fields.size()> values_{};
};

/// A frame's header fields as numbers. An untagged frame has VLAN id 0 and priority 0.
using HeaderValues = PerHeaderField<std::uint64_t>;

std::uint64_t mac_number(const Mac& mac);
HeaderValues header_values(const EthernetHeader& link, const IpHeader& ip);

/// Returns words such as "DSCP 26", "no VLAN tag" or "ECT(0)". IPv4 calls its hop limit the TTL.
std::string field_text(HeaderField field, std::uint64_t value, IpVersion version);

}  // namespace wireproof
