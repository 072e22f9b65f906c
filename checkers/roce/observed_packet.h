#pragma once

#include "checkers/roce/flow.h"
#include "checkers/rules/rule_book.h"

namespace wireproof {

/// Two transmissions this close are one, which a mirror or the network has copied.
inline constexpr Duration mirror_window = 100us;

/// Says how a RoCE packet broke a rule.
struct RoceFault {
  std::string what;               ///< It completes "ACK, PSN 3 from 10.0.0.1 ...".
  std::size_t earlier_frame = 0;  ///< The packet contradicts this frame, if it is not 0.
  bool certain = true;            ///< A fault that is not certain only warns.
  /// It holds only if the two directions were rightly paired, which is in doubt.
  bool rests_on_pairing = false;
};

/// Says what is known of a packet's iCRC.
enum class IcrcState : std::uint8_t { unknown, valid, bad };

/// Holds the RoCE packet that is being judged, and records what it shows.
struct ObservedRocePacket {
  ObservedRocePacket(const RoceView& decoded, Flow& its_flow, RuleBook& rules, Trail& frames)
      : view(decoded), kind(view.headers.kind()), flow(its_flow), book(rules), trail(frames) {}

  const RoceView& view;
  const OpcodeInfo& kind;
  Flow& flow;
  RuleBook& book;
  Trail& trail;
  std::size_t frame = 0;
  Time time;
  std::size_t most_cut = 0;  ///< The capture has cut up to this many bytes off it.
  bool is_sound = false;     ///< It is RoCEv2, and its lengths add up.
  /// It is a sound RC request with all its headers and no CE mark, as nearly every packet is.
  bool is_plain_request = false;
  bool judged = true;  ///< Its sender is under test.
  /// An earlier packet of this shape has met the rules that depend on the shape alone.
  bool has_lawful_shape = false;
  IcrcState icrc = IcrcState::unknown;
  std::uint32_t icrc_through_bth = 0;  ///< It is the state of the iCRC at the end of the BTH.

  const RoceHeaders& headers() const { return view.headers; }
  /// Returns whether its IP length ran past the end of its frame before the capture cut that.
  bool overruns() const { return view.ip.missing > most_cut; }
  Psn psn() const { return view.headers.psn(); }

  /// Records whether the packet `met` the rule. If it did not, `explain` must give a RoceFault.
  template <class Explain>
  void check(const Requirement& rule, bool met, Explain explain) const {
    if (!judged) [[unlikely]]
      return;
    if (met) [[likely]] {
      book.met(rule);
    } else {
      record_breach(rule, explain());
    }
  }
  void met(const Requirement& rule) const {
    if (judged) book.met(rule);
  }
  /// Describes a breach by this packet, with the frames around it, and does not record it.
  [[gnu::cold, gnu::noinline]] Breach breach(const RoceFault& fault) const;

 private:
  [[gnu::cold, gnu::noinline]] void record_breach(const Requirement& rule,
                                                  const RoceFault& fault) const;
};

}  // namespace wireproof
