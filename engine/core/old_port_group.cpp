#include "engine/core/old_port_group.h"

namespace wireproof {
namespace {

constexpr std::size_t most_planes = 8;
constexpr std::size_t most_waiting = 16384;

}  // namespace

OldPortGroup::OldPortGroup(CaseContext& context, const std::vector<const PortConfig*>& ports,
                           bool answers)
    : rig_(context.rig), answers_(answers) {
  if (ports.size() > most_planes) throw Unsupported("an endpoint has more than 8 ports");
  for (const auto* config : ports) {
    auto neighbour = rig_.neighbour(*config);
    for (const auto& entry : ports.front()->ip)
      neighbour.addresses.push_back(entry.second.address.address);
    planes_.push_back({config,
                       &rig_.port(*config),
                       neighbour,
                       context.recorder.log(*config, 0),
                       {{}, neighbour.mac, neighbour.vlan}});
  }
}

void OldPortGroup::resolve(const IpAddress& destination) {
  for (auto& plane : planes_) {
    if (!plane.config->ip.contains(destination.version()))
      throw Unsupported("the port " + plane.config->name + " has no address to reach " +
                        destination.text());
    rig_.await_link(*plane.config);
    plane.link.destination = rig_.next_hop(*plane.config, destination);
  }
}

void OldPortGroup::resolve_gateways(IpVersion version) { resolve(beyond_any_subnet(version)); }

bool OldPortGroup::read(const std::function<void(std::size_t, const RxFrame&)>& take) {
  bool more = false;
  for (std::size_t number = 0; number < size(); ++number) {
    auto& plane = planes_[number];
    for (std::size_t index = 0; index < plane.config->queues; ++index) {
      const auto frames = plane.port->queue(index).receive();
      more = more || frames.size() == burst_size;
      for (const auto& frame : frames) {
        if (plane.log != nullptr) plane.log->add(frame.bytes, frame.time);
        if (!answers_ || !may_be_neighbour_message(frame.bytes)) {
          take(number, frame);
        } else if (auto reply = plane.neighbour.answer(frame.bytes)) {
          send(number, std::move(*reply));
        }
      }
    }
  }
  return more;
}

void OldPortGroup::queue(std::size_t plane, Buffer frame) {
  auto& own = planes_.at(plane);
  if (frame.size() > own.config->mtu + 18U)
    throw Unsupported("a frame is larger than the MTU of the port " + own.config->name);
  if (own.outbox.size() < most_waiting) own.outbox.push_back(std::move(frame));
}

void OldPortGroup::send(std::size_t plane, Buffer frame) {
  queue(plane, std::move(frame));
  flush(planes_[plane]);
}

bool OldPortGroup::flush(Plane& plane) {
  auto& outbox = plane.outbox;
  while (!outbox.empty()) {
    auto& queue = plane.port->queue(0);
    auto frame = outbox.begin();
    for (auto& slot : queue.reserve(outbox.size())) slot.hold(*frame++);
    auto taken = queue.transmit();
    if (taken == 0 && plane.port->link_up()) return false;
    if (taken == 0) outbox.clear();  // on a dead wire they are lost
    for (; taken != 0; --taken, outbox.pop_front()) {
      if (plane.log != nullptr) plane.log->add(outbox.front(), rig_.loop->now());
    }
  }
  return true;
}

unsigned OldPortGroup::flush() {
  unsigned clear = 0;
  for (std::size_t plane = 0; plane < size(); ++plane)
    clear |= flush(planes_[plane]) ? 1U << plane : 0;
  return clear;
}

std::uint64_t OldPortGroup::unread() const {
  std::uint64_t lost = 0;
  for (const auto& plane : planes_) lost += plane.port->settle().unread;
  return lost;
}

}  // namespace wireproof
