#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "checkers/srv6/behaviours.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

FlowPlan mrc_flow(const SwitchTrial& t, const std::string& to, std::uint8_t dscp,
                  std::optional<IpVersion> version = {}) {
  auto plan = t.flow("host1", to, dscp, version);
  plan.packet.kind = TestPacket::Kind::mrc;
  return plan;
}

/// The first frame that was cut. One that is cut before its marker is known by its addresses.
const Seen* find_trim(const SwitchTrial& t, const BenchFlow& flow, std::size_t from = 0) {
  const auto whole = flow.plan.packet.payload_size;
  const auto& sent = flow.plan.packet.tunnel ? flow.plan.packet.tunnel->ip : flow.plan.packet.ip;
  for (auto i = from; i < flow.arrived.size(); ++i) {
    if (flow.arrived[i].size < whole) return &flow.arrived[i];
  }
  for (const auto& stray : t.bench.strays) {
    const auto header = stray.ip().header;
    if (header.source == sent.source && header.destination == sent.destination &&
        stray.size < whole)
      return &stray;
  }
  return nullptr;
}

struct Overflow {
  BenchFlow& flow;
  std::optional<Seen> trim;
};

/// Floods until a packet is trimmed or lost.
Overflow overflow_queue(SwitchTrial& t, const FlowPlan& plan) {
  t.bench.strays.clear();
  std::size_t looked_at = 0;
  auto& flow = t.drain(t.flood(plan, [&](const BenchFlow& one) {
    return find_trim(t, one, std::exchange(looked_at, one.arrived.size())) != nullptr ||
           one.shows_loss();
  }));
  const auto* trim = find_trim(t, flow);
  if (trim == nullptr && flow.lost() == 0)
    throw Inconclusive("the queue did not overflow within max-burst");
  return {flow, trim != nullptr ? std::optional(*trim) : std::nullopt};
}

/// Trimming is optional, so without it there is nothing to judge, unless the testbed declares it.
bool require_trim(SwitchTrial& t, const Overflow& overflow, const Requirement& rule) {
  if (overflow.trim) return true;
  const auto observed =
      fmt::format("it dropped {} trimmable packets, and trimmed none", overflow.flow.lost());
  if (t.device().config().capabilities.contains("trimming"))
    t.device().absent("trimming", observed);
  t.judge(rule, Verdict::skip, "trimmed copies", observed);
  return false;
}

void judge_trim(SwitchTrial& t, const Overflow& overflow, const std::string& form) {
  const auto& [flow, trim] = overflow;
  const auto packet = trim->ip();
  const auto& dscp = t.settings.dscp;
  // A packet that was sent before it and came after it was overtaken.
  const bool overtook =
      std::ranges::any_of(flow.arrived, [&, time = trim->time, &log = flow](const Seen& whole) {
        return whole.size >= log.plan.packet.payload_size && whole.time > time;
      });
  t.require(
      switching::trims,
      (packet.header.dscp == dscp.trimmed || packet.header.dscp == dscp.last_hop) && overtook,
      fmt::format("DSCP {} or {}, ahead of the queue, in {}", dscp.trimmed, dscp.last_hop, form),
      fmt::format("a trim came with DSCP {}, {} the queue", packet.header.dscp,
                  overtook ? "ahead of" : "behind"));

  const auto sent = flow.packet(trim->sequence);
  const auto end = flow.plan.packet.size_through_tseth();
  const auto udp = end - 28;
  const auto same = [&](std::size_t from, std::size_t to) {
    return packet.bytes.size() >= to && std::equal(&sent[from], &sent[to], &packet.bytes[from]);
  };
  const auto frames = cite_both(flow, *trim);
  t.require(switching::trim_size, same(udp + udp_header_size, end),
            fmt::format("the first {} bytes of a packet in {}", end, form),
            fmt::format("a trim in {} kept {} bytes{}", form, packet.bytes.size(),
                        packet.bytes.size() >= end && !same(udp + udp_header_size, end)
                            ? ", and changed them"
                            : ""),
            frames);
  if (packet.bytes.size() < udp + 6) return;
  t.require(switching::trim_keeps_length, same(udp + 4, udp + 6),
            fmt::format("the UDP length {} in {}", load<std::uint16_t>(sent, udp + 4), form),
            fmt::format("a trim has the UDP length {}", load<std::uint16_t>(packet.bytes, udp + 4)),
            frames);
  t.context.result.metrics["trim-size"] = metric(exactly(trim->size), "B");
}

void full_queue_trims(SwitchTrial& t) {
  for (const auto version : t.versions()) {
    const auto overflow =
        overflow_queue(t, mrc_flow(t, "host3", t.settings.dscp.trimmable, version));
    if (require_trim(t, overflow, switching::trims))
      judge_trim(t, overflow, fmt::format("IPv{}", static_cast<unsigned>(version)));
  }
}

void full_queue_trims_srv6(SwitchTrial& t) {
  for (const auto form : {SrhForm::reduced, SrhForm::full}) {
    auto plan = mrc_flow(t, "host3", t.settings.dscp.trimmable, IpVersion::v6);
    plan.packet =
        plan.packet.along(plan.packet.ip.source, {IpAddress::parse("fcbb:bb00:300::")}, form);
    const auto overflow = overflow_queue(t, plan);
    if (require_trim(t, overflow, switching::trims))
      judge_trim(t, overflow, form == SrhForm::full ? "SRv6 with an SRH" : "SRv6");
  }
}

