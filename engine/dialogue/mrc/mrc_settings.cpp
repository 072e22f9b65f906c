#include "engine/dialogue/mrc/mrc_settings.h"

#include <string>

#include "engine/core/default_limits.h"

namespace wireproof {
namespace {

/// These exponents give timeouts from 17 ms to 1.07 s.
constexpr std::uint32_t shortest_timeout = 14;
constexpr std::uint32_t longest_timeout = 20;

/// Declares a limit without which its requirement could not be judged, so it must have a value.
Limit needed_share(SettingsTable& table, const std::string& name, const std::string& usual) {
  auto limit = table.share_limit(name, usual);
  if (!limit.value) table.refuse(name, "expected a share such as " + usual);
  return limit;
}

MrcReadings read_readings(SettingsTable& table) {
  MrcReadings readings;
  for (std::size_t point = 1; point <= other_readings.size(); ++point) {
    const auto name = "reading.d" + std::to_string(point);
    if (table.is_set(name)) readings[static_cast<Disputed>(point)] = table.is(name, "", "b", "a");
  }
  return readings;
}

}  // namespace

MrcCaseSettings read_mrc_settings(SettingsTable& table) {
  return {.reply_timeout = table.time("reply-timeout", "1s", 1ms, 10s),
          .quiet_time = table.time("quiet-time", "100ms", 1ms, 1s),
          .recovery_timeout = table.time("recovery-timeout", "30s", 1ms, 720h),
          .timeout = table.count("mrc-timeout", "17", shortest_timeout, longest_timeout),
          .max_needless_resends =
              table.share_limit("max-needless-resends", default_limit::needless_resends),
          .max_congested_share = needed_share(table, "max-congested-share", "85%"),
          .min_last_hop_share = needed_share(table, "min-last-hop-share", "60%"),
          .min_recovered_share = needed_share(table, "min-recovered-share", "70%"),
          .max_bad_path_share = needed_share(table, "max-bad-path-share", "10%"),
          .max_congested_window = needed_share(table, "max-congested-window", "75%"),
          .readings = read_readings(table)};
}

}  // namespace wireproof
