#include "engine/peers/collectives/job_times.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "checkers/benchmarks/benchmark_rules.h"

namespace wireproof {
namespace {

/// These are in the order of Collective.
constexpr std::array nccl_names{"all_reduce", "all_gather", "reduce_scatter", "alltoall",
                                "broadcast"};

/// Returns when the job started, and then when each iteration ended that all its ranks have done.
std::vector<std::int64_t> iteration_ends(const RankGroup& group, const JobReport& report) {
  auto ends = report.ranks.at(group.front()).ends;
  for (const auto place : group) {
    const auto& own = report.ranks.at(place).ends;
    ends.resize(std::min(ends.size(), own.size()));
    for (std::size_t i = 0; i < ends.size(); ++i) ends[i] = std::max(ends[i], own[i]);
  }
  ends.insert(ends.begin(), report.start_ns);
  return ends;
}

/// Returns how low the largest of these sorted times can be made, by taking `seconds` off them.
double lowest_maximum(std::span<const double> sorted, double seconds) {
  auto level = sorted.back();
  for (std::size_t lowered = 1; lowered <= sorted.size(); ++lowered) {
    const auto next = lowered < sorted.size() ? sorted[sorted.size() - 1 - lowered] : 0;
    const auto cost = (level - next) * static_cast<double>(lowered);
    if (cost > seconds) return level - seconds / static_cast<double>(lowered);
    seconds -= cost;
    level = next;
  }
  return level;
}

}  // namespace

JobTimes::JobTimes(const JobSpec& spec, const RankGroup& group, const JobReport& report,
                   std::size_t warm_up, BitRate fastest)
    : size_(spec.true_size(group.size())),
      bus_factor_(bus_factor(nccl_names.at(static_cast<std::size_t>(spec.collective)), group.size())
                      .value()),
      highest_busbw_(fastest.bps / bits_per_gigabyte),
      clock_error_(2 * to_seconds(Duration(report.clock_error_ns))),
      tester_cost_(report.tester_cost) {
  const auto ends = iteration_ends(group, report);
  // Iterations that were under way together may end in one instant.
  span_ = std::max(Duration(ends.back() - ends.at(warm_up)), 1ns);
  for (auto i = warm_up + 1; i < ends.size(); ++i)
    sorted_seconds_.push_back(to_seconds(Duration(ends[i] - ends[i - 1])));
  std::ranges::sort(sorted_seconds_);
}

Figure JobTimes::busbw() const {
  const auto gigabytes = bus_factor_ * size_ * static_cast<double>(iterations()) / 1e9;
  const auto seconds = to_seconds(span_);
  const Estimate rate{
      .value = gigabytes / seconds,
      .low = gigabytes / (seconds + clock_error_),
      .high = seconds > clock_error_ ? gigabytes / (seconds - clock_error_) : highest_busbw_};
  return rate_figure(rate, "GB/s", span_, highest_busbw_, tester_cost_);
}

Figure JobTimes::mean() const {
  const auto gigabytes = bus_factor_ * size_ / 1e9;
  const auto rate = busbw().estimate;
  return timed_figure(
      {.value = gigabytes / rate.value, .low = gigabytes / rate.high, .high = gigabytes / rate.low},
      "s");
}

Figure JobTimes::percentile(double share) const {
  const auto rank = static_cast<std::size_t>(std::ceil(share * static_cast<double>(iterations())));
  const auto quickest = std::span(sorted_seconds_).first(std::max<std::size_t>(rank, 1));
  const auto without_tester = lowest_maximum(quickest, to_seconds(tester_cost_.lost_time));
  return timed_figure({.value = quickest.back(),
                       .low = std::max(without_tester - clock_error_, 0.0),
                       .high = quickest.back() + clock_error_},
                      "s");
}

double round_trip_time(const JobReport& report) {
  double round_trip = to_seconds(1ns);
  for (const auto& [place, outcome] : report.ranks) {
    for (const auto& [peer, seconds] : outcome.quickest) round_trip = std::max(round_trip, seconds);
  }
  return round_trip;
}

double window_rate(const JobSpec& spec, const JobReport& report) {
  return 8.0 * spec.window / round_trip_time(report);
}

}  // namespace wireproof
