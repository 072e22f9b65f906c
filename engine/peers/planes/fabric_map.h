#pragma once

#include "engine/peers/host_pool.h"
#include "harness/config/testbed.h"
#include "harness/wire/mrc/entropy.h"

namespace wireproof {

/// Returns a host for each `endpoint` that the testbed's ports name. Throws Unsupported if there
/// are fewer than `least`, or they differ in their number of ports.
std::vector<PlayedHost> endpoints_of(const Testbed& testbed, std::size_t least);

/// Knows from the declared links which switch is cabled to which.
class FabricMap {
 public:
  struct Hop {
    const DeviceConfig* device;
    const LinkConfig* link;  ///< It leads to the device, and is null in a path's first hop.
  };
  using Path = std::vector<Hop>;

  explicit FabricMap(const Testbed& testbed);

  const DeviceConfig* device(const std::string& name) const { return devices_.at(name); }
  const std::vector<Hop>& neighbours(const DeviceConfig* device) const {
    return neighbours_.at(device);
  }
  /// Returns up to 64 of the shortest paths. Throws Unsupported if the declared links give none.
  std::vector<Path> paths(const PortConfig& from, const PortConfig& to) const;
  /// Returns how many of those there are, or 1 if the declared links give none.
  std::size_t count_paths(const PortConfig& from, const PortConfig& to) const;

 private:
  std::map<std::string, const DeviceConfig*> devices_;
  std::map<const DeviceConfig*, std::vector<Hop>> neighbours_;
};

enum class EntropyMode { ecmp, structured, srv6 };

/// Returns whether every switch and every endpoint's port declares its uSID.
bool has_usids(const Testbed& testbed);

/// The entropy values of one connection. Those for the way back lead along the same switches.
struct EntropyPlan {
  std::vector<Entropy> there;
  std::vector<Entropy> back;
  /// These sort the values in a plot, so that those of one plane and one path lie together.
  std::vector<std::uint64_t> plot_keys;
};
/// Deals `count` entropy values out over the planes and, with SRv6, over the paths of each.
EntropyPlan plan_entropies(const Testbed& testbed, const PlayedHost& from, const PlayedHost& to,
                           EntropyMode mode, std::size_t count);

}  // namespace wireproof
