#pragma once

#include "checkers/figures/histogram.h"
#include "engine/peers/switchboard.h"
#include "generators/portals/portals_conversation.h"

namespace wireproof {

/// Puts from one tester port to another, over several conversations, or else plain UDP.
struct PortalsLoad {
  const PortConfig* from = nullptr;
  const PortConfig* to = nullptr;
  std::size_t conversations = 16;  ///< 0 for plain UDP
  std::uint32_t size = 8192;       ///< of a message
  double share = 0;                ///< of the sender's line rate
  std::uint8_t dscp = 0;
};

/// The tester's own Portals peers, on both sides of a fabric. Every byte of every put is verified.
class PortalsTraffic {
 public:
  struct Tally {
    std::uint64_t posted = 0;
    std::uint64_t completed = 0;
    Histogram latency;  ///< from a put's post to its ack
  };

  /// The traffic runs whenever the case waits. Throws Unsupported or Inconclusive.
  PortalsTraffic(CaseContext& context, const std::vector<PortalsLoad>& loads);
  PortalsTraffic(const PortalsTraffic&) = delete;
  PortalsTraffic& operator=(const PortalsTraffic&) = delete;
  ~PortalsTraffic();

  std::vector<Tally> tallies;  ///< by load
  double loss = 0;             ///< the share of the Portals packets that the tester discards
  std::string fault;           ///< the first message that was wrong, or came twice
  std::uint64_t overtaken = 0;
  std::vector<EvidenceFrame> exhibits;  ///< of the first of either

  double offered_rate(std::size_t load) const;
  std::uint64_t resent() const;
  Duration stalled() const { return board_.stalled(); }
  /// Posts no more, waits for what is under way, and returns how many puts never completed.
  std::uint64_t drain(Duration timeout);
  /// After `drain`.
  std::uint64_t own_losses() const { return board_.own_losses(); }

 private:
  class Host;

  Host& host_at(const PortConfig* port, const PortConfig* peer);

  CaseContext& context_;
  std::vector<PortalsLoad> loads_;
  Switchboard board_;
  std::map<const PortConfig*, std::unique_ptr<Host>> hosts_;
  bool posting_ = true;
  std::unique_ptr<RunningTasks> running_;
};

}  // namespace wireproof
