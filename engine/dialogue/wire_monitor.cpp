#include "engine/dialogue/wire_monitor.h"

#include <algorithm>

#include "harness/spec/mrc.h"
#include "harness/spec/roce.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

/// A packet that is malformed in itself stays so, whatever else the tester lost or held up.
Basis basis_of(const Finding& finding) {
  constexpr std::array of_one_packet{
      roce::ip_header.id,    roce::lengths.id,       roce::valid_icrc.id,     roce::udp_header.id,
      roce::sends_cnps.id,   mrc::valid_icrc.id,     mrc::no_udp_checksum.id, mrc::known_packets.id,
      mrc::clean_control.id, mrc::plain_syndrome.id, roce::ipv4_checksum.id};
  const bool is_malformed = finding.verdict != Verdict::pass &&
                            std::ranges::count(of_one_packet, finding.requirement) != 0;
  return is_malformed ? Basis::certain : Basis::exchange;
}

/// What the adapter around a simulated design makes up says nothing of the design.
void exclude_what_is_made_up(const NicSite& nic, Findings& findings) {
  const auto exclude = [&](const char* part, const char* what,
                           std::initializer_list<Requirement> rules) {
    if (!nic.has_made_up(part)) return;
    for (const auto& rule : rules)
      findings.exclude(rule, "the test bench of " + nic.device.name + " makes " + what);
  };
  exclude("ip", "the IP and UDP headers",
          {roce::ip_header, roce::udp_header, roce::traffic_class, roce::accepts_routed,
           roce::not_ect, roce::sends_cnps, roce::cnp_pacing});
  exclude("ip", "the IP header and checks the iCRC", {roce::drops_invalid});
  exclude("ipv4-checksum", "the IPv4 checksum", {roce::ipv4_checksum});
  exclude("icrc", "the iCRC", {roce::valid_icrc});
}

}  // namespace

MonitorSetup put_under_test(Attempt& attempt, const std::vector<const NicSite*>& nics) {
  MonitorSetup setup;
  if (const auto& mrc = nics.front()->config.mrc) setup.mrc_port = mrc->port.value_or(roce_port);
  auto& devices = attempt.result.devices;
  for (const auto* nic : nics) {
    if (std::ranges::count(devices, nic->device.name) == 0) devices.push_back(nic->device.name);
    nic->require_declared();
    exclude_what_is_made_up(*nic, attempt.findings);
    if (nic->traits().selective_repeat) setup.selective_repeat = true;
  }
  return setup;
}

MonitorSetup put_pair_under_test(Attempt& attempt, const NicSite& near, const NicSite& far) {
  auto setup = put_under_test(attempt, {&near, &far});
  setup.reads_payloads = attempt.rig.testbed.tester.reads_payloads;
  if (!setup.reads_payloads)
    attempt.note("The wire checked no iCRC of a long frame, since tester.read-payloads is false.");
  return setup;
}

WireMonitor::WireMonitor(Attempt& attempt, const MonitorSetup& setup)
    : attempt_(attempt),
      setup_(setup),
      roce_({.selective_repeat = setup.selective_repeat, .live = true}),
      mrc_(roce_.trail(),
           {.pmtu = setup.mrc_pmtu, .port = setup.mrc_port.value_or(roce_port), .live = true}) {
  attempt.findings.passes_shown = 1;
  roce_.connections().make_no_plots();
  mrc_.connections().make_no_plots();
}

void WireMonitor::exempt(const PortConfig& tester_port) {
  for (const auto& [version, addressing] : tester_port.ip) {
    roce_.exempt(addressing.address.address);
    mrc_.exempt(addressing.address.address);
  }
}

std::size_t WireMonitor::record(Bytes frame, Time time, bool trimmed) {
  const auto number = next_frame();
  const auto packet = unwrap(LinkType::ethernet, frame);
  if (!packet) return number;
  const bool is_mrc = setup_.mrc_port && mrc_.add(number, time, *packet, trimmed);
  if (!is_mrc) roce_.add(number, time, *packet);
  return number;
}

void WireMonitor::add(Finding finding, const Ends& ends, Basis basis) {
  if (finding.verdict <= Verdict::pass) finding.frames.clear();
  std::shared_ptr<const Surroundings> surroundings;
  if (!finding.frames.empty()) surroundings = roce_.trail().around(finding.frames.back(), ends);
  attempt_.findings.add(std::move(finding), basis, std::move(surroundings));
}

void WireMonitor::conclude() {
  auto& findings = attempt_.findings;
  for (const auto& of_one_checker : {roce_.finish(), mrc_.finish()}) {
    for (const auto& [finding, surroundings] : of_one_checker) {
      // The case's own account of a failure says more than the checker's account of the same one.
      const bool is_reported = findings.verdict_on(finding.requirement) == Verdict::fail;
      if (finding.verdict == Verdict::skip || is_reported) continue;
      if (finding.verdict == Verdict::pass && !checkers_can_pass) continue;
      findings.add(finding, basis_of(finding), surroundings);
    }
  }
  attempt_.totals += roce_.totals();
  attempt_.totals += mrc_.totals();
}

std::deque<WireMonitor> monitors_for_lanes(Attempt& attempt, MonitorSetup setup,
                                           std::size_t lanes) {
  std::deque<WireMonitor> monitors;
  setup.lanes = lanes;
  for (setup.lane = 0; setup.lane < lanes; ++setup.lane) monitors.emplace_back(attempt, setup);
  return monitors;
}

}  // namespace wireproof
