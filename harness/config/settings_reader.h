#pragma once

#include <fmt/core.h>

#include "harness/base/units.h"
#include "harness/config/settings.h"

namespace wireproof {

/// Reads the settings of built-in cases. Each call throws InputError for a bad value.
class SettingsReader {
 public:
  explicit SettingsReader(Settings settings) : settings_(std::move(settings)) {}

  const Node& operator[](const std::string& name) const { return settings_.values().at(name); }
  bool has(const std::string& name) const { return (*this)[name].kind != Node::Kind::null; }

  std::uint32_t count(const char* name, std::uint32_t most, std::uint32_t least = 0) const {
    const auto value =
        (*this)[name].as([&](std::string_view text) { return parse_count(text, most); });
    if (value < least) (*this)[name].refuse(fmt::format("must be {} to {}", least, most));
    return value;
  }
  std::uint8_t dscp(const char* name) const { return static_cast<std::uint8_t>(count(name, 63)); }
  double bytes(const char* name) const { return static_cast<double>((*this)[name].as(parse_size)); }
  Duration time(const char* name, Duration least, Duration most) const {
    const auto value = (*this)[name].as(parse_duration);
    if (value >= least && value <= most) return value;
    (*this)[name].refuse(
        fmt::format("must be {} to {}", format_duration(least), format_duration(most)));
  }
  bool is(const std::string& name, const char* yes, const char* no) const {
    const auto& text = (*this)[name].text;
    if (text != yes && text != no) (*this)[name].refuse(fmt::format("expected {} or {}", yes, no));
    return text == yes;
  }

  /// Those that have a value, in percent or in seconds.
  void add_shares(std::map<std::string, double>& values,
                  std::initializer_list<const char*> names) const {
    for (const auto* name : names) {
      if (has(name)) values[name] = 100 * (*this)[name].as(parse_share);
    }
  }
  void add_times(std::map<std::string, double>& values,
                 std::initializer_list<const char*> names) const {
    for (const auto* name : names) {
      if (has(name)) values[name] = to_seconds((*this)[name].as(parse_duration));
    }
  }

 private:
  Settings settings_;
};

}  // namespace wireproof
