#include "checkers/capture_book.h"

#include <fmt/core.h>

namespace wireproof {

CapturedPacket::CapturedPacket(std::size_t number, Time at, const NetworkPacket& packet,
                               const char* from)
    : frame(number), time(at), side(from) {
  append(ethernet, packet.ethernet);
  if (ethernet.empty()) {
    ethernet.resize(12);
    append<2>(ethernet, static_cast<std::uint16_t>(packet.type));
    append(ethernet, packet.payload);
  }
  ip_offset = ethernet.size() - packet.payload.size();
}

void CaptureBook::broken(const Requirement& rule, Verdict verdict, const std::string& text,
                         const std::vector<const CapturedPacket*>& packets) {
  auto& page = pages_[rule.id];
  ++page.exercised;
  if (verdict > page.verdict) {
    page = {page.exercised, 0, verdict, text};
    for (const auto* packet : packets) page.packets.push_back(*packet);
  }
  if (verdict == page.verdict) ++page.breaches;
}

void CaptureBook::publish(CaseResult& result, Evidence& evidence) const {
  for (const auto& [id, page] : pages_) {
    Finding finding{std::string(id), page.verdict, std::string(find_requirement(id)->text),
                    fmt::format("so it was in {} packets", page.exercised)};
    if (!page.packets.empty()) {
      finding.observed =
          fmt::format("{} ({} of {} packets)", page.text, page.breaches, page.exercised);
      finding.frames = {page.packets.back().frame};
    }
    for (const auto& packet : page.packets) {
      evidence.add({packet.side, packet.time, packet.ethernet, packet.ethernet.size(),
                    fmt::format("frame {} of its file, for {}", packet.frame, id),
                    &packet == &page.packets.back() ? packet.frame : 0});
    }
    result.add(finding);
  }
}

}  // namespace wireproof
