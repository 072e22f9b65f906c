#pragma once

#include <vector>

#include "harness/base/units.h"
#include "harness/results/verdict.h"
#include "harness/wire/ethernet/pause.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

/// A frame that reached a tester port.
struct Seen {
  std::string port;
  Time time;
  Duration slack{};  ///< how much earlier it may have come
  Buffer frame;      ///< perhaps only the start
  std::size_t size = 0;
  std::uint32_t sequence = 0;

  /// Of a frame that holds one.
  IpPacket ip() const { return decode_ip(decode_ethernet(frame).value()).value(); }
};

/// Every packet of one light flow. Packets are numbered from 0.
struct PacketLog {
  struct Sent {
    Time time;
    std::uint32_t ahead = 0;  ///< packets that were still on their way
  };
  std::vector<Sent> sent;
  std::vector<Seen> arrived;

  std::vector<bool> delivered() const;
  std::size_t lost() const;
  std::size_t reordered() const;
  /// Whether a packet has arrived while an earlier one has not.
  bool shows_loss() const { return !arrived.empty() && arrived.back().sequence >= arrived.size(); }
  Duration latency(const Seen& packet) const { return packet.time - sent.at(packet.sequence).time; }
  /// That of the path with empty queues.
  Duration least_latency() const;
};

/// In seconds, by when the longest run of lost packets was sent.
Estimate longest_outage(const PacketLog& log);

/// The longest time for which nothing arrived.
struct Silence {
  Estimate length;  ///< in seconds
  Estimate start;   ///< in seconds after the cause
  const Seen* before = nullptr;
  const Seen* after = nullptr;
};
/// `error` is that of a timestamp. Nothing unless packets arrived both before and after `cause`.
std::optional<Silence> longest_silence(const PacketLog& log, Time cause, Duration error);

/// How many of the packets that got through were queued at a moment, and at most. The queue must
/// keep their order.
Estimate backlog_at(const PacketLog& log, Time time, Duration error);
Estimate peak_backlog(const PacketLog& log, Duration error);

struct PauseEpisode {
  Time from;
  Time until;
};
/// The times for which these pause frames stop a priority, with short lapses left out.
std::vector<PauseEpisode> pause_episodes(const std::vector<const Seen*>& frames,
                                         std::size_t priority, BitRate speed,
                                         Duration shortest_break);

}  // namespace wireproof
