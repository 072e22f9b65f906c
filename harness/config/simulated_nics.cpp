#include "harness/config/simulated_nics.h"

#include <algorithm>

namespace wireproof {
namespace {

/// A simulated design that has not answered ARP by then is not going to.
constexpr Duration simulated_link_timeout = 200us;

std::optional<std::uint32_t> number_if_any(const Node& holder, const char* key) {
  const auto* value = holder.find(key);
  return value != nullptr ? std::optional(value->number()) : std::nullopt;
}

void read_fixed_values(NicScope& scope, const Node& fixed) {
  scope.fixed_timeout = fixed.maybe("timeout", parse_duration);
  if (scope.fixed_timeout && *scope.fixed_timeout < 1us)
    fixed["timeout"].refuse("must be at least 1us");
  scope.fixed_retry_count = number_if_any(fixed, "retry-count");
  scope.fixed_rnr_retry = number_if_any(fixed, "rnr-retry");
  scope.fixed_rnr_timer = number_if_any(fixed, "rnr-timer");
  scope.fixed_read_depth = number_if_any(fixed, "read-depth");
}

void require_simulated_nic(const DeviceConfig& device, const Testbed& testbed) {
  const auto refuse = [&](const std::string& why) { throw InputError(device.where + ": " + why); };
  if (!device.nic || device.nic->simulator.empty())
    refuse("in a simulation, each device is a NIC that has 'simulator' under 'rdma'");
  if (!device.nic->agent.empty() || !device.nic->serial.empty() || !device.scripts.commands.empty())
    refuse("the simulator is the agent of a simulated NIC, so it takes no agent, ssh or commands");
  if (device.nic->mrc) refuse("a simulated NIC speaks RoCE, and cannot have 'mrc'");
  if (std::ranges::count(testbed.ports, device.name, &PortConfig::cabled_to) != 1)
    refuse("exactly one port must be 'cabled-to' " + device.name);
}

}  // namespace

NicScope read_scope(const Node& rdma) {
  const auto lacks = rdma.texts("lacks");
  NicScope scope{.is_requester = rdma.text_or("only", "") != "responder",
                 .is_responder = rdma.text_or("only", "") != "requester",
                 .queue_pairs = number_if_any(rdma, "queue-pairs").value_or(UINT32_MAX),
                 .reports_completions = std::ranges::count(lacks, "completions") == 0,
                 .has_memory = std::ranges::count(lacks, "memory") == 0};
  for (const auto& name : rdma.texts("verbs")) scope.verbs.insert(verb_named(name));
  for (const auto& pmtu : rdma.items("pmtus")) scope.pmtus.insert(pmtu.number());
  if (const auto* fixed = rdma.find("fixed")) read_fixed_values(scope, *fixed);
  if (scope != NicScope() && rdma.find("mrc") != nullptr)
    rdma.refuse("only a RoCE NIC can declare that it has a part of the protocol");
  return scope;
}

void settle_simulation(Testbed& testbed) {
  if (!testbed.is_simulation()) {
    for (const auto& device : testbed.devices) {
      if (device.nic && !device.nic->simulator.empty())
        throw InputError(device.where + ": a NIC with a 'simulator' needs 'evidence: simulation'");
    }
    return;
  }
  for (auto& device : testbed.devices) {
    require_simulated_nic(device, testbed);
    device.counter_age = {};
  }
  for (auto& port : testbed.ports) {
    if (port.cabled_to.empty() || !port.speed || !port.dpdk.empty() || !port.host.empty()) {
      throw InputError(port.where + ": a port of a simulation has 'cabled-to' and the design's " +
                       "'speed', and no 'dpdk' or 'host'");
    }
    port.timestamp_error = {};
    port.sees_pause = true;
  }
  testbed.tester.link_timeout = simulated_link_timeout;
  testbed.settings.is_for_simulation = true;
}

}  // namespace wireproof
