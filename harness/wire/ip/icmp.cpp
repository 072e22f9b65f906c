#include "harness/wire/ip/icmp.h"

#include <fmt/core.h>

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t icmp_header_size = 8;
/// RFC 1191 §4: in IPv4, "too big" is this code of Destination Unreachable.
constexpr std::uint8_t fragmentation_needed = 4;

struct ErrorType {
  IpProtocol protocol;
  std::uint8_t type;
  IcmpReport::Kind kind;
};

constexpr std::array error_types{
    ErrorType{IpProtocol::icmp, 3, IcmpReport::Kind::unreachable},
    ErrorType{IpProtocol::icmp, 11, IcmpReport::Kind::time_exceeded},
    ErrorType{IpProtocol::icmp, 12, IcmpReport::Kind::parameter_problem},
    ErrorType{IpProtocol::icmpv6, 1, IcmpReport::Kind::unreachable},
    ErrorType{IpProtocol::icmpv6, 2, IcmpReport::Kind::too_big},
    ErrorType{IpProtocol::icmpv6, 3, IcmpReport::Kind::time_exceeded},
    ErrorType{IpProtocol::icmpv6, 4, IcmpReport::Kind::parameter_problem}};

}  // namespace

std::string IcmpReport::text() const {
  const auto* protocol = reporter.version() == IpVersion::v4 ? "ICMP" : "ICMPv6";
  if (kind == Kind::too_big) return fmt::format("{} \"too big\" with an MTU of {}", protocol, mtu);
  if (kind == Kind::time_exceeded) return fmt::format("{} \"time exceeded\"", protocol);
  return fmt::format("{} \"{}\" with code {}", protocol,
                     kind == Kind::unreachable ? "unreachable" : "parameter problem", code);
}

std::optional<IcmpReport> decode_icmp_report(const IpPacket& packet) {
  const auto message = packet.payload;
  if (message.size() <= icmp_header_size) return std::nullopt;
  const auto* type = std::ranges::find_if(error_types, [&](const ErrorType& each) {
    return each.protocol == packet.header.protocol && each.type == message[0];
  });
  if (type == error_types.end()) return std::nullopt;
  const auto quoted = decode_ip_packet(message.subspan(icmp_header_size));
  if (!quoted) return std::nullopt;

  IcmpReport report{.kind = type->kind,
                    .code = message[1],
                    .reporter = packet.header.source,
                    .destination = quoted->header.destination};
  if (report.kind == IcmpReport::Kind::too_big) report.mtu = load<std::uint32_t>(message, 4);
  if (type->protocol == IpProtocol::icmp && report.kind == IcmpReport::Kind::unreachable &&
      report.code == fragmentation_needed) {
    report.kind = IcmpReport::Kind::too_big;
    report.mtu = load<std::uint16_t>(message, 6);
  }
  return report;
}

}  // namespace wireproof
