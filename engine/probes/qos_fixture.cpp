#include "engine/probes/qos_fixture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/default_limits.h"

namespace wireproof {
namespace {

/// These agree with the usual DSCPs of the other switch cases.
constexpr const char* usual_classes = "[56-63=strict, 48-55=strict, 24-31=50, 8-15=30, rest=20]";
constexpr double least_backlog = 64 << 10;
constexpr double most_backlog = 16 << 20;
/// A flow's frame is about this large: 1 KiB of payload, and the headers of RoCE over IPv6.
constexpr double class_frame_bytes = 1122;

Configuration scheduler_piece(const Testbed& testbed, const QosSettings& settings) {
  const auto& egress = layout::local_port(testbed, "host3").interface;
  std::vector<std::string> words;
  std::vector<std::string> texts;
  for (const auto& each : settings.classes) {
    const auto service = each.is_strict() ? "strict" : std::to_string(each.weight);
    words.push_back(fmt::format("{},{}", service, fmt::join(each.dscps, ",")));
    texts.push_back(fmt::format("DSCP {}, {}{}", dscps_text(each.dscps),
                                each.is_strict() ? "" : "weight ", service));
  }
  return {.feature = "scheduler",
          .kind = "scheduler",
          .device = layout::first_switch(testbed).name,
          .subject = egress,
          .text = fmt::format("Trust the DSCP, and give {} these queues, from the highest down: {}",
                              egress, fmt::join(texts, "; ")),
          .variables = {{"egress", egress},
                        {"rate", fmt::format("{:.0f}", settings.bottleneck.bps)},
                        {"classes", fmt::format("{}", fmt::join(words, " "))}}};
}

}  // namespace

QosSettings QosFixture::read_settings(SettingsTable& table) {
  QosSettings read{read_switch_settings(table)};
  read.classes = read_traffic_classes(table.node("qos-classes", usual_classes));
  read.backlog = table.bytes("qos-backlog", "96KiB");
  if (read.backlog < least_backlog || read.backlog > most_backlog)
    table.refuse("qos-backlog", "must be 64KiB to 16MiB");
  read.strict_leak = table.share_limit("max-strict-leak", default_limit::strict_leak);
  read.share_error = table.share_limit("max-share-error", default_limit::share_error);
  read.idle_share = table.share_limit("min-idle-share", default_limit::idle_share);
  read.control_latency = table.time_limit("max-control-latency", default_limit::control_latency);
  return read;
}

std::vector<Configuration> QosFixture::configuration(const Testbed& bed, const Settings& given,
                                                     const Needs& needs) {
  auto pieces = SwitchFixture::configuration(bed, given, needs);
  pieces.push_back(scheduler_piece(bed, given));
  return pieces;
}

CasePlan QosFixture::plan(const Rig& rig, const Settings& given, const Needs& needs) {
  auto made = SwitchFixture::plan(rig, given, needs);
  made.configuration = configuration(rig.testbed, given, needs);
  return made;
}

FlowPlan QosFixture::class_flow(std::uint8_t dscp, double load,
                                std::optional<IpVersion> version) const {
  auto made = flow("host1", "host3", dscp, version);
  made.rate = settings.times_bottleneck(load);
  made.kept_bytes = header_bytes;
  // These flows are meant to fill a queue, which a busy host can do only in long turns.
  made.packets_per_turn = static_cast<int>(least_backlog / class_frame_bytes);
  return made;
}

std::uint32_t QosFixture::backlog_packets() const {
  return static_cast<std::uint32_t>(qos.backlog / class_frame_bytes);
}

Duration QosFixture::frame_time(const ProbeFlow& flow) const {
  return from_seconds(wire_bits(flow.frame_size) / settings.bottleneck.bps);
}

}  // namespace wireproof
