#pragma once

#include "harness/agents/verbs.h"
#include "harness/base/fifo.h"
#include "harness/wire/mrc/entropy.h"
#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {

/// A peer that takes reading B of D9 gives this P_Key to its SACKs, NACKs and probes.
inline constexpr std::uint16_t provisioned_p_key = 0x8001;

/// What an endpoint has for all its queue pairs.
struct MrcProfile {
  std::size_t planes = 1;
  std::uint16_t port = roce_port;
  std::uint8_t data_dscp = 0;
  std::uint8_t retransmit_dscp = 0;
  std::uint8_t control_dscp = 48;
  std::optional<std::uint8_t> trimmed_dscp;
  std::optional<std::uint8_t> last_hop_dscp;
  MrcReadings readings;
  std::uint32_t sack_threshold = 4096;
  std::size_t most_out_of_order = SIZE_MAX;
  Duration service_time{};
  Duration base_rtt = 20us;
  double max_window = 75'000;   ///< bytes: 1.5 times the bandwidth-delay product
  bool lends_payloads = false;  ///< for a user that encodes each packet at once
};

/// Where a queue pair's packets go.
struct MrcRoute {
  IpHeader ip;
  std::uint32_t remote_qp = 0;
  std::vector<Entropy> entropies;
  std::uint32_t seed = 0;  ///< of the order in which they are used
};

struct MrcEvents {
  std::uint64_t data_sent = 0;
  std::uint64_t resent = 0;
  std::uint64_t placed_bytes = 0;
  std::uint64_t duplicates = 0;
};

/// What the requester and the responder of a queue pair share.
struct MrcState {
  const MrcProfile* profile = nullptr;
  QpHandle handle;
  bool remote_write = true;
  Buffer memory;
  MrcSettings settings;
  MrcRoute route;
  bool failed = false;
  std::vector<Completion> completions;
  MrcEvents events;
  PendingCopy* placement = nullptr;  ///< It is that of the peer.

  bool reads_other(Disputed point) const { return profile->readings.other(point); }
  /// Returns a packet with these headers for the remote queue pair, on this path.
  MrcDatagram addressed(const MrcHeaders& headers, const Entropy& path, std::uint8_t dscp) const;
  /// Does the same with blank headers in a datagram that is used again, which is quicker.
  void address(MrcDatagram& datagram, MrcOpcode opcode, const Entropy& path,
               std::uint8_t dscp) const;
  /// The way back for the answer to a packet: its own entropy value, or with SRv6 the one like it.
  Entropy way_back(const MrcDatagram& packet) const;

 private:
  void put_on_path(MrcDatagram& datagram, const Entropy& path, std::uint8_t dscp) const;
};

}  // namespace wireproof
