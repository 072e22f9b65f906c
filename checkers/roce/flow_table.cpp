#include "checkers/roce/flow_table.h"

#include <algorithm>
#include <bit>

namespace wireproof {
namespace {

constexpr std::size_t most_candidates = 64;
/// After this many unpaired responses, a flow's peer is looked for only at each power of two.
constexpr std::uint32_t eager_searches = 16;
/// The flows are indexed by the band of PSNs in which their highest lies.
constexpr int band_bits = 12;
constexpr std::int32_t band = 1 << band_bits;

std::uint64_t index_key(const FlowKey& path, Psn psn) {
  return path.path_hash() << band_bits | psn.value() >> band_bits;
}

/// Returns whether a response with this PSN could be for the flow's requests.
bool covers(const Flow& flow, Psn psn) {
  const auto& exchange = flow.exchange;
  return exchange.started && psn - exchange.first >= 0 &&
         psn - exchange.highest < flow.read_span(exchange.read_length).most;
}

void unpair(Flow& flow) {
  for (auto* each : {flow.peer, &flow}) {
    if (each == nullptr) continue;
    each->peer = nullptr;
    each->peer_declared = false;
    each->responses = 0;
  }
}

}  // namespace

Flow& FlowTable::get(const FlowKey& key, std::size_t frame) {
  auto& flow = flows_[key];
  if (flow.end == 0) [[unlikely]] {
    flow.key = key;
    flow.end = key.hash();
  }
  flow.last_frame = frame;
  return flow;
}

Flow& FlowTable::find(const FlowKey& key, std::size_t frame) {
  make_room();
  return get(key, frame);
}

void FlowTable::make_room() {
  if (flows_.size() < most_flows_) return;
  std::vector<std::pair<std::size_t, Flow*>> by_age;
  for (auto& [key, flow] : flows_) by_age.emplace_back(flow.last_frame, &flow);
  std::ranges::sort(by_age);
  by_age.resize(most_flows_ / 4);
  for (const auto& [frame, flow] : by_age) {
    unpair(*flow);
    if (flow->index_key) by_psn_.erase({*flow->index_key, flow});
    flows_.erase(FlowKey(flow->key));
    ++forgotten_;
  }
}

void FlowTable::restart(Flow& flow) {
  if (flow.peer != nullptr) {
    flow.peer->pmtu = 0;
    flow.peer->source_port.reset();
  }
  unpair(flow);
  flow.exchange = {};
  flow.source_port.reset();
  flow.pmtu = 0;
}

void FlowTable::pair(Flow& one, Flow& other) {
  one.peer = &other;
  other.peer = &one;
  if (one.pmtu == 0) one.pmtu = other.pmtu;
  if (other.pmtu == 0) other.pmtu = one.pmtu;
  ++pairs_made_;
}

void FlowTable::declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu,
                        std::size_t frame) {
  auto& one = find(key, frame);
  auto& other = get({key.destination, key.source, source_qp}, frame);
  for (auto* flow : {&one, &other}) restart(*flow);
  one.pmtu = is_pmtu(pmtu) ? pmtu : 0;
  pair(one, other);
  one.peer_declared = other.peer_declared = true;
}

void FlowTable::track(Flow& flow) {
  const auto psn = flow.exchange.highest;
  if (flow.index_key && *flow.index_key % band == psn.value() >> band_bits) return;
  if (flow.index_key) by_psn_.erase({*flow.index_key, &flow});
  flow.index_key = index_key(flow.key, psn);
  by_psn_.emplace(*flow.index_key, &flow);
}

std::vector<Flow*> FlowTable::flows_near(const FlowKey& path, Psn psn) const {
  std::vector<Flow*> near;
  for (const auto offset : {-band, 0, band}) {
    const auto key = index_key(path, psn + offset);
    for (auto entry = by_psn_.lower_bound({key, nullptr});
         entry != by_psn_.end() && entry->first == key && near.size() < most_candidates; ++entry) {
      near.push_back(entry->second);
    }
  }
  return near;
}

Flow* FlowTable::requester_for(Flow& responder, Psn psn) {
  if (auto* peer = responder.peer) {
    const auto& exchange = peer->exchange;
    const auto reach = band + peer->read_span(exchange.read_length).most;
    if (!exchange.started) return nullptr;
    if (responder.peer_declared || covers(*peer, psn) || std::abs(psn - exchange.highest) < reach) {
      return peer;
    }
    unpair(responder);
  }
  // Where many flows run in step, looking on every response would cost much and find nothing.
  if (++responder.responses > eager_searches && std::popcount(responder.responses) > 1)
    return nullptr;
  auto candidates = flows_near({responder.key.destination, responder.key.source}, psn);
  if (candidates.size() == most_candidates) return nullptr;
  std::erase_if(candidates,
                [&](Flow* flow) { return flow->peer != nullptr || !covers(*flow, psn); });
  if (candidates.size() > 1) {  // Many NICs use one source port both ways.
    std::erase_if(candidates,
                  [&](Flow* flow) { return flow->source_port != responder.source_port; });
  }
  if (candidates.size() != 1) return nullptr;
  pair(responder, *candidates[0]);
  return candidates[0];
}

bool FlowTable::pairing_is_certain(const Flow& flow) const {
  if (flow.peer_declared) return true;
  // Many applications start every queue pair at 0, and a tap on one path may miss the true peer.
  const bool by_chance = flow.exchange.first == Psn(0) && flow.peer != nullptr &&
                         flow.source_port != flow.peer->source_port;
  return !by_chance && flows_near(flow.key, flow.exchange.highest).size() <= 1;
}

}  // namespace wireproof
