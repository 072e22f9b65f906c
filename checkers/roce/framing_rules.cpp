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
              [&] { return Breach{.what = view.length_fault, .certain = intact != false}; });
  if (intact == false) return;
  check_udp(packet, *view.udp);
  if (packet.headers().bth.opcode == Opcode::cnp) check_cnp(packet);
}

void FramingRules::check_icrc(const Sighting& packet, bool intact) {
  const auto& bth = packet.headers().bth;
  if (!packet.view.udp) {
    return book_.check(packet, roce::valid_icrc, intact, [] {
      return Breach{.what = "is RoCEv1 with a bad iCRC", .certain = false};
    });
  }
  book_.check(packet, roce::valid_icrc, true, [] { return Breach{}; });
  if (intact) note_recovery(packet);
  if (intact || !packet.judged) return;
  const auto is_same = [&](const Damaged& earlier) {
    return earlier.key == packet.flow.key && earlier.bth.psn == bth.psn;
  };
  const auto earlier = std::ranges::find_if(damaged_, is_same);
  // Unless a mirror copied it, a packet that is bad twice was sent so.
  if (earlier != damaged_.end() && packet.time - earlier->time > 100us) earlier->twice = true;
  if (damaged_.size() == most_damaged) blame_oldest();
  damaged_.push_back({packet.flow.key, bth, packet.time, book_.charge(packet, {"has a bad iCRC"})});
}

/// A good copy or a sequence NAK that follows shows that a packet was taken for lost.
void FramingRules::note_recovery(const Sighting& packet) {
  const auto& headers = packet.headers();
  const auto& key = packet.flow.key;
  for (auto& earlier : damaged_) {
    const bool again = earlier.key == key && earlier.bth.psn == headers.psn() &&
                       info(earlier.bth.opcode).is_response() == headers.kind().is_response();
    const bool asked_for =
        headers.is_nak() && headers.aeth.syndrome == psn_sequence_error &&
        earlier.key.source == key.destination && earlier.key.destination == key.source &&
        !info(earlier.bth.opcode).is_response() && packet.time - earlier.time < 100ms;
    earlier.recovered = earlier.recovered || again || asked_for;
  }
}

void FramingRules::blame_oldest() {
  auto& oldest = damaged_.front();
  const bool on_its_way = oldest.recovered && !oldest.twice;
  if (on_its_way)
    oldest.charge.text += ", and was recovered as a loss: it was probably damaged on its way";
  book_.enter(roce::valid_icrc, on_its_way ? Verdict::warn : Verdict::fail, oldest.charge);
  damaged_.pop_front();
}

void FramingRules::finish() {
  while (!damaged_.empty()) blame_oldest();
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
