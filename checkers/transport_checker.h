#pragma once

#include <string_view>

#include "checkers/rules/captured_packet.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {

/// A capture may show the two directions of a link this much out of step.
inline constexpr Duration capture_skew = 1ms;
/// A packet that shows again within this time is a mirror's second copy, and no resend.
inline constexpr Duration mirror_copy_window = 20us;

/// Describes a UDP datagram of a capture. It points into its frame.
struct CapturedDatagram {
  std::size_t frame;
  Time time;
  const NetworkPacket& packet;
  IpPacket ip;
  UdpDatagram udp;
  bool snapped;       ///< The capture kept only its start.
  bool to_own_port;   ///< It goes to the port of the protocol whose checker is given it.
  std::string* text;  ///< If this is not null, the checker describes the datagram's fields in it.

  /// Returns the size of the payload, whether or not the capture kept it all.
  std::size_t size() const { return udp.payload.size() + (snapped ? ip.missing : 0); }
  /// Returns whether a switch has cut it short.
  bool is_trimmed() const { return udp.length > udp_header_size + size(); }
  CapturedPacket copy() const { return {frame, time, packet}; }
};

/// Holds datagrams to the rules of one protocol that rides on UDP.
class TransportChecker {
 public:
  static constexpr std::size_t most_flows = 100'000;

  explicit TransportChecker(std::span<const CheckedRule> rules) : book(rules, 1) {}
  virtual ~TransportChecker() = default;

  /// Judges the datagram and keeps it as evidence. Returns false if it is of another protocol.
  bool take(const CapturedDatagram& datagram);
  /// Judges what is still open, since the capture has ended.
  virtual void finish() {}

  /// Records that `packet` broke the rule. `fault` completes "the packet from 10.0.0.1 ...".
  void blame(const Requirement& rule, const CapturedPacket& packet, std::string_view fault,
             Verdict at_most = Verdict::fail);

  RuleBook book;
  Totals totals;
  std::uint64_t unfollowed = 0;  ///< It counts the packets of flows past `most_flows`.

 protected:
  /// Judges the datagram. Returns false if it is of another protocol.
  virtual bool add(const CapturedDatagram& datagram) = 0;

  /// Returns the flow with this key, which is made from `arguments` if it is new. Returns null if
  /// there is no room for a new one.
  template <class Flows, class... Arguments>
  typename Flows::mapped_type* flow_in(Flows& flows, const typename Flows::key_type& key,
                                       Arguments&&... arguments) {
    if (flows.size() < most_flows || flows.contains(key))
      return &flows.try_emplace(key, arguments...).first->second;
    ++unfollowed;
    return nullptr;
  }

  /// Records whether this datagram `met` the rule. If it did not, `fault` says how.
  void check(const Requirement& rule, bool met, const CapturedDatagram& datagram,
             std::string_view fault, Verdict at_most = Verdict::fail) {
    if (met) {
      book.met(rule);
    } else {
      blame(rule, datagram.copy(), fault, at_most);
    }
  }

 private:
  Trail trail_;
};

}  // namespace wireproof
