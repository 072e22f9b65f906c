#pragma once

#include <deque>

#include "engine/core/old_port_group.h"

namespace wireproof {

/// A tester port on which a script sends whole frames, and reads those that come for it.
class ScriptPort final : public Task {
 public:
  /// `trail` keeps the latest frames of all the ports.
  ScriptPort(CaseContext& context, const PortConfig& port, std::deque<EvidenceFrame>& trail);

  const PortConfig& config() const { return group_.config(0); }
  /// An IP packet with no payload, from this port's address by way of its next hop.
  Buffer bare_frame(const IpAddress& destination);
  /// Returns when the port has taken it.
  Time send(Buffer frame);
  /// The oldest frame that was not yet taken.
  std::optional<EvidenceFrame> receive(Time deadline);
  /// How the tester itself fell short, or "". It discards what has not been read.
  std::string shortfall();

  Time poll() override;

 private:
  void remember(EvidenceFrame frame);

  Rig& rig_;
  OldPortGroup group_;
  std::deque<EvidenceFrame>& trail_;
  PortLosses before_;
  std::size_t overflow_ = 0;
  std::deque<EvidenceFrame> inbox_;
  std::map<IpAddress, EthernetHeader> links_;
};

}  // namespace wireproof
