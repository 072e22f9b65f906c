#include "generators/streams/stream_sender.h"

#include <algorithm>

namespace wireproof {

StreamSender::StreamSender(const StreamPlan& plan, std::uint32_t queues) : plan_(plan) {
  const auto count = std::min(queues, plan.flows);
  for (std::uint32_t lane = 0; lane < count; ++lane) {
    lanes_.push_back(std::make_unique<StreamLane>(plan, lane, count));
  }
}

void StreamSender::request_phase(std::uint16_t phase) {
  for (const auto& lane : lanes_) lane->request_phase(phase);
}

bool StreamSender::in_phase(std::uint16_t phase) const {
  return std::ranges::all_of(lanes_, [&](const auto& lane) { return lane->phase() == phase; });
}

void StreamSender::end_at(Time end) {
  for (const auto& lane : lanes_) lane->end_at(end);
}

bool StreamSender::finished() const {
  return std::ranges::all_of(lanes_, [](const auto& lane) { return lane->finished(); });
}

void StreamSender::halt() {
  for (const auto& lane : lanes_) lane->halt();
}

bool StreamSender::halted() const {
  return std::ranges::all_of(lanes_, [](const auto& lane) { return lane->halted(); });
}

std::uint64_t StreamSender::packets_sent() const {
  std::uint64_t packets = 0;
  for (const auto& lane : lanes_) packets += lane->packets_sent();
  return packets;
}

SendLog StreamSender::log() const {
  const std::vector<std::uint64_t> zeros(plan_.flows);
  SendLog log{.phases = std::vector(plan_.phases, SentPhase{zeros, zeros}),
              .queues = static_cast<std::uint32_t>(lanes_.size()),
              .offered = RateSeries(plan_.start, plan_.thrift)};
  for (const auto& lane : lanes_) lane->add_to(log);
  return log;
}

}  // namespace wireproof
