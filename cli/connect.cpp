#include "cli/connect.h"

#include "harness/devices/agent_nic.h"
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
    if (!device.nic) continue;
    if (device.nic->agent.empty() && device.nic->serial.empty()) {
      throw InputError(device.where +
                       ": 'rdma' needs 'agent' or 'serial', to reach the NIC's host");
    }
    rig.nics[device.name] = make_agent_nic(device, *device.nic, *rig.loop);
  }
  start_dpdk(testbed.ports, testbed.tester.eal);
  for (const auto& port : testbed.ports) rig.ports[port.name] = open_dpdk_port(port, *rig.loop);
}

}  // namespace wireproof
