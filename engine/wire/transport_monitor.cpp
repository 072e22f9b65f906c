#include "engine/wire/transport_monitor.h"

#include "harness/spec/neighbours.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

/// A header that is malformed in itself stays so, whatever else the tester lost or held up.
Basis basis_of(const Finding& finding) {
  const bool is_of_header =
      finding.requirement == uet::headers.id || finding.requirement == ub::headers.id;
  return is_of_header && finding.verdict != Verdict::pass ? Basis::certain : Basis::exchange;
}

}  // namespace

void TransportMonitor::record(const RxFrame& frame) {
  const auto packet = unwrap(LinkType::ethernet, frame.bytes);
  if (!packet) return;
  ++frames_;
  checkers_.add(frames_, frame.time, *packet);
}

std::uint64_t TransportMonitor::conclude(std::string_view only) {
  CaseResult judged;
  const auto totals = checkers_.finish(judged, attempt_.evidence, only);
  for (const auto& finding : judged.findings) attempt_.findings.add(finding, basis_of(finding));
  for (const auto& note : judged.notes) attempt_.note(note);
  for (const auto& [reason, count] : checkers_.unjudged)
    attempt_.findings.raise_doubt(unjudged_text(reason, count));
  attempt_.totals += totals;
  return totals.frames;
}

}  // namespace wireproof
