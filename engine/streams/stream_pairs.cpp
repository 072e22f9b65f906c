#include "engine/streams/stream_pairs.h"

#include <fmt/core.h>

#include "checkers/streams/pairs.h"

namespace wireproof {
namespace {

using Ports = std::vector<const PortConfig*>;

constexpr std::uint32_t dscp_values = 64;
constexpr std::uint32_t ecn_values = 4;
constexpr std::uint8_t dscps_per_class_selector = 8;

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

bool is_on_one_plane(const PortConfig& from, const PortConfig& to, const Testbed& testbed) {
  return &from != &to && plane_of(from, testbed) == plane_of(to, testbed);
}

bool has_every_port(const StreamSpec& spec, const Testbed& testbed) {
  return means_every_port(spec.from, testbed) || means_every_port(spec.to, testbed);
}

/// Returns whether two ports can reach each other over some version of IP.
bool is_routable(const PortConfig& from, const PortConfig& to) {
  return std::ranges::any_of(from.ip, [&](const auto& entry) {
    return can_reach(from, to, entry.first) && can_reach(to, from, entry.first);
  });
}

void require_room_for_stream(const std::vector<StreamSpec>& streams, const StreamSpec& spec) {
  if (streams.size() == most_streams)
    throw InputError(fmt::format("{}: the limit is {} streams", spec.where, most_streams));
}

/// Adds a stream for each DSCP and ECN value that the spec stands for. They take turns.
void add_classes(const StreamSpec& spec, std::vector<StreamSpec>& streams) {
  const std::uint32_t dscps = spec.has_every_dscp ? dscp_values : 1;
  const std::uint32_t classes = dscps * (spec.has_every_ecn ? ecn_values : 1);
  for (std::uint32_t i = 0; i < classes; ++i) {
    require_room_for_stream(streams, spec);
    auto& stream = streams.emplace_back(spec);
    if (classes == 1) return;
    if (spec.has_every_dscp) {
      stream.dscp = static_cast<std::uint8_t>(i % dscps);
      // The VLAN priority is the DSCP's class selector, so that a switch may trust either.
      stream.priority = stream.dscp / dscps_per_class_selector;
    }
    if (spec.has_every_ecn) stream.ecn = static_cast<Ecn>(i / dscps);
    stream.sharers = spec.sharers.value_or(1) * classes;
    stream.turn = (i + spec.turn) / classes;
  }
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
      if (!is_on_one_plane(from, to, testbed) || !is_routable(from, to)) continue;
      require_room_for_stream(streams, spec);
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

bool can_reach(const PortConfig& from, const PortConfig& to, IpVersion version) {
  if (!from.ip.contains(version) || !to.ip.contains(version)) return false;
  const auto& own = from.ip.at(version);
  if (own.address.contains(to.ip.at(version).address.address)) return true;
  return own.gateway || from.next_hop_mac;
}

std::string describe_pairs_left_out(const Scenario& scenario, const Testbed& testbed) {
  std::vector<PortPair> pairs;
  for (const auto& spec : scenario.streams) {
    if (!has_every_port(spec, testbed)) continue;
    for (const auto* from : ports_called(spec.from, testbed)) {
      for (const auto* to : ports_called(spec.to, testbed)) {
        if (is_on_one_plane(*from, *to, testbed)) pairs.push_back({from->name, to->name});
      }
    }
  }
  const auto is_left_out = [&](const PortPair& pair) {
    return !is_routable(testbed.port(pair.from), testbed.port(pair.to));
  };
  if (std::ranges::none_of(pairs, is_left_out)) return "";
  return fmt::format("Nothing is sent {}. They share no subnet, and a port lacks a gateway.",
                     describe_pairs(pairs, is_left_out));
}

std::vector<StreamSpec> expand_all(const Scenario& scenario, const Testbed& testbed) {
  std::vector<StreamSpec> pairs;
  for (const auto& spec : scenario.streams) {
    if (has_every_port(spec, testbed)) {
      add_pairs(spec, testbed, pairs);
    } else {
      pairs.push_back(spec);
    }
  }
  std::vector<StreamSpec> streams;
  for (const auto& pair : pairs) add_classes(pair, streams);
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
