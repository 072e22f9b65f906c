#include "engine/peers/planes/plane_settings.h"

#include "engine/core/default_limits.h"
#include "engine/peers/tester_share.h"
#include "harness/wire/mrc/mrc.h"

namespace wireproof {
namespace {

std::optional<EntropyMode> read_mode(SettingsTable& table) {
  if (!table.is_set("entropy-mode")) return std::nullopt;
  const auto word = table.node("entropy-mode", "").text;
  if (word == "ecmp") return EntropyMode::ecmp;
  if (word == "structured") return EntropyMode::structured;
  if (word == "srv6") return EntropyMode::srv6;
  table.refuse("entropy-mode", "expected ecmp, structured or srv6");
}

}  // namespace

PlaneSettings read_plane_settings(SettingsTable& table) {
  PlaneSettings settings{
      .load = read_load(table, "plane-load", "80%"),
      .mode = read_mode(table),
      .entropy_values = table.count("entropy-values", "256", 8, 4096),
      .base_rtt = table.time("base-rtt", "200us", 1us, 1s),
      .data_dscp = table.dscp("trimmable-dscp", "4"),
      .control_dscp = table.dscp("control-dscp", "48"),
      .trimmed_dscp = table.dscp("trimmed-dscp", "49"),
      .last_hop_dscp = table.dscp("last-hop-dscp", "50"),
      .steady_time = table.time("steady-time", "1s", 100ms, 1h),
      .flap_length = table.time("flap-length", "500ms", 1ms, 1h),
      .recovery_timeout = table.time("recovery-timeout", "30s", 1ms, 720h),
      .quiet_time = table.time("quiet-time", "100ms", 1ms, 10s),
      .flap_count = table.count("flap-count", "8", 1, 10'000),
      .random_loss = table.share("random-loss", "1%"),
      .probes_per_link = table.count("probes-per-link", "16", 1, 4096),
      .min_fault_goodput = table.share_limit("min-fault-goodput", default_limit::fault_goodput),
      .min_loss_goodput = table.share_limit("min-loss-goodput", default_limit::loss_goodput),
      .max_leave_time = table.time_limit("max-leave-time", default_limit::leave_time),
      .max_return_time = table.time_limit("max-return-time", default_limit::return_time),
      .max_needless_resends =
          table.share_limit("max-needless-resends", default_limit::needless_resends),
      .min_fairness = table.share_limit("min-fairness", default_limit::fairness),
      .min_bystander_goodput =
          table.share_limit("min-bystander-goodput", default_limit::bystander_goodput)};
  if (settings.data_dscp == settings.trimmed_dscp || settings.data_dscp == settings.last_hop_dscp)
    table.refuse("trimmable-dscp", "must differ from the DSCPs of trims");
  const auto timeout = table.time("peer-timeout", "8ms", 2 * settings.base_rtt, 10s);
  settings.timeout_exponent = timeout_exponent(timeout, mrc_timeout);
  return settings;
}

}  // namespace wireproof
