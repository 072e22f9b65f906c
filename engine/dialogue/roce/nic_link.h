#pragma once

#include <deque>

#include "engine/dialogue/nic_site.h"
#include "engine/dialogue/witness.h"
#include "generators/roce/roce_peer.h"

namespace wireproof {

/// When a frame was sent or seen, and its number.
struct Moment {
  std::size_t frame = 0;
  Time time;
  Duration slack{};  ///< how much earlier a frame that was seen may have arrived
};

/// A packet from the NIC.
struct Heard : RocePacket {
  IpHeader ip;
  Moment moment;
  Buffer bytes;  ///< its whole frame
};

/// What has come for one of the tester's queue pairs.
struct Mailbox {
  std::deque<Heard> packets;  ///< unless the tester's peer answers for it
  std::vector<Heard> cnps;
  std::vector<std::pair<Psn, Moment>> requests;  ///< that went to the peer, or were lost
  /// Picks packets to lose on their way to and from the peer.
  std::function<bool(const RocePacket&)> loses;
};

/// The tester's end of the cable to a NIC. It works whenever the case waits.
class NicLink final : public Task {
 public:
  /// A frame that waits for longer than `patience` may have cost the NIC a retry.
  NicLink(CaseContext& context, const NicSite& site, Witness& witness, Duration patience);

  Time poll() override;

  /// Returns when the port has taken the frame.
  Moment send(Buffer frame);

  /// For a task, which cannot wait.
  void queue(Buffer frame) {
    outbox_.push_back(std::move(frame));
    flush();
  }

  Mailbox& mailbox(std::uint32_t qp) { return mailboxes_[qp]; }
  /// It answers for the queue pairs that are connected in it.
  RocePeer& peer() { return peer_; }

 private:
  void take(const RxFrame& frame, PortQueue& queue);
  bool flush();

  Loop& loop_;
  const NicSite& site_;
  Port& port_;
  Witness& witness_;
  Duration patience_;
  FrameLog* log_;
  NeighbourEndpoint neighbour_;
  RocePeer peer_;
  std::map<std::uint32_t, Mailbox> mailboxes_;
  std::deque<Buffer> outbox_;
  Moment last_sent_;
};

}  // namespace wireproof
