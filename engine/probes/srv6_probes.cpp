#include "engine/probes/srv6_probes.h"

#include <fmt/format.h>

namespace wireproof {
namespace {

/// An ICMP error may fall to a rate limit, and a first packet to a neighbour that is being found.
constexpr int probe_attempts = 2;

std::string fate(const Answer& answer) {
  if (answer.forwarded) return "it was forwarded to " + answer.forwarded->port;
  const auto error = answer.error ? decode_icmp_error(answer.error->ip()) : std::nullopt;
  return error ? "it was dropped, with " + error->text() : "it was dropped";
}

}  // namespace

std::vector<IpAddress> path(std::initializer_list<const char*> segments) {
  std::vector<IpAddress> parsed;
  for (const auto* segment : segments) parsed.push_back(IpAddress::parse(segment));
  return parsed;
}

TestPacket tenant_packet(const SwitchTrial& t, IpVersion version) {
  return {.ip = {.source = plan::address(t.port("host1"), version),
                 .destination = plan::tenant(version),
                 .dscp = t.settings.dscp.lossless,
                 .ecn = Ecn::ect0},
          .payload_size = 64};
}

TestPacket tunnelled(const SwitchTrial& t, const std::vector<IpAddress>& segments, SrhForm form,
                     IpVersion inner) {
  auto packet =
      tenant_packet(t, inner).along(plan::address(t.port("host1"), IpVersion::v6), segments, form);
  packet.tunnel->ip.flow_label = 0x12345;
  return packet;
}

Answer probe(SwitchTrial& t, const TestPacket& packet) {
  Answer answer;
  for (int attempt = 0; attempt < probe_attempts && !answer.forwarded && !answer.error; ++attempt) {
    const auto& flow = t.bench.start({.from = "host1", .packet = packet, .count = 1});
    auto plain = t.flow("host1", "host2", 0, IpVersion::v6);
    plain.count = 1;
    if (t.send(plain).arrived.empty() || flow.sent.empty())
      throw Inconclusive("a plain packet from host1 did not reach host2");
    t.loop.run_for([&] { return !flow.arrived.empty(); }, t.settings.quiet_time);
    answer = {flow.packet(0), {}, {}, {cite(flow, 0)}};
    if (!flow.arrived.empty())
      answer.frames.push_back(cite(answer.forwarded.emplace(flow.arrived.front())));
    if (!flow.errors.empty())
      answer.frames.push_back(cite(answer.error.emplace(flow.errors.front()), "the error"));
  }
  return answer;
}

Inspection becomes(const std::function<SegmentPacket(SegmentPacket)>& change) {
  return [change](Bytes sent, Bytes seen) -> std::string {
    const auto packet = decode_srv6(seen);
    if (!packet) return "it is no whole IPv6 packet";
    if (decode_ip_packet(seen).value().missing != 0) return "its Payload Length is too large";
    const auto wanted = change(decode_srv6(sent).value());
    if (packet->ip.dscp != wanted.ip.dscp)
      return fmt::format("the DSCP is {}, not {}", packet->ip.dscp, wanted.ip.dscp);
    return difference(wanted, *packet);
  };
}

Inspection ended(bool pops) {
  return becomes([pops](SegmentPacket packet) { return after_end(std::move(packet), pops); });
}

Inspection ended_either_way() {
  return [](Bytes sent, Bytes seen) {
    return ended(true)(sent, seen).empty() ? "" : ended()(sent, seen);
  };
}

Inspection shifted_once() {
  return becomes([](SegmentPacket packet) { return after_shift(std::move(packet)); });
}

Inspection decapsulated() {
  return [](Bytes sent, Bytes seen) {
    return inner_difference(decode_srv6(sent).value().payload, seen);
  };
}

bool expect_forward(SwitchTrial& t, const Requirement& rule, const std::string& what,
                    const TestPacket& packet, const std::string& port, const Inspection& inspect) {
  const auto answer = probe(t, packet);
  const bool came_out = answer.forwarded && answer.forwarded->port == t.port(port).name;
  const auto fault = came_out ? inspect(answer.sent, answer.forwarded->ip().bytes) : fate(answer);
  return t.require(rule, fault.empty(), fmt::format("{} to come out right at {}", what, port),
                   what + ": " + (fault.empty() ? "it did" : fault), answer.frames);
}

void expect_drop(SwitchTrial& t, const Requirement& rule, const std::string& what,
                 const TestPacket& packet, std::optional<IcmpError> error) {
  const auto answer = probe(t, packet);
  if (!t.require(rule, !answer.forwarded, what + " to be dropped", what + ": " + fate(answer),
                 answer.frames) ||
      !error)
    return;
  const auto expected = what + " to draw " + error->text();
  const auto seen = answer.error ? decode_icmp_error(answer.error->ip()) : std::nullopt;
  if (seen)
    return void(
        t.require(rule, seen == error, expected, what + " drew " + seen->text(), answer.frames));
  // Many ASICs send none, and any node may limit their rate.
  t.judge(rule, t.settings.tunnels.needs_icmp ? Verdict::fail : Verdict::warn, expected,
          what + " drew no ICMPv6 error", answer.frames);
}

Answer require_forwarded(SwitchTrial& t, const std::string& what, const TestPacket& packet) {
  auto answer = probe(t, packet);
  if (!answer.forwarded) throw Inconclusive(what + " is needed first, and " + fate(answer));
  return answer;
}

}  // namespace wireproof
