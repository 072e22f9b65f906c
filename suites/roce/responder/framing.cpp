#include <fmt/core.h>

#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

constexpr std::size_t flags_offset = 6;  // in an IPv4 header

template <IpVersion version>
void read_sizes(Dialogue& t) {
  auto& qp = t.connect_to_responder({.ip = version});
  const auto pmtu = qp.pmtu();
  std::int64_t next = 0;
  for (const auto size : {0U, 1U, 2U, 3U, 4U, 5U, pmtu - 1, pmtu, pmtu + 1, 3 * pmtu + 1}) {
    const Read read{.psn = qp.psn(next), .size = size, .offset = 16};
    qp.send(read);
    expect_read(qp, read, read_responses);
    next += packets_for(size, pmtu);
  }
}

void marks_responses(Dialogue& t) {
  for (const auto version : {IpVersion::v4, IpVersion::v6}) {
    if (!t.nic().has(version)) continue;
    t.part(fmt::format("IPv{}", static_cast<unsigned>(version)), [&] {
      auto& qp = t.connect_to_responder(marked_options(version));
      qp.send(WriteOnly{.psn = qp.psn(0)});
      expect_marking(t, qp, qp.expect(Ack{qp.psn(0)}, acknowledges));
    });
  }
}

/// The bad frame must draw nothing and change nothing, and a good one must then work.
void expect_dropped(Dialogue& t, const char* label, Rule rule, std::optional<IpVersion> version,
                    const std::function<Buffer(Connection&, RocePacket)>& spoil) {
  t.part(label, [&] {
    auto& qp = t.connect_to_responder({.ip = version});
    qp.send_frame(spoil(qp, qp.packet(WriteOnly{.psn = qp.psn(0)})));
    qp.expect_silence(rule);
    expect_memory(qp, 0, qp.first_memory(0, 8), "that it was not executed", rule);
    qp.send(WriteOnly{.psn = qp.psn(0), .fill = 7});
    qp.expect(Ack{qp.psn(0)}, rule);
    expect_memory(qp, 0, Buffer(8, 7), "the good packet that followed", rule);
  });
}

/// A frame whose IPv4 packet is changed, and then given a valid checksum and iCRC.
Buffer with_ipv4(const RocePath& path, const RocePacket& packet, void (*change)(Buffer&)) {
  const auto frame = encode_roce_frame(path, packet);
  Buffer ip(frame.begin() + static_cast<long>(path.link.size()), frame.end());
  change(ip);
  store<2>(ip, 2, ip.size());
  set_ipv4_checksum(MutableBytes(ip).first(4 * (ip[0] & 0xf)));
  store_icrc(ip, compute_icrc(ip));
  return encode_ethernet(path.link, EtherType::ipv4, ip);
}

void invalid_packets(Dialogue& t) {
  expect_dropped(t, "a bad iCRC", drops_invalid, {}, [](Connection& qp, const RocePacket& packet) {
    auto frame = encode_roce_frame(qp.path(), packet);
    frame.back() ^= 1;
    return frame;
  });
  if (t.path({}).ip.version() != IpVersion::v4) return;
  expect_dropped(t, "IP options", drops_invalid, {}, [](Connection& qp, const RocePacket& packet) {
    return with_ipv4(qp.path(), packet, [](Buffer& ip) {
      ip[0] = 0x46;
      ip.insert(ip.begin() + 20, {1, 1, 1, 0});  // no-operations
    });
  });
  expect_dropped(t, "a fragment", drops_invalid, {}, [](Connection& qp, const RocePacket& packet) {
    return with_ipv4(qp.path(), packet, [](Buffer& ip) { store<2>(ip, flags_offset, 0x2000); });
  });
  if (!t.nic().has(IpVersion::v6)) return;
  const auto ipv6 = t.path(IpVersion::v6);
  expect_dropped(t, "IPv6 to an IPv4 queue pair", drops_invalid, IpVersion::v4,
                 [&](Connection& /*qp*/, const RocePacket& packet) {
                   return encode_roce_frame(ipv6, packet);
                 });
}

void misaddressed_packets(Dialogue& t) {
  for (const auto& [label, change] : std::initializer_list<std::pair<const char*, void (*)(Bth&)>>{
           {"header version 1", [](Bth& bth) { bth.version = 1; }},
           {"an unknown queue pair", [](Bth& bth) { bth.destination_qp ^= 0x800000; }},
           {"a wrong P_Key", [](Bth& bth) { bth.p_key = 0x9234; }},
           {"queue pair 0", [](Bth& bth) { bth.destination_qp = 0; }}}) {
    expect_dropped(t, label, drops_misaddressed, {},
                   [change = change](Connection& qp, RocePacket packet) {
                     change(packet.bth);
                     return encode_roce_frame(qp.path(), packet);
                   });
  }
}

/// None of these fields is under the iCRC, so each frame has the iCRC of the unchanged one.
void routed_packets(Dialogue& t) {
  using Change = void (*)(IpHeader&, Bth&);
  for (const auto& [label, change] : std::initializer_list<std::pair<const char*, Change>>{
           {"another hop limit", [](IpHeader&ip, Bth&) { ip.hop_limit = 9; }},
           {"another DSCP", [](IpHeader&ip, Bth&) { ip.dscp = 10; }},
           {"a CE mark", [](IpHeader&ip, Bth&) { ip.ecn = Ecn::ce; }},
           {"another flow label", [](IpHeader&ip, Bth&) { ip.flow_label = 0xabcde; }},
           {"FECN and BECN", [](IpHeader&, Bth&bth) { bth.congestion = 0xc0; }}}) {
    for (const auto version : {IpVersion::v4, IpVersion::v6}) {
      if (!t.nic().has(version)) continue;
      t.part(fmt::format("{} over IPv{}", label, static_cast<unsigned>(version)),
             [&, change = change] {
               auto& qp = t.connect_to_responder({.ip = version});
               auto path = qp.path();
               auto packet = qp.packet(WriteOnly{.psn = qp.psn(0)});
               change(path.ip, packet.bth);
               qp.send_frame(encode_roce_frame(path, packet));
               qp.expect(Ack{qp.psn(0)}, accepts_routed);
             });
    }
  }
}

}  // namespace

DialogueCases responder_framing_cases() {
  const std::vector<Rule> framing{ip_header, lengths, valid_icrc, udp_header, read_responses};
  return {{"roce/responder/read-sizes/ipv4", "READs of every size and pad, over IPv4", framing,
           read_sizes<IpVersion::v4>},
          {"roce/responder/read-sizes/ipv6", "READs of every size and pad, over IPv6", framing,
           read_sizes<IpVersion::v6>},
          {"roce/responder/traffic-class",
           "Responses have the queue pair's class and hop limit",
           {traffic_class},
           marks_responses},
          {"roce/responder/invalid-packets",
           "Packets that RoCEv2 forbids are dropped",
           {drops_invalid},
           invalid_packets},
          {"roce/responder/misaddressed-packets",
           "Packets that are not for the queue pair are dropped",
           {drops_misaddressed},
           misaddressed_packets},
          {"roce/responder/routed-packets",
           "What a router may change is accepted",
           {accepts_routed},
           routed_packets}};
}

}  // namespace wireproof
