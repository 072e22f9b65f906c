#include "engine/probes/switch_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/config/settings_reader.h"

namespace wireproof {
namespace {

std::optional<bool> is_uniform(const SettingsReader& given, const char* name) {
  return given.has(name) ? std::optional(given.is(name, "uniform", "pipe")) : std::nullopt;
}

SwitchSettings::Marking read_marking(const SettingsReader& given) {
  const SwitchSettings::Marking marking{given.bytes("marking-low"), given.bytes("marking-high"),
                                        given["marking-probability"].as(parse_share)};
  if (marking.low < 8192)
    given["marking-low"].refuse("must be at least 8KiB, for the tester to stay below it");
  if (marking.high <= marking.low || marking.high > (64 << 20)) {
    given["marking-high"].refuse("must be above marking-low, and at most 64MiB");
  }
  return marking;
}

/// NO_TRIM may share the lossy class, and the last hop's trims the usual DSCP.
void require_distinct_classes(const SettingsReader& given) {
  std::map<std::uint8_t, std::string> taken;
  for (const auto* name : {"lossless-dscp", "control-dscp", "trimmable-dscp", "trimmed-dscp",
                           "lossy-dscp", "no-trim-dscp"}) {
    const auto [first, is_new] = taken.emplace(given.dscp(name), name);
    if (!is_new && first->second != "lossy-dscp")
      throw InputError(
          fmt::format("the settings {} and {} are both {}", first->second, name, first->first));
  }
}

std::set<std::string> read_hashed_fields(const Node& list) {
  if (list.kind != Node::Kind::list)
    list.refuse("expected a list such as [source-address, source-port]");
  std::set<std::string> fields;
  for (const auto& item : list.children) {
    if (std::ranges::count(hashable_fields, item.text) == 0) {
      item.refuse(
          fmt::format("'{}' is not one of {}", item.text, fmt::join(hashable_fields, ", ")));
    }
    fields.insert(item.text);
  }
  return fields;
}

std::map<std::string, double> read_switch_limits(const SettingsReader& given) {
  std::map<std::string, double> limits;
  for (const auto* name : {"min-buffer", "min-headroom"}) {
    if (given.has(name)) limits[name] = given.bytes(name);
  }
  given.add_shares(limits, {"min-fairness", "max-imbalance", "max-polarisation"});
  given.add_times(limits, {"max-outage", "max-churn-outage", "max-warm-restart-outage"});
  return limits;
}

}  // namespace

Settings switch_settings() {
  return Settings::from_options({"reply-timeout=1s",
                                 "quiet-time=100ms",
                                 "settle-time=1s",
                                 "recovery-timeout=30s",
                                 "bottleneck-rate=100Mb/s",
                                 "max-burst=128MiB",
                                 "lossless-priority=3",
                                 "lossless-dscp=26",
                                 "lossy-dscp=10",
                                 "control-dscp=48",
                                 "trimmable-dscp=4",
                                 "no-trim-dscp=0",
                                 "trimmed-dscp=49",
                                 "last-hop-dscp=50",
                                 "marking-low=20KiB",
                                 "marking-high=100KiB",
                                 "marking-probability=50%",
                                 "watchdog-detection=200ms",
                                 "watchdog-restoration=200ms",
                                 "watchdog-slack=200ms",
                                 "icmp-errors=expected",
                                 "ecn-mode=normal",
                                 "dscp-mode=",
                                 "hop-limit-mode=",
                                 "most-segments=5",
                                 "hashed-fields=",
                                 "min-buffer=",
                                 "min-headroom=",
                                 "min-fairness=",
                                 "max-imbalance=",
                                 "max-polarisation=",
                                 "max-outage=",
                                 "max-churn-outage=",
                                 "max-warm-restart-outage="});
}

SwitchSettings read_switch_settings(const Settings& overrides) {
  const SettingsReader given(switch_settings().overridden_by(overrides));
  SwitchSettings read{
      .reply_timeout = given.time("reply-timeout", 1ms, 10s),
      .quiet_time = given.time("quiet-time", 1ms, 10s),
      .settle_time = given.time("settle-time", 0s, 10min),
      .recovery_timeout = given.time("recovery-timeout", 1ms, 720h),
      .bottleneck = given["bottleneck-rate"].as(parse_bit_rate),
      .max_burst = given.bytes("max-burst"),
      .dscp = {given.count("lossless-priority", 7), given.dscp("lossless-dscp"),
               given.dscp("lossy-dscp"), given.dscp("control-dscp"), given.dscp("trimmable-dscp"),
               given.dscp("no-trim-dscp"), given.dscp("trimmed-dscp"), given.dscp("last-hop-dscp")},
      .marking = read_marking(given),
      .watchdog = {given.time("watchdog-detection", 20ms, 10s),
                   given.time("watchdog-restoration", 20ms, 10s),
                   given.time("watchdog-slack", 1ms, 10s)},
      .tunnels = {given.is("icmp-errors", "required", "expected"),
                  given.is("ecn-mode", "normal", "compatibility"), is_uniform(given, "dscp-mode"),
                  is_uniform(given, "hop-limit-mode"), given.count("most-segments", 32, 3)},
      .limits = read_switch_limits(given)};
  require_distinct_classes(given);

  if (read.max_burst < (1 << 20) || read.max_burst > (1 << 30))
    given["max-burst"].refuse("must be 1MiB to 1024MiB");
  if (read.bottleneck.bps < 1e6) given["bottleneck-rate"].refuse("must be at least 1Mb/s");
  if (given.has("hashed-fields")) read.hashed_fields = read_hashed_fields(given["hashed-fields"]);
  return read;
}

}  // namespace wireproof
