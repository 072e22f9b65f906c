#pragma once

#include "engine/core/old_port_group.h"
#include "engine/dialogue/roce/nic_link.h"
#include "generators/mrc/mrc_peer.h"

namespace wireproof {

/// A packet from the NIC, without its payload.
struct MrcHeard : MrcDatagram {
  Moment moment;
  std::size_t payload_size = 0;
  Buffer frame{};  ///< unless it is data
};

/// What has come for one of the tester's queue pairs, and what becomes of it.
struct MrcMailbox {
  std::deque<MrcHeard>
      feedback;  ///< to the tester's own requests, and answers to its endpoint operations
  std::deque<MrcHeard> data;
  std::deque<MrcHeard> probes;  ///< of both kinds
  /// These may change a packet on its way to the tester's responder or from it; false drops it.
  std::function<bool(MrcDatagram&)> passes_in;
  std::function<bool(MrcDatagram&)> passes_out;
};

/// How a switch would trim a packet.
struct Trim {
  std::size_t size = SIZE_MAX;  ///< of the IP packet that is left
  std::uint8_t dscp = 0;
  bool keeps_length = false;
};

/// The tester's end of the cables to an MRC NIC. Its own responder answers whenever the case waits.
class MrcLink final : public Task {
 public:
  MrcLink(CaseContext& context, const NicSite& site, Witness& witness, Duration patience);

  OldPortGroup ports;
  MrcPeer peer;
  std::map<std::uint32_t, MrcMailbox> mailboxes;
  std::uint16_t control_p_key = 0xffff;
  /// Sees each of the NIC's packets.
  std::function<void(const MrcHeard&)> watch;

  Moment send(MrcDatagram packet, std::optional<Trim> trim = {});
  Moment send_frame(std::size_t plane, Buffer frame, bool trimmed = false);
  Time poll() override;

 private:
  void take(std::size_t plane, const RxFrame& frame);
  bool deliver(MrcMailbox& box, MrcDatagram& packet, const MrcHeard& heard);

  Loop& loop_;
  const NicSite& site_;
  Witness& witness_;
  Duration patience_;
};

}  // namespace wireproof
