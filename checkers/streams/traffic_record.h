#pragma once

#include <map>

#include <string>

#include "checkers/streams/receive_log.h"

namespace wireproof {

/// Holds some of a trial's phases, by number. Phase 0 is the warm-up, which is never judged.
using Phases = std::vector<std::uint16_t>;

struct PacketCounts {
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
  std::uint64_t late = 0;  ///< These came after the delay threshold, and are among the lost.
  std::uint64_t reordered = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t corrupted = 0;
  std::uint64_t catch_up = 0;  ///< These were sent above the rate, to make up for a stall.

  void add(const PacketCounts& other);
};

/// What the sender and the receiver know of one stream.
struct StreamRecord {
  std::string from;
  std::string to;
  BitRate line_rate;           ///< It is that of the sending port.
  Duration timestamp_error{};  ///< It is the sum for both ports.
  StreamPlan plan;
  SendLog sent;
  ReceiveLog received;
  /// If it is not empty, it says how the tester or the cabling may have lost any of the packets.
  std::string excuse;

  /// Returns words such as "from host1 to host2".
  std::string route() const { return "from " + from + " to " + to; }
  std::uint64_t lost(std::size_t phase, std::size_t flow) const;
  PacketCounts counts(const Phases& phases) const;
};

/// All that is known of a trial when its traffic has stopped.
struct TrafficRecord {
  std::vector<StreamRecord> streams;
  /// If it is not empty, it says how the tester fell short. Nothing that depends on the load then
  /// passes. A failure stands if it is more than the tester can explain.
  std::string doubt;
  /// For each receiving port, this holds the frames that it dropped or received with a bad FCS.
  std::map<std::string, std::uint64_t> dropped_at;
  std::uint64_t unsent = 0;  ///< These frames were taken by a tester port, and never left it.
  bool lost_link = false;    ///< A tester port lost its link, because its switch restarted.
  Duration clock_resolution{};
  bool read_payloads = true;

  PacketCounts counts(const Phases& phases) const;
  /// Returns the most packets that the tester can have cost all the streams between them, besides
  /// those of `dropped_at`. A burst can overflow a buffer that other streams share.
  std::uint64_t shared_excuse(const Phases& phases) const;
  /// Returns the most of one stream's lost packets that the tester can be to blame for.
  std::uint64_t excusable_loss(const StreamRecord& stream, const Phases& phases) const;
};

}  // namespace wireproof
