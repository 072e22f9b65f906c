#include "checkers/roce/observed_packet.h"

#include <fmt/core.h>

namespace wireproof {

Breach ObservedRocePacket::breach(const RoceFault& fault) const {
  Breach breach{.text = fmt::format("{} from {} {}", describe(headers(), view.payload_size),
                                    flow.key.source.text(), fault.what),
                .frames = {frame},
                .surroundings = trail.around(frame, flow.ends())};
  if (fault.earlier_frame != 0) breach.frames.push_back(fault.earlier_frame);
  return breach;
}

void ObservedRocePacket::record_breach(const Requirement& rule, const RoceFault& fault) const {
  auto verdict = fault.certain ? breach_of(rule) : Verdict::warn;
  if (verdict == Verdict::fail && fault.rests_on_pairing) verdict = Verdict::inconclusive;
  book.broken(rule, verdict, frame, [&] { return breach(fault); });
}

}  // namespace wireproof
