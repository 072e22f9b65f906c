#pragma once

#include "engine/probes/switch_trial.h"

namespace wireproof {

/// Tells from a switch's counters which of its links the packets take.
class LinkMeter {
 public:
  /// Throws Unsupported if the device counts no packets on these links.
  LinkMeter(SwitchTrial& trial, const std::string& device, const std::vector<plan::Uplink>& links);
  /// For the uplinks of the switch under test.
  explicit LinkMeter(SwitchTrial& trial);

  std::size_t size() const { return interfaces_.size(); }
  const std::string& interface(std::size_t link) const { return interfaces_.at(link); }

  /// Sends a flow, and returns what each link sent since the last reading. Throws Inconclusive if
  /// that is less than `least_share` of the flow, or far more than all of it.
  std::vector<double> loads(const FlowPlan& plan, double least_share = 0.9);
  /// The one link that this flow takes; nothing if it takes several.
  std::optional<std::size_t> locate(FlowPlan plan);
  /// Leaves what has been sent so far out of the next reading.
  void forget();

  /// "swp1", or "several links"
  std::string name(std::optional<std::size_t> link) const {
    return link ? interface(*link) : "several links";
  }
  Chart chart(const std::string& title, const std::vector<double>& loads) const;

 private:
  std::vector<double> read();

  SwitchTrial& trial_;
  Device& device_;
  std::vector<std::string> interfaces_;
  std::vector<double> last_;
};

/// Small packets from host1 to far-host.
FlowPlan far_flow(const SwitchTrial& t, std::uint16_t source_port,
                  std::optional<IpVersion> version = {});

}  // namespace wireproof
