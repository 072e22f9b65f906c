#include "checkers/switch/packet_log.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace wireproof {
namespace {

Duration longest_slack(const PacketLog& log) {
  Duration slack{};
  for (const auto& packet : log.arrived) slack = std::max(slack, packet.slack);
  return slack;
}

/// Returns the backlog behind the first `entered` of the packets that got through. The packets at
/// the two ends of the queue make it uncertain by two.
Estimate backlog(const PacketLog& log, std::size_t entered, Time passed, Duration error,
                 Duration slack) {
  const auto queued = [&](Time time) {
    const auto gone = std::ranges::upper_bound(log.arrived, time, {}, &ReceivedFrame::time);
    return std::max(static_cast<double>(entered) - static_cast<double>(gone - log.arrived.begin()),
                    0.0);
  };
  return {queued(passed), std::max(queued(passed + error + slack) - 2, 0.0),
          queued(passed - error) + 2};
}

}  // namespace

std::vector<bool> PacketLog::delivered() const {
  std::vector<bool> all(sent.size());
  for (const auto& packet : arrived) all.at(packet.sequence) = true;
  return all;
}

std::uint32_t PacketLog::first_missing() const {
  const auto all = delivered();
  return static_cast<std::uint32_t>(std::find(all.begin(), all.end(), false) - all.begin());
}

std::size_t PacketLog::lost() const {
  const auto all = delivered();
  return std::count(all.begin(), all.end(), false);
}

std::size_t PacketLog::reordered() const {
  std::size_t late = 0;
  std::uint32_t furthest = 0;
  for (const auto& packet : arrived) {
    late += packet.sequence < furthest ? 1 : 0;
    furthest = std::max(furthest, packet.sequence);
  }
  return late;
}

Estimate PacketLog::latency_bounds(const ReceivedFrame& packet, Duration error) const {
  const auto seen = latency(packet);
  return {.value = to_seconds(seen),
          .low = to_seconds(std::max(seen - packet.slack - error, Duration())),
          .high = to_seconds(seen + error)};
}

Duration PacketLog::least_latency() const {
  auto least = arrived.empty() ? 0s : Duration::max();
  for (const auto& packet : arrived) least = std::min(least, latency(packet));
  return least;
}

Estimate longest_outage(const PacketLog& log) {
  const auto delivered = log.delivered();
  const auto between = [&](std::size_t from, std::size_t to) {
    return to_seconds(log.sent[std::min(to, log.sent.size() - 1)].time - log.sent[from].time);
  };
  Estimate longest;
  for (std::size_t first = 0, end = 0; first < delivered.size(); first = end + 1) {
    for (end = first; end < delivered.size() && !delivered[end];) ++end;
    if (end == first) continue;
    const auto low = between(first, end - 1);
    const auto high = between(std::max<std::size_t>(first, 1) - 1, end);
    longest = highest(longest, {(low + high) / 2, low, high});
  }
  for (std::size_t i = 1; i < log.sent.size(); ++i)
    longest.high = std::max(longest.high, between(i - 1, i));
  return longest;
}

std::optional<Silence> longest_silence(const PacketLog& log, Time cause, Duration error) {
  const auto& all = log.arrived;
  const std::size_t first =
      std::ranges::upper_bound(all, cause, {}, &ReceivedFrame::time) - all.begin();
  if (first == 0 || first == all.size()) return std::nullopt;
  auto end = first;
  for (auto i = first; i < all.size(); ++i) {
    if (all[i].time - all[i - 1].time > all[end].time - all[end - 1].time) end = i;
  }
  const auto& [before, after] = std::tie(all[end - 1], all[end]);
  // The silence began after one packet had passed, and before the next would have.
  const auto unhindered = log.sent.at(after.sequence).time + log.least_latency();
  const auto earliest = before.earliest() - error;
  const auto latest = std::min(std::max(unhindered, before.time), after.time) + error;
  const auto range = [](Duration low, Duration high) {
    return Estimate{to_seconds(low + high) / 2, to_seconds(low), to_seconds(high)};
  };
  return Silence{
      range(std::max(after.earliest() - error - latest, Duration()), after.time + error - earliest),
      range(std::max(earliest - cause, Duration()), latest - cause), &before, &after};
}

Estimate backlog_at(const PacketLog& log, Time time, Duration error) {
  const auto sent_by = [&](Time limit) -> std::size_t {
    return std::ranges::count_if(log.arrived, [&](const ReceivedFrame& one) {
      return log.sent[one.sequence].time <= limit;
    });
  };
  const auto passed = time + log.least_latency();
  const auto slack = longest_slack(log);
  return {backlog(log, sent_by(time), passed, error, slack).value,
          backlog(log, sent_by(time - error), passed, error, slack).low,
          backlog(log, sent_by(time + error), passed, error, slack).high};
}

Estimate peak_backlog(const PacketLog& log, Duration error) {
  const auto path = log.least_latency();
  const auto slack = longest_slack(log);
  Estimate peak;
  for (std::size_t i = 0; i < log.arrived.size(); ++i) {
    peak = highest(
        peak, backlog(log, i + 1, log.sent[log.arrived[i].sequence].time + path, error, slack));
  }
  return peak;
}

Estimate backlog_bytes(const PacketLog& log, const Estimate& frames, std::size_t frame_size) {
  const auto size = static_cast<double>(frame_size);
  return {.value = frames.value * size,
          .low = std::max(frames.low, 0.0) * (size - fcs_size),
          .high = log.lost() != 0 ? frames.high * size : INFINITY};
}

std::vector<PauseEpisode> pause_episodes(const std::vector<const ReceivedFrame*>& frames,
                                         std::size_t priority, BitRate speed,
                                         Duration shortest_break) {
  std::vector<PauseEpisode> episodes;
  for (const auto* frame : frames) {
    const auto pause = decode_pause(frame->frame).value().pause;
    if (!pause.names(priority)) continue;
    const auto until = frame->time + pause_time(pause.quanta[priority], speed);
    if (!episodes.empty() && frame->earliest() <= episodes.back().until + shortest_break) {
      episodes.back().until = until;
    } else if (until > frame->time) {
      episodes.push_back({frame->time, until});
    }
  }
  return episodes;
}

}  // namespace wireproof
