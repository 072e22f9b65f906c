#pragma once

#include <deque>
#include <unordered_map>

#include "checkers/rules/lookup_cache.h"
#include "engine/dialogue/wire_monitor.h"
#include "engine/wire/mrc/wire_log.h"
#include "engine/wire/wire_frame.h"
#include "harness/wire/mrc/mrc_decoder.h"

namespace wireproof {

/// What the wire has seen of one MRC connection.
struct alignas(cache_line_size) WatchedMrcConnection {
  /// This lane takes all its packets, so that one checker sees them all. Only that lane writes
  /// what follows.
  const std::size_t lane = 0;

  alignas(cache_line_size) std::size_t last_frame = 0;
  /// The inspector counts PSNs and holds packets as this says, and adds to it.
  MrcWireLog log;
};

/// MRC's part of the wire. It shows every packet to the checkers, and impairs and logs those of
/// known connections. The lanes share nothing that they write.
class MrcInspector {
 public:
  /// Chooses the impairment of one transmission of a data packet.
  using Rule = Impairment (*)(const WireData&);
  struct QueuePairs {
    std::uint32_t requester = 0;
    std::uint32_t responder = 0;
  };

  /// The wire must have a lane for each of the `monitors`. `port` is the responder's UDP port, and
  /// `trimmed_dscp` its class for trimmed packets.
  MrcInspector(std::deque<WireMonitor>& monitors, std::uint16_t port, std::uint8_t trimmed_dscp);

  /// The lanes may call it at the same time.
  void inspect(std::span<WireFrame> frames);

  // The rest is for times when the wire is on the case's thread.

  /// Gives the connection to the next lane in turn. It is watched until another has its numbers,
  /// so a packet that comes after its end still meets the checker that knows it.
  WatchedMrcConnection& watch(const QueuePairs& queue_pairs);

  Rule rule = nullptr;
  /// This plane delivers nothing to the responder, not even a probe.
  std::optional<std::size_t> dead_plane;

 private:
  using Destinations = std::unordered_map<std::uint32_t, WatchedMrcConnection*>;
  struct alignas(cache_line_size) Lane {
    WireMonitor& monitor;
    MrcDecoder decoder;
    LookupCache<const Destinations::value_type> destinations;
  };

  void inspect_frame(WireFrame& frame, Lane& lane) const;
  void inspect_data(WireFrame& frame, const MrcView& view, WatchedMrcConnection& connection,
                    Lane& lane) const;
  static std::size_t record(const WireFrame& frame, const MrcView& view, Lane& lane);

  std::vector<Lane> lanes_;
  std::uint8_t trimmed_dscp_;
  std::deque<WatchedMrcConnection> connections_;
  Destinations by_destination_;  ///< The key is a `destination_key`.
};

}  // namespace wireproof
