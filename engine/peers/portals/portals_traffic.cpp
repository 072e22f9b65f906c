#include "engine/peers/portals/portals_traffic.h"

namespace wireproof {
namespace {

/// A chunk has an Ethernet header and FCS, and IPv4, UDP and Portals headers.
constexpr std::size_t chunk_overhead = 18 + 20 + udp_header_size + portals_header_size;
/// The conversations' UDP ports start at a random one of so many, apart from an earlier case's.
constexpr std::uint16_t udp_port_choices = 3000;
/// The last acknowledgements get this long to leave the fabric.
constexpr Duration settling_time = 50ms;

/// Returns the messages a second that fill the load's share of the line rate.
double offered_rate(const Rig& rig, const PortalsLoad& load) {
  const auto size = load.message_size + PtlRequest().header_size();
  std::size_t packets = 1;
  if (!load.is_plain_udp()) {
    const auto chunks = (size - 1) / (load.mtu() - portals_mtu_margin) + 1;
    // The sender of a put must also acknowledge the response.
    packets = chunks + 1;
  }
  const auto bits =
      8.0 * static_cast<double>(size) + static_cast<double>(packets) * wire_bits(chunk_overhead);
  return load.share * rig.line_rate(*load.from).bps / bits;
}

}  // namespace

PortalsTraffic::PortalsTraffic(Attempt& attempt, const std::vector<PortalsLoad>& loads,
                               PortalsLog& log)
    : attempt_(attempt), log_(log), pool_(attempt) {
  log = {};
  log.flows.reserve(loads.size());
  auto udp_port =
      static_cast<std::uint16_t>(portals_base_port + attempt.random() % udp_port_choices);
  for (const auto& load : loads) {
    const auto flow = log.flows.size();
    log.flows.push_back({.load = load, .offered_rate = offered_rate(attempt.rig, load)});
    auto& initiator = endpoint_at(*load.from, *load.to);
    auto& target = endpoint_at(*load.to, *load.from);
    initiator.offer(flow);
    for (std::size_t i = 0; i < load.conversations; ++i)
      initiator.connect(target, flow, ++udp_port, static_cast<std::uint16_t>(attempt.random()));
  }
  pool_.start();
}

PortalsEndpoint& PortalsTraffic::endpoint_at(const PortConfig& port, const PortConfig& remote) {
  const auto destination = ipv4_address_of(remote);
  const bool is_routed = port.is_routed(IpVersion::v4);
  if (!hosts_.contains(&port)) {
    const auto host = pool_.add({&port}, 1);
    hosts_[&port] = host;
    if (is_routed) pool_.ports(host).resolve(destination);
    pool_.attach(host,
                 endpoints_.try_emplace(&port, attempt_, pool_.ports(host), log_).first->second);
  }
  auto& ports = pool_.ports(hosts_.at(&port));
  if (!is_routed) ports.resolve_paths(IpVersion::v4, {destination});
  // This throws if the port has no way there.
  ports.link_to(0, destination);
  return endpoints_.at(&port);
}

std::uint64_t PortalsTraffic::resent() const {
  std::uint64_t count = 0;
  for (const auto& [port, endpoint] : endpoints_) count += endpoint.resent();
  return count;
}

std::uint64_t PortalsTraffic::drain(Duration timeout) {
  log_.is_posting = false;
  const auto count_open = [&] {
    std::uint64_t count = 0;
    for (const auto& flow : log_.flows) {
      if (!flow.load.is_plain_udp()) count += flow.posted - flow.completed;
    }
    return count;
  };
  attempt_.loop.run_for([&] { return count_open() == 0; }, timeout);
  attempt_.loop.sleep(settling_time);
  attempt_.totals.retransmitted += resent();
  return count_open();
}

}  // namespace wireproof
