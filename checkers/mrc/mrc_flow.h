#pragma once

#include "checkers/rules/connection_log.h"
#include "checkers/rules/rule_book.h"
#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {

/// Holds what is known of the connections beyond what their packets show.
struct MrcFacts {
  std::optional<std::uint32_t> mpr;
  std::optional<std::uint32_t> timeout;
  std::optional<bool> service_time;
  std::uint16_t port = roce_port;  ///< MRC is taken on this UDP port, besides the two usual ones.
  bool live = false;               ///< The tap is the tester's own, so it misses nothing.
};

/// A PSN's record keeps this many of its transmissions.
inline constexpr std::size_t kept_transmissions = 8;
/// A flow keeps this many breaches of each sort whose verdict waits for later packets.
inline constexpr std::size_t most_pending_breaches = 16;

/// Holds a breach whose verdict depends on how complete the capture turns out to be.
struct PendingBreach {
  const Requirement* rule = nullptr;
  Breach breach;
};

/// Holds what a responder may echo of one transmission, or of a probe.
struct Transmission {
  std::uint16_t source_port = 0;
  std::uint16_t label = 0;
  std::uint16_t outer_label = 0;
  bool retransmit = false;
  bool marked = false;
  bool answered = false;  ///< It is a probe, and a SACK has answered it.
  std::optional<std::uint16_t> timestamp;

  explicit Transmission(const MrcView& view);
  /// Returns whether `entropy` echoes this transmission with its halves swapped. Returns nothing if
  /// it does not echo it in either order.
  std::optional<bool> halves_swapped(std::uint32_t entropy) const;
};

/// Holds what is known of one PSN.
struct PsnRecord {
  struct Data {
    MrcOpcode opcode{};
    std::uint16_t msn = 0;
    std::uint16_t rqmsn = 0;
    Reth reth;
    std::uint32_t immediate = 0;
    std::size_t payload_size = 0;
    bool operator==(const Data&) const = default;
  };
  struct Icrcs {
    std::uint32_t of_headers = 0;
    std::uint32_t of_packet = 0;
  };
  std::vector<Transmission> transmissions;  ///< It holds the first few.
  std::optional<Data> data;
  std::optional<Icrcs> icrcs;  ///< They stand for the payload.
  std::uint16_t udp_length = 0;
  std::size_t frame = 0;
  Time last_sent;
  bool whole = false;  ///< A copy that was not trimmed has passed.
  bool nacked = false;

  /// The responder has claimed that it has the PSN. If it has not, it breaks this rule.
  const Requirement* claim = nullptr;
  std::optional<std::uint32_t> claimed_at;  ///< The first SACK to claim it had this rcvd_bytes.
  std::size_t claim_frame = 0;
  Time claim_time;
  std::unique_ptr<Breach> early_ack;  ///< The PSN was claimed before it was seen.
  std::unique_ptr<Breach> bad_icrc;   ///< It had a wrong iCRC, and has not come again.
};

/// Holds the records of consecutive PSNs. A std::deque would take 600 bytes before the first.
class PsnRecords {
 public:
  std::int32_t size() const { return static_cast<std::int32_t>(records_.size() - dropped_); }
  PsnRecord& operator[](std::int32_t index) { return records_[dropped_ + index]; }
  /// Adds empty records at the two ends.
  void grow(std::int32_t before, std::int32_t after);
  void drop_first();

 private:
  std::vector<PsnRecord> records_;
  std::size_t dropped_ = 0;  ///< So many records at the start are no longer in use.
};

/// Holds one direction of a connection: a requester's data, and the feedback to it.
struct MrcFlow {
  ConnectionLog log;
  Ends ends{};
  std::uint32_t responder_qp = 0;
  Time last_data;
  Time last_feedback = Time::min();

  PsnRecords records;
  Psn base;                        ///< It is the PSN of the first record.
  bool forgets = false;            ///< The records before the base have been dropped.
  std::optional<Psn> highest;      ///< It is the highest PSN that was sent.
  std::optional<Psn> cack;         ///< It is the highest cack_psn that was stated.
  std::optional<Psn> judged_from;  ///< An earlier PSN may have passed before the capture began.
  bool from_start = false;         ///< The capture has the connection from rcvd_bytes 0.
  std::uint64_t acknowledged_bytes = 0;  ///< It sums the seen packets up to cack.
  std::uint64_t distinct_bytes = 0;
  std::uint64_t all_bytes = 0;
  bool has_small_packets = false;  ///< The rounding of rcvd_bytes can hide those.

  std::size_t pmtu = 0;
  std::uint16_t p_key = 0;
  std::optional<PsnRecord::Data> last_immediate;
  std::optional<bool> states_mpr;
  std::uint32_t largest_mpr = 0;
  std::array<std::uint64_t, 2> contradictions{};  ///< It counts them for each order of the bitmap.
  std::map<std::uint16_t, Transmission> probes;

  std::uint64_t packets = 0;
  std::uint64_t gaps = 0;        ///< It counts PSNs that were acknowledged and never seen.
  std::uint64_t inner_gaps = 0;  ///< It counts the gaps that lie before a PSN that was seen.
  std::size_t pending_breaches = 0;
  std::map<Disputed, bool> readings;
  std::optional<std::uint16_t> msn_offset;  ///< The ACKs' MSN is this far from the requests'.
  Time refused = never;                     ///< A fatal NAK ended the connection at this time.
  std::size_t damaged_controls = 0;
  /// These breaches fail, unless the flow turns out to have gaps. Then they warn.
  std::vector<PendingBreach> unless_incomplete;
  /// A packet that the capture missed without a trace would explain these, so they only warn.
  std::vector<PendingBreach> unless_missed;

  PsnRecord* find(Psn psn) {
    const auto index = psn - base;
    return index >= 0 && index < records.size() ? &records[index] : nullptr;
  }
};

/// Returns the record of a PSN, which is made if need be. Returns null if the PSN has been
/// forgotten, or lies too far from the others.
PsnRecord* record_for(MrcFlow& flow, Psn psn, RuleBook& book);
/// Drops the records that lie well before cack.
void forget_acknowledged(MrcFlow& flow, RuleBook& book);
/// Records the pending breaches. Returns whether the capture missed much of the flow.
bool close_flow(MrcFlow& flow, RuleBook& book);

}  // namespace wireproof
