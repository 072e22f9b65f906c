#include "engine/probes/checksum_sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/spec/switch_ports.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

/// The switch lowers the hop limit by one, and a case may raise it by one.
constexpr unsigned least_hop_limit = 2;
constexpr unsigned greatest_hop_limit = 254;
/// One hop changes the checksum by as much as this many bytes of length do.
constexpr std::uint32_t bytes_per_hop = 256;
constexpr std::uint32_t sweep_margin = 32;
/// This much payload holds the marker by which a packet is known.
constexpr std::size_t marker_payload = 16;
constexpr std::uint32_t hosts_in_network = 254;

/// Returns the IPv4 packet that arrived, bare or inside SRv6.
std::optional<IpPacket> ipv4_in(const ReceivedFrame& received) {
  const auto outer = received.ip();
  const auto packet = outer.header.version() == IpVersion::v4 ? outer : tunnelled_packet(outer);
  return packet && packet->header.version() == IpVersion::v4 ? packet : std::nullopt;
}

}  // namespace

TestPacket with_zero_checksum(TestPacket packet, std::size_t least_payload) {
  packet.kind = TestPacket::Kind::udp;
  packet.ip.hop_limit = 0;
  for (packet.payload_size = least_payload;; ++packet.payload_size) {
    Buffer header;
    append(header, packet.ip, udp_header_size + packet.payload_size);
    // The hop limit is the high byte of a word, so it can cancel the checksum's high byte alone.
    const auto high = header[ipv4_checksum_offset];
    const auto low = header[ipv4_checksum_offset + 1];
    if (low != 0 || high < least_hop_limit || high > greatest_hop_limit) continue;
    packet.ip.hop_limit = high;
    return packet;
  }
}

FlowPlan lengths_through_carry(FlowPlan plan) {
  plan.packet = with_zero_checksum(plan.packet, marker_payload + sweep_margin);
  // The longest comes first, since a flow's first packet is the one that is held against the MTU.
  plan.packet.payload_size += bytes_per_hop + sweep_margin;
  plan.count = bytes_per_hop + 2 * sweep_margin;
  plan.vary = [](TestPacket& packet, std::uint32_t sequence) { packet.payload_size -= sequence; };
  return plan;
}

FlowPlan to_every_host(FlowPlan plan) {
  constexpr std::size_t length_step = 5;
  plan.packet.kind = TestPacket::Kind::udp;
  plan.packet.payload_size = marker_payload + length_step * hosts_in_network;
  plan.count = hosts_in_network;
  plan.vary = [](TestPacket& packet, std::uint32_t sequence) {
    const auto network = packet.ip.destination.bytes();
    Buffer address(network.begin(), network.end());
    address.back() = static_cast<std::uint8_t>(1 + sequence);
    packet.ip.destination = IpAddress(address);
    packet.payload_size -= length_step * sequence;
  };
  return plan;
}

void expect_right_checksums(SwitchFixture& test, const ProbeFlow& flow, const std::string& what) {
  const auto& rule = switch_ports::ipv4_checksum;
  // A switch that sums wrongly as it verifies a header drops the packet.
  test.expect_no_loss(rule, flow, what);
  if (flow.arrived.empty()) return;
  const auto is_wrong = [](const ReceivedFrame& received) {
    const auto packet = ipv4_in(received);
    return !packet || !header_checksum_ok(*packet);
  };
  const auto wrong = std::ranges::count_if(flow.arrived, is_wrong);
  auto observed = fmt::format("{} of {} packets of {} had a wrong IPv4 header checksum", wrong,
                              flow.arrived.size(), what);
  Frames frames;
  if (wrong != 0) {
    const auto& first = *std::ranges::find_if(flow.arrived, is_wrong);
    frames = cite_both(flow, first);
    if (const auto packet = ipv4_in(first)) {
      observed +=
          fmt::format("; the first has {:#06x}, with a Total Length of {} to {}",
                      load<std::uint16_t>(packet->bytes, ipv4_checksum_offset),
                      packet->bytes.size() + packet->missing, packet->header.destination.text());
    }
  }
  test.findings.check(rule, wrong == 0, "a right IPv4 header checksum throughout " + what, observed,
                      frames, Basis::certain);
}

}  // namespace wireproof
