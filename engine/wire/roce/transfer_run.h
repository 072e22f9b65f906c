#pragma once

#include <deque>

#include "engine/wire/roce/impairing_wire.h"
#include "engine/wire/roce/transfer_scenario.h"

namespace wireproof {

/// One run of a scenario's transfers, with its impairments or as the clean run to compare with.
class TransferRun {
 public:
  TransferRun(CaseContext& context, const TransferScenario& scenario, const NicSite& from,
              const NicSite& to, Witness& witness, bool impaired);

  /// Returns whether all was delivered, which it also adds as a finding. Throws Inconclusive if
  /// an impairment hit no packet.
  bool run();

  const WireFigures& figures() const { return wire_.figures(); }
  LossTimes loss_times() const;
  /// The seconds from the first request to the last response of the bystanders, or of the others.
  Estimate duration(bool bystanders) const;
  /// Makes a finding cite the last packet of the connection that ended last.
  void add(Finding finding, bool bystanders);

 private:
  struct Pair {
    WireConnection wire;
    std::vector<Completion> sent;
    std::vector<Completion> received;
  };

  const Transfer& transfer_of(const Pair& pair) const {
    return scenario_.transfers[pair.wire.transfer];
  }
  const Pair* slowest(bool bystanders) const;
  void connect(std::uint32_t transfer, std::uint32_t index);
  void post_receives(Duration after);
  void start();
  bool finished(Pair& pair) const;
  std::string fault_of(const Pair& pair) const;
  void require_hits() const;

  CaseContext& context_;
  const TransferScenario& scenario_;
  const NicSite& from_;
  const NicSite& to_;
  Witness& witness_;
  bool impaired_;
  std::deque<Pair> pairs_;
  ImpairingWire wire_;
  std::unique_ptr<RunningTasks> attended_;
  OwnedQueuePairs owned_;  ///< after the wire, which must work while they are destroyed
};

}  // namespace wireproof
