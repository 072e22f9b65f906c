#pragma once

#include "engine/probes/bench.h"
#include "engine/probes/plan.h"
#include "engine/probes/switch_settings.h"

namespace wireproof {

using Frames = std::vector<EvidenceFrame>;

EvidenceFrame cite(const Seen& seen, const std::string& comment = "as it arrived");
EvidenceFrame cite(const BenchFlow& flow, std::uint32_t sequence,
                   const std::string& comment = "as it was sent");
/// The packet as it was sent, and as it arrived.
inline Frames cite_both(const BenchFlow& flow, const Seen& seen) {
  return {cite(flow, seen.sequence), cite(seen)};
}

/// The verbs of a switch or SRv6 case.
class SwitchTrial {
 public:
  SwitchTrial(CaseContext& case_context, const SwitchSettings& given,
              std::vector<const PortConfig*> ports);

  CaseContext& context;
  const SwitchSettings& settings;
  const Testbed& testbed;
  Loop& loop;
  Bench bench;

  const PortConfig& port(const std::string& role) const { return testbed.port(role); }
  Device& device() const { return context.rig.devices.at(plan::first_switch(testbed).name); }
  BitRate speed(const std::string& role) const { return context.rig.line_rate(port(role)); }
  /// Those that all the case's ports have.
  std::vector<IpVersion> versions() const;
  /// Of a time from one of these ports to the other.
  Duration timing_error(const std::string& from, const std::string& to) const;

  /// A flow of ECT(0) RoCE between two ports, to be changed and started.
  FlowPlan flow(const std::string& from, const std::string& to, std::uint8_t dscp = 0,
                std::optional<IpVersion> version = {}) const;
  /// Waits until packets pass between host1 and each other port. Throws Inconclusive.
  void warm_up(Duration timeout);
  /// Waits for a condition for as long as the flow's packets keep arriving.
  bool await(const BenchFlow& flow, const std::function<bool()>& condition);
  void await_sent(BenchFlow& flow);
  /// Waits until the flow is sent, and all that will arrive has.
  BenchFlow& drain(BenchFlow& flow);
  BenchFlow& finish(BenchFlow& flow);
  BenchFlow& send(const FlowPlan& plan) { return drain(bench.start(plan)); }
  /// Sends at ten times the bottleneck's rate until `enough` holds, or the largest burst is out.
  BenchFlow& flood(FlowPlan plan, const std::function<bool(const BenchFlow&)>& enough);

  void judge(const Requirement& rule, Verdict verdict, const std::string& expected,
             const std::string& observed, const Frames& frames = {});
  /// Returns `holds`.
  bool require(const Requirement& rule, bool holds, const std::string& expected,
               const std::string& observed, const Frames& frames = {});
  void require_no_loss(const Requirement& rule, const BenchFlow& flow, const std::string& what);
  /// Records a figure for the summary line, and holds it to the setting `limit`, whose name starts
  /// with min- or max-.
  void hold_to_limit(const Requirement& rule, const std::string& name, const Estimate& figure,
                     const char* unit, const std::string& limit);
  /// A specification's or a configuration's timer, in seconds. It passes if it may be in its
  /// window, and is known to a tenth of that window's end.
  void hold_to_window(const Requirement& rule, const std::string& what, const Estimate& time,
                      double least, double most, const Frames& frames = {});
  void measure(const std::string& name, const Estimate& figure, const char* unit, bool main = true);
  void note(const std::string& text) { context.result.notes.push_back(text); }

  bool has_failed() const;

  /// Runs the script, and enters its findings unless the tester lost frames meanwhile.
  void run(const std::function<void(SwitchTrial&)>& script);

 private:
  std::vector<const PortConfig*> ports_;
  std::vector<Finding> findings_;
};

/// Holds one counter of the switch's interface towards a tester port.
class CounterRise {
 public:
  CounterRise(SwitchTrial& trial, const std::string& role, std::string counter);
  /// Nothing if the switch has no such counter.
  std::optional<std::uint64_t> read() const;

 private:
  std::optional<std::uint64_t> now() const;

  SwitchTrial& trial_;
  std::string interface_;
  std::string counter_;
  std::optional<std::uint64_t> before_;
};

}  // namespace wireproof
