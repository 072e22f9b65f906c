#include "checkers/switch/lone_outage.h"

#include <algorithm>

namespace wireproof {
namespace {

/// Another flow must deliver this many packets in a row within the outage. One or two may slip
/// through at the ends of an outage that hits every flow.
constexpr std::size_t packets_of_witness = 3;

bool delivers_between(const PacketLog& flow, const std::vector<bool>& delivered, Time from,
                      Time to) {
  const auto first = std::ranges::upper_bound(flow.sent, from, {}, &PacketLog::Sent::time);
  std::size_t in_a_row = 0;
  for (auto packet = first; packet != flow.sent.end() && packet->time < to; ++packet) {
    in_a_row = delivered[packet - flow.sent.begin()] ? in_a_row + 1 : 0;
    if (in_a_row == packets_of_witness) return true;
  }
  return false;
}

}  // namespace

std::vector<LoneOutage> lone_outages(const std::vector<const PacketLog*>& flows) {
  std::vector<std::vector<bool>> delivered;
  delivered.reserve(flows.size());
  for (const auto* flow : flows) delivered.push_back(flow->delivered());
  const auto any_delivers = [&](Time from, Time to) {
    for (std::size_t other = 0; other < flows.size(); ++other) {
      if (delivers_between(*flows[other], delivered[other], from, to)) return true;
    }
    return false;
  };

  std::vector<LoneOutage> outages;
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    const auto& sent = flows[flow]->sent;
    LoneOutage longest{.flow = flow};
    for (std::uint32_t first = 0, end = 0; first < sent.size(); first = end + 1) {
      for (end = first; end < sent.size() && !delivered[flow][end];) ++end;
      const auto packets = end - first;
      if (packets <= longest.packets || !any_delivers(sent[first].time, sent[end - 1].time))
        continue;
      longest = {flow, first, packets, sent[end - 1].time - sent[first].time};
    }
    if (longest.packets != 0) outages.push_back(longest);
  }
  return outages;
}

}  // namespace wireproof
