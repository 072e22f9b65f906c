#pragma once

#include <deque>

#include "engine/wire/wire_lane.h"

namespace wireproof {

/// The tester as a wire between two NICs. It works whenever the case waits, and tells the attempt's
/// watch of any delay that it adds without being asked to.
class ImpairingWire {
 public:
  using Ports = WireLane::Ports;

  /// Joins each of the `near` ports to the `far` port of the same plane. The `lanes` share the
  /// ports' queues, so no port may have fewer. Throws Unsupported or Inconclusive, as the other
  /// constructor does.
  ImpairingWire(Attempt& attempt, const Ports& near, const Ports& far, const WireInspector& inspect,
                std::size_t lanes = 1);
  /// Joins the NIC with the address `nic` to a host that must outlive the wire.
  ImpairingWire(Attempt& attempt, const PortConfig& near, const IpAddress& nic, PlayedNic& far,
                const WireInspector& inspect);

  /// Calls `wait` with the lanes on the packet threads, if there are several lanes. Meanwhile the
  /// case must leave alone whatever the inspector uses.
  void spread_during(const std::function<void()>& wait);
  /// Waits for this long, and then until the ports have handed over what arrived in that time.
  void listen_for(Duration time);
  /// Returns how many pause frames have arrived. Like a bridge, the wire forwards none.
  std::uint64_t pause_frames() const;

 private:
  void attend_lanes();

  Loop& loop_;
  std::deque<WireLane> lanes_;
  std::vector<std::unique_ptr<RunningTasks>> running_;
};

}  // namespace wireproof
