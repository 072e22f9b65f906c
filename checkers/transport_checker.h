#pragma once

#include <string_view>

#include "checkers/rules/captured_packet.h"
#include "checkers/rules/connection_log.h"
#include "checkers/rules/unjudged.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {

/// A packet that shows again within this time is a mirror's second copy, and no resend.
inline constexpr Duration mirror_copy_window = 20us;

/// Describes a UDP datagram of a capture. It points into its frame.
struct CapturedDatagram {
  std::size_t frame;
  Time time;
  const NetworkPacket& packet;
  IpPacket ip;
  UdpDatagram udp;
  bool to_own_port;   ///< It goes to the port of the protocol whose checker is given it.
  std::string* text;  ///< If this is not null, the checker describes the datagram's fields in it.

  /// Returns how many of its bytes the capture has cut off.
  std::size_t cut() const { return std::min(ip.missing, packet.most_cut); }
  /// Returns the size of the payload, whether or not the capture kept it all.
  std::size_t size() const { return udp.payload.size() + cut(); }
  /// Returns whether a switch has cut it short.
  bool is_trimmed() const { return udp.length > udp_header_size + size(); }
  /// Returns the key of its own direction, with a number that its protocol gives the flow.
  FlowKey flow(std::uint32_t number) const {
    return {ip.header.source, ip.header.destination, number, packet.tenant};
  }
  /// Returns such a key for the direction that it answers.
  FlowKey answered_flow(std::uint32_t number) const { return flow(0).back_to(number); }
  CapturedPacket copy() const { return {frame, time, packet}; }
};

/// Holds datagrams to the rules of one protocol that rides on UDP.
class TransportChecker {
 public:
  explicit TransportChecker(std::span<const CheckedRule> rules) : book(rules, 1) {}
  virtual ~TransportChecker() = default;

  /// Judges the datagram and keeps it as evidence. Returns false if it is of another protocol.
  bool take(const CapturedDatagram& datagram);
  /// Judges what is still open, since the capture has ended at this time.
  virtual void finish(Time end) = 0;

  /// Records that `packet` broke the rule. `fault` completes "the packet from 10.0.0.1 ...".
  void blame(const Requirement& rule, const CapturedPacket& packet, std::string_view fault,
             Verdict at_most = Verdict::fail);

  RuleBook book;
  Totals totals;
  Unjudged unjudged;
  ConnectionTable connections;

 protected:
  /// Judges the datagram. Returns false if it is of another protocol.
  virtual bool add(const CapturedDatagram& datagram) = 0;

  /// Returns the flow with this key, which is made from `arguments` if it is new. Returns null if
  /// there is no room for a new one.
  template <class Flows, class... Arguments>
  typename Flows::mapped_type* flow_in(Flows& flows, const typename Flows::key_type& key,
                                       Arguments&&... arguments) {
    if (flows.size() < 2 * most_connections || flows.contains(key))
      return &flows.try_emplace(key, arguments...).first->second;
    ++unjudged[past_most_connections];
    return nullptr;
  }

  /// Returns whether the capture has cut off headers of this size, and counts that.
  bool lacks_headers(const CapturedDatagram& datagram, std::size_t size) {
    const bool is_cut = datagram.udp.payload.size() < std::min(size, datagram.size());
    if (is_cut) ++unjudged[headers_are_cut];
    return is_cut;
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
