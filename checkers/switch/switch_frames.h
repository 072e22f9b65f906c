#pragma once

#include "checkers/rules/captured_packet.h"
#include "harness/base/units.h"
#include "harness/wire/ethernet/pause.h"
#include "harness/wire/srv6/srv6.h"

namespace wireproof {

/// Judges the SRv6 and pause frames of one capture, one at a time and in bounded memory.
class SwitchFrameChecker {
 public:
  /// With the link's `speed`, it also holds the traffic to the pauses.
  explicit SwitchFrameChecker(std::optional<BitRate> speed);

  /// Judges a packet whose tunnels have been opened, and returns whether it is a pause or came in
  /// SRv6. Of a second copy, only the SRH is judged.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, bool is_copy = false);

  Metrics metrics() const;
  std::vector<CitedFinding> findings() const { return book_.findings(); }

 private:
  /// Between these times, no frame of one priority may go to the station that paused it.
  struct PausedTime {
    Time from = never;
    Time until;
  };

  void check_srh(std::size_t frame, Time time, const NetworkPacket& packet,
                 const SegmentPacket& outer);
  bool add_pause(std::size_t frame, Time time, const NetworkPacket& packet);
  void check_obeys_pause(std::size_t frame, Time time, const NetworkPacket& packet);

  std::optional<BitRate> speed_;
  RuleBook book_;
  std::map<Mac, std::array<PausedTime, priorities>> paused_;  ///< The key sent the pause.
  std::uint64_t srv6_ = 0;
  std::uint64_t with_srh_ = 0;
  std::uint64_t pauses_ = 0;
  std::uint64_t marked_ = 0;
  std::array<std::uint64_t, priorities> by_priority_{};
};

}  // namespace wireproof
