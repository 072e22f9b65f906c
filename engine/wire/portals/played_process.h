#pragma once

#include "engine/wire/impairing_wire.h"
#include "generators/portals/portals_process.h"
#include "harness/devices/portals_host.h"

namespace wireproof {

/// A Portals process that the tester plays on one of its ports, in the Portails4 format. A script
/// calls it as it calls a host's agent.
class PlayedProcess final : public PortalsHost, public PlayedNic {
 public:
  PlayedProcess(Loop& loop, const PortConfig& port) : loop_(loop), port_(port) {}

  PtlLines perform(const PtlLines& calls) override;
  void close() override { process_.reset(); }

  void receive(const IpPacket& packet, Time now) override;
  std::optional<Buffer> next(Time now) override;
  Time timer() const override { return process_ ? process_->timer() : never; }

 private:
  Loop& loop_;
  const PortConfig& port_;
  std::optional<PortalsProcess> process_;
};

}  // namespace wireproof
