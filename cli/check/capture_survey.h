#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "harness/base/time.h"

namespace wireproof {

/// Holds what a first reading shows of a capture, to find the files that belong together.
struct CaptureSurvey {
  /// Reads the file. One that cannot be read shows nothing.
  static CaptureSurvey of(const std::string& path);
  /// Takes in the file that follows this one in a rotation.
  void extend(const CaptureSurvey& next);

  Time start = never;
  Time end = Time::min();
  Duration longest_gap{};  ///< It is the longest time between two frames.
  /// These are hashes of the two hosts between which transport packets go, sender first.
  std::unordered_set<std::uint64_t> paths;
  std::unordered_set<std::uint64_t> reversed_paths;

  // These describe the first packets only.
  std::unordered_map<std::uint64_t, unsigned> sights;  ///< It counts them for each packet's digest.
  /// These hold the first time of each PSN or id. The key is a hash of that and of the requester's
  /// path.
  std::unordered_map<std::uint64_t, Time> requests;
  std::unordered_map<std::uint64_t, Time> responses;
};

/// Returns whether two captures begin with the same packets, as those of two taps on a path do.
bool show_same_packets(const CaptureSurvey& one, const CaptureSurvey& other);

/// Says how the clock of one direction's capture stands to that of the other direction's.
struct ClockFit {
  bool has_exchanges = false;      ///< Some request of one capture has its response in the other.
  Duration shift{};                ///< This is to be added to the second capture's times.
  Duration error{};                ///< The clocks may still be this far apart after that.
  bool is_order_in_doubt = false;  ///< The clocks seem to differ, so no shift is quite right.
};
ClockFit fit_clocks(const CaptureSurvey& first, const CaptureSurvey& second);

}  // namespace wireproof
