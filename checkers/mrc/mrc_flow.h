#pragma once

#include <deque>

#include "checkers/rules/rule_book.h"
#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {

/// What is known of the connections beyond what their packets show.
struct MrcFacts {
  std::optional<std::uint32_t> mpr;
  std::optional<std::uint32_t> timeout;
  std::optional<bool> service_time;
  std::uint16_t port = roce_port;  ///< besides the two usual ones
  bool live = false;               ///< the tap misses nothing
};

using Charge = RuleBook::Charge;

/// What a responder may echo of one transmission, or of a probe.
struct Transmission {
  std::uint16_t source_port = 0;
  std::uint16_t label = 0;
  std::uint16_t outer_label = 0;
  bool retransmit = false;
  bool marked = false;
  bool answered = false;  ///< of a probe
  std::optional<std::uint16_t> timestamp;

  explicit Transmission(const MrcView& view);
  /// Whether the entropy is its own under the other reading of the halves; nothing if under
  /// neither.
  std::optional<bool> halves_swapped(std::uint32_t entropy) const;
};

/// What is known of one PSN.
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
  std::vector<Transmission> transmissions;  ///< the first few
  std::optional<Data> data;
  std::optional<std::size_t> digest;  ///< of the payload
  std::uint16_t udp_length = 0;
  std::size_t frame = 0;
  Time last_sent;
  bool whole = false;  ///< a copy that was not trimmed has passed
  bool nacked = false;

  const Requirement* claim = nullptr;       ///< under which the responder first said that it has it
  std::optional<std::uint32_t> claimed_at;  ///< the rcvd_bytes of the first SACK that said so
  std::size_t claim_frame = 0;
  Time claim_time;
  std::optional<Charge> suspicion;  ///< it was claimed before it was seen
  std::optional<Charge> damage;     ///< it had a wrong iCRC, and has not come again
};

/// One direction of a connection: a requester's data, and the feedback to it.
struct MrcFlow {
  Ends ends{};
  std::optional<std::uint32_t> requester_qp;
  std::uint16_t responder_id = 0;
  std::size_t last_frame = 0;
  Time last_time;
  Time last_feedback = Time::min();

  std::deque<PsnRecord> records;
  Psn base;                        ///< of the first record
  bool forgets = false;            ///< what lies before the base is over
  std::optional<Psn> highest;      ///< that was sent
  std::optional<Psn> cack;         ///< the highest that was stated
  std::optional<Psn> judged_from;  ///< an earlier PSN may have passed before the capture began
  bool from_start = false;         ///< rcvd_bytes began at zero in the capture
  std::uint64_t acknowledged_bytes = 0;  ///< of the packets up to cack that were seen
  std::uint64_t distinct_bytes = 0;
  std::uint64_t all_bytes = 0;
  bool has_small_packets = false;  ///< which the rounding of rcvd_bytes can hide

  std::size_t pmtu = 0;
  std::uint16_t p_key = 0;
  std::optional<PsnRecord::Data> last_immediate;
  std::optional<bool> states_mpr;
  std::uint32_t largest_mpr = 0;
  std::array<std::uint64_t, 2> objections{};  ///< to each order of the bitmap
  std::map<std::uint16_t, Transmission> probes;

  std::uint64_t packets = 0;
  std::uint64_t gaps = 0;        ///< PSNs that were acknowledged and never seen
  std::uint64_t inner_gaps = 0;  ///< those of them that lie before one that was
  std::size_t suspicions = 0;
  std::map<Disputed, bool> readings;
  std::optional<std::uint16_t> msn_offset;  ///< of the ACKs' count from the requests'
  Time refused = never;                     ///< by a fatal NAK
  std::size_t damaged_controls = 0;
  /// Breaches that hold unless the capture missed packets; and those for which it may have.
  std::vector<std::pair<const Requirement*, Charge>> provisional;
  std::vector<std::pair<const Requirement*, Charge>> unseen;

  PsnRecord* find(Psn psn) {
    const auto index = psn - base;
    return index >= 0 && index < std::ssize(records) ? &records[index] : nullptr;
  }
};

/// The packet being judged, and where to write down what it shows.
struct MrcSighting {
  std::size_t frame = 0;
  Time time;
  const MrcView& view;
  bool trimmed = false;
  bool judged = true;  ///< its sender is under test
  MrcFlow& flow;
  const MrcFacts& facts;
  RuleBook& book;
  MrcReadings& readings;
  Trail& trail;

  Charge charge(const std::string& what, std::size_t earlier_frame = 0) const;
  /// `explain` gives what is wrong, and is called only if the rule was not kept.
  template <class Explain>
  void check(const Requirement& rule, bool kept, Explain explain,
             std::size_t earlier_frame = 0) const {
    if (!judged) return;
    book.exercise(rule);
    if (!kept)
      book.enter(rule, breach_of(rule),
                 book.is_first(rule, breach_of(rule)) ? charge(explain(), earlier_frame)
                                                      : Charge{.frames = {frame}});
  }
  /// The same, where a packet that the capture missed would clear the sender.
  template <class Explain>
  void check_if_complete(const Requirement& rule, bool kept, Explain explain) const {
    if (kept || facts.live) return check(rule, kept, explain);
    if (judged && flow.provisional.size() < most_charges)
      flow.provisional.emplace_back(&rule, charge(explain()));
  }
  /// The same, where a packet that the capture missed without a trace would: so it only warns.
  void check_unless_missed(const Requirement& rule, bool kept, const char* what) const;
  /// Only warns, whatever the rule's level.
  void suspect(const Requirement& rule, const char* what) const {
    if (judged)
      book.enter(rule, Verdict::warn,
                 book.is_first(rule, Verdict::warn) ? charge(what) : Charge{.frames = {frame}});
  }
  /// An answer whose request is not in the capture. A lone request can be missed without a trace,
  /// so it fails only if it stands in the place of the answer to another.
  void charge_unasked(const Requirement& rule, bool displaces_another) const;
  void infer(Disputed point, bool other) const {
    if (judged) readings[point] = other;
  }
  /// For a point on which one responder cannot have two minds.
  void infer_for_good(Disputed point, bool other, const Requirement& rule) const {
    infer(point, other);
    if (flow.readings.try_emplace(point, other).first->second != other)
      suspect(rule, "reads a disputed point otherwise than the packets before it");
  }

  static constexpr std::size_t most_charges = 16;
};

/// The record of a PSN, made if need be. Null if it is over, or too far from the others.
PsnRecord* reach(MrcFlow& flow, Psn psn, RuleBook& book);
/// Drops the records that lie well before cack.
void forget_acknowledged(MrcFlow& flow, RuleBook& book);
/// Enters what was still open, and empties the flow. Returns whether the capture missed much of it.
bool close_flow(MrcFlow& flow, RuleBook& book);

void check_framing(const MrcSighting& packet);
/// Returns whether its PSN had been seen.
bool check_data(const MrcSighting& packet, bool damaged);
void check_sack(const MrcSighting& packet);
void check_ack(const MrcSighting& packet);
void check_nack(const MrcSighting& packet);
/// Holds what a SACK or an ACK says has arrived to what was seen, and to the responder's other
/// words.
void check_claims(const MrcSighting& packet);

}  // namespace wireproof
