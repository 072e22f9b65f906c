#pragma once

#include "checkers/roce/flow.h"
#include "checkers/rules/rule_book.h"

namespace wireproof {

/// Says how a RoCE packet broke a rule.
struct RoceFault {
  std::string what;               ///< It completes "ACK, PSN 3 from 10.0.0.1 ...".
  std::size_t earlier_frame = 0;  ///< The packet contradicts this frame, if it is not 0.
  bool certain = true;            ///< A fault that is not certain only warns.
  /// It holds only if the two directions were rightly paired, which is in doubt.
  bool rests_on_pairing = false;
};

/// Holds the RoCE packet that is being judged, and records what it shows.
struct ObservedRocePacket {
  std::size_t frame = 0;
  Time time;
  const RoceView& view;
  Flow& flow;
  RuleBook& book;
  Trail& trail;
  bool snapped = false;                ///< The capture may have kept only its start.
  bool judged = true;                  ///< Its sender is under test.
  std::uint32_t icrc_through_bth = 0;  ///< It is the state of the iCRC at the end of the BTH.

  const RoceHeaders& headers() const { return view.headers; }
  Psn psn() const { return view.headers.psn(); }

  /// Records whether the packet `met` the rule. If it did not, `explain` must give a RoceFault.
  template <class Explain>
  void check(const Requirement& rule, bool met, Explain explain) const {
    if (!judged) return;
    if (met) {
      book.met(rule);
    } else {
      record_breach(rule, explain());
    }
  }
  void met(const Requirement& rule) const {
    if (judged) book.met(rule);
  }
  /// Describes a breach by this packet, with the frames around it, and does not record it.
  Breach breach(const RoceFault& fault) const;

 private:
  void record_breach(const Requirement& rule, const RoceFault& fault) const;
};

}  // namespace wireproof
