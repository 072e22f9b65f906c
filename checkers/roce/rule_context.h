#pragma once

#include "checkers/roce/flow_table.h"
#include "checkers/roce/observed_packet.h"
#include "checkers/rules/unjudged.h"

namespace wireproof {

/// Holds what a capture cannot show of the queue pairs in it, if the user knows.
struct RoceFacts {
  std::optional<std::uint32_t> pmtu;
  std::optional<std::uint32_t> timeout;  ///< It is the exponent, as the queue pair is given it.
  std::optional<std::uint32_t> retry_count;
  std::optional<std::uint32_t> rnr_retry;
  bool adaptive_retransmission = false;
  bool selective_repeat = false;
  /// The tap is the tester's own, so it misses nothing. But the tester drops and delays packets
  /// past the tap, and it times the timers in cases of their own.
  bool live = false;
  /// The two directions come from different files, whose clocks may be this far apart.
  Duration clock_error{};
  std::size_t most_flows = 2 * most_connections;
};

/// After this long in silence, a queue pair's number may have gone to a new connection.
inline constexpr Duration long_idle = 2s;

/// Says how losses were recovered from.
struct RecoveryFigures {
  std::uint64_t resends_after_nak = 0;
  /// These follow a timeout, or a NAK that was implied or not captured.
  std::uint64_t resends_unasked = 0;
  std::optional<Duration> longest_nak_to_resend;
  /// A recovery runs from a resent packet's first transmission until it was acknowledged.
  std::optional<Duration> longest_recovery;
};

/// Holds what the rules share. They may blame a device only for what holds wherever the tap was,
/// and whatever it missed.
struct RuleContext {
  RoceFacts facts;
  RuleBook book;
  Trail trail;
  FlowTable flows{facts.most_flows};
  RecoveryFigures recovery;
  Unjudged unjudged;
  std::size_t spare_request_slots = 1 << 20;  ///< See RequestRing.
  Duration longest_round_trip{};
};

/// Judges a response whose iCRC is not known to be bad.
[[gnu::noinline]] void check_response(RuleContext& context, const ObservedRocePacket& packet);

/// Judges a request that steps back to or behind the one before it. `first` is its first
/// transmission, if that is remembered.
[[gnu::noinline]] void check_rewind(RuleContext& context, const ObservedRocePacket& packet,
                                    const SeenRequest* first);

}  // namespace wireproof
