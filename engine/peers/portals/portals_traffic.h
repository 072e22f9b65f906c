#pragma once

#include "engine/peers/portals/portals_endpoint.h"

namespace wireproof {

/// The tester's own Portals peers, on both sides of a fabric. They run whenever the case waits,
/// until this object is destroyed.
class PortalsTraffic {
 public:
  /// Starts `log` afresh, which must outlive the traffic. Throws Unsupported or Inconclusive.
  PortalsTraffic(Attempt& attempt, const std::vector<PortalsLoad>& loads, PortalsLog& log);

  /// Returns how many packets the peers have sent again.
  std::uint64_t resent() const;
  /// Posts no more, waits for the puts that are under way, and returns how many never completed.
  std::uint64_t drain(Duration timeout);

 private:
  PortalsEndpoint& endpoint_at(const PortConfig& port, const PortConfig& remote);

  Attempt& attempt_;
  PortalsLog& log_;
  std::map<const PortConfig*, PortalsEndpoint> endpoints_;
  std::map<const PortConfig*, HostIndex> hosts_;
  HostPool pool_;
};

}  // namespace wireproof
