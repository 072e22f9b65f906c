#pragma once

#include <cstddef>
#include <vector>

#include "harness/base/loop.h"

namespace wireproof {

/// Where the packet threads run.
struct CpuPlan {
  std::vector<unsigned> cpus;  ///< one thread on each; if empty, chosen among the allowed CPUs
  std::size_t threads = 0;     ///< the most to choose; 0 leaves one CPU free and takes the rest
};

/// The host's clock, with tasks on pinned threads that poll without pause.
class RealLoop final : public Loop {
 public:
  /// Throws InputError if the plan names a CPU that this process may not use.
  explicit RealLoop(const CpuPlan& plan = {});

  Time now() const override;
  Duration resolution() const override;
  std::string source() const override;
  bool run_until(const std::function<bool()>& condition, Time deadline) override;
  std::unique_ptr<RunningTasks> start(const std::vector<Task*>& tasks) override;
  std::size_t packet_threads() const override { return cpus_.size(); }
  std::unique_ptr<RunningTasks> attend(Task& task) override;

  /// There is one packet thread for each of these. Task `i` of a start goes to thread `i % size`.
  const std::vector<unsigned>& packet_cpus() const { return cpus_; }

 private:
  class Attended;

  /// Polls the attended tasks, and returns how long the thread may then sleep.
  Duration poll_attended();

  std::vector<Task*> attended_;
  Time last_busy_;
  Time last_poll_ = never;  ///< It is `never` while no attended task reads ports.
  std::vector<unsigned> cpus_;
};

/// From now on every RealLoop adds this to the host's clock, so that it shows another host's time.
void set_clock_offset(Duration offset);

/// The CPUs on which the calling thread may run.
std::vector<unsigned> allowed_cpus();
void run_on_cpus(const std::vector<unsigned>& cpus);

}  // namespace wireproof
