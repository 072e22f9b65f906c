#pragma once

#include "engine/peers/paced_ports.h"
#include "engine/peers/planes/plane_settings.h"
#include "harness/wire/roce/roce.h"

namespace wireproof {

/// A sender and its receiver.
using Pairing = std::pair<const Endpoint*, const Endpoint*>;

/// Transfers without end between endpoints that the tester plays, paced on each plane. It works
/// whenever the case waits, and a subclass speaks the protocol.
class PlaneTraffic : public Task {
 public:
  /// Payload that has been placed, and time that the tester lost, up to a moment.
  struct Mark {
    Time time;
    std::vector<std::uint64_t> bytes;  ///< by transfer
    Duration stalled{};
  };
  Mark mark() const;
  /// As a percentage of what the sender's ports could carry at its pace, with `planes` of them.
  Estimate goodput(std::size_t transfer, const Mark& from, const Mark& to,
                   std::optional<std::size_t> planes = {}) const;
  /// The goodput of the first transfer against time, in b/s.
  Series goodput_series(const std::string& label) const;
  /// How many frames the tester's own ports have lost. Call it once the traffic is stopped.
  std::uint64_t own_losses() const;
  std::size_t plane_count() const { return hosts_.front().ports.size(); }

  Time poll() final;

 protected:
  struct Host {
    const Endpoint* endpoint;
    PacedPorts ports;
    unsigned up = 0;
  };
  struct Outgoing {
    std::size_t plane = 0;
    Buffer frame;
  };

  /// `overhead` is what the mean packet adds to its payload, above Ethernet.
  PlaneTraffic(CaseContext& context, const PlaneSettings& settings,
               const std::vector<Pairing>& pairings, std::size_t overhead);

  virtual void take(std::size_t host, std::size_t plane, const RxFrame& frame) = 0;
  virtual std::optional<Outgoing> next(std::size_t host, unsigned ready, Time now) = 0;
  /// Takes completions and posts more.
  virtual void tend(Time now) = 0;
  virtual Time timer() const = 0;
  virtual std::uint64_t placed_bytes(std::size_t transfer) const = 0;
  virtual void ports_changed(std::size_t /*host*/, unsigned /*up*/, Time /*now*/) {}

  IpAddress address(std::size_t host) const {
    return hosts_[host].endpoint->ports.front()->ip.at(version_).address.address;
  }
  double total_bps(std::size_t host) const;

  CaseContext& context_;
  const PlaneSettings& settings_;
  Loop& loop_;
  IpVersion version_;
  std::uint32_t pmtu_ = largest_pmtu;
  std::deque<Host> hosts_;
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;  ///< the hosts of each transfer

 private:
  std::size_t add_host(const Endpoint* endpoint, const Endpoint* other);
  Time send(std::size_t host, Time now);
  void watch_links(Time now);

  double efficiency_ = 1;
  Time start_;
  Time due_ = never;
  Time next_link_check_;
  Duration stalled_{};
  Duration sample_period_ = 20ms;
  std::vector<std::pair<Time, std::uint64_t>> samples_;
};

}  // namespace wireproof
