#pragma once

#include "checkers/streams/rate_limit.h"
#include "harness/config/settings.h"

namespace wireproof {

/// Reads the limits in one map of a scenario file. It takes the map as it was written, because a
/// setting without a value removes the key that uses it, and that must not bring the default back.
class LimitReader {
 public:
  LimitReader(const Node& as_written, const Settings& settings)
      : map_(as_written), settings_(settings) {}

  bool has(const char* key) const { return map_.find(key) != nullptr; }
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
