#pragma once

#include "engine/dialogue/mrc/received_mrc.h"
#include "harness/config/mrc_config.h"

namespace wireproof {

/// Holds every packet of an MRC NIC to its UDP port and to the DSCPs that the testbed declares.
/// The rules for captures cannot do that, since they have no testbed.
class DeclaredHeaders {
 public:
  explicit DeclaredHeaders(const MrcConfig& config) : config_(config) {}

  /// `udp_port` is the port that the tester sends to.
  void check(const ReceivedMrc& packet, std::uint16_t udp_port);
  /// Returns whether the NIC's probes had the control class, if it sent any and the classes differ.
  std::optional<bool> probes_are_control() const { return probes_are_control_; }
  /// Adds the findings on MRC-WIRE-03 and MRC-QOS-01.
  void conclude(WireMonitor& monitor) const;

 private:
  /// What the packets so far have shown of one rule.
  struct Tally {
    std::size_t packets = 0;
    std::optional<Finding> first_breach;
  };

  std::vector<std::uint8_t> allowed_dscps(const MrcHeaders& packet) const;

  const MrcConfig& config_;
  std::uint16_t udp_port_ = 0;
  Tally ports_;
  Tally dscps_;
  std::optional<bool> probes_are_control_;
};

}  // namespace wireproof
