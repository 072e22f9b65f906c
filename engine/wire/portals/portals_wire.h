#pragma once

#include "checkers/transports.h"
#include "engine/core/old_port_group.h"
#include "generators/portals/portals_process.h"

namespace wireproof {

/// What the tester's ports do while two Portals processes talk. Between two hosts it passes their
/// frames; facing one, it is the other process. It can impair frames of any format, and holds those
/// of Portails4 to that one's rules. It works whenever the case waits.
class PortalsWire final : public Task, public PortalsHost {
 public:
  /// With one host, the tester's process is reached through `perform`.
  PortalsWire(CaseContext& context, const std::vector<const DeviceConfig*>& hosts);

  PtlLine impairment;
  std::uint64_t hits = 0;
  TransportCheckers checkers;

  Time poll() override;
  PtlLines perform(const PtlLines& calls) override;
  void close() override { process_.reset(); }

  /// How many frames the tester's own ports have lost since it was made.
  std::uint64_t own_losses() const;

 private:
  /// From one side towards the other. The tester's process is side 1.
  void pass(std::size_t from, Buffer frame, Time now);
  void deliver(std::size_t from, const Buffer& frame, Time now);

  CaseContext& context_;
  Loop& loop_;
  std::vector<OldPortGroup> sides_;
  std::optional<PortalsProcess> process_;
  std::multimap<Time, std::pair<std::size_t, Buffer>> held_;
  std::size_t frames_ = 0;
};

/// Null if no tester port is cabled to it.
const PortConfig* port_facing(const DeviceConfig& device, const Testbed& testbed);

}  // namespace wireproof
