#include "harness/wire/streams/header_fields.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

/// RFC 3168 §5 gives these names to the values of the ECN field.
constexpr std::array ecn_names{"Not-ECT", "ECT(1)", "ECT(0)", "CE"};

std::string mac_text(std::uint64_t number) {
  Mac mac;
  store<6>(mac.octets, 0, number);
  return mac.text();
}

}  // namespace

std::uint64_t mac_number(const Mac& mac) { return load<std::uint64_t, 6>(mac.octets, 0); }

HeaderValues header_values(const EthernetHeader& link, const IpHeader& ip) {
  HeaderValues values;
  values[HeaderField::destination_mac] = mac_number(link.destination);
  values[HeaderField::source_mac] = mac_number(link.source);
  values[HeaderField::vlan_id] = link.vlan_id();
  values[HeaderField::vlan_priority] = link.vlan ? link.vlan->priority : 0;
  values[HeaderField::dscp] = ip.dscp;
  values[HeaderField::ecn] = static_cast<std::uint64_t>(ip.ecn);
  values[HeaderField::hop_limit] = ip.hop_limit;
  return values;
}

std::string field_text(HeaderField field, std::uint64_t value, IpVersion version) {
  switch (field) {
    case HeaderField::destination_mac:
      return "destination MAC " + mac_text(value);
    case HeaderField::source_mac:
      return "source MAC " + mac_text(value);
    case HeaderField::vlan_id:
      return value == 0 ? "no VLAN tag" : fmt::format("VLAN id {}", value);
    case HeaderField::vlan_priority:
      return fmt::format("VLAN priority {}", value);
    case HeaderField::dscp:
      return fmt::format("DSCP {}", value);
    case HeaderField::ecn:
      return fmt::format("ECN {}", ecn_names.at(value));
    case HeaderField::hop_limit:
      break;
  }
  return fmt::format("{} {}", version == IpVersion::v4 ? "TTL" : "hop limit", value);
}

}  // namespace wireproof
