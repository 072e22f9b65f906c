#include "harness/config/topology.h"

#include <fmt/format.h>

namespace wireproof {
namespace {

constexpr std::size_t most_generated = 16384;
constexpr unsigned first_leaf_usid = 0x1000;
constexpr unsigned first_spine_usid = 0x2000;
constexpr unsigned first_endpoint_usid = 0x8000;

/// Lists the switches and links of one plane.
class PlaneBuilder {
 public:
  explicit PlaneBuilder(const Node& node) : node_(node) {}

  Topology plane;

  void leaf_spine(const std::string& pod = "") {
    const auto first = plane.edges.size();
    for (unsigned leaf = 1; leaf <= count("leaves"); ++leaf)
      add(plane.edges, fmt::format("{}leaf{}", pod, leaf));
    for (unsigned spine = 1; spine <= count("spines"); ++spine)
      add(plane.others, fmt::format("{}spine{}", pod, spine));
    for (auto leaf = first; leaf < plane.edges.size(); ++leaf) {
      for (unsigned spine = 1; spine <= count("spines"); ++spine)
        join(plane.edges[leaf], fmt::format("{}spine{}", pod, spine));
    }
  }

  /// The spines of one number, in all the pods, share cores of their own.
  void fat_tree() {
    for (unsigned pod = 1; pod <= count("pods"); ++pod) leaf_spine(fmt::format("pod{}-", pod));
    for (unsigned core = 0; core < count("spines") * count("cores-per-spine"); ++core) {
      add(plane.others, fmt::format("core{}", core + 1));
      for (unsigned pod = 1; pod <= count("pods"); ++pod) {
        join(fmt::format("pod{}-spine{}", pod, core / count("cores-per-spine") + 1),
             plane.others.back());
      }
    }
  }

  /// Each group is a full mesh, and its switches take its links to the other groups in turn.
  void dragonfly() {
    const auto size = count("leaves");
    const auto name = [&](unsigned group, unsigned index) {
      return fmt::format("group{}-leaf{}", group + 1, index % size + 1);
    };
    for (unsigned group = 0; group < count("groups"); ++group) {
      for (unsigned i = 0; i < size; ++i) {
        add(plane.edges, name(group, i));
        for (unsigned earlier = 0; earlier < i; ++earlier)
          join(name(group, earlier), name(group, i));
      }
      for (unsigned earlier = 0; earlier < group; ++earlier)
        join(name(earlier, group - 1), name(group, earlier));
    }
  }

  /// Each switch is joined to every other that differs from it along just one axis.
  void mesh() {
    const auto& dimensions = node_.items("dimensions");
    if (dimensions.empty()) node_.refuse("a mesh needs 'dimensions'");
    const auto name = [](const std::vector<unsigned>& place) {
      return fmt::format("node{}", fmt::join(place, "-"));
    };
    // Moves to the next place, with the last axis the fastest. Returns false after the last place.
    const auto advance = [&](std::vector<unsigned>& place) {
      for (auto axis = place.size(); axis-- != 0;) {
        if (++place[axis] <= dimensions[axis].number()) return true;
        place[axis] = 1;
      }
      return false;
    };
    std::vector<unsigned> place(dimensions.size(), 1);
    do {
      add(plane.edges, name(place));
      for (std::size_t axis = 0; axis < place.size(); ++axis) {
        for (auto other = place; --other[axis] != 0;) join(name(other), name(place));
      }
    } while (advance(place));
  }

 private:
  unsigned count(const char* key) const {
    if (node_.find(key) == nullptr)
      node_.refuse(fmt::format("a {} needs '{}'", node_["kind"].text, key));
    return node_[key].number();
  }

  void require_room(std::size_t count) const {
    if (count * node_["planes"].number() > most_generated) {
      node_.refuse(fmt::format("may have at most {} ports, and as many links", most_generated));
    }
  }

  void add(std::vector<std::string>& switches, const std::string& name) {
    switches.push_back(name);
    require_room(plane.edges.size() * count("endpoints-per-leaf"));
  }

  void join(const std::string& a, const std::string& b) {
    plane.links.emplace_back(a, b);
    require_room(plane.links.size());
  }

