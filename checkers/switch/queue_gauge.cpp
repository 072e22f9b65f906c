#include "checkers/switch/queue_gauge.h"

#include <algorithm>

namespace wireproof {
namespace {

const ReceivedFrame* find_witness(const PacketLog& log, std::uint32_t sequence) {
  const auto found = std::ranges::lower_bound(log.arrived, sequence, {}, &ReceivedFrame::sequence);
  return found != log.arrived.end() && found->sequence == sequence ? &*found : nullptr;
}

}  // namespace

std::optional<Estimate> QueueGauge::depth_met(const ReceivedFrame& probe) const {
  const auto probes_before = [&](const ReceivedFrame& frame) {
    return std::ranges::lower_bound(probes.arrived, frame.order, {}, &ReceivedFrame::order);
  };
  const auto bytes_since = [&](const ReceivedFrame* witness) -> double {
    if (witness == nullptr || witness->order > probe.order) return 0;
    const std::size_t other_probes = probes_before(probe) - probes_before(*witness);
    const auto loads = probe.loads_before - witness->loads_before;
    return static_cast<double>(loads * load_frame_size + other_probes * probe.size);
  };
  const auto* first = find_witness(witnesses, 2 * probe.sequence);
  if (first == nullptr) return std::nullopt;
  const auto most = bytes_since(first);
  const auto least = bytes_since(find_witness(witnesses, 2 * probe.sequence + 1));
  // A switch may also count the frame that it is sending, which no witness overtakes.
  const auto being_sent = static_cast<double>(std::max(load_frame_size, probe.size));
  return Estimate{.value = (least + most) / 2, .low = least, .high = most + being_sent};
}

}  // namespace wireproof
