#include "engine/core/settings_table.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr std::uint32_t highest_dscp = 63;

bool has_value(const Node& setting) { return setting.kind != Node::Kind::null; }

}  // namespace

Node SettingsTable::node(const std::string& name, const std::string& usual) {
  const auto given = overrides_.values().find(name);
  if (given != overrides_.values().end()) return declared_[name] = given->second;
  return declared_[name] = Settings::from_options({name + "=" + usual}).values().at(name);
}

Duration SettingsTable::time(const std::string& name, const std::string& usual, Duration least,
                             Duration most) {
  const auto value = node(name, usual).as(parse_duration);
  if (value < least || value > most)
    refuse(name, fmt::format("must be {} to {}", format_duration(least), format_duration(most)));
  return value;
}

std::uint32_t SettingsTable::count(const std::string& name, const std::string& usual,
                                   std::uint32_t least, std::uint32_t most) {
  return node(name, usual).as([&](std::string_view text) {
    return parse_count(text, most, least);
  });
}

std::uint8_t SettingsTable::dscp(const std::string& name, const std::string& usual) {
  return static_cast<std::uint8_t>(count(name, usual, 0, highest_dscp));
}

double SettingsTable::bytes(const std::string& name, const std::string& usual) {
  return static_cast<double>(node(name, usual).as(parse_size));
}

double SettingsTable::share(const std::string& name, const std::string& usual) {
  return node(name, usual).as(parse_share);
}

bool SettingsTable::is(const std::string& name, const std::string& usual, const char* yes,
                       const char* no) {
  const auto word = node(name, usual).text;
  if (word != yes && word != no) refuse(name, fmt::format("expected {} or {}", yes, no));
  return word == yes;
}

Limit SettingsTable::time_limit(const std::string& name, const std::string& usual) {
  const auto setting = node(name, usual);
  if (!has_value(setting)) return {name};
  return {name, to_seconds(setting.as(parse_duration))};
}

Limit SettingsTable::share_limit(const std::string& name, const std::string& usual) {
  if (!has_value(node(name, usual))) return {name};
  return {name, 100 * share(name, usual)};
}

Limit SettingsTable::size_limit(const std::string& name, const std::string& usual) {
  if (!has_value(node(name, usual))) return {name};
  return {name, bytes(name, usual)};
}

void SettingsTable::refuse(const std::string& name, const std::string& why) const {
  declared_.at(name).refuse(why);
}

Settings SettingsTable::in_force() const { return Settings(declared_); }

}  // namespace wireproof