  const Node& node_;
};

void add_plane(Testbed& testbed, const std::string& prefix, DeviceConfig device,
               std::optional<BitRate> link_speed) {
  const auto& plane = testbed.topology.value();
  const auto add = [&](const std::vector<std::string>& names, unsigned usid) {
    for (const auto& name : names) {
      device.name = prefix + name;
      device.usid = static_cast<std::uint16_t>(++usid);
      testbed.devices.push_back(device);
    }
  };
  add(plane.edges, first_leaf_usid);
  add(plane.others,
      first_spine_usid + (plane.edges.size() >= first_leaf_usid ? most_generated : 0));
  for (const auto& [a, b] : plane.links) {
    testbed.links.push_back({{fmt::format("{}{}-{}", prefix, a, b), {}, device.where},
                             {{prefix + a, b}, {prefix + b, a}},
                             {},
                             link_speed});
  }
}

/// Adds a port on each plane for the endpoint with this number, which counts from 1. Each leaf has
/// a subnet of its own.
void add_endpoint(Testbed& testbed, unsigned number, PortConfig port) {
  const auto& topology = testbed.topology.value();
  const auto leaf = (number - 1) / topology.endpoints_per_edge + 1;
  const auto subnet = fmt::format("10.{}.{}", leaf / 256, leaf % 256);
  port.endpoint = port.interface = fmt::format("e{}", number);
  port.usid = static_cast<std::uint16_t>(first_endpoint_usid + number);
  port.ip[IpVersion::v6] = {Prefix::parse(fmt::format("2001:2:0:{:x}::{:x}/64", leaf, number + 1)),
                            IpAddress::parse(fmt::format("2001:2:0:{:x}::1", leaf))};
  port.ip[IpVersion::v4] = {
      Prefix::parse(
          fmt::format("{}.{}/24", subnet, (number - 1) % topology.endpoints_per_edge + 2)),
      IpAddress::parse(subnet + ".1")};
  for (unsigned plane = 1; plane <= topology.planes; ++plane) {
    port.name = topology.planes == 1 ? port.endpoint : fmt::format("e{}-p{}", number, plane);
    port.cabled_to = topology.prefix(plane) + topology.edges[leaf - 1];
    testbed.ports.push_back(port);
  }
}

}  // namespace

Topology read_topology(const Node& topology) {
  PlaneBuilder builder(topology);
  const auto& kind = topology["kind"].text;
  if (kind == "leaf-spine" || kind == "multi-plane") builder.leaf_spine();
  if (kind == "fat-tree") builder.fat_tree();
  if (kind == "dragonfly") builder.dragonfly();
  if (kind == "mesh") builder.mesh();
  auto made = std::move(builder.plane);
  made.kind = kind;
  made.planes = topology["planes"].number();
  made.endpoints_per_edge = topology["endpoints-per-leaf"].number();
  return made;
}

void add_topology(Testbed& testbed, const Node& topology, const PortConfig& port,
                  const DeviceConfig& device) {
  if (!testbed.ports.empty() || !testbed.devices.empty())
    topology.refuse("takes the place of a model's ports, devices and links");
  if (topology.find("speed") == nullptr) topology.refuse("needs 'speed' in a model");
  auto each_port = port;
  auto each_device = device;
  each_port.where = each_device.where = topology.where;
  each_port.speed = topology["speed"].as(parse_bit_rate);
  each_port.mtu = topology["mtu"].number<std::uint16_t>();
  each_port.timestamp_error = 0s;
  const auto& shape = testbed.topology.value();
  for (unsigned plane = 1; plane <= shape.planes; ++plane) {
    add_plane(testbed, shape.prefix(plane), each_device,
              topology.maybe("link-speed", parse_bit_rate));
  }
  for (unsigned number = 1; number <= shape.edges.size() * shape.endpoints_per_edge; ++number)
    add_endpoint(testbed, number, each_port);
  if (!testbed.links.empty()) testbed.links.front().roles = {"uplink"};
  if (!shape.others.empty()) testbed.devices[shape.edges.size()].roles = {"spine"};
}

std::vector<std::string> cabling_differences(const Testbed& testbed) {
  const auto& shape = testbed.topology.value();
  std::map<std::string, std::string> devices;  // The key is a name or a role.
  for (const auto& device : testbed.devices) {
    devices[device.name] = device.name;
    for (const auto& role : device.roles) devices[role] = device.name;
  }
  std::set<std::string> found;
  const auto device_for = [&](const std::string& name) {
    if (!devices.contains(name)) found.insert("no device has the name or role " + name);
    return devices.contains(name) ? devices[name] : "";
  };
  std::set<std::pair<std::string, std::string>> expected;
  std::set<std::string> edges;
  for (unsigned plane = 1; plane <= shape.planes; ++plane) {
    for (const auto& edge : shape.edges) edges.insert(device_for(shape.prefix(plane) + edge));
    for (const auto& [a, b] : shape.links)
      expected.insert(
          std::minmax({device_for(shape.prefix(plane) + a), device_for(shape.prefix(plane) + b)}));
  }
  auto missing = expected;
  for (const auto& link : testbed.links) {
    if (link.ends.size() != 2) continue;
    const std::pair<std::string, std::string> ends =
        std::minmax(link.ends[0].device, link.ends[1].device);
    missing.erase(ends);
    if (!expected.contains(ends))
      found.insert(fmt::format("the link {} joins {} and {}, which a {} does not", link.name,
                               ends.first, ends.second, shape.kind));
  }
  for (const auto& [a, b] : missing) {
    if (!a.empty()) found.insert(fmt::format("no link joins {} and {}", a, b));
  }
  for (const auto& port : testbed.ports) {
    if (!port.cabled_to.empty() && !edges.contains(port.cabled_to))
      found.insert(
          fmt::format("the port {} is cabled to {}, which is no leaf", port.name, port.cabled_to));
  }
  return {found.begin(), found.end()};
}

}  // namespace wireproof
