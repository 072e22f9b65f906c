#include "engine/streams/stream_setup.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

StreamFormat format_on(const StreamSpec& spec, const PortConfig& port) {
  auto format = spec.format;
  format.tagged = port.vlan.has_value();
  return spec.frame_size ? format.with_frame_size(*spec.frame_size) : format;
}

BoundStream bind(const StreamSpec& spec, const Rig& rig) {
  const auto& from = rig.testbed.port(spec.from);
  const auto& to = rig.testbed.port(spec.to);
  rig.await_link(from);
  rig.await_link(to);
  const auto line_rate = rig.line_rate(from);
  StreamPlan plan{.format = format_on(spec, from), .flows = spec.flows, .burst = spec.burst};
  plan.ip = {.source = from.ip.at(plan.format.ip).address.address,
             .destination = to.ip.at(plan.format.ip).address.address,
             .dscp = spec.dscp,
             .ecn = spec.ecn};
  if (!spec.segments.empty()) {
    plan.tunnel = encapsulate(from.ip.at(IpVersion::v6).address.address, spec.segments, spec.srh,
                              encode_ip(plan.ip, {}));
    plan.tunnel->payload.clear();
  }
  plan.link = {rig.next_hop(from, plan.tunnel ? spec.segments.front() : plan.ip.destination),
               rig.port(from).mac()};
  if (from.vlan) plan.link.vlan = Vlan{*from.vlan, spec.priority};
  plan.packets_per_second = spec.rate.packets_per_second(line_rate, plan.format.frame_size());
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
    const auto format = format_on(spec, from);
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
  for (const auto& spec : streams) {
    const auto& stream = bound.emplace_back(bind(spec, rig));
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
