#include "engine/dialogue/wire_monitor.h"

#include <algorithm>

#include "harness/spec/mrc.h"
#include "harness/spec/roce.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

RoceFacts roce_facts(const std::vector<const NicSite*>& nics) {
  const auto repeats_selectively = [](const NicSite* nic) { return nic->config.selective_repeat; };
  return {.selective_repeat = std::ranges::any_of(nics, repeats_selectively), .live = true};
}

MrcFacts mrc_facts(const NicSite& nic) {
  return {.port = nic.config.mrc ? nic.config.mrc->port.value_or(roce_port) : roce_port,
          .live = true};
}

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

}  // namespace

WireMonitor::WireMonitor(Attempt& attempt, const std::vector<const NicSite*>& nics)
    : attempt_(attempt),
      roce_(roce_facts(nics)),
      mrc_(roce_.trail(), mrc_facts(*nics.front())),
      speaks_mrc_(nics.front()->config.mrc) {
  attempt.findings.passes_shown = 1;
  auto& devices = attempt.result.devices;
  for (const auto* nic : nics) {
    if (std::ranges::count(devices, nic->device.name) == 0) devices.push_back(nic->device.name);
    nic->require_declared();
  }
}

void WireMonitor::exempt(const PortConfig& tester_port) {
  for (const auto& [version, addressing] : tester_port.ip) {
    roce_.exempt(addressing.address.address);
    mrc_.exempt(addressing.address.address);
  }
}

std::size_t WireMonitor::record(Bytes frame, Time time, bool trimmed) {
  ++frames_;
  const auto packet = unwrap(LinkType::ethernet, frame);
  if (!packet) return frames_;
  const bool is_mrc = speaks_mrc_ && mrc_.add(frames_, time, *packet, trimmed);
  if (!is_mrc) roce_.add(frames_, time, *packet);
  return frames_;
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

}  // namespace wireproof
