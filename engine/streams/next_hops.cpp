#include "engine/streams/next_hops.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr Duration link_poll_period = 10ms;
constexpr Duration neighbour_reply_time = 200ms;

/// The endpoints of a fabric send all to their gateway, even what is for their own subnet.
IpAddress hop_towards(const PortConfig& from, const IpAddress& destination) {
  const auto& gateway = from.ip.at(destination.version()).gateway;
  return gateway && !from.endpoint.empty() ? *gateway : next_hop_address(from, destination);
}

}  // namespace

NextHops::NextHops(const Rig& rig, const std::vector<Path>& paths) : rig_(rig) {
  await_links(paths);
  std::set<Question> questions;
  for (const auto& [from, to, destination] : paths) {
    if (from->next_hop_mac || unlinked_.contains(from) || unlinked_.contains(to)) continue;
    questions.emplace(from, hop_towards(*from, destination));
  }
  std::map<const PortConfig*, std::deque<IpAddress>> open;
  for (const auto& [from, hop] : questions) open[from].push_back(hop);

  const auto timeout = rig.testbed.tester.link_timeout;
  auto deadline = rig.loop->now() + timeout;
  while (!open.empty() && rig.loop->now() < deadline) {
    if (ask_round(open)) deadline = rig.loop->now() + timeout;
  }
}

void NextHops::await_links(const std::vector<Path>& paths) {
  for (const auto& path : paths) unlinked_.insert({path.from, path.to});
  const auto ports = unlinked_;
  const auto all_linked = [&] {
    std::erase_if(unlinked_, [&](const PortConfig* port) { return rig_.port(*port).link_up(); });
    return unlinked_.empty();
  };
  rig_.loop->ask_until(all_linked, rig_.testbed.tester.link_timeout, link_poll_period);
  // This returns at once, and tells the rig that the case uses the port.
  for (const auto* port : ports) {
    if (!unlinked_.contains(port)) rig_.await_link(*port);
  }
}

bool NextHops::ask_round(std::map<const PortConfig*, std::deque<IpAddress>>& open) {
  // A bridge floods each request to every port, so a port asks one question at a time.
  for (const auto& [from, hops] : open) {
    const auto& own = from->ip.at(hops.front().version()).address.address;
    rig_.port(*from).probe_queue(0).send(rig_.neighbour(*from).request(own, hops.front()));
  }
  const auto take_reply = [&](const PortConfig& port, const RxFrame& frame) {
    if (const auto reply = rig_.neighbour(port).learn(frame.bytes))
      answers_.insert({{&port, reply->address}, reply->mac});
  };
  const auto all_answered = [&] {
    rig_.serve(take_reply);
    return std::ranges::all_of(open, [&](const auto& entry) {
      return answers_.contains({entry.first, entry.second.front()});
    });
  };
  rig_.loop->run_for(all_answered, neighbour_reply_time);

  std::size_t answered = 0;
  for (auto& [from, hops] : open) {
    std::rotate(hops.begin(), hops.begin() + 1, hops.end());
    const auto* port = from;
    answered += std::erase_if(hops, [&](const auto& hop) {
      return answers_.contains({port, hop});
    });
  }
  std::erase_if(open, [](const auto& entry) { return entry.second.empty(); });
  return answered != 0;
}

std::string NextHops::obstacle(const Path& path) const {
  for (const auto* port : {path.from, path.to}) {
    if (!unlinked_.contains(port)) continue;
    return fmt::format("the tester port {} had no link after {}", port->name,
                       format_duration(rig_.testbed.tester.link_timeout));
  }
  if (path.from->next_hop_mac) return "";
  const auto hop = hop_towards(*path.from, path.destination);
  if (answers_.contains({path.from, hop})) return "";
  return fmt::format("{} did not answer {} on the tester port {}", hop.text(),
                     hop.version() == IpVersion::v4 ? "ARP" : "neighbour discovery",
                     path.from->name);
}

Mac NextHops::mac(const Path& path) const {
  if (!obstacle(path).empty()) return {};
  const auto& declared = path.from->next_hop_mac;
  if (!declared) return answers_.at({path.from, hop_towards(*path.from, path.destination)});
  // A port whose next hop is a tester port is bridged, and so reaches each port at its own address.
  const auto is_next_hop = [&](const auto& entry) { return entry.second->mac() == *declared; };
  return std::ranges::any_of(rig_.ports, is_next_hop) ? rig_.port(*path.to).mac() : *declared;
}

}  // namespace wireproof
