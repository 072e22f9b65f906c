#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/srv6_probes.h"
#include "harness/spec/switching.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

TestPacket in_container(const SwitchTrial& t, const char* container) {
  return tunnelled(t, path({container}), SrhForm::reduced);
}

void un_shifts(SwitchTrial& t) {
  for (const auto* container :
       {"fcbb:bb00:100:200::", "fcbb:bb00:100:200:300::", "fcbb:bb00:100:200:300:400::",
        "fcbb:bb00:100:200:300:400:500:0", "fcbb:bb00:100:200:300:400:500:600"}) {
    expect_forward(t, srv6::shift, fmt::format("uN with {}", container), in_container(t, container),
                   "host2", shifted_once());
  }
  expect_forward(t, srv6::shift_keeps_srh, "a shift with an SRH",
                 tunnelled(t, path({"fcbb:bb00:100:200::", "fcbb:bb00:400:500::"})), "host2",
                 shifted_once());
  for (const auto form : {SrhForm::full, SrhForm::reduced}) {
    expect_forward(t, srv6::next_container,
                   form == SrhForm::full ? "the end of a container"
                                         : "the end of a container, with a reduced SRH",
                   tunnelled(t, path({"fcbb:bb00:100::", "fcbb:bb00:200:300::"}), form), "host2",
                   ended_either_way());
  }
  if (t.has_failed()) return;
  auto expiring = in_container(t, "fcbb:bb00:100:200::");
  expiring.tunnel->ip.hop_limit = 1;
  expect_drop(t, srv6::shift_hop_limit, "a shift with a hop limit of 1", expiring, time_exceeded);
}

void psp_waits_for_the_last_container(SwitchTrial& t) {
  expect_forward(t, srv6::shift_keeps_srh, "a shift with PSP and Segments Left 1",
                 tunnelled(t, path({"fcbb:bb00:101:200::", "fcbb:bb00:400::"})), "host2",
                 shifted_once());
  expect_forward(t, srv6::psp, "PSP as the last container is loaded",
                 tunnelled(t, path({"fcbb:bb00:101::", "fcbb:bb00:200:300::"})), "host2",
                 ended(true));
}

void ua_takes_its_adjacency(SwitchTrial& t) {
  for (const auto* container : {"fcbb:bb00:e001:200::", "fcbb:bb00:e001:200:300:400:500:600"}) {
    expect_forward(t, srv6::adjacency_shift, fmt::format("uA with {}", container),
                   in_container(t, container), "host3", shifted_once());
  }
}

void un_decapsulates_at_the_end(SwitchTrial& t) {
  expect_forward(t, srv6::shift_usd, "uN with USD and no argument",
                 in_container(t, "fcbb:bb00:102::"), "host2", decapsulated());
  expect_forward(t, srv6::shift_usd, "uN with USD and an argument",
                 in_container(t, "fcbb:bb00:102:200::"), "host2", shifted_once());
}

void source_sums_over_the_last(SwitchTrial& t) {
  const auto container = IpAddress::parse(plan::source_path);
  const auto is_its_own = [](const Seen& seen) {
    return Prefix::parse("fcbb:bb00:200::/48").contains(seen.ip().header.destination) &&
           decode_udp(seen.ip());
  };
  const auto& strays = t.bench.strays;
  if (!t.loop.run_for([&] { return std::ranges::any_of(strays, is_its_own); },
                      t.settings.recovery_timeout)) {
    throw Inconclusive("the switch sent no UDP along " + container.text());
  }
  const auto seen = *std::ranges::find_if(strays, is_its_own);
  auto header = seen.ip().header;
  t.require(srv6::container_source, header.destination == container,
            "the container " + container.text(), "it sent to " + header.destination.text(),
            {cite(seen)});
  while (has_argument(header.destination)) header.destination = shifted(header.destination);
  const bool right = transport_sum(header, seen.ip().payload) == 0xffff;
  t.require(srv6::container_source, right, "a checksum over " + header.destination.text(),
            fmt::format("the UDP checksum is {} for {}", right ? "right" : "wrong",
                        header.destination.text()),
            {cite(seen)});
}

void unassigned_usid_goes_nowhere(SwitchTrial& t) {
  require_forwarded(t, "the route that covers the block", in_container(t, plan::beside_block));
  expect_drop(t, srv6::unassigned_sid, "an unassigned uSID", in_container(t, "fcbb:bb00:999:200::"),
              {});
  expect_drop(t, srv6::unassigned_sid, "an unassigned uSID after uN",
              in_container(t, "fcbb:bb00:100:999::"), {});
}

void mrc_follows_its_containers(SwitchTrial& t) {
  const auto expect = [&](const char* what, TestPacket packet, const Inspection& inspect) {
    packet.kind = TestPacket::Kind::mrc;
    packet.payload_size = 1024;
    expect_forward(t, switching::routes_mrc, what, packet, "host2", inspect);
  };
  expect("MRC in one container", in_container(t, "fcbb:bb00:100:200:300::"), shifted_once());
  expect("MRC with a copy of its container in an SRH",
         tunnelled(t, path({"fcbb:bb00:100:200:300::"})), shifted_once());
  expect("MRC at the end of its first container",
         tunnelled(t, path({"fcbb:bb00:100::", "fcbb:bb00:200:300::"}), SrhForm::reduced),
         ended_either_way());
}

}  // namespace

SwitchCases srv6_usid_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  return {{"srv6/un",
           "uN shifts its container, and loads the next at its end",
           {shift, shift_keeps_srh, next_container, shift_hop_limit},
           ports,
           {"srv6-transit", "srv6-un"},
           un_shifts},
          {"srv6/un-psp",
           "uN with PSP pops only as it loads the last container",
           {shift_keeps_srh, psp},
           ports,
           {"srv6-transit", "srv6-un-psp"},
           psp_waits_for_the_last_container},
          {"srv6/un-usd",
           "uN with USD decapsulates at the end",
           {shift_usd},
           ports,
           {"srv6-transit", "srv6-un-usd"},
           un_decapsulates_at_the_end},
          {"srv6/ua",
           "uA shifts, and sends to its adjacency",
           {adjacency_shift},
           ports,
           {"srv6-transit", "srv6-ua"},
           ua_takes_its_adjacency},
          {"srv6/usid-source",
           "The switch's own packets have a right container and checksum",
           {container_source},
           ports,
           {"srv6-transit", "srv6-source"},
           source_sums_over_the_last},
          {"srv6/unassigned-usid",
           "An unassigned uSID takes no covering route",
           {unassigned_sid},
           ports,
           {"srv6-transit", "srv6-un", "srv6-guard"},
           unassigned_usid_goes_nowhere},
          {"switch/paths/mrc-in-srv6",
           "MRC follows its uSID containers intact",
           {switching::routes_mrc},
           ports,
           {"srv6-transit", "srv6-un"},
           mrc_follows_its_containers}};
}

}  // namespace wireproof
