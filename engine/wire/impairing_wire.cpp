#include "engine/wire/impairing_wire.h"

#include "engine/core/threaded_tasks.h"

namespace wireproof {

ImpairingWire::ImpairingWire(Attempt& attempt, const Ports& near, const Ports& far,
                             const WireInspector& inspect, std::size_t lanes)
    : loop_(attempt.loop) {
  if (near.size() != far.size()) throw Unsupported("the two NICs have different numbers of ports");
  for (std::size_t index = 0; index < lanes; ++index) {
    const QueueShare share{.index = index,
                           .count = lanes,
                           .thread = lanes > 1 ? &attempt.watch.add_thread() : nullptr};
    lanes_.emplace_back(attempt, near, far, share, inspect);
  }
  for (auto& from : lanes_) {
    for (auto& to : lanes_) {
      if (&from != &to) from.cross_to(to);
    }
  }
  attend_lanes();
}

ImpairingWire::ImpairingWire(Attempt& attempt, const PortConfig& near, const IpAddress& nic,
                             PlayedNic& far, const WireInspector& inspect)
    : loop_(attempt.loop) {
  lanes_.emplace_back(attempt, near, nic, far, inspect);
  attend_lanes();
}

void ImpairingWire::attend_lanes() {
  running_.clear();
  for (auto& lane : lanes_) running_.push_back(loop_.attend(lane));
}

void ImpairingWire::spread_during(const std::function<void()>& wait) {
  if (lanes_.size() == 1) {
    wait();
    return;
  }
  std::vector<Task*> tasks;
  tasks.reserve(lanes_.size());
  for (auto& lane : lanes_) tasks.push_back(&lane);
  running_.clear();
  try {
    ThreadedTasks threads(loop_, tasks);
    wait();
    threads.finish();
  } catch (...) {
    attend_lanes();
    throw;
  }
  attend_lanes();
}

void ImpairingWire::listen_for(Duration time) {
  const auto deadline = loop_.now() + time;
  for (auto& lane : lanes_) lane.listen_until(deadline);
}

std::uint64_t ImpairingWire::pause_frames() const {
  std::uint64_t total = 0;
  for (const auto& lane : lanes_) total += lane.pause_frames();
  return total;
}

}  // namespace wireproof
