#include "checkers/transport_checker.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

/// Returns a number that stands for the two hosts, and is the same in both directions.
std::uint64_t hosts_of(const IpHeader& ip) {
  return std::uint64_t{ones_sum(ip.source.bytes())} + ones_sum(ip.destination.bytes());
}

}  // namespace

bool TransportChecker::take(const CapturedDatagram& datagram) {
  if (!add(datagram)) return false;
  ++totals.frames;
  trail_.add(datagram.frame, datagram.time, datagram.packet, datagram.cut(),
             hosts_of(datagram.ip.header));
  return true;
}

void TransportChecker::blame(const Requirement& rule, const CapturedPacket& packet,
                             std::string_view fault, Verdict at_most) {
  book.broken(rule, std::min(breach_of(rule), at_most), packet.frame, [&] {
    const auto ip = decode_ip_packet(packet.ip()).value_or(IpPacket()).header;
    const auto hosts = hosts_of(ip);
    const auto copy = packet.as_evidence();
    return Breach{.text = fmt::format("the packet from {} {}", ip.source.text(), fault),
                  .frames = {packet.frame},
                  .surroundings = trail_.around(packet.frame, {hosts, hosts}, &copy)};
  });
}

}  // namespace wireproof
