#include "checkers/rules/trail.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr std::size_t frames_before = 14;
constexpr std::size_t frames_after = 5;
constexpr std::size_t most_open = 32;
constexpr std::size_t longest_kept = 9216;

bool has(const Ends& ends, std::uint64_t end) { return end == ends[0] || end == ends[1]; }

LadderRow ladder_row(std::size_t number, const EvidenceFrame& frame, Time origin) {
  LadderRow row{.frame = number, .time = to_seconds(frame.time - origin), .note = frame.comment};
  const auto packet = unwrap_link(LinkType::ethernet, frame.bytes);
  if (const auto mrc = packet ? decode_mrc(packet->type, packet->payload) : std::nullopt;
      mrc && mrc->is_known()) {
    row.from = mrc->ip.source.text();
    row.to = mrc->ip.destination.text();
    row.text = fmt::format("{}, port {}{}{}", describe(*mrc), mrc->source_port,
                           mrc->outer().ecn == Ecn::ce ? ", CE" : "",
                           mrc->is_short    ? ", cut"
                           : mrc->icrc_ok() ? ""
                                            : ", bad iCRC");
    return row;
  }
  const auto view = packet ? decode_roce(packet->type, packet->payload) : std::nullopt;
  if (!view) return row;
  row.from = view->ip.header.source.text();
  row.to = view->ip.header.destination.text();
  row.text = describe(view->headers, view->payload_size);
  if (view->ip.header.ecn == Ecn::ce) row.text += ", CE";
  if (view->icrc_known && !view->icrc_ok()) row.text += ", bad iCRC";
  return row;
}

void add_comment(EvidenceFrame& frame, const std::string& text) {
  frame.comment += (frame.comment.empty() ? "" : "; ") + text;
}

}  // namespace

void Trail::add(std::size_t number, Time time, const NetworkPacket& packet, std::size_t missing,
                std::uint64_t end) {
  auto& entry = ring_[added_++ % ring_.size()];
  const auto whole = packet.ethernet.empty() ? packet.payload : packet.ethernet;
  const auto kept = whole.first(std::min(whole.size(), longest_kept));
  entry.number = number;
  entry.end = end;
  entry.time = time;
  entry.missing = missing + whole.size() - kept.size();
  entry.remark = "";
  entry.bytes.clear();
  if (packet.ethernet.empty()) {
    entry.bytes.resize(12);
    append<2>(entry.bytes, static_cast<std::uint16_t>(packet.type));
  }
  append(entry.bytes, kept);
  if (open_.empty()) return;
  for (const auto& [ends, surroundings] : open_) {
    if (has(ends, end)) keep(entry, *surroundings);
    if (has(ends, end)) --surroundings->still_wanted;
  }
  std::erase_if(open_, [](const auto& each) { return each.second->still_wanted == 0; });
}

void Trail::remark(const char* text) {
  auto& entry = ring_[(added_ - 1) % ring_.size()];
  entry.remark = text;
  for (const auto& [ends, surroundings] : open_) {
    if (surroundings->frames.contains(entry.number)) keep(entry, *surroundings);
  }
}

void Trail::keep(const Entry& entry, Surroundings& surroundings) {
  surroundings.frames[entry.number] = {"", entry.time, entry.bytes,
                                       entry.bytes.size() + entry.missing, entry.remark};
}

std::shared_ptr<const Surroundings> Trail::around(std::size_t number, const Ends& ends) {
  std::vector<const Entry*> entries;
  for (auto i = added_ - std::min(added_, ring_.size()); i < added_; ++i) {
    const auto& entry = ring_[i % ring_.size()];
    if (has(ends, entry.end) || entry.number == number) entries.push_back(&entry);
  }
  const std::size_t split =
      std::ranges::upper_bound(entries, number, {}, &Entry::number) - entries.begin();
  const auto end = std::min(entries.size(), split + frames_after);
  auto made = std::make_shared<Surroundings>();
  for (auto i = split - std::min(split, frames_before); i < end; ++i) keep(*entries[i], *made);
  made->still_wanted = split + frames_after - end;
  if (made->still_wanted != 0) {
    if (open_.size() == most_open) open_.erase(open_.begin());
    open_.emplace_back(ends, made);
  }
  return made;
}

void publish(const std::vector<CitedFinding>& findings, FrameNumbers numbers, CaseResult& result,
             Evidence& evidence) {
  std::map<std::size_t, EvidenceFrame> frames;
  for (const auto& [finding, surroundings] : findings) {
    if (surroundings) frames.insert(surroundings->frames.begin(), surroundings->frames.end());
  }
  std::map<std::size_t, std::size_t> shown_as;
  for (auto& [number, frame] : frames) {
    const bool own_numbers = numbers == FrameNumbers::of_capture;
    frame.interface = own_numbers ? "capture" : "tester";
    if (own_numbers)
      add_comment(frame, fmt::format("frame {} of the capture", frame.in_capture = number));
    const auto in_evidence = evidence.add(frame);
    shown_as[number] = own_numbers ? number : in_evidence;
  }
  for (auto [finding, surroundings] : findings) {
    if (surroundings && numbers == FrameNumbers::of_evidence_file) {
      std::erase_if(finding.frames, [&](std::size_t number) { return !shown_as.contains(number); });
      for (auto& number : finding.frames) number = shown_as[number];
    }
    for (const auto& [number, frame] : surroundings ? surroundings->frames : decltype(frames)()) {
      finding.ladder.push_back(
          ladder_row(shown_as[number], frame, surroundings->frames.begin()->second.time));
    }
    result.add(std::move(finding));
  }
}

}  // namespace wireproof
