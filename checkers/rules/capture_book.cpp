#include "checkers/rules/capture_book.h"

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

void CaptureBook::saw(CapturedPacket packet) {
  constexpr std::size_t remembered = 32;
  if (latest_.size() == remembered) latest_.pop_front();
  latest_.push_back(std::move(packet));
}

void CaptureBook::broken(const Requirement& rule, Verdict verdict, const std::string& text,
                         const std::vector<const CapturedPacket*>& packets) {
  auto& page = pages_[rule.id];
  ++page.exercised;
  if (verdict > page.verdict) {
    page = {page.exercised, 0, verdict, text, {}, latest_};
    for (const auto* packet : packets) page.packets.push_back(*packet);
  }
  if (verdict == page.verdict) ++page.breaches;
}

void CaptureBook::publish(CaseResult& result, Evidence& evidence) const {
  const bool is_live = result.capture_file.empty();
  const auto place = [](const CapturedPacket& packet) {
    return std::pair(packet.side != std::string_view("before"), packet.frame);
  };
  std::map<std::pair<bool, std::size_t>, const CapturedPacket*> shown;
  for (const auto& [id, page] : pages_) {
    for (const auto& packet : page.surroundings) shown[place(packet)] = &packet;
    for (const auto& packet : page.packets) shown[place(packet)] = &packet;
  }
  std::map<std::pair<bool, std::size_t>, std::size_t> cited_as;
  for (const auto& [key, packet] : shown) {
    const auto number =
        evidence.add({packet->side, packet->time, packet->ethernet, packet->ethernet.size(),
                      is_live ? "" : fmt::format("frame {} of its file", packet->frame),
                      key.first ? packet->frame : 0});
    cited_as[key] = is_live ? number : packet->frame;
  }
  for (const auto& [id, page] : pages_) {
    Finding finding{std::string(id), page.verdict, std::string(find_requirement(id)->text),
                    fmt::format("so it was in {} packets", page.exercised)};
    if (!page.packets.empty()) {
      finding.frames = {cited_as[place(page.packets.back())]};
      finding.observed =
          fmt::format("{} ({} of {} packets)", page.text, page.breaches, page.exercised);
      const auto as_seen = fmt::format("frame {} ", page.packets.back().frame);
      if (finding.observed.starts_with(as_seen))
        finding.observed.replace(0, as_seen.size(),
                                 fmt::format("frame {} ", finding.frames.front()));
    }
    result.add(finding);
  }
}

}  // namespace wireproof
