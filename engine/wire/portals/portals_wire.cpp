#include "engine/wire/portals/portals_wire.h"

namespace wireproof {
namespace {

constexpr Duration overtaking_time = 3ms;

}  // namespace

const PortConfig* port_facing(const DeviceConfig& device, const Testbed& testbed) {
  const auto port = std::ranges::find(testbed.ports, device.name, &PortConfig::cabled_to);
  return port == testbed.ports.end() ? nullptr : &*port;
}

PortalsWire::PortalsWire(CaseContext& context, const std::vector<const DeviceConfig*>& hosts)
    : context_(context), loop_(*context.rig.loop) {
  for (const auto* host : hosts) {
    const auto* port = port_facing(*host, context.rig.testbed);
    if (port == nullptr) throw Unsupported("no tester port is 'cabled-to' " + host->name);
    context.rig.await_link(*port);
    sides_.emplace_back(context, std::vector{port}, hosts.size() == 1);
  }
  if (hosts.size() == 1) {
    const auto& address = hosts[0]->portals.value().portails4;
    if (!address)
      throw Unsupported(hosts[0]->name +
                        " does not declare 'portails4', the one wire format that is public");
    sides_[0].resolve(address->address);
  }
  for (auto& side : sides_) side.reset_losses();
}

std::uint64_t PortalsWire::own_losses() const {
  std::uint64_t lost = 0;
  for (const auto& side : sides_) lost += side.own_losses();
  return lost;
}

PtlLines PortalsWire::perform(const PtlLines& calls) {
  const auto& port = sides_[0].config(0);
  for (const auto& call : calls) {
    if (call.verb == PtlVerb::open)
      process_.emplace(call, port.ip.at(IpVersion::v4).address, port.mtu);
    process_.value().call(call);
  }
  loop_.sleep(100us);
  return process_.value().report();
}

void PortalsWire::deliver(std::size_t from, const Buffer& frame, Time now) {
  if (1 - from < sides_.size()) return sides_[1 - from].send(0, frame);
  const auto link = decode_ethernet(frame);
  const auto packet = link ? decode_ip(*link) : std::nullopt;
  if (packet && process_) process_->receive(*packet, now);
}

void PortalsWire::pass(std::size_t from, Buffer frame, Time now) {
  const auto packet = unwrap_link(LinkType::ethernet, frame);
  if (!packet || packet->type == EtherType::mac_control) return;
  if (may_be_neighbour_message(frame)) return deliver(from, frame, now);
  checkers.add(++frames_, now, *packet, false);
  const std::uint64_t draw = context_.random() % 100;
  const bool is_hit = draw < impairment.loss + impairment.duplicate + impairment.reorder;
  hits += is_hit ? 1 : 0;
  if (draw < impairment.loss) return;
  if (!is_hit || draw < impairment.loss + impairment.duplicate) deliver(from, frame, now);
  if (is_hit) held_.emplace(now + overtaking_time, std::pair(from, std::move(frame)));
}

Time PortalsWire::poll() {
  const auto now = loop_.now();
  bool busy = false;
  for (std::size_t side = 0; side < sides_.size(); ++side) {
    const auto take = [&](std::size_t /*plane*/, const RxFrame& frame) {
      pass(side, {frame.bytes.begin(), frame.bytes.end()}, frame.time);
    };
    busy = sides_[side].read(take) || busy;
  }
  for (; !held_.empty() && held_.begin()->first <= now; held_.erase(held_.begin())) {
    deliver(held_.begin()->second.first, held_.begin()->second.second, now);
  }
  while (const auto packet = process_ ? process_->next(now) : std::nullopt) {
    pass(1, encode_ethernet(sides_[0].link(0), EtherType::ipv4, *packet), now);
  }
  for (auto& side : sides_) busy = side.flush() != side.all_planes() || busy;
  if (busy) return Time::min();
  return std::min(held_.empty() ? never : held_.begin()->first,
                  process_ ? process_->timer() : never);
}

}  // namespace wireproof
