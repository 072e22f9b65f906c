#pragma once

#include <memory>

#include "checkers/rules/capture_book.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {

/// A UDP datagram of a capture. It points into its frame.
struct CapturedDatagram {
  std::size_t frame;
  Time time;
  const NetworkPacket& packet;
  IpPacket ip;
  UdpDatagram udp;
  bool snapped;       ///< the capture kept only its start
  bool to_own_port;   ///< it goes to the port of the protocol that is asked
  std::string* text;  ///< takes its fields, if it is not null

  /// Of the payload, whether or not the capture kept it all.
  std::size_t size() const { return udp.payload.size() + (snapped ? ip.missing : 0); }
  /// A switch has cut it short.
  bool is_trimmed() const { return udp.length > udp_header_size + size(); }
  CapturedPacket kept() const { return {frame, time, packet, "capture"}; }
};

/// The rules of one protocol that rides on UDP.
class TransportChecker {
 public:
  virtual ~TransportChecker() = default;
  /// Returns false for a datagram of another protocol.
  virtual bool add(const CapturedDatagram& datagram) = 0;
  /// The capture has ended.
  virtual void finish() {}

  CaptureBook book;
  Totals totals;
  std::uint64_t unfollowed = 0;  ///< packets of flows past the most that it keeps

 protected:
  static constexpr std::size_t most_flows = 100'000;

  /// Null if there is no room for a new one.
  template <class Flows, class... Arguments>
  typename Flows::mapped_type* flow_in(Flows& flows, const typename Flows::key_type& key,
                                       Arguments&&... arguments) {
    if (flows.size() < most_flows || flows.contains(key))
      return &flows.try_emplace(key, arguments...).first->second;
    ++unfollowed;
    return nullptr;
  }

  /// The rule is exercised, and unless it `holds`, this datagram breaks it.
  void judge(const Requirement& rule, bool holds, const CapturedDatagram& datagram,
             std::string_view fault, Verdict at_most = Verdict::fail) {
    holds ? book.kept(rule) : book.blame(rule, datagram.kept(), fault, at_most);
  }
};

}  // namespace wireproof
