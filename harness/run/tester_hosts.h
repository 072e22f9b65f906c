#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "harness/base/clock_match.h"
#include "harness/base/communicator.h"
#include "harness/config/testbed.h"

namespace wireproof {

/// Joins the processes of one run on several tester hosts. Process 0 is the leader, which runs the
/// cases and makes requests. The others are its workers, which answer them. host_calls.h gives the
/// requests their types.
///
/// A thread of its own keeps in touch, whatever the process is busy with. It sets each worker's
/// clock to the leader's, so a `Time` means the same on every host. If a host falls silent or
/// leaves, it stops the run as a signal would, so that the faults are undone.
class TesterHosts {
 public:
  /// In a worker it returns once the clock has been set.
  TesterHosts(std::unique_ptr<Communicator> communicator, const TesterConfig& tester);
  TesterHosts(const TesterHosts&) = delete;
  TesterHosts& operator=(const TesterHosts&) = delete;
  /// Takes leave of the other processes, and waits for those that still live to do the same.
  ~TesterHosts();

  bool is_leader() const { return is_leader_; }
  /// The workers are the processes from 1 to this.
  std::size_t workers() const { return workers_; }
  /// Returns the name of a worker's host, once it has answered a request.
  std::string host_of(std::size_t worker);

  // For the leader. A worker takes its requests one by one, in order.
  struct Ticket {
    std::size_t worker = 0;
    std::uint64_t serial = 0;
  };
  Ticket post(std::size_t worker, const std::string& subject, const std::string& body);
  /// Returns the reply, or throws the worker's error as one of base/errors.h. Without a `loop` it
  /// polls no task meanwhile and throws no Interrupted, so a task or a destructor may call it.
  std::string await(Ticket ticket, Loop* loop);

  // For a worker.
  using Handlers = std::map<std::string, std::function<std::string(std::string body)>>;
  /// Answers requests by their subjects, until the leader ends the run. Throws Interrupted.
  void serve(Loop& loop, const Handlers& handlers);
  /// Returns the most by which the clock can have differed from the leader's since the last call.
  Duration take_clock_error();

  enum class Kind { ping, pong, request, reply, unsupported, inconclusive, error, farewell };
  struct Envelope {
    Kind kind{};
    std::uint64_t serial = 0;
    std::string subject;  ///< In a ping or a pong, it is the name of the sender's host.
    std::string body;
  };

 private:
  struct Peer {
    std::string host;
    Duration silence{};
    bool has_left = false;
    bool is_lost = false;
    std::string absence;  ///< If it has left or is lost, this says so.
  };

  void take_leave();
  void keep_in_touch(const std::stop_token& stop);
  /// Takes in what has come, and returns whether `condition` then holds. It is asked under the
  /// lock.
  bool poll(const std::function<bool()>& condition);
  void block_until(const std::function<bool()>& condition);

  // These need the lock.
  void send(std::size_t process, const Envelope& envelope);
  void take(std::size_t process, Envelope envelope);
  void send_ping();
  void take_pong(const Envelope& pong);
  void count_silence(Duration elapsed);
  void note_end_of_messages();
  void lose(Peer& peer, const std::string& why);
  void lose_as_stuck(Peer& peer);

  const std::unique_ptr<Communicator> communicator_;
  const bool is_leader_;
  const std::size_t workers_;
  const std::string own_host_ = own_host_name();
  const Duration longest_silence_;
  const Duration longest_request_;

  std::mutex mutex_;
  std::map<std::size_t, Peer> peers_;  ///< A worker's only peer is the leader.
  std::uint64_t last_serial_ = 0;
  std::map<std::uint64_t, Envelope> replies_;
  std::deque<Envelope> requests_;
  bool is_leaving_ = false;
  ClockMatch clock_;
  bool has_set_clock_ = false;
  int pings_left_ = 0;
  Time next_pings_;
  Time alert_until_;  ///< Until then a ping or a pong is expected, and must be seen at once.
  std::jthread thread_;
};

}  // namespace wireproof
