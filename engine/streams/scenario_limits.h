#pragma once

#include "checkers/streams/rate_limit.h"
#include "harness/config/settings.h"

namespace wireproof {

/// Gives each fault of a scenario file that has no limit of its own the setting that the built-in
/// cases use for such a fault, so that the testbed and the command line can set it.
Node with_limit_settings(Node document);

/// Reads the limits in one map of a scenario file. It takes the map as it was written, because a
/// setting without a value removes the key that uses it, and that must not bring the default back.
class LimitReader {
 public:
  LimitReader(const Node& as_written, const Settings& settings)
      : map_(as_written), settings_(settings) {}

  bool has(const char* key) const { return map_.find(key) != nullptr; }
  /// Returns whether the key stands for a setting that has no value.
  bool is_removed(const char* key) const { return has(key) && value_of(key, "").text.empty(); }
  /// Each throws InputError. A `usual` of "" means that there is no default.
  Limit time(const char* key, const char* usual = "") const;
  RateLimit rate(const char* key, const char* usual = "") const;

 private:
  /// Returns the value, whose key is the name by which a user would set it.
  Node value_of(const char* key, const char* usual) const;

  const Node& map_;
  const Settings& settings_;
};

}  // namespace wireproof
