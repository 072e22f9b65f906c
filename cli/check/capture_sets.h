#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/base/time.h"

namespace wireproof {

/// Holds the files that one capture program wrote one after another.
struct Rotation {
  std::vector<std::string> paths;
  Duration shift{};  ///< This is added to its times.
};

/// Holds the files that show one conversation from one tap: a rotation, or one for each direction.
struct CaptureSet {
  std::vector<Rotation> rotations;
  Duration clock_error{};          ///< The clocks of the two directions may be this far apart.
  bool is_order_in_doubt = false;  ///< They seem to be further apart, by an amount that is guessed.
  /// If this is not empty, the set that begins with this file has the same packets, from another
  /// tap.
  std::string other_tap;

  static CaptureSet of(const std::string& path) { return {{{{path}}}}; }
  std::vector<std::string> paths() const;
};

/// Finds out which of these capture files belong together. With several, it reads each once.
std::vector<CaptureSet> group_captures(const std::vector<std::string>& paths);

}  // namespace wireproof
