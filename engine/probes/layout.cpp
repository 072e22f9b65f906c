#include "engine/probes/layout.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof::layout {
namespace {

constexpr std::size_t most_pins = 8;

std::vector<Uplink> links_at(const Testbed& testbed, const std::string& device,
                             const std::string& but_to) {
  std::vector<Uplink> links;
  for (const auto& link : testbed.links) {
    const auto own = std::ranges::find(link.ends, device, &LinkEnd::device);
    if (own == link.ends.end() || std::ranges::count(link.ends, but_to, &LinkEnd::device) != 0)
      continue;
    links.push_back({&link, own->interface});
  }
  if (links.size() < 2)
    throw Unsupported("the testbed declares no two links onwards from " + device);
  return links;
}

}  // namespace

IpAddress tenant(IpVersion version) {
  return IpAddress::parse(version == IpVersion::v4 ? "198.19.0.9" : "2001:db8:d::9");
}

std::vector<IpAddress> onward_segments(std::size_t count) {
  std::vector<IpAddress> segments;
  while (segments.size() < count)
    segments.push_back(IpAddress::parse(fmt::format("2001:db8:f::{:x}", segments.size() + 1)));
  return segments;
}

IpAddress steered(IpVersion version, SrhForm form, std::size_t length) {
  const auto number = (form == SrhForm::full ? 200 : 210) + length;
  return IpAddress::parse(version == IpVersion::v4 ? fmt::format("198.19.{}.0", number)
                                                   : fmt::format("2001:db8:e:{}::", number));
}

const DeviceConfig& first_switch(const Testbed& testbed) {
  const auto& name = testbed.port("host1").cabled_to;
  if (name.empty() || testbed.device(name).nic)
    throw Unsupported("the port host1 is not cabled to a switch");
  return testbed.device(name);
}

const PortConfig& local_port(const Testbed& testbed, const std::string& role) {
  const auto& name = first_switch(testbed).name;
  const auto& port = testbed.port(role);
  if (port.cabled_to != name)
    throw Unsupported(fmt::format("the port {} is not cabled to {}, as host1 is", role, name));
  return port;
}

IpAddress address(const PortConfig& port, IpVersion version) {
  if (port.ip.contains(version)) return port.ip.at(version).address.address;
  throw Unsupported(
      fmt::format("the port {} has no IPv{} address", port.name, static_cast<unsigned>(version)));
}

IpVersion usual_version(const Testbed& testbed) {
  return testbed.port("host1").ip.contains(IpVersion::v4) ? IpVersion::v4 : IpVersion::v6;
}

std::vector<Uplink> uplinks(const Testbed& testbed) {
  return links_at(testbed, first_switch(testbed).name, "");
}

std::vector<Uplink> pinned_links(const Testbed& testbed) {
  auto links = uplinks(testbed);
  links.resize(std::min(links.size(), most_pins));
  return links;
}

std::vector<Uplink> second_tier(const Testbed& testbed) {
  return links_at(testbed, testbed.device("spine").name, first_switch(testbed).name);
}

std::vector<std::string> interfaces(const std::vector<Uplink>& links) {
  std::vector<std::string> names;
  names.reserve(links.size());
  for (const auto& link : links) names.push_back(link.interface);
  return names;
}

}  // namespace wireproof::layout
