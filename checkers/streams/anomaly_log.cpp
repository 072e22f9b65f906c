#include "checkers/streams/anomaly_log.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t most_of_a_kind = 16;
constexpr std::size_t frames_after = 4;

}  // namespace

AnomalyLog::AnomalyLog(std::size_t frame_size) {
  kept_.reserve(counts_.size() * most_of_a_kind);
  whole_frames_.reserve(kept_.capacity() * frame_size);
}

void AnomalyLog::note(const AnomalyNote& note, const RxFrame& frame) {
  const auto kind = static_cast<std::size_t>(note.kind);
  if (note.tag.phase <= last_phase_[kind] || counts_[kind] == most_of_a_kind) return;
  last_phase_[kind] = note.tag.phase;
  ++counts_[kind];
  const auto size = std::min(frame.bytes.size(), whole_frames_.capacity() - whole_frames_.size());
  append(whole_frames_, frame.bytes.first(size));
  kept_.push_back({note, seen_, Bytes(whole_frames_).last(size)});
}

void AnomalyLog::complete() {
  while (completed_ < kept_.size() && seen_ > kept_[completed_].index + frames_after) {
    kept_[completed_++].ring = ring_;
  }
}

std::vector<EvidenceFrame> AnomalyLog::unroll(const Ring& ring, std::uint64_t seen) {
  std::vector<EvidenceFrame> frames;
  for (auto i = seen - std::min<std::uint64_t>(seen, ring_size); i < seen; ++i) {
    const auto& head = ring[i % ring_size];
    const auto bytes = Bytes(head.bytes).first(std::min(head.length, head.bytes.size()));
    frames.push_back(
        {.time = head.time, .bytes = {bytes.begin(), bytes.end()}, .length = head.length});
  }
  return frames;
}

std::vector<Excerpt> AnomalyLog::excerpts() const {
  std::vector<Excerpt> all;
  for (const auto& kept : kept_) {
    const bool complete = all.size() < completed_;
    const auto seen = complete ? kept.index + frames_after + 1 : seen_;
    Excerpt excerpt{kept.note, unroll(complete ? kept.ring : ring_, seen)};
    excerpt.culprit = excerpt.frames.size() - (seen - kept.index);
    excerpt.frames[excerpt.culprit].bytes.assign(kept.whole.begin(), kept.whole.end());
    all.push_back(std::move(excerpt));
  }
  return all;
}

std::vector<EvidenceFrame> AnomalyLog::latest() const { return unroll(ring_, seen_); }

}  // namespace wireproof
