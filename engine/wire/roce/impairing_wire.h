#pragma once

#include "checkers/roce/loss_timer.h"
#include "engine/dialogue/nic_site.h"
#include "engine/dialogue/witness.h"
#include "generators/roce/impairments.h"

namespace wireproof {

/// A connection across the wire, and what the wire saw of it.
struct WireConnection {
  std::uint32_t transfer = 0;
  std::uint32_t index = 0;  ///< within its transfer
  Psn first_psn;
  std::uint32_t psns = 0;
  QpHandle requester;
  QpHandle responder;
  Ends ends{};
  LossTimer timer;
  std::size_t last_frame = 0;
  Time last_response = Time::min();  ///< that was passed on
};

struct WireFigures {
  Time first_request = never;
  Duration longest_delay{};  ///< that the tester added to a frame without being asked to
  Duration busy{};           ///< for how long frames were waiting in the tester
  std::uint64_t pauses = 0;
  std::uint64_t altered = 0;
};

/// Passes every frame between two tester ports, but for pause frames and what the rules hit.
/// It works whenever the case waits.
class ImpairingWire final : public Task {
 public:
  /// The first NIC is the requester.
  ImpairingWire(CaseContext& context, const NicSite& from, const NicSite& to, Witness& witness,
                Impairments impairments);

  /// It must stay where it is.
  void add(WireConnection& connection);
  Time poll() override;

  const Impairments& impairments() const { return impairments_; }
  const WireFigures& figures() const { return figures_; }

 private:
  struct Waiting {
    Buffer frame;
    Time since;  ///< when it could have left
  };
  struct Side {
    const PortConfig& config;
    Port& port;
    FrameLog* log;
    std::map<std::uint32_t, WireConnection*> by_destination;  ///< of the packets that come in here
    std::multimap<Time, Waiting> outbox;                      ///< by when they are to leave
    /// Frames that leave after the next of their connection, or else at their `since`.
    std::map<const WireConnection*, Waiting> overtaken;
  };

  void take(std::size_t side, const RxFrame& frame);
  void impair(const ImpairmentRule& rule, WireConnection& connection, Side& out, Waiting waiting);
  Time flush(Side& out);

  Loop& loop_;
  Witness& witness_;
  Impairments impairments_;
  std::array<Side, 2> sides_;
  Time accounted_until_;
  WireFigures figures_;
};

}  // namespace wireproof
