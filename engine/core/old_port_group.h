#pragma once

#include <deque>

#include "harness/run/case.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {

/// The tester's ports of one host that it plays, or towards one: a port for each plane. Frames wait
/// here until their port takes them.
class OldPortGroup {
 public:
  /// With `answers`, each port answers its neighbours, for the first port's addresses too.
  OldPortGroup(CaseContext& context, const std::vector<const PortConfig*>& ports, bool answers);

  std::size_t size() const { return planes_.size(); }
  const PortConfig& config(std::size_t plane) const { return *planes_.at(plane).config; }
  Port& port(std::size_t plane) const { return *planes_.at(plane).port; }

  /// Finds on each plane the MAC address by which `destination` is reached. Nothing else may be
  /// reading the ports. Throws Inconclusive.
  void resolve(const IpAddress& destination);
  /// The same for each port's gateway.
  void resolve_gateways(IpVersion version);
  const EthernetHeader& link(std::size_t plane) const { return planes_.at(plane).link; }

  /// Returns whether more may be waiting.
  bool read(const std::function<void(std::size_t plane, const RxFrame&)>& take);
  void send(std::size_t plane, Buffer frame);
  /// Leaves it for `flush`, which sends in bursts.
  void queue(std::size_t plane, Buffer frame);
  /// Returns the planes on which nothing waits, as a mask.
  unsigned flush();
  unsigned all_planes() const { return (1U << size()) - 1; }

  // Both discard what waits in the ports, so nothing may be polling them.
  void reset_losses() { losses_before_ = unread(); }
  /// How many frames the ports themselves have lost since then.
  std::uint64_t own_losses() const { return unread() - losses_before_; }

 private:
  struct Plane {
    const PortConfig* config;
    Port* port;
    NeighbourEndpoint neighbour;
    FrameLog* log;
    EthernetHeader link;
    std::deque<Buffer> outbox;
  };

  bool flush(Plane& plane);
  std::uint64_t unread() const;

  Rig& rig_;
  bool answers_;
  std::vector<Plane> planes_;
  std::uint64_t losses_before_ = 0;
};

}  // namespace wireproof
