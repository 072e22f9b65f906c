#pragma once

#include "checkers/mrc/psn_records.h"
#include "checkers/rules/connection_log.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {

/// Holds what is known of the connections beyond what their packets show.
struct MrcFacts {
  std::optional<std::uint32_t> pmtu;
  std::optional<std::uint32_t> mpr;
  std::optional<std::uint32_t> timeout;
  std::optional<bool> service_time;
  std::uint16_t port = roce_port;  ///< MRC is taken on this UDP port, besides the two usual ones.
  bool live = false;               ///< The tap is the tester's own, so it misses nothing.
};

/// A flow keeps this many breaches of each sort whose verdict waits for later packets.
inline constexpr std::size_t most_pending_breaches = 16;

/// Holds a breach whose verdict depends on how complete the capture turns out to be.
struct PendingBreach {
  const Requirement* rule = nullptr;
  Breach breach;
};

struct SentProbe {
  Transmission transmission;
  bool answered = false;
};

/// Returns the number that stands for a queue pair in `Ends`.
inline std::uint64_t mrc_end_of(const IpAddress& address, std::uint32_t qp) {
  constexpr std::uint64_t mrc_bit = 1U << 31;
  return mix_in(0, address.folded()) >> 32 << 32 | mrc_bit | mrc_id_of(qp);
}

/// Holds one direction of a connection: a requester's data, and the feedback to it.
struct MrcFlow {
  ConnectionLog log;
  Ends ends{};
  std::uint32_t responder_qp = 0;
  Time last_data;
  Time last_feedback = Time::min();

  PsnRecords records;
  bool forgets = false;            ///< Records before the first have been dropped.
  std::optional<Psn> highest;      ///< It is the highest PSN that was sent.
  std::optional<Psn> cack;         ///< It is the highest cack_psn that was stated.
  std::optional<Psn> judged_from;  ///< An earlier PSN may have passed before the capture began.
  bool from_start = false;         ///< The capture has the connection from rcvd_bytes 0.
  std::uint64_t acknowledged_bytes = 0;  ///< It sums the seen packets up to cack.
  std::uint64_t distinct_bytes = 0;
  std::uint64_t all_bytes = 0;
  bool has_small_packets = false;  ///< The rounding of rcvd_bytes can hide those.

  std::size_t pmtu = 0;
  std::uint64_t routine_shape = 0;  ///< See RoutineData.
  std::uint16_t p_key = 0;
  std::optional<DataFields> last_immediate;
  std::optional<bool> states_mpr;
  std::uint32_t largest_mpr = 0;
  std::array<std::uint64_t, 2> contradictions{};  ///< It counts them for each order of the bitmap.
  std::map<std::uint16_t, SentProbe> probes;      ///< The key is the probe's id.

  std::uint64_t packets = 0;
  std::uint64_t gaps = 0;        ///< It counts PSNs that were acknowledged and never seen.
  std::uint64_t inner_gaps = 0;  ///< It counts the gaps that lie before a PSN that was seen.
  std::size_t pending_breaches = 0;
  MrcReadings readings;  ///< It has the first that the responder showed of each point.
  std::optional<std::uint16_t> msn_offset;  ///< The ACKs' MSN is this far from the requests'.
  Time refused = never;                     ///< A fatal NAK ended the connection at this time.
  std::size_t damaged_controls = 0;
  /// These breaches fail, unless the flow turns out to have gaps. Then they warn.
  std::vector<PendingBreach> unless_incomplete;
  /// A packet that the capture missed without a trace would explain these, so they only warn.
  std::vector<PendingBreach> unless_missed;

  void note_sent(Psn psn) {
    if (!highest || psn - *highest > 0) highest = psn;
  }
  /// Notes a packet that the responder can take, since it was not trimmed. It must have a record.
  void note_whole(Psn psn, std::uint16_t udp_length) {
    const auto size = nominal_size(udp_length);
    all_bytes += size;
    if (size < received_bytes_unit) has_small_packets = true;
    if (!records.is_whole(psn)) distinct_bytes += size;
    records.set_whole(psn);
  }
};

/// Makes the record of a PSN that has none. Returns null if the PSN has been forgotten, or lies too
/// far from the others.
PsnRecord* add_record(MrcFlow& flow, Psn psn, RuleBook& book);
/// Returns the record of a PSN, or else what `add_record` does.
inline PsnRecord* record_for(MrcFlow& flow, Psn psn, RuleBook& book) {
  auto* record = flow.records.find(psn);
  return record != nullptr ? record : add_record(flow, psn, book);
}
/// Drops the records that lie well before cack.
void forget_acknowledged(MrcFlow& flow, RuleBook& book);
/// Records the pending breaches. Returns whether the capture missed much of the flow.
bool close_flow(MrcFlow& flow, RuleBook& book);

}  // namespace wireproof
