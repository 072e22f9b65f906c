#pragma once

#include "generators/mrc/mrc_state.h"

namespace wireproof {

struct MrcDeparture {
  std::uint32_t qp = 0;  ///< This queue pair sends it.
  MrcDatagram packet;
};

/// Holds the control packets of an endpoint, on each plane in the order in which they leave.
class ControlQueues {
 public:
  explicit ControlQueues(std::size_t planes) : queues_(planes) {}

  /// Adds a packet from `sender` to its remote queue pair, which the caller must then fill in.
  MrcDatagram& add(const MrcState& sender, MrcOpcode opcode, const Entropy& path) {
    auto& queue = queues_.at(path.plane);
    auto& departure = queue.size() < most_queued ? queue.reuse_back() : dropped_;
    departure.qp = sender.handle.number;
    sender.address(departure.packet, opcode, path, sender.profile->control_dscp);
    return departure.packet;
  }
  /// Takes the first packet for one of the `ready` planes. Returns false if there is none.
  bool take(unsigned ready, MrcDeparture& departure) {
    for (std::size_t plane = 0; plane < queues_.size(); ++plane) {
      auto& queue = queues_[plane];
      if ((ready >> plane & 1) == 0 || queue.empty()) continue;
      departure = std::move(queue.front());
      queue.pop_front();
      return true;
    }
    return false;
  }
  void clear(std::size_t plane) { queues_[plane].clear(); }

 private:
  static constexpr std::size_t most_queued = 4096;

  std::vector<Fifo<MrcDeparture>> queues_;
  MrcDeparture dropped_;  ///< It takes the packets for which there is no room.
};

}  // namespace wireproof
