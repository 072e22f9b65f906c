#pragma once

#include "harness/config/testbed.h"
#include "harness/wire/mrc/entropy.h"

namespace wireproof {

/// The tester's ports that make one MRC endpoint, in the order of their planes.
struct Endpoint {
  std::string name;
  std::vector<const PortConfig*> ports;
};

/// Throws Unsupported if there are fewer than `least`, or they differ in their number of ports.
std::vector<Endpoint> endpoints_of(const Testbed& testbed, std::size_t least);

/// Which switch is cabled to which.
class FabricMap {
 public:
  struct Hop {
    const DeviceConfig* device;
    const LinkConfig* link;  ///< that leads to it; null for the first of a path
  };
  using Path = std::vector<Hop>;

  explicit FabricMap(const Testbed& testbed);

  const DeviceConfig* device(const std::string& name) const { return devices_.at(name); }
  const std::vector<Hop>& neighbours(const DeviceConfig* device) const {
    return neighbours_.at(device);
  }
  /// Up to 64 of the shortest. Throws Unsupported if the declared links give none.
  std::vector<Path> paths(const PortConfig& from, const PortConfig& to) const;

 private:
  std::map<std::string, const DeviceConfig*> devices_;
  std::map<const DeviceConfig*, std::vector<Hop>> neighbours_;
};

enum class EntropyMode { ecmp, structured, srv6 };

/// Whether every switch and every endpoint's port declares its uSID.
bool has_usids(const Testbed& testbed);

/// The entropy values of one connection: there, and back along the same switches.
struct EntropyPlan {
  std::vector<Entropy> there;
  std::vector<Entropy> back;
  std::vector<std::uint64_t> plot_keys;  ///< which keep those of one plane and one path together
};
EntropyPlan plan_entropies(const Testbed& testbed, const Endpoint& from, const Endpoint& to,
                           EntropyMode mode, std::size_t count);

}  // namespace wireproof