Duration median_latency(const BenchFlow& flow) {
  std::vector<Duration> all;
  for (const auto& packet : flow.arrived) all.push_back(flow.latency(packet));
  std::ranges::sort(all);
  return all.empty() ? Duration::max() : all[all.size() / 2];
}

void only_trimmable_is_trimmed(SwitchTrial& t) {
  const auto& rule = switching::trim_scope;
  if (!require_trim(t, overflow_queue(t, mrc_flow(t, "host3", t.settings.dscp.trimmable)), rule))
    return;
  auto plan = mrc_flow(t, "host3", t.settings.dscp.control);
  plan.rate = t.settings.times_bottleneck(0.1);
  t.bench.strays.clear();
  auto& control = t.bench.start(plan);
  const auto is_full = [&](const BenchFlow& flow) {
    return flow.shows_loss() && control.sent.size() >= 32;
  };
  auto& data = t.flood(mrc_flow(t, "host3", t.settings.dscp.no_trim), [&](const BenchFlow& flow) {
    return is_full(flow) || !t.bench.strays.empty();
  });
  t.finish(control);
  t.drain(data);
  for (const auto& [flow, what] : {std::pair{&data, "NO_TRIM"}, {&control, "control"}}) {
    const auto* trim = find_trim(t, *flow);
    if (trim == nullptr && data.lost() == 0)
      throw Inconclusive("the queue did not overflow within max-burst");
    if (!t.require(rule, trim == nullptr, fmt::format("no {} packet is trimmed", what),
                   fmt::format("{} {} packet was trimmed", trim != nullptr ? "a" : "no", what),
                   trim != nullptr ? cite_both(*flow, *trim) : Frames()))
      return;
  }
  t.require_no_loss(rule, control, "the control class");
  const auto queued = data.latency(data.arrived.back());
  t.require(rule, median_latency(control) < queued / 4, "control packets ahead of the full queue",
            fmt::format("control took {}, and data {}", format_duration(median_latency(control)),
                        format_duration(queued)));
}

void last_hop_trims_apart(SwitchTrial& t) {
  std::vector<unsigned> seen;
  for (const auto* to : {"host3", "far-host"}) {
    const auto overflow = overflow_queue(t, mrc_flow(t, to, t.settings.dscp.trimmable));
    if (!require_trim(t, overflow, switching::last_hop_trim)) return;
    seen.push_back(overflow.trim->ip().header.dscp);
  }
  const auto& dscp = t.settings.dscp;
  t.require(
      switching::last_hop_trim,
      seen[0] == dscp.last_hop && seen[1] == dscp.trimmed && seen[0] != seen[1],
      fmt::format("DSCP {} from a host port, and {} from an uplink", dscp.last_hop, dscp.trimmed),
      fmt::format("DSCP {} from a host port, and {} from an uplink", seen[0], seen[1]));
}

void long_nack_passes(SwitchTrial& t) {
  for (const auto version : t.versions()) {
    auto plan = mrc_flow(t, "host2", t.settings.dscp.control, version);
    plan.count = 8;
    if (t.send(plan).arrived.empty())
      throw Inconclusive("no packet of the control class reached host2");
    plan.packet.kind = TestPacket::Kind::trim_nack;
    const auto& flow = t.send(plan);
    const auto what = fmt::format("NACKs over IPv{} whose UDP length is too large",
                                  static_cast<unsigned>(version));
    t.require_no_loss(switching::forwards_nacks, flow, what);
    if (flow.arrived.empty()) continue;
    const auto& first = flow.arrived.front();
    const auto fault = inner_difference(flow.packet(first.sequence), first.ip().bytes);
    t.require(switching::forwards_nacks, fault.empty(), what + " stay as they are",
              fault.empty() ? "they do" : fault, cite_both(flow, first));
  }
}

}  // namespace

SwitchCases trimming_cases() {
  using namespace switching;
  return {{"switch/trim/overflow",
           "A full queue trims, and keeps the headers",
           {trims, trim_size, trim_keeps_length},
           {"host3"},
           {"bottleneck", "classes", "trimming"},
           full_queue_trims},
          {"switch/trim/srv6",
           "A trim keeps the headers inside SRv6 too",
           {trims, trim_size, trim_keeps_length},
           {"host3"},
           {"srv6-transit", "bottleneck", "classes", "trimming"},
           full_queue_trims_srv6},
          {"switch/trim/other-classes",
           "NO_TRIM and control packets are never trimmed",
           {trim_scope},
           {"host3"},
           {"bottleneck", "classes", "trimming"},
           only_trimmable_is_trimmed},
          {"switch/trim/last-hop",
           "A trim at the last hop can be told from one on an uplink",
           {last_hop_trim},
           {"host3", "far-host"},
           {"bottleneck", "uplink-bottleneck", "classes", "trimming"},
           last_hop_trims_apart},
          {"switch/trim/long-nack",
           "A NACK with the trimmed packet's UDP length is forwarded",
           {forwards_nacks},
           {"host2"},
           {},
           long_nack_passes}};
}

}  // namespace wireproof
