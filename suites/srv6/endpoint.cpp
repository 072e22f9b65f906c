#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/srv6_probes.h"
#include "suites/srv6/srv6_cases.h"

namespace wireproof {
namespace {

/// RFC 8754 §2.1.1.2: a PadN TLV has the type 4, and this one holds six bytes.
constexpr std::array<std::uint8_t, 8> padding_tlv{4, 6};

/// Returns a packet that goes to `sid`, and on through this many segments.
TestPacket through(const SwitchFixture& test, const char* sid, std::size_t onward,
                   SrhForm form = SrhForm::full) {
  auto segments = layout::onward_segments(onward);
  segments.insert(segments.begin(), IpAddress::parse(sid));
  return tunnelled(test, segments, form);
}

TestPacket with_too_many_left(TestPacket packet) {
  packet.tunnel->srh->segments_left = packet.tunnel->srh->last_entry + 2;
  return packet;
}

TestPacket with_entries_beyond_it(TestPacket packet) {
  packet.tunnel->srh->last_entry += 2;
  return packet;
}

TestPacket with_hop_limit(TestPacket packet, std::uint8_t hop_limit) {
  packet.tunnel->ip.hop_limit = hop_limit;
  return packet;
}

/// RFC 8986 §4.1.1: the error for an upper layer that is not permitted has the code 4.
IcmpError upper_layer_problem(std::size_t offset) {
  return {.type = IcmpError::parameter_problem,
          .code = 4,
          .pointer = static_cast<std::uint32_t>(offset)};
}

// RFC 8754 §4.2: a transit node does not inspect the SRH.
void transit_only_routes(SwitchFixture& test) {
  const auto good = tunnelled(test, layout::onward_segments(2));
  expect_forward(test, srv6::transit, "a good SRH in transit", good, "host2",
                 becomes(after_transit));
  expect_forward(test, srv6::transit, "a bad Segments Left in transit", with_too_many_left(good),
                 "host2", becomes(after_transit));
  expect_forward(test, srv6::transit, "a bad Last Entry in transit", with_entries_beyond_it(good),
                 "host2", becomes(after_transit));
}

// RFC 8986 §4.1: End lowers the hop limit and Segments Left, and loads the next segment.
void end_loads_the_next_segment(SwitchFixture& test) {
  for (std::size_t left = 1; left < test.settings.tunnels.most_segments; ++left) {
    expect_forward(test, srv6::end, fmt::format("End with Segments Left {}", left),
                   through(test, layout::end, left), "host2", ended());
  }
  for (const std::size_t left : {1, 2}) {
    expect_forward(test, srv6::reduced_srh, fmt::format("End with a reduced SRH of {}", left),
                   through(test, layout::end, left, SrhForm::reduced), "host2", ended());
  }
  auto tagged = through(test, layout::end, 2);
  tagged.tunnel->srh->tag = 0xbeef;
  expect_forward(test, srv6::keeps_tlvs, "End with a tag", tagged, "host2", ended());
  tagged.tunnel->srh->tlvs.assign(padding_tlv.begin(), padding_tlv.end());
  expect_forward(test, srv6::keeps_tlvs, "End with a PadN TLV", tagged, "host2", ended());
}

// RFC 8754 §4.3.1.1 and §4.3.2 say which packets are dropped, and with which error.
void end_drops_bad_packets(SwitchFixture& test) {
  const auto good = through(test, layout::end, 1);
  require_forwarded(test, "End with a good packet", good);
  expect_drop(test, srv6::malformed_srh, "a Segments Left of Last Entry + 2",
              with_too_many_left(good), segments_left_problem);
  expect_drop(test, srv6::malformed_srh, "a Last Entry beyond the SRH",
              with_entries_beyond_it(good), segments_left_problem);
  expect_drop(test, srv6::end_hop_limit, "End with a hop limit of 1", with_hop_limit(good, 1),
              time_exceeded);
  expect_forward(test, srv6::end_hop_limit, "End with a hop limit of 2", with_hop_limit(good, 2),
                 "host2", ended());
  const auto last = through(test, layout::end, 0);
  expect_drop(test, srv6::upper_layer, "an inner packet at End with no segment left", last,
              upper_layer_problem(ipv6_header_bytes + last.tunnel->srh->size()));

  const auto& gateway = test.port("host1").ip.at(IpVersion::v6).gateway;
  if (!gateway) {
    test.findings.not_applicable(srv6::not_a_sid, "host1 names no IPv6 gateway");
    return;
  }
  auto plain = good;
  plain.tunnel->ip.destination = *gateway;
  plain.tunnel->srh->segments.back() = *gateway;
  expect_drop(test, srv6::not_a_sid, "a segment left at an address that is no SID", plain,
              routing_type_problem);
}

void end_x_takes_its_adjacency(SwitchFixture& test) {
  for (const std::size_t left : {1, 2}) {
    expect_forward(test, srv6::end_x, fmt::format("End.X with Segments Left {}", left),
                   through(test, layout::end_x, left), "host3", ended());
  }
}

// RFC 8986 §4.16.1: PSP removes the SRH when Segments Left becomes 0.
void psp_pops_at_the_end(SwitchFixture& test) {
  for (const std::size_t left : {1, 2}) {
    expect_forward(test, srv6::psp, fmt::format("PSP with Segments Left {}", left),
                   through(test, layout::psp, left), "host2", ended(true));
  }
}

/// Returns a packet whose SRH has no segment left, and is followed by a second that leads on.
TestPacket with_two_srhs(const SwitchFixture& test) {
  const auto second = encode_srv6(through(test, layout::usp, 1).tunnel.value());
  auto packet = through(test, layout::usp, 0);
  packet.tunnel->ip.protocol = IpProtocol::routing;
  packet.tunnel->payload.assign(second.begin() + ipv6_header_bytes, second.end());
  return packet;
}

/// The wire shows USP only where a second SRH is followed, or an error points into what is left.
void usp_pops_when_none_is_left(SwitchFixture& test) {
  if (!expect_forward(test, srv6::usp, "USP with a segment left", through(test, layout::usp, 1),
                      "host2", ended()))
    return;
  if (probe(test, with_two_srhs(test)).forwarded) {
    expect_forward(test, srv6::usp, "USP with a second SRH", with_two_srhs(test), "host2",
                   becomes([](SegmentPacket packet) {
                     packet.srh.reset();
                     return after_end(decode_srv6(encode_srv6(packet)).value(), false);
                   }));
    return;
  }
  const auto result = probe(test, through(test, layout::usp, 0));
  if (result.icmp_error() != upper_layer_problem(ipv6_header_bytes)) {
    throw Unsupported("the switch follows no second SRH, and its errors do not show what USP does");
  }
  test.findings.check(srv6::usp, true, "the SRH to be removed",
                      "an error points right behind the IPv6 header", {}, Basis::certain);
}

void expect_decapsulation(SwitchFixture& test, const Requirement& rule, const char* sid,
                          IpVersion inner, const std::string& port) {
  for (const auto form : {SrhForm::full, SrhForm::reduced}) {
    const auto what = fmt::format("IPv{} inside, {} an SRH", static_cast<unsigned>(inner),
                                  form == SrhForm::full ? "with" : "without");
    expect_forward(test, rule, what, tunnelled(test, path({sid}), form, inner), port,
                   decapsulated());
  }
}

void usd_forwards_the_inner(SwitchFixture& test) {
  for (const auto inner : test.versions())
    expect_decapsulation(test, srv6::usd, layout::usd, inner, "host2");
}

void decapsulates_into_table(SwitchFixture& test, const char* sid, IpVersion inner) {
  expect_decapsulation(test, srv6::decapsulates, sid, inner, "host3");
  if (test.has_failed()) return;
  expect_drop(test, srv6::last_segment_only, "a segment left at a decapsulating SID",
              tunnelled(test, path({sid, "2001:db8:f::1"}), SrhForm::full, inner),
              segments_left_problem);
  const auto other = inner == IpVersion::v4 ? IpVersion::v6 : IpVersion::v4;
  const auto other_name = fmt::format("IPv{}", static_cast<unsigned>(other));
  if (std::ranges::count(test.versions(), other) == 0) {
    test.findings.not_applicable(srv6::inner_type, "a port has no " + other_name + " address");
    return;
  }
  expect_drop(test, srv6::inner_type, other_name + " inside",
              tunnelled(test, path({sid}), SrhForm::full, other), {});
}

void dt6_decapsulates(SwitchFixture& test) {
  decapsulates_into_table(test, layout::dt6, IpVersion::v6);
}

void dt4_decapsulates(SwitchFixture& test) {
  decapsulates_into_table(test, layout::dt4, IpVersion::v4);
}

}  // namespace

Recipes srv6_endpoint_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  const std::vector of_tables{decapsulates, last_segment_only, inner_type};
  return SwitchSuite::of({
      {.id = "srv6/transit",
       .title = "A transit node only routes",
       .requirements = {transit},
       .script = transit_only_routes,
       .needs = {.ports = ports, .features = {"srv6-transit"}}},
      {.id = "srv6/end",
       .title = "End loads the next segment, and changes nothing else",
       .requirements = {end, reduced_srh, keeps_tlvs},
       .script = end_loads_the_next_segment,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-end"}}},
      {.id = "srv6/end-errors",
       .title = "End drops what it cannot take, and says why",
       .requirements = {malformed_srh, end_hop_limit, upper_layer, not_a_sid},
       .script = end_drops_bad_packets,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-end"}}},
      {.id = "srv6/end-x",
       .title = "End.X sends to its adjacency",
       .requirements = {end_x},
       .script = end_x_takes_its_adjacency,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-end-x"}}},
      {.id = "srv6/psp",
       .title = "PSP removes the SRH before the last segment",
       .requirements = {psp},
       .script = psp_pops_at_the_end,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-psp"}}},
      {.id = "srv6/usp",
       .title = "USP removes the SRH at the last segment",
       .requirements = {usp},
       .script = usp_pops_when_none_is_left,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-usp"}}},
      {.id = "srv6/usd",
       .title = "USD forwards the inner packet",
       .requirements = {usd},
       .script = usd_forwards_the_inner,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-usd"}}},
      {.id = "srv6/dt6",
       .title = "End.DT6 routes inner IPv6 in its own table",
       .requirements = of_tables,
       .script = dt6_decapsulates,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-dt6"}}},
      {.id = "srv6/dt4",
       .title = "End.DT4 routes inner IPv4 in its own table",
       .requirements = of_tables,
       .script = dt4_decapsulates,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-dt4"}}},
  });
}

}  // namespace wireproof
