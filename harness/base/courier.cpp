#include "harness/base/courier.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <map>
#include <thread>
#include <utility>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/message_socket.h"
#include "harness/base/process.h"
#include "harness/base/signals.h"

// A message on the socket is labelled with the process that it is for, or from. There are two
// others. The courier's first has the own rank as its label, and the number of processes as its
// text. The last one to the courier is labelled `orderly_end`.
namespace wireproof {
namespace {

constexpr std::uint64_t orderly_end = UINT64_MAX;
constexpr int tester_broke_status = 3;
/// MPI must be polled. The courier does so often just after a message, since an answer will follow.
constexpr Duration courier_idle_pause = 250us;
constexpr Duration courier_alert_pause = 15us;
constexpr Duration courier_alert_time = 300us;

class ThroughCourier final : public Communicator {
 public:
  explicit ThroughCourier(int socket) : courier_(socket) {
    auto greeting = courier_.receive();
    for (; !greeting; greeting = courier_.receive()) {
      if (courier_.is_closed()) throw TesterError("MPI could not be started");
      courier_.wait(1s);
    }
    rank_ = greeting->label;
    size_ = std::stoul(greeting->bytes);
  }
  ThroughCourier(const ThroughCourier&) = delete;
  ThroughCourier& operator=(const ThroughCourier&) = delete;
  ~ThroughCourier() override {
    courier_.send({orderly_end, is_broken ? "broken" : ""});
    while (courier_.has_unsent()) courier_.receive();
  }

  std::size_t size() const override { return size_; }
  std::size_t rank() const override { return rank_; }
  bool has_ended() const override { return courier_.is_closed(); }

  void send(std::size_t process, std::string message) override {
    courier_.send({process, std::move(message)});
  }

  std::optional<std::string> receive(std::size_t process) override {
    while (auto message = courier_.receive())
      arrived_[message->label].push_back(std::move(message->bytes));
    auto& waiting = arrived_[process];
    if (waiting.empty()) return std::nullopt;
    auto first = std::move(waiting.front());
    waiting.pop_front();
    return first;
  }

 private:
  MessageSocket courier_;
  std::size_t rank_ = 0;
  std::size_t size_ = 0;
  std::map<std::size_t, std::deque<std::string>> arrived_;
};

/// Passes messages both ways until the child is done with them. Returns false if it crashed.
bool carry_messages(Communicator& world, MessageSocket& socket, pid_t child) {
  // Linux would otherwise lengthen each sleep by 50 µs, and so each round trip.
  prctl(PR_SET_TIMERSLACK, 1UL);
  bool has_passed_stop_on = false;
  Time last_message;
  while (!socket.is_closed()) {
    if (is_stop_requested() && !std::exchange(has_passed_stop_on, true)) kill(child, SIGTERM);
    const auto now = std::chrono::steady_clock::now();
    while (auto message = socket.receive()) {
      if (message->label == orderly_end) {
        world.is_broken = !message->bytes.empty();
        return true;
      }
      world.send(message->label, std::move(message->bytes));
      last_message = now;
    }
    for (std::size_t process = 0; process < world.size(); ++process) {
      // Workers speak only with the leader.
      if ((process == 0) == (world.rank() == 0)) continue;
      while (auto message = world.receive(process)) {
        socket.send({process, std::move(*message)});
        last_message = now;
      }
    }
    const bool is_alert = now - last_message < courier_alert_time;
    socket.wait(is_alert ? courier_alert_pause : courier_idle_pause);
  }
  world.is_broken = true;
  return false;
}

/// Returns the child's exit status.
int be_courier(Communicator& world, int socket, pid_t child, Duration linger) {
  catch_stop_signals();
  MessageSocket to_child(socket);
  to_child.send({world.rank(), std::to_string(world.size())});
  const bool is_orderly = carry_messages(world, to_child, child);
  int status = 0;
  if (waitpid(child, &status, 0) != child) return tester_broke_status;
  if (is_orderly) return shell_status(status);
  const auto end = std::chrono::steady_clock::now() + (world.rank() == 0 ? 0s : linger);
  while (!is_stop_requested() && std::chrono::steady_clock::now() < end)
    std::this_thread::sleep_for(10ms);
  return std::max(shell_status(status), tester_broke_status);
}

}  // namespace

std::unique_ptr<Communicator> join_through_courier(
    const std::function<std::unique_ptr<Communicator>()>& join, Duration linger) {
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket");
  const auto [couriers_end, childs_end] = ends;
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  check_call(child, "start a process");
  if (child == 0) {
    close(couriers_end);
    setsid();
    return std::make_unique<ThroughCourier>(childs_end);
  }
  close(childs_end);
  int status = tester_broke_status;
  try {
    const auto world = join();
    status = be_courier(*world, couriers_end, child, linger);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "wireproof: %s\n", error.what());
  }
  _exit(status);
}

}  // namespace wireproof
