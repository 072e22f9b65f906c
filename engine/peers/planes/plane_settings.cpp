#include "engine/peers/planes/plane_settings.h"

#include "harness/config/settings_reader.h"
#include "harness/wire/mrc/mrc.h"

namespace wireproof {
namespace {

std::optional<EntropyMode> read_mode(const SettingsReader& given) {
  if (!given.has("entropy-mode")) return std::nullopt;
  const std::map<std::string, EntropyMode> modes{{"ecmp", EntropyMode::ecmp},
                                                 {"structured", EntropyMode::structured},
                                                 {"srv6", EntropyMode::srv6}};
  const auto& mode = given["entropy-mode"];
  if (!modes.contains(mode.text)) mode.refuse("expected ecmp, structured or srv6");
  return modes.at(mode.text);
}

}  // namespace

Settings plane_settings() {
  return Settings::from_options(
      {"plane-load=80%",        "entropy-mode=",     "entropy-values=256",    "base-rtt=200us",
       "peer-timeout=8ms",      "trimmable-dscp=4",  "control-dscp=48",       "trimmed-dscp=49",
       "last-hop-dscp=50",      "steady-time=1s",    "flap-length=500ms",     "flap-count=8",
       "recovery-timeout=30s",  "quiet-time=100ms",  "random-loss=1%",        "probes-per-link=16",
       "min-fault-goodput=",    "min-loss-goodput=", "max-leave-time=",       "max-return-time=",
       "max-needless-resends=", "min-fairness=",     "min-bystander-goodput="});
}

PlaneSettings read_plane_settings(const Settings& overrides) {
  const SettingsReader given(plane_settings().overridden_by(overrides));
  PlaneSettings read{.load = given["plane-load"].as(parse_share),
                     .mode = read_mode(given),
                     .entropy_values = given.count("entropy-values", 4096, 8),
                     .base_rtt = given.time("base-rtt", 1us, 1s),
                     .data_dscp = given.dscp("trimmable-dscp"),
                     .control_dscp = given.dscp("control-dscp"),
                     .trimmed_dscp = given.dscp("trimmed-dscp"),
                     .last_hop_dscp = given.dscp("last-hop-dscp"),
                     .steady = given.time("steady-time", 100ms, 1h),
                     .flap_length = given.time("flap-length", 1ms, 1h),
                     .recovery_timeout = given.time("recovery-timeout", 1ms, 720h),
                     .quiet_time = given.time("quiet-time", 1ms, 10s),
                     .flaps = given.count("flap-count", 10'000, 1),
                     .loss = given["random-loss"].as(parse_share),
                     .probes_per_link = given.count("probes-per-link", 4096, 1)};
  if (read.load < 0.001) given["plane-load"].refuse("must be at least 0.1%");
  if (read.data_dscp == read.trimmed_dscp || read.data_dscp == read.last_hop_dscp)
    given["trimmable-dscp"].refuse("must differ from the DSCPs of trims");
  const auto timeout = given.time("peer-timeout", 2 * read.base_rtt, 10s);
  while (mrc_timeout(read.timeout) < timeout) ++read.timeout;
  given.add_shares(read.limits, {"min-fault-goodput", "min-loss-goodput", "max-needless-resends",
                                 "min-fairness", "min-bystander-goodput"});
  given.add_times(read.limits, {"max-leave-time", "max-return-time"});
  return read;
}

}  // namespace wireproof
