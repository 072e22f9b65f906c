#include "engine/probes/checksum_sweep.h"
#include "engine/probes/srv6_probes.h"
#include "harness/spec/switch_ports.h"
#include "suites/srv6/srv6_cases.h"

namespace wireproof {
namespace {

void sweep_checksums(SwitchFixture& test, const TestPacket& packet, const std::string& what) {
  require_forwarded(test, what, packet);
  const FlowPlan plan{.from = "host1", .packet = packet, .packets_per_second = 1000};
  expect_right_checksums(test, test.send(lengths_through_carry(plan)),
                         "a sweep of lengths through " + what);
  expect_right_checksums(test, test.send(to_every_host(plan)),
                         "a sweep of addresses through " + what);
}

// RFC 8986 §5.1: a headend lowers the inner TTL, which changes the checksum.
void headend_keeps_checksums(SwitchFixture& test) {
  sweep_checksums(test, steered_packet(test, IpVersion::v4), "encapsulation");
}

// RFC 6040 §4.2: an outer CE changes the inner header once more, after its TTL.
void decapsulation_keeps_checksums(SwitchFixture& test, const char* sid) {
  auto packet = tunnelled(test, path({sid}), SrhForm::reduced, IpVersion::v4);
  sweep_checksums(test, packet, "decapsulation");
  packet.tunnel->ip.ecn = Ecn::ce;
  sweep_checksums(test, packet, "decapsulation from an outer CE");
}

}  // namespace

Recipes srv6_checksum_cases() {
  const std::vector<std::string> ports{"host2", "host3"};
  return SwitchSuite::of({
      {.id = "srv6/checksums/encaps",
       .title = "A headend keeps the inner IPv4 checksum right, for many lengths and addresses",
       .requirements = {switch_ports::ipv4_checksum},
       .script = headend_keeps_checksums,
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-encaps"}}},
      {.id = "srv6/checksums/dt4",
       .title = "End.DT4 keeps the IPv4 checksum right, for many lengths and addresses",
       .requirements = {switch_ports::ipv4_checksum},
       .script = [](SwitchFixture& test) { decapsulation_keeps_checksums(test, layout::dt4); },
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-dt4"}}},
      {.id = "srv6/checksums/usd",
       .title = "USD keeps the IPv4 checksum right, for many lengths and addresses",
       .requirements = {switch_ports::ipv4_checksum},
       .script = [](SwitchFixture& test) { decapsulation_keeps_checksums(test, layout::usd); },
       .needs = {.ports = ports, .features = {"srv6-transit", "srv6-usd"}}},
  });
}

}  // namespace wireproof
