#include "harness/base/real_loop.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

#include "harness/base/errors.h"
#include "harness/base/signals.h"

namespace wireproof {
namespace {

constexpr Duration condition_period = 250us;
/// An attended task is polled without pause this long around its work, and often otherwise. So a
/// NIC's quick reply is timed closely, and a guest on the same CPUs still gets to run.
constexpr Duration spin_time = 1ms;
constexpr Duration attended_period = 20us;

std::atomic<Duration> clock_offset;

class Workers final : public RunningTasks {
 public:
  Workers(const std::vector<Task*>& tasks, const std::vector<unsigned>& cpus) {
    const auto count = std::min(tasks.size(), cpus.size());
    for (std::size_t worker = 0; worker < count; ++worker) {
      std::vector<Task*> share;
      for (auto i = worker; i < tasks.size(); i += count) share.push_back(tasks[i]);
      threads_.emplace_back([this, share, cpu = cpus[worker]](const std::stop_token& stop) {
        work(stop, share, cpu);
      });
    }
    while (ready_ < count) std::this_thread::yield();
  }

 private:
  void work(const std::stop_token& stop, const std::vector<Task*>& tasks, unsigned cpu) {
    // Pinning also keeps order on a veth, where the kernel queues frames per CPU.
    run_on_cpus({cpu});
    for (auto* task : tasks) task->begin();
    ++ready_;
    while (!stop.stop_requested()) {
      for (auto* task : tasks) task->poll();
    }
    for (auto* task : tasks) task->end();
  }

  std::atomic<std::size_t> ready_ = 0;
  std::vector<std::jthread> threads_;
};

/// Starts after the caller's own CPU, so that runs side by side tend to pick different ones.
std::vector<unsigned> choose_cpus(std::size_t most) {
  auto cpus = allowed_cpus();
  const auto own = static_cast<unsigned>(sched_getcpu());
  std::rotate(cpus.begin(), std::ranges::upper_bound(cpus, own), cpus.end());
  const auto spare = std::max<std::size_t>(cpus.size() - 1, 1);
  cpus.resize(most == 0 ? spare : std::min(most, cpus.size()));
  return cpus;
}

/// The kernel decides: an isolated CPU is outside the default affinity, and still usable.
void require_usable(unsigned cpu) {
  const auto before = allowed_cpus();
  run_on_cpus({cpu});
  const bool usable = allowed_cpus() == std::vector{cpu};
  run_on_cpus(before);
  if (!usable) throw InputError(fmt::format("the testbed names CPU {}, which is not usable", cpu));
}

}  // namespace

RealLoop::RealLoop(const CpuPlan& plan)
    : cpus_(plan.cpus.empty() ? choose_cpus(plan.threads) : plan.cpus) {
  std::ranges::for_each(plan.cpus, require_usable);
}

Time RealLoop::now() const {
  return std::chrono::steady_clock::now() + clock_offset.load(std::memory_order_relaxed);
}

void set_clock_offset(Duration offset) { clock_offset.store(offset, std::memory_order_relaxed); }

Duration RealLoop::resolution() const {
  static const auto measured = [this] {
    auto least = Duration::max();
    for (int i = 0; i < 20; ++i) {
      const auto start = now();
      auto next = now();
      while (next == start) next = now();
      least = std::min(least, next - start);
    }
    return least;
  }();
  return measured;
}

std::string RealLoop::source() const {
  std::string name = "an unknown source";
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
  return "CLOCK_MONOTONIC from " + name;
}

bool RealLoop::run_until(const std::function<bool()>& condition, Time deadline) {
  for (;;) {
    throw_if_interrupted();
    // The time is read first, so that a stall in between cannot cause a false timeout.
    const auto time = now();
    const auto pause = poll_attended();
    if (condition()) return true;
    if (time >= deadline) return false;
    if (pause == 0s || (pause == attended_period && deadline - time < spin_time)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(pause, deadline - time));
    }
  }
}

class RealLoop::Attended final : public RunningTasks {
 public:
  Attended(RealLoop& loop, Task& task) : loop_(loop), task_(task) {
    loop_.attended_.push_back(&task_);
  }
  Attended(const Attended&) = delete;
  Attended& operator=(const Attended&) = delete;
  ~Attended() override {
    std::erase(loop_.attended_, &task_);
    if (std::ranges::none_of(loop_.attended_, &Task::reads_ports)) loop_.last_poll_ = never;
  }

 private:
  RealLoop& loop_;
  Task& task_;
};

std::unique_ptr<RunningTasks> RealLoop::attend(Task& task) {
  return std::make_unique<Attended>(*this, task);
}

Duration RealLoop::poll_attended() {
  auto due = never;
  for (auto* task : attended_) due = std::min(due, task->poll());
  if (std::ranges::none_of(attended_, &Task::reads_ports)) return condition_period;
  const auto time = now();
  if (on_polling_gap && last_poll_ != never) on_polling_gap(last_poll_, time);
  last_poll_ = time;
  if (due <= time + spin_time) last_busy_ = time;
  return time - last_busy_ < spin_time ? 0s : attended_period;
}

std::unique_ptr<RunningTasks> RealLoop::start(const std::vector<Task*>& tasks) {
  return std::make_unique<Workers>(tasks, cpus_);
}

std::vector<unsigned> allowed_cpus() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void run_on_cpus(const std::vector<unsigned>& cpus) {
  cpu_set_t set{};
  for (const auto cpu : cpus) CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

}  // namespace wireproof
