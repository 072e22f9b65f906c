#include "cli/bench/replay.h"

namespace wireproof {
namespace {

/// So many frames wait in the ring at a time. With the queue's spare buffers they take turns at
/// 3 MiB, which is about what a NIC's receive ring holds, and more than an L2 cache does.
constexpr std::size_t replayed_frames = 256;
constexpr std::size_t packets_per_gap = 1000;

}  // namespace

Replay::Replay(Rig& rig, const PortConfig& port, std::size_t queue, const StreamPlan& plan,
               StreamLane& lane, bool reads_payloads)
    : TimedTask(*rig.loop),
      queue_(rig.port(port).queue(queue)),
      lane_(lane),
      tag_offset_(plan.format.ip_offset() + ip_header_size(plan.format.ip) + udp_header_size +
                  plan.format.transport_size()),
      sent_(plan.flows),
      tally_(plan,
             {.delay_threshold = 1min, .steady = {false, true}, .reads_payloads = reads_payloads}),
      receiver_(plan.link.destination, 0),
      pump_({.clock = *rig.loop,
             .port = rig.port(port),
             .queue = queue,
             .neighbour = rig.neighbour(port),
             .sink = &receiver_}) {
  receiver_.expect(tally_);
  tally_.start_roll_call(plan.start);
}

Time Replay::poll() {
  for (std::size_t i = 0; i < replayed_frames; i += burst_size) send_burst();
  const auto start = now();
  while (pump_.poll() == Time::min()) {
  }
  count(start, replayed_frames);
  return Time::min();
}

void Replay::send_burst() {
  auto time = now();
  lane_.due(time);
  if (random_() % packets_per_gap < burst_size) lane_.sent(1, time);
  for (auto& slot : queue_.reserve(burst_size)) {
    lane_.fill({&slot, 1}, time);
    lane_.sent(1, time);
    const auto tag = decode_tag(slot.buffer.subspan(tag_offset_), time).value();
    auto& flow = sent_[tag.flow];
    ++flow.packets;
    if (tag.sequence != flow.next) ++flow.gaps;
    flow.next = tag.sequence + 1;
    time += 1ns;
  }
  queue_.transmit();
}

bool Replay::was_exact() const {
  const auto agree = [](const FlowTally& found, const Flow& sent) {
    return found.arrived == sent.packets && found.gaps == sent.gaps &&
           found.corrupted + found.reordered + found.duplicated == 0;
  };
  return std::ranges::equal(tally_.log().phases.back().flows, sent_, agree);
}

}  // namespace wireproof
