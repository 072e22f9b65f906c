#include "cli/check/capture_sets.h"

#include <algorithm>
#include <cctype>

#include "cli/check/capture_survey.h"

namespace wireproof {
namespace {

/// After a longer silence between the same hosts, a file is taken for another capture.
constexpr Duration longest_rotation_gap = 10s;
constexpr Duration longest_gap_of_unlike_names = 100ms;
/// The queues of a capturing NIC may leave the last frames of a file a little out of order.
constexpr Duration longest_rotation_overlap = 1ms;
constexpr int length_per_overlap = 100;

struct Surveyed {
  Rotation rotation;
  CaptureSurvey survey;
  std::string name;  ///< It is what the names of its files have in common.
};

bool have_in_common(const std::unordered_set<std::uint64_t>& one,
                    const std::unordered_set<std::uint64_t>& other) {
  return std::ranges::any_of(one, [&](std::uint64_t path) { return other.contains(path); });
}

/// tcpdump, dumpcap and editcap number or date the files of a rotation, and may compress them.
std::string without_numbers(std::string_view path) {
  for (const std::string_view suffix : {".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
  }
  std::string letters;
  for (const char letter : path) {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) letters += letter;
  }
  return letters;
}

bool can_follow(const Surveyed& earlier, const Surveyed& later) {
  const auto& [before, after] = std::tie(earlier.survey, later.survey);
  if (before.paths.empty() || after.paths.empty()) return false;
  const auto gap = after.start - before.end;
  const auto overlap =
      std::min(longest_rotation_overlap, (before.end - before.start) / length_per_overlap);
  // Files with unlike names must follow each other as closely as their own frames do.
  const auto own_pace = 2 * std::max(before.longest_gap, after.longest_gap);
  const auto longest = earlier.name == later.name ? longest_rotation_gap
                                                  : std::min(own_pace, longest_gap_of_unlike_names);
  return gap >= -overlap && gap <= longest && have_in_common(after.paths, before.paths) &&
         !show_same_packets(after, before);
}

std::size_t common_start(const std::string& one, const std::string& other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

/// Of several rotations that a file could continue, it takes the one whose name is most like its
/// own.
std::vector<Surveyed> find_rotations(const std::vector<std::string>& paths) {
  std::vector<Surveyed> files;
  files.reserve(paths.size());
  for (const auto& path : paths)
    files.push_back({{{path}}, CaptureSurvey::of(path), without_numbers(path)});
  std::ranges::stable_sort(files, {}, [](const Surveyed& file) { return file.survey.start; });
  std::vector<Surveyed> rotations;
  for (auto& file : files) {
    const auto& path = file.rotation.paths.front();
    const auto likeness = [&](const Surveyed& earlier) {
      return std::pair(common_start(earlier.rotation.paths.back(), path), earlier.survey.end);
    };
    Surveyed* best = nullptr;
    for (auto& earlier : rotations) {
      if (!can_follow(earlier, file)) continue;
      if (best == nullptr || likeness(earlier) > likeness(*best)) best = &earlier;
    }
    if (best == nullptr) {
      rotations.push_back(std::move(file));
      continue;
    }
    best->rotation.paths.push_back(path);
    best->survey.extend(file.survey);
  }
  return rotations;
}

/// Returns how the clocks fit, if each of two captures has the direction that the other lacks.
std::optional<ClockFit> fit_directions(const CaptureSurvey& one, const CaptureSurvey& other) {
  if (!have_in_common(one.paths, other.reversed_paths) || have_in_common(one.paths, other.paths))
    return std::nullopt;
  const auto fit = fit_clocks(one, other);
  const bool overlap = one.start <= other.end && other.start <= one.end;
  return fit.has_exchanges || overlap ? std::optional(fit) : std::nullopt;
}

/// Returns the place of the rotation after `first` that is its other direction, or `first`.
std::size_t find_other_direction(const std::vector<Surveyed>& rotations, std::size_t first) {
  const auto likeness = [&](std::size_t other) {
    return common_start(rotations[first].rotation.paths.front(),
                        rotations[other].rotation.paths.front());
  };
  auto best = first;
  for (auto other = first + 1; other < rotations.size(); ++other) {
    if (best != first && likeness(other) <= likeness(best)) continue;
    if (fit_directions(rotations[first].survey, rotations[other].survey)) best = other;
  }
  return best;
}

}  // namespace

std::vector<std::string> CaptureSet::paths() const {
  std::vector<std::string> all;
  for (const auto& rotation : rotations)
    all.insert(all.end(), rotation.paths.begin(), rotation.paths.end());
  return all;
}

std::vector<CaptureSet> group_captures(const std::vector<std::string>& paths) {
  if (paths.size() == 1) return {CaptureSet::of(paths.front())};
  auto rotations = find_rotations(paths);
  std::vector<CaptureSet> sets;
  for (std::size_t place = 0; place < rotations.size(); ++place) {
    auto& set = sets.emplace_back(CaptureSet{{rotations[place].rotation}});
    auto& survey = rotations[place].survey;
    if (const auto other = find_other_direction(rotations, place); other != place) {
      const auto fit = fit_directions(survey, rotations[other].survey).value();
      set.rotations.push_back({rotations[other].rotation.paths, fit.shift});
      set.clock_error = fit.error;
      set.is_order_in_doubt = fit.is_order_in_doubt;
      survey.extend(rotations[other].survey);
      rotations.erase(rotations.begin() + static_cast<std::ptrdiff_t>(other));
    }
    for (std::size_t earlier = 0; earlier < place && set.other_tap.empty(); ++earlier) {
      if (sets[earlier].other_tap.empty() &&
          have_in_common(survey.paths, rotations[earlier].survey.paths) &&
          show_same_packets(survey, rotations[earlier].survey))
        set.other_tap = sets[earlier].paths().front();
    }
  }
  return sets;
}

}  // namespace wireproof
