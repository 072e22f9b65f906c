#include "checkers/srv6/hop_checker.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr std::size_t most_remembered = 32768;
constexpr std::size_t most_twins = 16;
constexpr std::size_t key_bytes = 64;

/// What no hop changes: the start of the innermost transport. Nothing for ICMPv6 that is not
/// tunnelled, nor for a packet that the capture cut.
std::optional<std::size_t> key_of(Bytes bytes) {
  auto packet = decode_ip_packet(bytes);
  if (!packet || packet->missing != 0 || packet->header.protocol == IpProtocol::icmpv6)
    return std::nullopt;
  while (const auto inner = tunnelled_packet(*packet)) packet = inner;
  const auto outer = decode_srv6(packet->bytes);
  auto transport = outer ? Bytes(outer->payload) : packet->payload;
  transport = transport.first(std::min(transport.size(), key_bytes));
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(transport.data()), transport.size()});
}

/// Among packets that carry the same: the latest that came before it and explains it, or else the
/// first that explains it, or else the latest.
std::size_t likeliest(const std::deque<CapturedPacket>& candidates, const CapturedPacket& after) {
  const auto explains = [&](std::size_t i) {
    return judge_hop(candidates[i].ip(), after.ip()).explained;
  };
  const std::size_t earlier =
      std::ranges::upper_bound(candidates, after.time, {}, &CapturedPacket::time) -
      candidates.begin();
  for (auto i = earlier; i > earlier - std::min(earlier, most_twins); --i) {
    if (explains(i - 1)) return i - 1;
  }
  for (std::size_t i = 0; i < std::min(candidates.size(), most_twins); ++i) {
    if (explains(i)) return i;
  }
  return std::max<std::size_t>(earlier, 1) - 1;
}

/// Whether another packet, for which the node would be blameless, could as well be the one. It
/// could unless the times tell the two far apart.
bool has_innocent_twin(const std::deque<CapturedPacket>& candidates, std::size_t chosen,
                       const CapturedPacket& after) {
  const auto delay = after.time - candidates[chosen].time;
  const bool same_clock = delay >= 0s && delay < 10ms;
  for (auto i = chosen - std::min(chosen, most_twins);
       i < std::min(candidates.size(), chosen + most_twins); ++i) {
    const auto other = after.time - candidates[i].time;
    if (same_clock && std::chrono::abs(other) > 10 * delay + 10ms) continue;
    if (judge_hop(candidates[i].ip(), after.ip()).verdict() <= Verdict::pass) return true;
  }
  return false;
}

}  // namespace

bool HopChecker::read_before() {
  auto packet = before_();
  if (!packet) return false;
  read_until_ = packet->time;
  const auto ip = decode_ip_packet(packet->ip());
  if (ip && decode_icmp_error(*ip)) ++counts_["icmp-errors"];
  const auto key = key_of(packet->ip());
  if (!key) return true;
  ++counts_["entered"];
  order_.emplace_back(*key, packet->frame);
  waiting_[*key].push_back(std::move(*packet));
  if (order_.size() > most_remembered) forget_oldest();
  return true;
}

void HopChecker::forget_oldest() {
  const auto [key, frame] = order_.front();
  order_.pop_front();
  const auto found = waiting_.find(key);
  if (found == waiting_.end() || found->second.front().frame != frame) return;
  found->second.pop_front();
  if (found->second.empty()) waiting_.erase(found);
}

void HopChecker::add_after(const CapturedPacket& packet) {
  const auto key = key_of(packet.ip());
  if (!key) return;
  // The two clocks may differ, so it reads on until it has a match, but never far ahead.
  const auto wants_more = [&] {
    const bool far_ahead =
        !order_.empty() && order_.back().second > last_paired_ + most_remembered / 2;
    if (far_ahead)
      return !waiting_.contains(*key) && read_until_ <= packet.time &&
             read_until_ + 1s > packet.time;
    return !waiting_.contains(*key) || read_until_ <= packet.time;
  };
  while (wants_more() && read_before()) {
  }
  const auto found = waiting_.find(*key);
  if (found == waiting_.end()) {
    ++counts_["unpaired"];
    return;
  }
  auto& candidates = found->second;
  const auto chosen = likeliest(candidates, packet);
  enter(candidates, chosen, packet);
  last_paired_ = std::max(last_paired_, candidates[chosen].frame);
  candidates.erase(candidates.begin() + static_cast<std::ptrdiff_t>(chosen));
  if (candidates.empty()) waiting_.erase(found);
}

void HopChecker::enter(const Waiting& candidates, std::size_t chosen, const CapturedPacket& after) {
  const auto& before = candidates[chosen];
  const auto hop = judge_hop(before.ip(), after.ip());
  ++counts_["paired"];
  ++counts_[fmt::format("as {}", hop.behaviour)];
  const bool unsure =
      hop.verdict() == Verdict::fail && has_innocent_twin(candidates, chosen, after);
  for (const auto& [rule, verdict, text] : hop.rulings) {
    if (verdict == Verdict::pass) {
      book_.kept(*rule);
      continue;
    }
    book_.broken(
        *rule, unsure ? Verdict::warn : verdict,
        fmt::format("frame {} before, and {} after: {}{}", before.frame, after.frame, text,
                    unsure ? "; but another packet that carries the same could be the one" : ""),
        {&before, &after});
  }
}

void HopChecker::finish(CaseResult& result, Evidence& evidence) {
  while (read_before()) {
  }
  counts_["not-seen-after"] = counts_["entered"] - counts_["paired"];
  for (const auto& [name, count] : counts_) {
    if (name.starts_with("as ")) {
      result.notes.push_back(fmt::format("Packets that were taken {}: {}.", name, count));
    } else {
      result.metrics[name] = {static_cast<double>(count), "packets"};
    }
  }
  result.main_metrics = {"paired", "not-seen-after", "unpaired", "icmp-errors"};
  book_.publish(result, evidence);
  // Damage can hide a packet from its pair, and then looks like traffic of other links.
  const auto tunnels = counts_[fmt::format("as {}", new_tunnel)];
  const auto unjudged = std::min(counts_["unpaired"], counts_["not-seen-after"]) + tunnels;
  if (unjudged > counts_["paired"] - tunnels && result.verdict != Verdict::skip) {
    result.conclude(Verdict::inconclusive,
                    fmt::format("{} packets left that match none that entered, or with other outer "
                                "addresses; capture only this node's traffic",
                                unjudged));
  }
}

}  // namespace wireproof
