#pragma once

#include <map>
#include <string>

#include "checkers/streams/port_log.h"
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
  std::uint64_t misaddressed = 0;  ///< These came for another MAC or VLAN, and are among the lost.
  std::uint64_t catch_up = 0;      ///< These were sent above the rate, to make up for a stall.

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
  ExpectedHeaders expected{plan};
  BitRate receiver_rate = line_rate;  ///< It is the line rate of the receiving port.
  /// If it is not empty, it says why the stream could not be sent, as in "host3 has no link".
  std::string obstacle;
  /// For each other port at which packets of the steady phases arrived, this holds how many.
  std::map<std::string, std::uint64_t> strays;
  /// On several tester hosts, a time at either port can be out by this much, and so can a latency.
  Duration clock_error{};

  /// Returns words such as "from host1 to host2".
  std::string route() const { return "from " + from + " to " + to; }
  /// Returns all its phases but the warm-up.
  Phases judged_phases() const;
  std::uint64_t stray_count() const;
  std::uint64_t lost(std::size_t phase, std::size_t flow) const;
  PacketCounts counts(const Phases& phases) const;
  /// Returns the packets that were sent in flows of which none ever arrived, not even in the
  /// warm-up. A queue starts empty, so congestion cannot cause that.
  std::uint64_t sent_in_dead_flows(const Phases& phases) const;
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
  /// For each port that listened for strays, this holds one of them if there was any.
  std::map<std::string, FrameSample> first_stray_at;
  /// If it is not empty, it says how a port that receives no stream may have missed a stray.
  std::string listening_doubt;
  /// For each port, this holds the ICMP errors that came back to it.
  std::map<std::string, std::vector<ReturnedError>> errors_at;

  PacketCounts counts(const Phases& phases) const;
  std::uint64_t drops_of(const std::string& port) const {
    return dropped_at.contains(port) ? dropped_at.at(port) : 0;
  }
  /// Returns the ICMP error that came back for packets to the stream's destination, or null.
  const ReturnedError* error_for(const StreamRecord& stream) const;
  /// Returns the most packets that the tester can have cost all the streams between them, besides
  /// those of `dropped_at`. A burst can overflow a buffer that other streams share.
  std::uint64_t shared_excuse(const Phases& phases) const;
  /// Returns the most of one stream's lost packets that the tester can be to blame for.
  std::uint64_t excusable_loss(const StreamRecord& stream, const Phases& phases) const;
};

}  // namespace wireproof
