#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/base/units.h"
#include "harness/results/verdict.h"
#include "harness/wire/ethernet/pause.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

/// A frame that reached a tester port.
struct ReceivedFrame {
  std::string port;
  Time time;
  Duration slack{};  ///< The frame may have arrived this much earlier than `time`.
  Buffer frame;      ///< This may be only the start of the frame.
  std::size_t size = 0;
  std::size_t order = 0;           ///< The tester had read this many frames before it.
  std::uint64_t loads_before = 0;  ///< This many frames of loads had reached its port.
  std::uint32_t sequence = 0;

  Time earliest() const { return time - slack; }
  /// Returns the IP packet, which the frame must hold.
  IpPacket ip() const { return decode_ip(decode_ethernet(frame).value()).value(); }
};

/// The record of every packet of one flow. Packets are numbered from 0.
struct PacketLog {
  struct Sent {
    Time time;
    std::uint32_t ahead = 0;       ///< This many earlier packets were still on their way.
    std::uint32_t load_ahead = 0;  ///< So were this many frames of the flow's load.
  };
  std::vector<Sent> sent;
  std::vector<ReceivedFrame> arrived;

  /// Returns whether each packet that was sent has arrived.
  std::vector<bool> delivered() const;
  /// Returns the number of the first packet that has not arrived, or else the count of packets.
  std::uint32_t first_missing() const;
  std::size_t lost() const;
  std::size_t reordered() const;
  /// Returns whether a packet has arrived while an earlier one has not.
  bool shows_loss() const { return !arrived.empty() && arrived.back().sequence >= arrived.size(); }
  Duration latency(const ReceivedFrame& packet) const {
    return packet.time - sent.at(packet.sequence).time;
  }
  /// Returns the latency in seconds, with its bounds if the timestamps may be off by `error`.
  Estimate latency_bounds(const ReceivedFrame& packet, Duration error) const;
  /// Returns the latency of the path with empty queues.
  Duration least_latency() const;
};

/// Returns the seconds for which the longest run of lost packets was sent. An outage can hide
/// between two packets, so the upper bound is at least the longest gap that the sender left.
Estimate longest_outage(const PacketLog& log);

/// A time for which no packet of a flow arrived.
struct Silence {
  Estimate length;  ///< It is in seconds.
  Estimate start;   ///< It is in seconds after the cause.
  const ReceivedFrame* before = nullptr;
  const ReceivedFrame* after = nullptr;
};
/// Returns the longest silence after `cause`, or nothing unless packets arrived both before and
/// after it. Each timestamp may be off by `error`.
std::optional<Silence> longest_silence(const PacketLog& log, Time cause, Duration error);

/// These return how many of the packets that got through were queued at one time, and at most. The
/// queue must keep the packets' order.
Estimate backlog_at(const PacketLog& log, Time time, Duration error);
Estimate peak_backlog(const PacketLog& log, Duration error);
/// Converts a backlog of frames of this size into bytes. A switch may or may not keep the FCS. A
/// queue that lost nothing may hold any amount more.
Estimate backlog_bytes(const PacketLog& log, const Estimate& frames, std::size_t frame_size);

/// A time for which pause frames kept a priority stopped.
struct PauseEpisode {
  Time from;
  Time until;
};
/// Returns the times for which these pause frames stop a priority. Two episodes are told apart only
/// by a lapse that is certainly longer than `shortest_break`.
std::vector<PauseEpisode> pause_episodes(const std::vector<const ReceivedFrame*>& frames,
                                         std::size_t priority, BitRate speed,
                                         Duration shortest_break);

}  // namespace wireproof
