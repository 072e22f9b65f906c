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
  [[gnu::noinline]] Breach breach(const std::string& what, std::size_t earlier_frame = 0) const;

  /// Records whether the packet met the rule. A breach contradicts `earlier_frame`, if that is not
  /// 0.
  template <class Explain>
  void check(const Requirement& rule, bool is_met, Explain explain,
             std::size_t earlier_frame = 0) const {
    if (is_met) [[likely]] {
      met(rule);
    } else {
      broke_as(rule, explain, earlier_frame);
    }
  }
  /// Does the same for a breach that stands only if the capture has all of the flow's packets.
  template <class Explain>
  void check_if_complete(const Requirement& rule, bool is_met, Explain explain) const {
    if (is_met) [[likely]] {
      met(rule);
    } else {
      broke_if_complete(rule, explain);
    }
  }
  void met(const Requirement& rule, std::uint64_t times = 1) const {
    if (judged && times != 0) [[likely]]
      book.met(rule, times);
  }
  [[gnu::cold, gnu::noinline]] void broke(const Requirement& rule, const char* what,
                                          std::size_t earlier_frame = 0) const;
  /// Records a breach that a packet missed without a trace would explain. In a capture it only
  /// warns.
  [[gnu::cold, gnu::noinline]] void broke_unless_missed(const Requirement& rule,
                                                        const char* what) const;
  /// Records a breach that only warns, whatever the rule's level.
  [[gnu::cold, gnu::noinline]] void warn(const Requirement& rule, const std::string& what,
                                         std::size_t earlier_frame = 0) const;
  /// Records an answer whose request is not in the capture. A lone request can be missed without a
  /// trace, so the answer fails only if it stands in the place of the answer to another.
  void answered_unsent_request(const Requirement& rule, bool displaces_another) const;

  /// Records which reading of a disputed point the packet shows.
  void infer(Disputed point, bool is_other_reading) const {
    if (judged) readings[point] = is_other_reading;
  }
  /// Does the same for a point that a responder must read in one way throughout, or break `rule`.
  void infer_lasting(Disputed point, bool is_other_reading, const Requirement& rule) const {
    infer(point, is_other_reading);
    auto& first_reading = flow.readings[point];
    if (!first_reading) first_reading = is_other_reading;
    if (first_reading != is_other_reading) changed_reading(rule);
  }

 private:
  // Breaches are rare, and the checks are quicker without this code among them.
  template <class Explain>
  [[gnu::cold, gnu::noinline]] void broke_as(const Requirement& rule, Explain explain,
                                             std::size_t earlier_frame) const {
    if (!judged) return;
    book.broken(rule, breach_of(rule), frame, [&] { return breach(explain(), earlier_frame); });
  }
  template <class Explain>
  [[gnu::cold, gnu::noinline]] void broke_if_complete(const Requirement& rule,
                                                      Explain explain) const {
    if (facts.live) {
      broke_as(rule, explain, 0);
    } else if (judged && flow.unless_incomplete.size() < most_pending_breaches) {
      flow.unless_incomplete.push_back({&rule, breach(explain())});
    }
  }
  [[gnu::cold, gnu::noinline]] void changed_reading(const Requirement& rule) const;
};

/// Records which of MRC's two UDP ports the packet goes to, unless it goes to a third.
inline void infer_udp_port(const MrcView& view, MrcReadings& readings) {
  if (view.port == roce_port || view.port == other_mrc_port)
    readings[Disputed::udp_port] = view.port == other_mrc_port;
}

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
