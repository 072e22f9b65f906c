#pragma once

#include <string>

#include "checkers/streams/receive_log.h"

namespace wireproof {

/// Some of a trial's phases, by number. Phase 0 is the warm-up, which is never judged.
using Phases = std::vector<std::uint16_t>;

struct PacketCounts {
  std::uint64_t sent = 0;
  std::uint64_t lost = 0;
  std::uint64_t late = 0;  ///< among the lost
  std::uint64_t reordered = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t corrupted = 0;
  std::uint64_t catch_up = 0;

  void add(const PacketCounts& other);
};

/// Both ends' account of one stream.
struct StreamRecord {
  std::string from;
  std::string to;
  BitRate line_rate;           ///< of the port that sent it
  Duration timestamp_error{};  ///< of both ports
  StreamPlan plan;
  SendLog sent;
  ReceiveLog received;

  /// "from host1 to host2"
  std::string route() const { return "from " + from + " to " + to; }
  std::uint64_t lost(std::size_t phase, std::size_t flow) const;
  PacketCounts counts(const Phases& phases) const;
};

/// All that is known of a trial when its traffic has stopped.
struct TrafficRecord {
  std::vector<StreamRecord> streams;
  /// How the tester spoiled the trial, if it did. Nothing that depends on loss or load is then
  /// decided.
  std::string doubt;
  std::uint64_t damaged = 0;  ///< frames with a bad FCS, for which the last cable may be to blame
  bool lost_link = false;     ///< a tester port did, because its switch restarted
  Duration clock_resolution{};
  bool read_payloads = true;

  PacketCounts counts(const Phases& phases) const;
};

}  // namespace wireproof
