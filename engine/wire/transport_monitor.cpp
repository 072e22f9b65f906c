#include "engine/wire/transport_monitor.h"

namespace wireproof {

void TransportMonitor::record(const RxFrame& frame) {
  const auto packet = unwrap_link(LinkType::ethernet, frame.bytes);
  if (!packet) return;
  ++frames_;
  checkers_.add(frames_, frame.time, *packet, /*snapped=*/false);
}

std::uint64_t TransportMonitor::conclude(std::string_view only) {
  CaseResult judged;
  const auto totals = checkers_.finish(judged, attempt_.evidence, only);
  for (const auto& finding : judged.findings) attempt_.findings.add(finding);
  for (const auto& note : judged.notes) attempt_.note(note);
  if (judged.concluded == Verdict::inconclusive) attempt_.findings.raise_doubt(judged.reason);
  attempt_.totals += totals;
  return totals.frames;
}

}  // namespace wireproof
