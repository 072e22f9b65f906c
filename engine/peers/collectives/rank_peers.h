#pragma once

#include "engine/peers/collectives/job.h"
#include "engine/peers/switchboard.h"

namespace wireproof {

/// One of the tester's peers, as a rank uses it.
class RankPeer : public QueuePairs, public Speaker {
 public:
  struct Route {
    std::uint32_t qp = 0;
    std::uint32_t remote_qp = 0;
    IpHeader ip;
    std::uint16_t source_port = 0;
    std::uint32_t memory = 0;
  };

  /// Returns the other end's memory.
  virtual QpHandle connect(const Route& route) = 0;
};

/// `ports` must stay where they are.
std::unique_ptr<RankPeer> make_rank_peer(const JobSpec& spec, const OldPortGroup& ports);

}  // namespace wireproof
