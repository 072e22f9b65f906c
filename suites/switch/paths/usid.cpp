#include "engine/probes/srv6_probes.h"
#include "harness/spec/switching.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

// MRC 1.0 §9.3.5: a path is one uSID container, or two of which the second is in an SRH.
void mrc_follows_its_containers(SwitchFixture& test) {
  const auto expect = [&](const char* what, TestPacket packet, const Inspection& inspect) {
    packet.kind = TestPacket::Kind::mrc;
    packet.payload_size = 1024;
    expect_forward(test, switching::routes_mrc, what, packet, "host2", inspect);
  };
  expect("MRC in one container", in_container(test, "fcbb:bb00:100:200:300::"), shifted_once());
  expect("MRC with a copy of its container in an SRH",
         tunnelled(test, path({"fcbb:bb00:100:200:300::"})), shifted_once());
  expect("MRC at the end of its first container",
         tunnelled(test, path({"fcbb:bb00:100::", "fcbb:bb00:200:300::"}), SrhForm::reduced),
         ended_either_way());
}

}  // namespace

Recipes usid_path_cases() {
  return SwitchSuite::of({
      {.id = "switch/paths/mrc-in-srv6",
       .title = "MRC follows its uSID containers intact",
       .requirements = {switching::routes_mrc},
       .script = mrc_follows_its_containers,
       .needs = {.ports = {"host2", "host3"}, .features = {"srv6-transit", "srv6-un"}}},
  });
}

}  // namespace wireproof
