#include <fmt/format.h>

#include "engine/probes/srv6_probes.h"

namespace wireproof {
namespace {

/// To `sid`, and on through this many segments.
TestPacket through(const SwitchTrial& t, const char* sid, std::size_t onward,
                   SrhForm form = SrhForm::full) {
  auto segments = plan::onward_segments(onward);
  segments.insert(segments.begin(), IpAddress::parse(sid));
  return tunnelled(t, segments, form);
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

IcmpError upper_layer_problem(std::size_t offset) {
  return {IcmpError::parameter_problem, 4, static_cast<std::uint32_t>(offset)};
}

void transit_only_routes(SwitchTrial& t) {
  const auto good = tunnelled(t, plan::onward_segments(2));
  expect_forward(t, srv6::transit, "a good SRH in transit", good, "host2", becomes(after_transit));
  expect_forward(t, srv6::transit, "a bad Segments Left in transit", with_too_many_left(good),
                 "host2", becomes(after_transit));
  expect_forward(t, srv6::transit, "a bad Last Entry in transit", with_entries_beyond_it(good),
                 "host2", becomes(after_transit));
}

void end_loads_the_next_segment(SwitchTrial& t) {
  for (std::size_t left = 1; left < t.settings.tunnels.most_segments; ++left) {
    expect_forward(t, srv6::end, fmt::format("End with Segments Left {}", left),
                   through(t, plan::end, left), "host2", ended());
  }
  for (const std::size_t left : {1, 2}) {
    expect_forward(t, srv6::reduced_srh, fmt::format("End with a reduced SRH of {}", left),
                   through(t, plan::end, left, SrhForm::reduced), "host2", ended());
  }
  auto tagged = through(t, plan::end, 2);
  tagged.tunnel->srh->tag = 0xbeef;
  expect_forward(t, srv6::keeps_tlvs, "End with a tag", tagged, "host2", ended());
  tagged.tunnel->srh->tlvs = {4, 6, 0, 0, 0, 0, 0, 0};
  expect_forward(t, srv6::keeps_tlvs, "End with a PadN TLV", tagged, "host2", ended());
}

void end_drops_bad_packets(SwitchTrial& t) {
  const auto good = through(t, plan::end, 1);
  require_forwarded(t, "End with a good packet", good);
  expect_drop(t, srv6::malformed_srh, "a Segments Left of Last Entry + 2", with_too_many_left(good),
              segments_left_problem);
  expect_drop(t, srv6::malformed_srh, "a Last Entry beyond the SRH", with_entries_beyond_it(good),
              segments_left_problem);
  expect_drop(t, srv6::end_hop_limit, "End with a hop limit of 1", with_hop_limit(good, 1),
              time_exceeded);
  expect_forward(t, srv6::end_hop_limit, "End with a hop limit of 2", with_hop_limit(good, 2),
                 "host2", ended());
  const auto last = through(t, plan::end, 0);
  expect_drop(t, srv6::upper_layer, "an inner packet at End with no segment left", last,
              upper_layer_problem(40 + last.tunnel->srh->size()));

  const auto& gateway = t.port("host1").ip.at(IpVersion::v6).gateway;
  if (!gateway)
    return t.judge(srv6::not_a_sid, Verdict::skip, "an address of the switch",
                   "host1 names no IPv6 gateway");
  auto plain = good;
  plain.tunnel->ip.destination = plain.tunnel->srh->segments.back() = *gateway;
  expect_drop(t, srv6::not_a_sid, "a segment left at an address that is no SID", plain,
              IcmpError{IcmpError::parameter_problem, 0, 42});
}

void end_x_takes_its_adjacency(SwitchTrial& t) {
  for (const std::size_t left : {1, 2}) {
    expect_forward(t, srv6::end_x, fmt::format("End.X with Segments Left {}", left),
                   through(t, plan::end_x, left), "host3", ended());
  }
}

void psp_pops_at_the_end(SwitchTrial& t) {
  for (const std::size_t left : {1, 2}) {
    expect_forward(t, srv6::psp, fmt::format("PSP with Segments Left {}", left),
                   through(t, plan::psp, left), "host2", ended(true));
  }
}

/// An SRH with no segment left, and behind it one that leads on.
TestPacket with_two_srhs(const SwitchTrial& t) {
  const auto second = encode_srv6(through(t, plan::usp, 1).tunnel.value());
  auto packet = through(t, plan::usp, 0);
  packet.tunnel->ip.protocol = IpProtocol::routing;
  packet.tunnel->payload.assign(second.begin() + 40, second.end());
  return packet;
}

/// The wire shows USP only where a second SRH is followed, or an error points into what is left.
void usp_pops_when_none_is_left(SwitchTrial& t) {
  if (!expect_forward(t, srv6::usp, "USP with a segment left", through(t, plan::usp, 1), "host2",
                      ended()))
    return;
  if (probe(t, with_two_srhs(t)).forwarded) {
    expect_forward(t, srv6::usp, "USP with a second SRH", with_two_srhs(t), "host2",
                   becomes([](SegmentPacket packet) {
                     packet.srh.reset();
                     return after_end(decode_srv6(encode_srv6(packet)).value(), false);
                   }));
    return;
  }
  const auto answer = probe(t, through(t, plan::usp, 0));
  if (!answer.error || decode_icmp_error(answer.error->ip()) != upper_layer_problem(40)) {
    throw Unsupported("the switch follows no second SRH, and its errors do not show what USP does");
  }
  t.judge(srv6::usp, Verdict::pass, "the SRH to be removed",
          "an error points right behind the IPv6 header");
}

void expect_decapsulation(SwitchTrial& t, const Requirement& rule, const char* sid, IpVersion inner,
                          const std::string& port) {
  for (const auto form : {SrhForm::full, SrhForm::reduced}) {
    const auto what = fmt::format("IPv{} inside, {} an SRH", static_cast<unsigned>(inner),
                                  form == SrhForm::full ? "with" : "without");
    expect_forward(t, rule, what, tunnelled(t, path({sid}), form, inner), port, decapsulated());
  }
}

void usd_forwards_the_inner(SwitchTrial& t) {
  for (const auto inner : t.versions())
    expect_decapsulation(t, srv6::usd, plan::usd, inner, "host2");
}

void decapsulates_into_table(SwitchTrial& t, const char* sid, IpVersion inner) {
  expect_decapsulation(t, srv6::decapsulates, sid, inner, "host3");
  if (t.has_failed()) return;
  expect_drop(t, srv6::last_segment_only, "a segment left at a decapsulating SID",
              tunnelled(t, path({sid, "2001:db8:f::1"}), SrhForm::full, inner),
              segments_left_problem);
  for (const auto other : t.versions()) {
    if (other != inner)
      expect_drop(t, srv6::inner_type, fmt::format("IPv{} inside", static_cast<unsigned>(other)),
                  tunnelled(t, path({sid}), SrhForm::full, other), {});
  }
}

}  // namespace

SwitchCases srv6_endpoint_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  const std::vector of_tables{decapsulates, last_segment_only, inner_type};
  return {{"srv6/transit",
           "A transit node only routes",
           {transit},
           ports,
           {"srv6-transit"},
           transit_only_routes},
          {"srv6/end",
           "End loads the next segment, and changes nothing else",
           {end, reduced_srh, keeps_tlvs},
           ports,
           {"srv6-transit", "srv6-end"},
           end_loads_the_next_segment},
          {"srv6/end-errors",
           "End drops what it cannot take, and says why",
           {malformed_srh, end_hop_limit, upper_layer, not_a_sid},
           ports,
           {"srv6-transit", "srv6-end"},
           end_drops_bad_packets},
          {"srv6/end-x",
           "End.X sends to its adjacency",
           {end_x},
           ports,
           {"srv6-transit", "srv6-end-x"},
           end_x_takes_its_adjacency},
          {"srv6/psp",
           "PSP removes the SRH before the last segment",
           {psp},
           ports,
           {"srv6-transit", "srv6-psp"},
           psp_pops_at_the_end},
          {"srv6/usp",
           "USP removes the SRH at the last segment",
           {usp},
           ports,
           {"srv6-transit", "srv6-usp"},
           usp_pops_when_none_is_left},
          {"srv6/usd",
           "USD forwards the inner packet",
           {usd},
           ports,
           {"srv6-transit", "srv6-usd"},
           usd_forwards_the_inner},
          {"srv6/dt6",
           "End.DT6 routes inner IPv6 in its own table",
           of_tables,
           ports,
           {"srv6-transit", "srv6-dt6"},
           [](SwitchTrial& t) { decapsulates_into_table(t, plan::dt6, IpVersion::v6); }},
          {"srv6/dt4",
           "End.DT4 routes inner IPv4 in its own table",
           of_tables,
           ports,
           {"srv6-transit", "srv6-dt4"},
           [](SwitchTrial& t) { decapsulates_into_table(t, plan::dt4, IpVersion::v4); }}};
}

}  // namespace wireproof
