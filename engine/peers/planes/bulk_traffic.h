#pragma once

#include "engine/peers/planes/plane_settings.h"
#include "engine/peers/tester_share.h"
#include "harness/wire/roce/roce.h"

namespace wireproof {

/// The two hosts of a transfer.
struct Pairing {
  const PlayedHost* sender = nullptr;
  const PlayedHost* receiver = nullptr;
};

/// Transfers without end between multi-plane hosts, and their goodput. A subclass attaches the
/// endpoints of its protocol and starts the pool. The traffic stops when it is destroyed.
class BulkTraffic {
 public:
  BulkTraffic(const BulkTraffic&) = delete;
  BulkTraffic& operator=(const BulkTraffic&) = delete;
  virtual ~BulkTraffic() = default;

  /// Returns the goodput of each transfer while `wait` runs, as a percentage of what the sender
  /// could carry at its pace without `dead_planes` of its planes.
  std::vector<Figure> goodput_during(const std::function<void()>& wait,
                                     std::size_t dead_planes = 0) const;
  /// Returns the goodput of the first transfer against time, in b/s.
  Series goodput_series(const std::string& label) const;
  /// Returns the bytes of payload that the transfer's receiver has placed.
  virtual std::uint64_t placed_bytes(std::size_t transfer) const = 0;
  std::size_t plane_count() const { return hosts_.front()->ports.size(); }
  /// Returns the seconds between two data packets on one plane of the first sender.
  double packet_interval() const;

 protected:
  /// An endpoint is served at least this often, so that it notices a dead link.
  static constexpr Duration service_period = 2ms;

  struct HostPair {
    HostIndex sender = 0;
    HostIndex receiver = 0;
  };

  /// `overhead` is what the mean packet adds to its payload, above Ethernet.
  BulkTraffic(Attempt& attempt, const PlaneSettings& settings, const std::vector<Pairing>& pairings,
              std::size_t overhead);

  IpAddress address(HostIndex host) const {
    return hosts_[host]->ports.front()->ip.at(version_).address.address;
  }
  /// Adds a point to the goodput series, if one is due.
  void sample_goodput(Time now);

  Attempt& attempt_;
  const PlaneSettings& settings_;
  HostPool pool_;
  std::uint32_t pmtu_ = largest_pmtu;
  std::vector<const PlayedHost*> hosts_;  ///< They are in the order of the pool.
  std::vector<HostPair> pairs_;           ///< There is one for each transfer.

 private:
  struct Sample {
    Time time;
    std::uint64_t placed_bytes = 0;
  };

  HostIndex add_host(const PlayedHost* host);

  IpVersion version_;
  double payload_share_ = 1;  ///< It is the share of the wire's bits that are payload.
  Duration sample_period_ = 20ms;
  std::vector<Sample> samples_;
};

/// Returns the IP version that the transfers of this host use.
IpVersion preferred_version(const PlayedHost& host);

}  // namespace wireproof
