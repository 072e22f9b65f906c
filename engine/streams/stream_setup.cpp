#include "engine/streams/stream_setup.h"

#include <fmt/core.h>

#include <bit>
#include <set>

#include "engine/streams/stream_sizes.h"

namespace wireproof {
namespace {

/// A trial with more streams than this shares out the memory that this many would take.
constexpr std::size_t streams_in_full_detail = 64;

/// Waits for each port's link and asks for each next hop once, however many streams use them.
class Neighbours {
 public:
  explicit Neighbours(const Rig& rig) : rig_(rig) {}

  void await_link(const PortConfig& port) {
    if (linked_.insert(&port).second) rig_.await_link(port);
  }

  Mac next_hop(const PortConfig& from, const IpAddress& destination) {
    const auto& own = from.ip.at(destination.version());
    // The endpoints of a fabric send all to their gateway, even what is for their own subnet.
    const bool is_near = own.address.contains(destination) && from.endpoint.empty();
    const auto hop = is_near ? destination : own.gateway.value_or(destination);
    const std::pair key(&from, hop.text());
    if (!hops_.contains(key)) hops_.emplace(key, rig_.next_hop(from, hop));
    return hops_.at(key);
  }

 private:
  const Rig& rig_;
  std::set<const PortConfig*> linked_;
  std::map<std::pair<const PortConfig*, std::string>, Mac> hops_;
};

/// The pairs that `all` stands for share the rate of the slower of their ports.
void share_port(const StreamSpec& spec, BitRate own, BitRate far, StreamPlan& plan) {
  plan.sharers = spec.sharers.value();
  plan.turn = spec.turn;
  plan.share_of_limit = 1.0 / plan.sharers;
  if (spec.rate.unit == Rate::Unit::share && far.bps > 0 && far < own)
    plan.share_of_limit *= far.bps / own.bps;
  plan.packets_per_second *= plan.share_of_limit;
}

StreamFormat format_on(const StreamSpec& spec, const PortConfig& from, const PortConfig& to) {
  auto format = spec.format;
  const auto both_have = [&](IpVersion version) {
    return from.ip.contains(version) && to.ip.contains(version);
  };
  if (!spec.names_ip && !both_have(IpVersion::v4) && both_have(IpVersion::v6))
    format.ip = IpVersion::v6;
  format.tagged = from.vlan.has_value();
  return spec.frame_size ? format.with_frame_size(*spec.frame_size) : format;
}

BoundStream bind(const StreamSpec& spec, const Rig& rig, Neighbours& neighbours) {
  const auto& from = rig.testbed.port(spec.from);
  const auto& to = rig.testbed.port(spec.to);
  neighbours.await_link(from);
  neighbours.await_link(to);
  const auto line_rate = rig.line_rate(from);
  StreamPlan plan{.format = format_on(spec, from, to), .flows = spec.flows, .burst = spec.burst};
  plan.ip = {.source = from.ip.at(plan.format.ip).address.address,
             .destination = to.ip.at(plan.format.ip).address.address,
             .dscp = spec.dscp,
             .ecn = spec.ecn};
  if (!spec.segments.empty()) {
    plan.tunnel = encapsulate(from.ip.at(IpVersion::v6).address.address, spec.segments, spec.srh,
                              encode_ip(plan.ip, {}));
    plan.tunnel->payload.clear();
  }
  plan.link = {neighbours.next_hop(from, plan.tunnel ? spec.segments.front() : plan.ip.destination),
               rig.port(from).mac()};
  if (from.vlan) plan.link.vlan = Vlan{*from.vlan, spec.priority};
  plan.packets_per_second = spec.rate.packets_per_second(line_rate, plan.format.frame_size());
  if (spec.sharers) share_port(spec, line_rate, rig.port(to).speed(), plan);
  if (plan.packets_per_second < 1) {
    throw InputError(spec.where + ": the rate is below one packet a second");
  }
  return {&from, &to, line_rate, plan};
}

}  // namespace

void require_port(const PortConfig& port, const StreamFormat& format) {
  if (!port.ip.contains(format.ip)) {
    throw Unsupported(fmt::format("the port {} has no IPv{} address", port.name,
                                  static_cast<unsigned>(format.ip)));
  }
  if (format.outer_size != 0) require_port(port, {.ip = IpVersion::v6, .payload_size = 0});
  if (const auto size = format.outer_size + format.ip_size(); size > port.mtu) {
    throw Unsupported(fmt::format("the port {} has an MTU of {}, and the packets need {}",
                                  port.name, port.mtu, size));
  }
}

void require_ports(const std::vector<StreamSpec>& streams, const Testbed& testbed) {
  for (const auto& spec : streams) {
    const auto& from = testbed.port(spec.from);
    const auto& to = testbed.port(spec.to);
    if (&from == &to) throw InputError(spec.where + ": 'from' and 'to' are the same port");
    const auto format = format_on(spec, from, to);
    if (format.has_bth() && format.payload_size > largest_pmtu) {
      throw InputError(spec.where + ": the frame size needs a RoCE payload above 4096 bytes");
    }
    require_port(from, format);
    require_port(to, format);
  }
}

std::vector<BoundStream> bind_streams(const std::vector<StreamSpec>& streams, const Rig& rig) {
  require_ports(streams, rig.testbed);
  std::vector<BoundStream> bound;
  std::map<const PortConfig*, double> load;
  Neighbours neighbours(rig);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    auto stream = bind(streams[i], rig, neighbours);
    stream.spec = i;
    std::ranges::copy(with_its_sizes(stream, streams[i]), std::back_inserter(bound));
  }
  const auto thrift = std::bit_ceil((bound.size() - 1) / streams_in_full_detail + 1);
  for (auto& stream : bound) {
    stream.plan.thrift = static_cast<std::uint32_t>(thrift);
    const auto bps = load[stream.from] += stream.plan.rate().bps;
    if (bps > stream.line_rate.bps * (1 + 1e-9)) {
      throw Inconclusive(fmt::format("the port {} cannot send {}: its line rate is {}",
                                     stream.from->name, format_quantity(bps, "b/s"),
                                     format_quantity(stream.line_rate.bps, "b/s")));
    }
  }
  return bound;
}

}  // namespace wireproof
