#include "harness/config/bridging.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/nearest.h"

namespace wireproof {
namespace {

/// Returns the port or link that `reference` names.
template <class Entry>
const Entry& entry_called(const Node& reference, const std::vector<Entry>& entries,
                          const char* kind) {
  std::vector<std::string> names;
  for (const auto& entry : entries) {
    if (entry.name == reference.text) return entry;
    names.push_back(entry.name);
  }
  reference.refuse(fmt::format("no {} is called '{}'{}", kind, reference.text,
                               nearest_hint(reference.text, names)));
}

/// A port that is in any VLAN must be in the one that its own frames belong to.
void require_own_vlan(const PortConfig& port, const std::vector<VlanConfig>& vlans) {
  const auto holds_port = [&](const VlanConfig& vlan) { return vlan.has(port.name); };
  const auto takes_its_frames = [&](const VlanConfig& vlan) {
    if (port.vlan) return vlan.id == *port.vlan && vlan.tagged.contains(port.name);
    return vlan.untagged.contains(port.name);
  };
  if (std::ranges::none_of(vlans, holds_port) || std::ranges::any_of(vlans, takes_its_frames))
    return;
  if (port.vlan) {
    throw InputError(fmt::format("{}: the port {} has 'vlan: {}', and is not tagged in that VLAN",
                                 port.where, port.name, *port.vlan));
  }
  throw InputError(fmt::format("{}: the port {} is untagged in no VLAN, so it needs a 'vlan'",
                               port.where, port.name));
}

bool join_same_devices(const LinkConfig& one, const LinkConfig& other) {
  return std::ranges::equal(one.ends, other.ends, {}, &LinkEnd::device, &LinkEnd::device);
}

}  // namespace

void read_vlans(const std::vector<Node>& entries, Testbed& testbed) {
  std::set<std::string> untagged_anywhere;
  for (const auto& entry : entries) {
    VlanConfig vlan{.id = entry["id"].number<std::uint16_t>()};
    for (const auto& member : entry.items("tagged"))
      vlan.tagged.insert(entry_called(member, testbed.ports, "port").name);
    for (const auto& member : entry.items("untagged")) {
      const auto& name = entry_called(member, testbed.ports, "port").name;
      if (vlan.tagged.contains(name)) member.refuse(name + " is tagged in this VLAN too");
      if (!untagged_anywhere.insert(name).second)
        member.refuse(name + " is untagged in another VLAN already");
      vlan.untagged.insert(name);
    }
    if (vlan.tagged.empty() && vlan.untagged.empty())
      entry.refuse("a VLAN needs ports, under 'tagged' or 'untagged'");
    testbed.vlans.push_back(vlan);
  }
  for (const auto& port : testbed.ports) require_own_vlan(port, testbed.vlans);
}

void read_lags(const std::vector<Node>& entries, Testbed& testbed) {
  std::set<std::string> aggregated;
  for (const auto& entry : entries) {
    LagConfig lag{.name = entry["name"].text};
    const auto& members = entry.items("members");
    if (members.size() < 2) entry.refuse("a LAG needs two or more links under 'members'");
    const auto& first = entry_called(members.front(), testbed.links, "link");
    for (const auto& member : members) {
      const auto& link = entry_called(member, testbed.links, "link");
      if (!aggregated.insert(link.name).second) member.refuse(link.name + " is in a LAG already");
      if (!join_same_devices(link, first))
        member.refuse(link.name + " must have the same devices at 'a' and 'b' as " + first.name);
      lag.members.push_back(link.name);
    }
    testbed.lags.push_back(lag);
  }
}

}  // namespace wireproof
