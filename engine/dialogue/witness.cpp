#include "engine/dialogue/witness.h"

#include <fmt/core.h>

namespace wireproof {

namespace {

RoceFacts facts_of(const std::vector<const NicSite*>& nics) {
  const auto repeats_selectively = [](const NicSite* nic) { return nic->config.selective_repeat; };
  return {.selective_repeat = std::ranges::any_of(nics, repeats_selectively), .live = true};
}

MrcFacts mrc_facts_of(const NicSite& nic) {
  return {.port = nic.config.mrc ? nic.config.mrc->port.value_or(roce_port) : roce_port,
          .live = true};
}

}  // namespace

Witness::Witness(CaseContext& context, const std::vector<const NicSite*>& nics,
                 std::vector<std::string> listed)
    : context_(context),
      listed_(std::move(listed)),
      checker_(facts_of(nics)),
      mrc_(checker_.trail(), mrc_facts_of(*nics.front())),
      speaks_mrc_(nics.front()->config.mrc) {
  for (const auto* nic : nics) {
    auto& devices = context.result.devices;
    if (std::ranges::count(devices, nic->device.name) == 0) devices.push_back(nic->device.name);
    nic->require_declared();
    for (const auto* port : nic->ports) {
      ports_.push_back(port);
      context.rig.await_link(*port);
      losses_before_.push_back(context.rig.port(*port).settle());
    }
  }
}

std::size_t Witness::record(Bytes frame, Time time, bool trimmed) {
  ++frames_;
  const auto packet = unwrap_link(LinkType::ethernet, frame);
  if (packet && !(speaks_mrc_ && mrc_.add(frames_, time, *packet, false, trimmed)))
    checker_.add(frames_, time, *packet);
  return frames_;
}

void Witness::add(Finding finding, const Ends& ends) {
  const bool on_the_way = !listed_.empty() && std::ranges::count(listed_, finding.requirement) == 0;
  if (on_the_way && finding.verdict <= Verdict::pass) return;
  const bool cites = finding.verdict > Verdict::pass && !finding.frames.empty();
  auto surroundings = cites ? checker_.trail().around(finding.frames.back(), ends) : nullptr;
  findings_.push_back({std::move(finding), std::move(surroundings)});
}

/// Every breach, and for a requirement without one its first pass or skip.
std::vector<CitedFinding> Witness::merged_findings() {
  auto seen = checker_.finish();
  for (auto& cited : mrc_.finish()) seen.push_back(std::move(cited));
  for (auto& cited : seen) {
    const auto& [requirement, verdict] = std::tie(cited.finding.requirement, cited.finding.verdict);
    const auto found_already = [&id = requirement](const CitedFinding& own) {
      return own.finding.requirement == id && own.finding.verdict == Verdict::fail;
    };
    const bool listed = std::ranges::count(listed_, requirement) != 0;
    if (verdict == Verdict::skip || std::ranges::any_of(findings_, found_already)) continue;
    if (verdict != Verdict::pass || listed) findings_.push_back(std::move(cited));
  }
  std::ranges::stable_sort(findings_, [](const CitedFinding& a, const CitedFinding& b) {
    return std::tie(a.finding.requirement, b.finding.verdict) <
           std::tie(b.finding.requirement, a.finding.verdict);
  });
  std::vector<CitedFinding> merged;
  for (auto& cited : findings_) {
    const bool is_first =
        merged.empty() || merged.back().finding.requirement != cited.finding.requirement;
    if (is_first || cited.finding.verdict > Verdict::pass) merged.push_back(std::move(cited));
  }
  return merged;
}

void Witness::conclude() {
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    const auto& before = losses_before_[i];
    const auto after = context_.rig.port(*ports_[i]).settle();
    const auto lost = after.unread + after.unsent + after.damaged - before.unread - before.unsent -
                      before.damaged;
    if (lost != 0) doubt(fmt::format("the tester port {} lost {} frames", ports_[i]->name, lost));
  }
  auto findings = merged_findings();
  for (auto& [finding, surroundings] : findings) {
    if (!doubt_.empty() && finding.verdict != Verdict::skip) finding.leave_undecided(doubt_);
    if (!excuse_.empty() && finding.verdict == Verdict::fail) finding.leave_undecided(excuse_);
  }
  publish(findings, FrameNumbers::of_evidence_file, context_.result, context_.evidence);
  if (!doubt_.empty()) context_.result.conclude(Verdict::inconclusive, doubt_);
  context_.totals += checker_.totals();
  context_.totals += mrc_.totals();
}

}  // namespace wireproof
