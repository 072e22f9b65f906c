#include "harness/config/testbed.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/nearest.h"

namespace wireproof {
namespace {

template <class Entry>
const Entry& by_role(const std::vector<Entry>& entries, const std::string& role, const char* kind) {
  std::vector<std::string> known;
  for (const auto& entry : entries) {
    if (entry.name == role || std::ranges::count(entry.roles, role) != 0) return entry;
    known.push_back(entry.name);
    known.insert(known.end(), entry.roles.begin(), entry.roles.end());
  }
  throw Unsupported(fmt::format("the testbed has no {} with the name or role '{}'{}", kind, role,
                                nearest_hint(role, known)));
}

}  // namespace

std::string own_host_name() {
  utsname system{};
  uname(&system);
  const std::string name = system.nodename;
  return name.substr(0, name.find('.'));
}

bool PortConfig::is_on_this_host() const { return host.empty() || host == own_host_name(); }

Unsupported lack_of_own_port(const PortConfig& port) {
  return Unsupported{
      fmt::format("it needs the port {} on the leading tester host, which is {}, and {} has it",
                  port.name, own_host_name(), port.host)};
}

std::vector<PortConfig> Testbed::own_ports() const {
  auto own = ports;
  std::erase_if(own, [](const PortConfig& port) { return !port.is_on_this_host(); });
  return own;
}

const PortConfig& Testbed::port(const std::string& role) const {
  return by_role(ports, role, "port");
}

std::vector<std::string> Testbed::device_names() const {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const auto& each : devices) names.push_back(each.name);
  return names;
}

const DeviceConfig& Testbed::device(const std::string& role) const {
  return by_role(devices, role, "device");
}

const LinkConfig& Testbed::link(const std::string& role) const {
  return by_role(links, role, "link");
}

const LinkConfig& Testbed::cable_of(const PortConfig& port) const {
  const auto found = std::ranges::find(cables, port.name, &LinkConfig::name);
  if (found == cables.end()) throw Unsupported("the port " + port.name + " names no interface");
  return *found;
}

}  // namespace wireproof
