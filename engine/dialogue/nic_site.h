#pragma once

#include "harness/devices/nic_traits.h"
#include "harness/run/rig.h"

namespace wireproof {

enum class Side { requester, responder };

/// A NIC, with the tester port that is cabled to it.
struct NicSite {
  /// By name or role. Throws Unsupported.
  NicSite(const Rig& rig, const std::string& role);

  /// Throws Unsupported.
  const IpAddress& address(IpVersion version) const;
  /// Whether both the NIC and its port have an address of this version.
  bool has(IpVersion version) const {
    return config.ip.contains(version) && port.ip.contains(version);
  }
  /// The first call asks the NIC's host, and so must not come from a packet path or a plan.
  const NicTraits& traits() const;
  /// The exponent that the NIC will really use.
  std::uint32_t timeout(std::uint32_t exponent) const {
    return std::max(exponent, traits().timeout_floor);
  }
  /// Returns the transport timeout that the NIC uses when it is given this exponent.
  Duration timeout_for(std::uint32_t exponent) const;
  /// Its name, firmware and traits, for the report.
  std::string description() const;
  /// Throws MissingCapability if the host reports less than the testbed declares.
  void require_declared() const;

  bool is_simulated() const { return !config.simulator.empty(); }
  /// Returns whether the NIC has a verb. It may ask the NIC's host.
  bool has(Verb verb) const;
  /// Returns the NIC's smallest PMTU that is at least `wanted`, or else its largest.
  std::uint32_t pmtu_for(std::uint32_t wanted) const;
  /// Returns whether an adapter makes this part of the NIC's packets. See `NicInfo::made_up`.
  bool has_made_up(const std::string& part) const;

  // Each of these throws Unsupported if the NIC declares that it lacks what a case needs.
  void need(Side side) const;
  void need(Verb verb) const;
  void need_pmtu(std::uint32_t pmtu) const;
  void need_queue_pairs(std::size_t count) const;
  void need_completions() const;
  void need_memory() const;

  const DeviceConfig& device;
  const NicConfig& config;
  const PortConfig& port;
  Nic& host;
  std::vector<const PortConfig*> ports;  ///< with MRC, one for each plane

 private:
  mutable std::optional<NicTraits> traits_;
};

/// Queue pairs that are destroyed with this object. One that is left would keep resending.
class OwnedQueuePairs {
 public:
  OwnedQueuePairs() = default;
  OwnedQueuePairs(const OwnedQueuePairs&) = delete;
  OwnedQueuePairs& operator=(const OwnedQueuePairs&) = delete;
  ~OwnedQueuePairs();

  QpHandle create(Nic& host, const QpShape& shape);
  void destroy_all();
  std::size_t size() const { return pairs_.size(); }

 private:
  std::vector<std::pair<Nic*, std::uint32_t>> pairs_;
};

/// Returns the longest that a simulated design may take to move so many bytes.
inline Duration time_for_a_design(std::uint64_t bytes, BitRate line_rate) {
  constexpr double least_share_of_line_rate = 0.05;
  return from_seconds(wire_bits(bytes) / (least_share_of_line_rate * line_rate.bps));
}

}  // namespace wireproof
