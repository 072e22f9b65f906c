#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/base/time.h"

namespace wireproof {

/// Packet work that goes on while a case waits. A real loop gives it a thread.
class Task {
 public:
  virtual ~Task() = default;
  /// Called on the thread that polls, before the first poll and after the last.
  virtual void begin() {}
  virtual void end() {}
  /// Does what is due and returns when more will be: `Time::min()` if it is busy. A frame's arrival
  /// also causes a poll.
  virtual Time poll() = 0;
  /// If not, it has no use for being polled more often than a condition is.
  virtual bool reads_ports() const { return true; }
};

/// Started tasks. Destroying this stops them; after that their state may be read.
class RunningTasks {
 public:
  virtual ~RunningTasks() = default;
};

/// The one place where a case waits. On a model, waiting is what moves time.
class Loop : public Clock {
 public:
  /// Returns whether `condition` came to hold. Throws Interrupted once after a stop signal.
  virtual bool run_until(const std::function<bool()>& condition, Time deadline) = 0;
  virtual std::unique_ptr<RunningTasks> start(const std::vector<Task*>& tasks) = 0;
  /// Returns over how many threads `start` deals its tasks.
  virtual std::size_t packet_threads() const { return 1; }
  /// Has a task polled on the caller's own thread whenever that waits, so the two can share state.
  virtual std::unique_ptr<RunningTasks> attend(Task& task) = 0;

  /// Is told of each stretch of time in which the attended tasks that read ports were not polled.
  /// Virtual time has none.
  std::function<void(Time from, Time to)> on_polling_gap;

  bool run_for(const std::function<bool()>& condition, Duration timeout) {
    return run_until(condition, now() + timeout);
  }
  void sleep_until(Time deadline) {
    run_until([] { return false; }, deadline);
  }
  void sleep(Duration duration) { sleep_until(now() + duration); }

  /// Asks at least once, then every `period`. Unlike a condition, `question` may itself wait.
  bool ask_until(const std::function<bool()>& question, Duration timeout, Duration period) {
    const auto deadline = now() + timeout;
    while (!question()) {
      if (now() >= deadline) return false;
      sleep(period);
    }
    return true;
  }
};

}  // namespace wireproof
