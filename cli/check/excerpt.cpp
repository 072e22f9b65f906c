#include "cli/check/excerpt.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checkers/rules/captured_packet.h"
#include "cli/check/merged_capture.h"
#include "harness/base/errors.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

using FrameSet = std::set<std::size_t>;

/// It is the snap length of an evidence file.
constexpr std::size_t longest_excerpted_frame = 65535;

FrameSet frames_missing(const CaseResult& result, const Evidence& evidence) {
  FrameSet missing;
  for (const auto& finding : result.findings)
    missing.insert(finding.frames.begin(), finding.frames.end());
  for (const auto& frame : evidence.frames()) missing.erase(frame.in_capture);
  return missing;
}

EvidenceFrame copy_of(const CapturedFrame& frame, const NetworkPacket& packet, std::size_t number) {
  EvidenceFrame copy{.interface = "capture",
                     .time = Time(frame.time),
                     .comment = fmt::format("frame {} of the capture", number),
                     .in_capture = number};
  const auto left_off = append_as_ethernet(copy.bytes, packet, longest_excerpted_frame);
  copy.length = copy.bytes.size() + left_off + frame.cut();
  return copy;
}

/// Returns no frame if the capture can no longer be read.
std::vector<EvidenceFrame> read_again(const CaptureSet& set, const FrameSet& missing) {
  std::vector<EvidenceFrame> frames;
  try {
    MergedCapture capture(set);
    for (std::size_t number = 1; number <= *missing.rbegin(); ++number) {
      const auto* frame = capture.next();
      if (frame == nullptr) break;
      if (!missing.contains(number)) continue;
      if (const auto packet = unwrap(frame->link, frame->bytes, Depth::mirrors))
        frames.push_back(copy_of(*frame, *packet, number));
    }
  } catch (const InputError&) {
    return {};
  }
  return frames;
}

void add_in_order(const std::vector<EvidenceFrame>& more, Evidence& evidence) {
  auto frames = evidence.frames();
  frames.insert(frames.end(), more.begin(), more.end());
  std::ranges::stable_sort(frames, {}, &EvidenceFrame::in_capture);
  evidence = Evidence();
  for (auto& frame : frames) evidence.add(std::move(frame));
}

void stop_citing(const FrameSet& missing, Finding& finding) {
  const auto is_missing = [&](std::size_t number) { return missing.contains(number); };
  std::vector<std::size_t> numbers;
  std::ranges::copy_if(finding.frames, std::back_inserter(numbers), is_missing);
  if (numbers.empty()) return;
  std::erase_if(finding.frames, is_missing);
  finding.observed += fmt::format("; see also frame{} {} of the capture, which the excerpt lacks",
                                  numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", "));
}

}  // namespace

ExcerptSource::ExcerptSource(CaptureSet set) : set_(std::move(set)), stamps_(read_stamps()) {}

std::optional<ExcerptSource::Stamps> ExcerptSource::read_stamps() const {
  Stamps stamps;
  for (const auto& path : set_.paths()) {
    std::error_code error;
    if (path == "-" || !std::filesystem::is_regular_file(path, error)) return std::nullopt;
    const auto size = std::filesystem::file_size(path, error);
    if (error) return std::nullopt;
    stamps.emplace_back(size, std::filesystem::last_write_time(path, error));
    if (error) return std::nullopt;
  }
  return stamps;
}

void ExcerptSource::complete_excerpt(CaseResult& result, Evidence& evidence) const {
  auto missing = frames_missing(result, evidence);
  if (missing.empty()) return;
  if (is_unchanged()) {
    const auto frames = read_again(set_, missing);
    // A file may also change while it is being read.
    if (is_unchanged()) add_in_order(frames, evidence);
    missing = frames_missing(result, evidence);
  }
  for (auto& finding : result.findings) stop_citing(missing, finding);
}

}  // namespace wireproof
