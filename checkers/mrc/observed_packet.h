#pragma once

#include "checkers/mrc/mrc_flow.h"

namespace wireproof {

/// Holds the MRC packet that is being judged, and records what it shows. Each text about a breach
/// completes "SACK, PSN 3 from 10.0.0.1 ...". An `explain` returns such a text, and is called only
/// if the text is needed.
struct ObservedMrcPacket {
  std::size_t frame = 0;
  Time time;
  const MrcView& view;
  bool trimmed = false;
  bool judged = true;  ///< Its sender is under test.
  MrcFlow& flow;
  const MrcFacts& facts;
  RuleBook& book;
  MrcReadings& readings;
  Trail& trail;

  /// Describes a breach by this packet, with the frames around it, and does not record it.
  Breach breach(const std::string& what, std::size_t earlier_frame = 0) const;

  /// Records whether the packet met the rule. A breach contradicts `earlier_frame`, if that is not
  /// 0.
  template <class Explain>
  void check(const Requirement& rule, bool is_met, Explain explain,
             std::size_t earlier_frame = 0) const {
    if (!judged) return;
    if (is_met) {
      book.met(rule);
    } else {
      book.broken(rule, breach_of(rule), frame, [&] { return breach(explain(), earlier_frame); });
    }
  }
  /// Does the same for a breach that stands only if the capture has all of the flow's packets.
  template <class Explain>
  void check_if_complete(const Requirement& rule, bool is_met, Explain explain) const {
    if (is_met || facts.live) {
      check(rule, is_met, explain);
    } else if (judged && flow.unless_incomplete.size() < most_pending_breaches) {
      flow.unless_incomplete.push_back({&rule, breach(explain())});
    }
  }
  void met(const Requirement& rule) const {
    if (judged) book.met(rule);
  }
  void broke(const Requirement& rule, const char* what, std::size_t earlier_frame = 0) const;
  /// Records a breach that a packet missed without a trace would explain. In a capture it only
  /// warns.
  void broke_unless_missed(const Requirement& rule, const char* what) const;
  /// Records a breach that only warns, whatever the rule's level.
  void warn(const Requirement& rule, const std::string& what, std::size_t earlier_frame = 0) const;
  /// Records an answer whose request is not in the capture. A lone request can be missed without a
  /// trace, so the answer fails only if it stands in the place of the answer to another.
  void answered_unsent_request(const Requirement& rule, bool displaces_another) const;

  /// Records which reading of a disputed point the packet shows.
  void infer(Disputed point, bool is_other_reading) const {
    if (judged) readings[point] = is_other_reading;
  }
  /// Does the same for a point that a responder must read in one way throughout, or break `rule`.
  void infer_lasting(Disputed point, bool is_other_reading, const Requirement& rule) const;
};

void check_framing(const ObservedMrcPacket& packet);
/// Returns whether a data packet has the headers and the payload that its PSN had before.
bool repeats(const MrcView& view, const PsnRecord& record);
/// Returns whether the packet's PSN had been seen before.
bool check_data(const ObservedMrcPacket& packet, bool damaged);
void check_sack(const ObservedMrcPacket& packet);
void check_ack(const ObservedMrcPacket& packet);
void check_nack(const ObservedMrcPacket& packet);
/// Holds the PSNs that a SACK or an ACK claims to those that were seen, and to the responder's
/// other feedback.
void check_claims(const ObservedMrcPacket& packet);

}  // namespace wireproof
