#pragma once

#include "generators/portals/portals_conversation.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {

/// A process that takes the Portals agent's calls, and speaks Portails4's format. It does no I/O.
class PortalsProcess {
 public:
  /// `open` is the call that starts it.
  PortalsProcess(const PtlLine& open, const Prefix& address, std::size_t mtu);

  void call(const PtlLine& line);
  /// What has come of the calls since the last report.
  PtlLines report();

  void receive(const IpPacket& packet, Time now);
  /// An IP packet.
  std::optional<Buffer> next(Time now);
  Time timer() const { return conversation_.link.timer(); }

  PortalsTarget& target() { return target_; }
  PortalsLink& link() { return conversation_.link; }

 private:
  void start(const PtlLine& operation);
  void fire_triggers();
  void take_answers();

  PtlSide side_;
  Prefix address_;
  IpAddress peer_;
  std::uint16_t peer_port_ = 0;
  PortalsTarget target_;
  PortalsConversation conversation_;
  Buffer source_;
  Buffer fetched_ = Buffer(portals_memory_size);
  Buffer reported_;
  PtlLines started_;  ///< by cookie
  PtlLines said_;
  PtlLine acks_{PtlSide::initiator, PtlVerb::counter};
  std::uint64_t trigger_count_ = 0;
  std::multimap<std::uint64_t, PtlLine> waiting_;  ///< by threshold
};

}  // namespace wireproof
