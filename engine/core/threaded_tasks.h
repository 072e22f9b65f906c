#pragma once

#include <atomic>
#include <deque>
#include <exception>

#include "harness/base/loop.h"

namespace wireproof {

/// Runs tasks on the packet threads that could also be attended on the case's own. What one throws
/// ends the case's wait, just as it would there. Destroying this stops them.
class ThreadedTasks final : public RunningTasks, private Task {
 public:
  ThreadedTasks(Loop& loop, const std::vector<Task*>& tasks);

  /// Stops the tasks, and throws what one of them threw after the case's last wait.
  void finish();

 private:
  /// Polls a task until it throws, and keeps the error.
  class Guard final : public Task {
   public:
    explicit Guard(Task& task) : task_(task) {}

    void begin() override { task_.begin(); }
    void end() override;
    Time poll() override;
    void throw_any_error();

   private:
    Task& task_;
    std::exception_ptr error_;
    std::atomic<bool> has_failed_ = false;
    bool was_thrown_ = false;  ///< It is for the case's thread alone.
  };

  Time poll() override;
  bool reads_ports() const override { return false; }

  std::deque<Guard> guards_;
  std::unique_ptr<RunningTasks> threads_;
  std::unique_ptr<RunningTasks> attended_;
};

}  // namespace wireproof
