#include "generators/mrc/path_set.h"

#include <random>

namespace wireproof {

PathSet::PathSet(const MrcState& state, Duration probe_period)
    : paths_(state.route.entropies),
      probe_period_(probe_period),
      states_(paths_.size()),
      probed_(paths_.size()),
      planes_(state.profile->planes) {
  const bool has_labels = state.route.ip.version() == IpVersion::v6;
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    by_entropy_[state.profile->readings.entropy(paths_[i].source_port,
                                                has_labels ? paths_[i].flow_label : 0)] = i;
    if (!paths_[i].denied) planes_.at(paths_[i].plane).order.push_back(i);
  }
  std::mt19937 random(state.route.seed);
  for (auto& plane : planes_) {
    std::ranges::shuffle(plane.order, random);
    plane.usable = plane.order.size();
  }
}

std::size_t PathSet::pick_on(Plane& plane, bool any, std::size_t avoid) {
  for (std::size_t tried = 0; tried < 2 * plane.order.size(); ++tried) {
    const auto path = plane.order[plane.turn];
    if (++plane.turn == plane.order.size()) plane.turn = 0;
    if (states_[path] == State::skip) {
      states_[path] = State::good;
    } else if ((states_[path] == State::good || any) && path != avoid) {
      return path;
    }
  }
  return no_path;
}

std::size_t PathSet::pick(unsigned ready, std::size_t avoid) {
  std::size_t usable = 0;
  for (std::size_t i = 0; i < planes_.size(); ++i)
    usable += (reachable_ >> i & 1) * planes_[i].usable;
  if (usable <= 1) avoid = no_path;
  auto number = last_plane_;
  for (std::size_t tried = 0; tried < planes_.size(); ++tried) {
    if (++number == planes_.size()) number = 0;
    auto& plane = planes_[number];
    if (((ready & reachable_) >> number & 1) == 0 || (plane.usable == 0 && usable != 0)) continue;
    if (const auto path = pick_on(plane, usable == 0, avoid); path != no_path) {
      last_plane_ = number;
      return path;
    }
  }
  return no_path;
}

void PathSet::set(std::size_t path, State state) {
  auto& usable = planes_[paths_[path].plane].usable;
  if (state != State::bad) ++usable;
  if (states_[path] != State::bad) --usable;
  states_[path] = state;
}

void PathSet::suspect(std::size_t path, Time now) {
  if (paths_[path].denied) return;
  set(path, State::bad);
  if (!probed_[path]) probes_.emplace_back(now + probe_period_, path);
  probed_[path] = true;
}

void PathSet::on_feedback(std::uint32_t entropy, PathMark mark, bool answers_probe, Time now) {
  // Most feedback says nothing new of its path.
  if (mark == PathMark::none && !answers_probe) return;
  const auto found = by_entropy_.find(entropy);
  if (found == by_entropy_.end() || paths_[found->second].denied) return;
  const auto path = found->second;
  if (mark == PathMark::always_skip) {
    suspect(path, now);
    return;
  }
  // MRC 1.0 §9.3.1: only the answer to a probe brings a bad path back.
  const bool changes = states_[path] == State::bad ? answers_probe : mark == PathMark::skip_once;
  if (changes) set(path, mark == PathMark::none ? State::good : State::skip);
}

std::optional<std::size_t> PathSet::probe(unsigned ready, Time now) {
  while (!probes_.empty() && probes_.front().first <= now) {
    const auto path = probes_.front().second;
    const auto bit = 1U << paths_[path].plane;
    const bool is_bad = states_[path] == State::bad;
    if (is_bad && (reachable_ & bit) != 0 && (ready & bit) == 0) return std::nullopt;
    probes_.pop_front();
    probed_[path] = is_bad;
    if (is_bad) probes_.emplace_back(now + probe_period_, path);
    if (is_bad && (reachable_ & bit) != 0) return path;
  }
  return std::nullopt;
}

}  // namespace wireproof
