#include "engine/streams/scenario_limits.h"

namespace wireproof {
namespace {

constexpr std::string_view of_offered = " of offered";

}  // namespace

Node LimitReader::value_of(const char* key, const char* usual) const {
  const auto* given = map_.find(key);
  if (given == nullptr) return {.key = key, .text = usual, .where = map_.where};
  if (!given->text.starts_with('$')) return *given;
  const auto setting = settings_.values().find(given->text.substr(1));
  return setting == settings_.values().end() ? *given : setting->second;
}

Limit LimitReader::time(const char* key, const char* usual) const {
  const auto value = value_of(key, usual);
  Limit limit{.setting = value.key, .is_floor = false};
  if (!value.text.empty()) limit.value = to_seconds(value.as(parse_duration));
  return limit;
}

RateLimit LimitReader::rate(const char* key, const char* usual) const {
  auto value = value_of(key, usual);
  RateLimit limit{.setting = value.key, .is_of_offered = value.text.ends_with(of_offered)};
  if (limit.is_of_offered) value.text.resize(value.text.size() - of_offered.size());
  if (!value.text.empty() || limit.is_of_offered) limit.rate = value.as(parse_rate);
  if (limit.is_of_offered && limit.rate->unit != Rate::Unit::share)
    value.refuse("expected a share, as in '95% of offered'");
  return limit;
}

}  // namespace wireproof
