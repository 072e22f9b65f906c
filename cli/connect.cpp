#include "cli/connect.h"

#include "harness/devices/command_device.h"
#include "harness/ports/dpdk.h"

namespace wireproof {

void connect_real(Rig& rig) {
  const auto& testbed = rig.testbed;
  for (const auto& port : testbed.ports) {
    if (!port.dpdk.empty()) continue;
    throw InputError(port.where + ": 'dpdk' is missing: give a PCI address or a virtual device");
  }
  rig.loop = std::make_unique<RealLoop>(testbed.tester.cpus);
  for (const auto& device : testbed.devices) {
    rig.devices[device.name] = make_command_device(device, *rig.loop);
  }
  start_dpdk(testbed.ports, testbed.tester.eal);
  for (const auto& port : testbed.ports) rig.ports[port.name] = open_dpdk_port(port, *rig.loop);
}

}  // namespace wireproof
