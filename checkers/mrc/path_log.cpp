#include "checkers/mrc/path_log.h"

namespace wireproof {
namespace {

constexpr unsigned path_bits = 16;

std::uint64_t flight_key(std::uint32_t psn, std::size_t path) {
  return std::uint64_t{psn} << path_bits | path;
}

}  // namespace

PathLog::PathLog(std::vector<std::uint64_t> keys, Time start, Duration patience)
    : keys_(std::move(keys)),
      patience_(patience),
      plot_(start),
      uses_(keys_.size()),
      last_delivered_(keys_.size()),
      episode_{start} {}

void PathLog::sent(std::uint32_t psn, std::size_t path, Time now) {
  ++uses_.at(path);
  flights_.push_back({flight_key(psn, path), now});
  on_their_way_[flight_key(psn, path)] = now;
  longest_recovery_ =
      std::max(longest_recovery_, now - first_sent_.try_emplace(psn, now).first->second);
}

void PathLog::arrived(std::uint32_t psn, std::size_t path, bool trimmed, Time now) {
  const auto flight = on_their_way_.extract(flight_key(psn, path));
  if (!trimmed) first_sent_.erase(psn);
  if (!flight || trimmed) return;
  plot_.add(keys_[path], flight.mapped(), /*lost=*/false);
  last_delivered_[path] = now;
  const auto hit = episode_.hit.find(path);
  if (hit != episode_.hit.end() && !hit->second && flight.mapped() >= episode_.repaired)
    hit->second = now;
}

void PathLog::expire(Time now) {
  for (; !flights_.empty() && flights_.front().time + patience_ <= now; flights_.pop_front()) {
    const auto [key, time] = flights_.front();
    const auto found = on_their_way_.find(key);
    if (found == on_their_way_.end() || found->second != time) continue;
    on_their_way_.erase(found);
    const auto path = key % (1U << path_bits);
    plot_.add(keys_[path], time, /*lost=*/true);
    if (time < episode_.start) continue;
    ++episode_.lost;
    if (time >= episode_.repaired) continue;
    episode_.first_loss = std::min(episode_.first_loss, time);
    episode_.last_loss = time;
    episode_.hit[path] = last_delivered_[path] >= episode_.repaired
                             ? std::optional(last_delivered_[path])
                             : std::nullopt;
  }
}

std::optional<Time> PathLog::all_back() const {
  auto last = episode_.repaired;
  for (const auto& [path, back] : episode_.hit) {
    if (!back) return std::nullopt;
    last = std::max(last, *back);
  }
  return last;
}

}  // namespace wireproof
