#pragma once

#include "engine/peers/collectives/job.h"

namespace wireproof {

/// nccl-tests gives bandwidths in GB/s, of which one is this many bits a second.
inline constexpr double bits_per_gigabyte = 8e9;

/// The times of one job after its warm-up, as figures that hold the tester's share. An iteration
/// ends when its last rank is done.
class JobTimes {
 public:
  /// The job must have run past its warm-up. No rank can have sent faster than `fastest`.
  JobTimes(const JobSpec& spec, const RankGroup& group, const JobReport& report,
           std::size_t warm_up, BitRate fastest);

  double size() const { return size_; }
  std::size_t iterations() const { return sorted_seconds_.size(); }
  /// Returns the mean time of an iteration.
  Figure mean() const;
  /// Returns the time that this share of the iterations did not exceed.
  Figure percentile(double share) const;
  /// These two are in GB/s, as nccl-tests defines them.
  Figure busbw() const;
  Figure algbw() const { return scaled_figure(busbw(), 1 / bus_factor_, "GB/s"); }
  /// Returns busbw as a percentage of a line rate.
  Figure share_of(BitRate line_rate) const {
    return scaled_figure(busbw(), 100 * bits_per_gigabyte / line_rate.bps, "%");
  }

 private:
  double size_;
  double bus_factor_;
  double highest_busbw_;
  double clock_error_;  ///< It is the seconds by which the time between two ends may be wrong.
  TesterBudget tester_cost_;
  Duration span_{};
  std::vector<double> sorted_seconds_;
};

/// Returns the bits a second that the window allows on the path with the longest round trip.
double window_rate(const JobSpec& spec, const JobReport& report);
/// Returns the seconds that the quickest message took between the two ranks farthest apart.
double round_trip_time(const JobReport& report);

}  // namespace wireproof
