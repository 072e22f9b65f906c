#pragma once

#include "engine/probes/switch_fixture.h"

namespace wireproof {

/// Tells from a switch's counters which of its links the packets take.
class LinkMeter {
 public:
  /// Throws Unsupported if the device counts no packets on these links.
  LinkMeter(SwitchFixture& test, const std::string& device,
            const std::vector<layout::Uplink>& links);
  /// Meters the uplinks of the switch under test.
  explicit LinkMeter(SwitchFixture& test);

  std::size_t size() const { return interfaces_.size(); }
  const std::string& interface(std::size_t link) const { return interfaces_.at(link); }

  /// Sends a flow, and returns what each link sent since the last reading. Throws Inconclusive if
  /// that is less than `least_share` of the flow, or far more than all of it.
  std::vector<double> loads(const FlowPlan& plan, double least_share = 0.9);
  /// Returns the one link that this flow takes, or nothing if it takes several.
  std::optional<std::size_t> locate(FlowPlan plan);
  /// Leaves what has been sent so far out of the next reading.
  void forget();

  /// Returns the name of what `locate` found, such as "swp1" or "several links".
  std::string name(std::optional<std::size_t> link) const {
    return link ? interface(*link) : "several links";
  }
  Chart chart(const std::string& title, const std::vector<double>& loads) const;

 private:
  std::vector<double> read();

  SwitchFixture& test_;
  Device& device_;
  std::vector<std::string> interfaces_;
  std::vector<double> last_;
};

/// Returns the plan for small packets from host1 to far-host.
FlowPlan far_flow(const SwitchFixture& test, std::uint16_t source_port,
                  std::optional<IpVersion> version = {});

/// This many source ports are kept for pinned flows.
inline constexpr std::uint32_t pinned_ports = 0x100;
/// RoCE has this many other source ports.
inline constexpr std::uint32_t entropy_values = 0x10000 - layout::first_entropy_port - pinned_ports;

/// Returns one of those source ports.
std::uint16_t entropy_port(std::uint32_t index);
/// Returns the plan for flows to far-host that are served in turn, from a random source port on.
FlowPlan many_flows(SwitchFixture& test, std::uint32_t flows, std::uint32_t packets_each);
/// Returns by how many percent the busiest link exceeds the mean. Each packet is a flow, and so a
/// sample.
Figure imbalance(const std::vector<double>& loads);

}  // namespace wireproof
