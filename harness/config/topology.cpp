#include "harness/config/topology.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr std::size_t most_generated = 16384;
constexpr unsigned first_leaf_usid = 0x1000;
constexpr unsigned first_spine_usid = 0x2000;
constexpr unsigned first_endpoint_usid = 0x4000;

struct Shape {
  unsigned planes;
  unsigned leaves;
  unsigned spines;
  unsigned per_leaf;
};

std::string switch_name(unsigned plane, const char* tier, unsigned number) {
  return fmt::format("p{}-{}{}", plane, tier, number);
}

void add_switches(Testbed& testbed, const Shape& shape, unsigned plane, DeviceConfig device) {
  const auto add = [&](const char* tier, unsigned number, unsigned usid) {
    device.name = switch_name(plane, tier, number);
    device.usid = static_cast<std::uint16_t>(usid + number);
    testbed.devices.push_back(device);
  };
  for (unsigned leaf = 1; leaf <= shape.leaves; ++leaf) add("leaf", leaf, first_leaf_usid);
  for (unsigned spine = 1; spine <= shape.spines; ++spine) add("spine", spine, first_spine_usid);
  for (unsigned leaf = 1; leaf <= shape.leaves; ++leaf) {
    for (unsigned spine = 1; spine <= shape.spines; ++spine) {
      testbed.links.push_back(
          {{fmt::format("p{}-leaf{}-spine{}", plane, leaf, spine), {}, device.where},
           {{switch_name(plane, "leaf", leaf), fmt::format("spine{}", spine)},
            {switch_name(plane, "spine", spine), fmt::format("leaf{}", leaf)}}});
    }
  }
}

void add_endpoint(Testbed& testbed, const Shape& shape, unsigned number, PortConfig port) {
  const auto leaf = (number - 1) / shape.per_leaf + 1;
  port.endpoint = port.interface = fmt::format("e{}", number);
  port.usid = static_cast<std::uint16_t>(first_endpoint_usid + number);
  port.ip[IpVersion::v6] = {Prefix::parse(fmt::format("2001:2:0:{:x}::{:x}/64", leaf, number + 1)),
                            IpAddress::parse(fmt::format("2001:2:0:{:x}::1", leaf))};
  for (unsigned plane = 1; plane <= shape.planes; ++plane) {
    port.name = fmt::format("e{}-p{}", number, plane);
    port.cabled_to = switch_name(plane, "leaf", leaf);
    testbed.ports.push_back(port);
  }
}

}  // namespace

void add_topology(Testbed& testbed, const Node& topology, const PortConfig& port,
                  const DeviceConfig& device) {
  const Shape shape{topology["planes"].number(), topology["leaves"].number(),
                    topology["spines"].number(), topology["endpoints-per-leaf"].number()};
  if (testbed.evidence != "model" || !testbed.ports.empty() || !testbed.devices.empty()) {
    topology.refuse("is for a model, in place of its ports, devices and links");
  }
  if (shape.planes * shape.leaves * std::max(shape.spines, shape.per_leaf) > most_generated) {
    topology.refuse(fmt::format("may have at most {} ports, and as many links", most_generated));
  }
  auto each_port = port;
  auto each_device = device;
  each_port.where = each_device.where = topology.where;
  each_port.speed = topology["speed"].as(parse_bit_rate);
  each_port.mtu = topology["mtu"].number<std::uint16_t>();
  each_port.timestamp_error = 0s;
  for (unsigned plane = 1; plane <= shape.planes; ++plane)
    add_switches(testbed, shape, plane, each_device);
  for (unsigned number = 1; number <= shape.leaves * shape.per_leaf; ++number)
    add_endpoint(testbed, shape, number, each_port);
}

}  // namespace wireproof
