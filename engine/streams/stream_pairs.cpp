#include "engine/streams/stream_pairs.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

using Ports = std::vector<const PortConfig*>;

/// No switch forwards from a port that is cabled to a NIC, or from a tap, which has no address.
bool is_host_on_fabric(const PortConfig& port, const Testbed& testbed) {
  if (port.ip.empty()) return false;
  return port.cabled_to.empty() || testbed.device(port.cabled_to).is_switch();
}

Ports ports_called(const std::string& name, const Testbed& testbed) {
  if (!means_every_port(name, testbed)) return {&testbed.port(name)};
  Ports ports;
  for (const auto& port : testbed.ports) {
    if (is_host_on_fabric(port, testbed)) ports.push_back(&port);
  }
  return ports;
}

/// The planes of a fabric are not joined, so a port reaches only the ports of its own plane. The
/// ports of an endpoint are declared in the order of the planes.
std::size_t plane_of(const PortConfig& port, const Testbed& testbed) {
  if (port.endpoint.empty()) return 0;
  const auto earlier = std::span(testbed.ports.data(), &port);
  return std::ranges::count(earlier, port.endpoint, &PortConfig::endpoint);
}

/// Ports in different subnets need a gateway each. Without one they are meant to be apart, as the
/// ports of two VLANs are.
bool is_routable(const PortConfig& from, const PortConfig& to) {
  const auto reaches = [&](const auto& entry) {
    const auto& [version, own] = entry;
    if (!to.ip.contains(version)) return false;
    const auto& far = to.ip.at(version);
    if (own.address.contains(far.address.address)) return true;
    return (own.gateway || from.next_hop_mac) && (far.gateway || to.next_hop_mac);
  };
  return std::ranges::any_of(from.ip, reaches);
}

void add_pairs(const StreamSpec& spec, const Testbed& testbed, std::vector<StreamSpec>& streams) {
  const auto senders = ports_called(spec.from, testbed);
  const auto receivers = ports_called(spec.to, testbed);
  const auto places = std::max(senders.size(), receivers.size());
  const auto first = streams.size();
  std::map<const PortConfig*, std::uint32_t> sent_by;
  std::map<const PortConfig*, std::uint32_t> received_by;
  std::uint32_t most_at_a_port = 0;
  for (std::size_t i = 0; i < senders.size(); ++i) {
    for (std::size_t j = 0; j < receivers.size(); ++j) {
      const auto& from = *senders[i];
      const auto& to = *receivers[j];
      if (&from == &to || plane_of(from, testbed) != plane_of(to, testbed)) continue;
      if (!is_routable(from, to)) continue;
      if (streams.size() == most_streams)
        throw InputError(fmt::format("{}: the limit is {} streams", spec.where, most_streams));
      auto& pair = streams.emplace_back(spec);
      pair.from = from.name;
      pair.to = to.name;
      // The ports go round their destinations in step, each one place further on,
      // so that no two send to one port at a time.
      const auto turn = (j + places - i) % places;
      pair.turn = static_cast<double>(turn) / static_cast<double>(places);
      most_at_a_port = std::max({most_at_a_port, ++sent_by[&from], ++received_by[&to]});
    }
  }
  if (most_at_a_port == 0) throw Unsupported("the testbed has no two ports that a fabric joins");
  for (auto& pair : std::span(streams).subspan(first)) pair.sharers = most_at_a_port;
}

}  // namespace

bool means_every_port(const std::string& name, const Testbed& testbed) {
  const auto is_called_so = [&](const PortConfig& port) {
    return port.name == name || std::ranges::count(port.roles, name) != 0;
  };
  return name == every_port && std::ranges::none_of(testbed.ports, is_called_so);
}

std::vector<StreamSpec> streams_of_pairs(const Scenario& scenario, const Testbed& testbed) {
  std::vector<StreamSpec> streams;
  for (const auto& spec : scenario.streams) {
    if (means_every_port(spec.from, testbed) || means_every_port(spec.to, testbed)) {
      add_pairs(spec, testbed, streams);
    } else {
      streams.push_back(spec);
    }
  }
  std::size_t flows = 0;
  for (const auto& stream : streams) flows += stream.flows;
  const auto phases = scenario.phases().size();
  if (flows * phases > most_tallies) {
    throw InputError(fmt::format("{}: {} flows in {} phases: the limit is {} for the product",
                                 scenario.where, flows, phases, most_tallies));
  }
  return streams;
}

}  // namespace wireproof
