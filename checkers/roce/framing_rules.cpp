#include "checkers/roce/framing_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr std::size_t most_damaged = 64;

}  // namespace

void FramingRules::check(const Sighting& packet, std::optional<bool> intact) {
  const auto& view = packet.view;
  if (intact) {
    check_icrc(packet, *intact);
  } else {
    book_.excuse(roce::valid_icrc, "the frames are cut short");
  }
  // The headers of a packet with a bad iCRC need not be those that were sent. But a wrong length,
  // an IP option or a fragment gives one too.
  if (!view.udp) return;
  if (intact != false || view.ip_fault != nullptr) {
    book_.check(packet, roce::ip_header, view.ip_fault == nullptr, [&] {
      return Breach{.what = view.ip_fault, .certain = intact != false || view.ip.bytes[0] != 0x45};
    });
  }
  book_.check(packet, roce::lengths, view.length_fault == nullptr,
              [&] { return Breach{view.length_fault}; });
  if (intact == false) return;
  check_udp(packet, *view.udp);
  if (packet.headers().bth.opcode == Opcode::cnp) check_cnp(packet);
}

/// A good copy that follows shows that a packet was damaged on its way, and that the loss was
/// repaired. Some device did that, but perhaps neither NIC.
void FramingRules::check_icrc(const Sighting& packet, bool intact) {
  const auto& bth = packet.headers().bth;
  if (!packet.view.udp) {
    return book_.check(packet, roce::valid_icrc, intact, [] {
      return Breach{.what = "is RoCEv1 with a bad iCRC", .certain = false};
    });
  }
  book_.check(packet, roce::valid_icrc, true, [] { return Breach{}; });
  if (!packet.judged) return;
  if (!intact) {
    if (damaged_.size() == most_damaged) {
      book_.enter(roce::valid_icrc, Verdict::fail, damaged_.front().charge);
      damaged_.pop_front();
    }
    damaged_.push_back({packet.flow.end, bth, book_.charge(packet, {"has a bad iCRC"})});
    return;
  }
  if (damaged_.empty()) return;
  std::erase_if(damaged_, [&](Damaged& earlier) {
    const bool repaired = earlier.end == packet.flow.end && earlier.bth.psn == bth.psn &&
                          info(earlier.bth.opcode).operation == info(bth.opcode).operation;
    if (!repaired) return false;
    earlier.charge.text += ", and came again intact: it was probably damaged on its way";
    book_.enter(roce::valid_icrc, Verdict::warn, earlier.charge);
    return true;
  });
}

void FramingRules::finish() {
  for (const auto& each : damaged_) book_.enter(roce::valid_icrc, Verdict::fail, each.charge);
  damaged_.clear();
}

void FramingRules::check_udp(const Sighting& packet, const UdpHeader& udp) {
  const auto& ip = packet.view.ip;
  auto& port = packet.flow.source_port;
  const auto service = service_of(packet.headers().bth.opcode);
  const bool connected = service == Service::rc || service == Service::uc;
  const bool same_port = !connected || !port || port == udp.source_port;
  const bool summed = udp.checksum == 0 || !packet.view.icrc_known ||
                      transport_sum(ip.header, ip.payload) == 0xffff;
  book_.check(packet, roce::udp_header, same_port && summed, [&] {
    return Breach{summed ? fmt::format("has the source port {}, after {}", udp.source_port, *port)
                         : "has a wrong UDP checksum"};
  });
  if (connected) port = udp.source_port;
}

void FramingRules::check_cnp(const Sighting& packet) {
  const auto& bth = packet.headers().bth;
  const bool formed = packet.view.payload_size == cnp_body_size && bth.psn == Psn(0) &&
                      !bth.solicited && !bth.mig_req;
  const bool blank = std::ranges::all_of(packet.view.payload, [](auto byte) { return byte == 0; });
  book_.check(packet, roce::sends_cnps, formed && blank, [&] {
    // Vendors' own congestion control uses the reserved bytes.
    return formed ? Breach{.what = "has reserved bytes that are not 0", .certain = false}
                  : Breach{"should have PSN, SE and MigReq 0, and 16 reserved bytes"};
  });
}

}  // namespace wireproof
