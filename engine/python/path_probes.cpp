#include "engine/python/path_probes.h"

#include <algorithm>

#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

/// With this many flows, ECMP over 16 links leaves a given one unused less than 2% of the time.
constexpr std::uint16_t flows_between_two_ports = 64;
constexpr std::uint16_t first_source_port = 49152;
constexpr std::uint16_t discard_port = 9;  // RFC 863

/// A probe's payload is this text, the number of its fault, and the number of its flow.
constexpr std::string_view signature = "wireproof path probe";
constexpr std::size_t number_size = 4;

/// Returns what follows the signature in the frame, or nothing if it has none.
std::optional<Bytes> after_signature(Bytes frame) {
  const auto found = std::search(frame.begin(), frame.end(), signature.begin(), signature.end());
  if (found == frame.end()) return std::nullopt;
  return Bytes(found + std::ssize(signature), frame.end());
}

}  // namespace

PathProbes::PathProbes(Loop& loop, ScriptPorts& ports, std::uint32_t number)
    : loop_(loop), number_(number) {
  auto& all = ports.all();
  if (all.size() < 2) return;
  for (std::size_t i = 0; i < all.size(); ++i) add_flows(ports, all[i], all[(i + 1) % all.size()]);
}

void PathProbes::add_flows(ScriptPorts& ports, ScriptPort& from, const ScriptPort& to) {
  const auto both_have = [&](IpVersion version) {
    return from.config.ip.contains(version) && to.config.ip.contains(version);
  };
  const auto version = both_have(IpVersion::v4) ? IpVersion::v4 : IpVersion::v6;
  if (!both_have(version)) return;
  const auto path = ports.path(from, to, version);
  for (std::uint16_t i = 0; i < flows_between_two_ports; ++i) {
    Buffer payload(signature.begin(), signature.end());
    append<number_size>(payload, number_);
    append<number_size>(payload, static_cast<std::uint32_t>(flows_.size()));
    const UdpHeader udp{.source_port = static_cast<std::uint16_t>(first_source_port + i),
                        .destination_port = discard_port};
    const auto packet = encode_udp_packet(path.ip, udp, payload);
    flows_.push_back({.from = &from,
                      .to = &to,
                      .frame = encode_ethernet(path.ethernet, ether_type(version), packet)});
  }
}

bool PathProbes::is_probe(Bytes frame) { return after_signature(frame).has_value(); }

void PathProbes::count(const ScriptPort& port, Bytes frame) {
  const auto numbers = after_signature(frame);
  if (!numbers || numbers->size() < 2 * number_size) return;
  if (load<std::uint32_t>(*numbers, 0) != number_) return;
  const auto flow = load<std::uint32_t>(*numbers, number_size);
  if (flow < flows_.size() && flows_[flow].to == &port) ++flows_[flow].received;
}

void PathProbes::send_round() {
  for (auto& flow : flows_) {
    if (flow.from->group.try_send(0, flow.frame)) ++flow.sent;
  }
  next_round_ = loop_.now() + flow_interval;
}

bool PathProbes::all_flows_arrive() const {
  return std::ranges::all_of(flows_, [](const Flow& flow) { return flow.received != 0; });
}

bool PathProbes::some_are_missing() const {
  return std::ranges::any_of(
      flows_, [](const Flow& flow) { return flow.received != 0 && flow.received < flow.sent; });
}

Time PathProbes::poll() {
  if (loop_.now() >= next_round_) send_round();
  return next_round_;
}

}  // namespace wireproof
