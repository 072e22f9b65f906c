#include "engine/peers/host_pools.h"

namespace wireproof {

HostPool& HostPools::next_pool() {
  const auto turn = hosts_++ % attempt_.loop.packet_threads();
  if (turn < pools_.size()) return pools_[turn];
  return pools_.emplace_back(attempt_, uses_threads() ? &attempt_.watch.add_thread() : nullptr);
}

void HostPools::start() {
  if (!uses_threads()) {
    for (auto& pool : pools_) pool.start();
    return;
  }
  std::vector<Task*> tasks;
  tasks.reserve(pools_.size());
  for (auto& pool : pools_) tasks.push_back(&pool);
  threads_ = std::make_unique<ThreadedTasks>(attempt_.loop, tasks);
}

}  // namespace wireproof
