#include "engine/peers/planes/fabric_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "generators/mrc/profiles.h"

namespace wireproof {
namespace {

constexpr std::size_t most_paths = 64;

/// The low bits of the port pick the first hop, as switch/paths/structured has it, and the flow
/// label holds the rest of the count.
std::vector<Entropy> structured_entropies(std::size_t count) {
  const std::vector<EntropyField> fields{
      {.initial = 0x100, .mask = 0xff, .most = 0xff},
      {.initial = first_dynamic_port, .mask = 0xfff, .most = 0xfff}};
  std::vector<Entropy> all;
  for (const auto compact : compact_entropies(fields, count)) {
    const auto bytes = expand_entropy(fields, compact);
    all.push_back({.source_port = load<std::uint16_t>(bytes, 2),
                   .flow_label = load<std::uint16_t>(bytes, 0)});
  }
  return all;
}

std::vector<IpAddress> containers_for(const Testbed& testbed, const FabricMap::Path& path,
                                      const PortConfig& to) {
  std::vector<std::uint16_t> usids;
  for (const auto& hop : path) usids.push_back(hop.device->usid.value());
  usids.push_back(to.usid.value());
  return usid_containers(testbed.usid_block, usids);
}

}  // namespace

std::vector<PlayedHost> endpoints_of(const Testbed& testbed, std::size_t least) {
  std::vector<PlayedHost> all;
  std::map<std::string, std::size_t> places;
  for (const auto& port : testbed.ports) {
    if (port.endpoint.empty()) continue;
    if (places.emplace(port.endpoint, all.size()).second) all.push_back({.name = port.endpoint});
    all[places.at(port.endpoint)].ports.push_back(&port);
    if (port.cabled_to.empty())
      throw Unsupported("the port " + port.name + " is not 'cabled-to' a switch");
  }
  if (all.size() < least)
    throw Unsupported(
        fmt::format("it needs {} endpoints, and the testbed's ports make {}", least, all.size()));
  for (const auto& endpoint : all) {
    if (endpoint.ports.size() != all.front().ports.size())
      throw Unsupported("the endpoints have different numbers of ports");
  }
  return all;
}

FabricMap::FabricMap(const Testbed& testbed) {
  for (const auto& device : testbed.devices) neighbours_[devices_[device.name] = &device];
  for (const auto& link : testbed.links) {
    if (link.ends.size() != 2) continue;
    const auto* a = device(link.ends[0].device);
    const auto* b = device(link.ends[1].device);
    neighbours_[a].push_back({b, &link});
    neighbours_[b].push_back({a, &link});
  }
}

std::vector<FabricMap::Path> FabricMap::paths(const PortConfig& from, const PortConfig& to) const {
  const auto* last = device(to.cabled_to);
  std::map<const DeviceConfig*, std::size_t> distance{{last, 0}};
  std::vector order{last};
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const auto& hop : neighbours(order[i])) {
      if (distance.emplace(hop.device, distance.at(order[i]) + 1).second)
        order.push_back(hop.device);
    }
  }
  const auto* first = device(from.cabled_to);
  if (!distance.contains(first))
    throw Unsupported(
        fmt::format("no declared links lead from the port {} to {}", from.name, to.name));
  std::vector<Path> found{{{first, nullptr}}};
  for (auto left = distance.at(first); left-- > 0;) {
    std::vector<Path> longer;
    for (const auto& path : found) {
      for (const auto& hop : neighbours(path.back().device)) {
        if (distance.at(hop.device) == left && longer.size() < most_paths)
          longer.emplace_back(path).push_back(hop);
      }
    }
    found = longer;
  }
  return found;
}

std::size_t FabricMap::count_paths(const PortConfig& from, const PortConfig& to) const {
  try {
    return paths(from, to).size();
  } catch (const Unsupported&) {
    return 1;
  }
}

bool has_usids(const Testbed& testbed) {
  const auto port_has_one = [](const PortConfig& port) {
    return port.endpoint.empty() || (port.usid && port.ip.contains(IpVersion::v6));
  };
  return std::ranges::all_of(testbed.ports, port_has_one) &&
         std::ranges::all_of(testbed.devices,
                             [](const DeviceConfig& device) { return device.usid || device.nic; });
}

EntropyPlan plan_entropies(const Testbed& testbed, const PlayedHost& from, const PlayedHost& to,
                           EntropyMode mode, std::size_t count) {
  const auto planes = from.ports.size();
  EntropyPlan plan{mode == EntropyMode::structured ? structured_entropies(count)
                                                   : hashed_entropies(count)};
  // Each plane gets a run of values, so that their low bits sweep its paths.
  for (std::size_t i = 0; i < count; ++i) plan.there[i].plane = i * planes / count;
  plan.back = plan.there;
  const FabricMap map(testbed);
  std::vector<std::vector<FabricMap::Path>> paths(planes);
  for (std::size_t i = 0; i < count; ++i) {
    const auto plane = plan.there[i].plane;
    if (mode == EntropyMode::srv6 && paths[plane].empty())
      paths[plane] = map.paths(*from.ports[plane], *to.ports[plane]);
    const auto choice = mode == EntropyMode::srv6 ? i % paths[plane].size() : 0;
    plan.plot_keys.push_back(plane << 32 | choice << 16 | i);
    if (mode != EntropyMode::srv6) continue;
    const auto& path = paths[plane][choice];
    plan.there[i].segments = containers_for(testbed, path, *to.ports[plane]);
    plan.back[i].segments =
        containers_for(testbed, {path.rbegin(), path.rend()}, *from.ports[plane]);
  }
  return plan;
}

}  // namespace wireproof
