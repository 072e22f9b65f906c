#pragma once

#include <cstdint>
#include <vector>

#include "harness/base/units.h"
#include "harness/results/rate_series.h"
#include "harness/wire/srv6/srv6.h"
#include "harness/wire/streams/size_cycle.h"

namespace wireproof {

/// A stream with an `off` time sends at its rate for `on`, rests for `off`, and begins again.
struct DutyCycle {
  Duration on{};
  Duration off{};
};

/// What a stream is, for those who send it and those who judge it.
struct StreamPlan {
  std::uint16_t id = 0;  ///< in each tag, so that an earlier stream's stragglers are told apart
  StreamFormat format;   ///< with the largest payload, if the sizes vary
  EthernetHeader link;   ///< as sent
  IpHeader ip;
  std::optional<SegmentPacket> tunnel;  ///< with no payload
  std::uint32_t flows = 1;              ///< served in turn
  std::uint32_t burst = 1;              ///< packets sent back to back
  double packets_per_second = 0;
  std::uint32_t seed = 0;  ///< draws the source ports and first PSNs
  std::uint16_t phases = 1;
  Time start;
  SizeCycle sizes;
  /// This many streams, as those of a mesh, take turns at its port. This one sends `turn` of a
  /// packet interval after the start.
  std::uint32_t sharers = 1;
  double turn = 0;
  /// Where a scenario's stream is sent as several, this one has this share of a floor on its rate.
  double share_of_limit = 1;
  /// The stream's series and windows get this many times less memory, in a trial of many streams.
  std::uint32_t thrift = 1;
  DutyCycle duty;

  /// Returns the format of the packet with this tag's flow and sequence number.
  StreamFormat format_of(const Tag& tag) const {
    auto own = format;
    if (sizes.varies())
      own.payload_size = sizes.payloads()[sizes.place_of(flows, tag.flow, tag.sequence)];
    return own;
  }
  double mean_frame_size() const {
    return sizes.varies() ? sizes.mean_frame_size() : static_cast<double>(format.frame_size());
  }
  BitRate rate() const { return {packets_per_second * bits_per_packet()}; }
  /// It is the mean, if the sizes vary.
  double bits_per_packet() const { return wire_bits(0) + 8 * mean_frame_size(); }
  double bits_of(const Tag& tag) const { return wire_bits(format_of(tag).frame_size()); }
  /// Seconds between two packets of one flow.
  double flow_interval() const { return flows / packets_per_second; }
};

inline bool belongs_to(const Tag& tag, const StreamPlan& plan) {
  return tag.stream == plan.id && tag.flow < plan.flows && tag.phase < plan.phases &&
         tag.sent >= plan.start;
}

/// What the sender did in one phase.
struct SentPhase {
  std::vector<std::uint64_t> first_sequence;  ///< for each flow
  std::vector<std::uint64_t> packets;         ///< for each flow
  Duration lateness{};                        ///< the most by which a packet left after its time
  Duration hand_over{};    ///< the longest from stamping a packet until the port had taken it
  bool backed_up = false;  ///< the port refused packets, so those that it took had to queue
  /// Packets sent above the asked rate, in long runs, to make up for a stall. A device may drop
  /// that many and not be at fault.
  std::uint64_t catch_up = 0;
};

/// What the sender did.
struct SendLog {
  std::vector<SentPhase> phases;
  std::uint64_t unsent = 0;  ///< were due before the end, and never left
  Duration bunching{};  ///< the most by which a burst sends a packet before an even stream would
  std::uint32_t queues = 1;
  RateSeries offered;
  Duration jitter{};      ///< the standard deviation of how late packets left
  double rate_error = 0;  ///< a share of the asked rate
};

}  // namespace wireproof
