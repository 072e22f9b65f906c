#include "engine/core/threaded_tasks.h"

#include <utility>

namespace wireproof {

ThreadedTasks::ThreadedTasks(Loop& loop, const std::vector<Task*>& tasks) {
  std::vector<Task*> guarded;
  guarded.reserve(tasks.size());
  for (auto* task : tasks) guarded.push_back(&guards_.emplace_back(*task));
  threads_ = loop.start(guarded);
  attended_ = loop.attend(*this);
}

void ThreadedTasks::finish() {
  threads_.reset();
  poll();
}

Time ThreadedTasks::poll() {
  for (auto& guard : guards_) guard.throw_any_error();
  return never;
}

Time ThreadedTasks::Guard::poll() {
  if (has_failed_) return never;
  try {
    return task_.poll();
  } catch (...) {
    error_ = std::current_exception();
    has_failed_ = true;
    return never;
  }
}

void ThreadedTasks::Guard::end() {
  // A thread that has stood still until now must get to report that.
  poll();
  task_.end();
}

/// It throws only once, since the case may have to wait again while it cleans up.
void ThreadedTasks::Guard::throw_any_error() {
  if (has_failed_ && !std::exchange(was_thrown_, true)) std::rethrow_exception(error_);
}

}  // namespace wireproof
