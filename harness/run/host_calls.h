#pragma once

#include "harness/run/host_messages.h"
#include "harness/run/rig.h"
#include "harness/run/tester_hosts.h"

// The leader of several tester hosts calls functions in its workers through these. They carry
// control and results, and never a stream. With one tester host there is no worker to call.
namespace wireproof {

/// Stands for the argument or the result of a call that has none.
struct Nothing {
  template <class Archive>
  void serialize(Archive& /*archive*/) {}
};

/// Names a function that the workers offer. The leader and the workers share this declaration.
template <class Argument = Nothing, class Result = Nothing>
struct HostCall {
  const char* name;
};

/// The functions that a worker offers.
class HostServices {
 public:
  /// `function` takes the call's argument unless that is Nothing, and likewise returns its result.
  template <class Argument, class Result, class Function>
  void offer(HostCall<Argument, Result> call, Function function) {
    const auto invoke = [function]([[maybe_unused]] std::string body) -> decltype(auto) {
      if constexpr (std::is_same_v<Argument, Nothing>) {
        return function();
      } else {
        return function(from_message<Argument>(std::move(body)));
      }
    };
    handlers_[call.name] = [invoke](std::string body) {
      if constexpr (std::is_same_v<Result, Nothing>) {
        invoke(std::move(body));
        return std::string();
      } else {
        return to_message<Result>(invoke(std::move(body)));
      }
    };
  }

  const TesterHosts::Handlers& handlers() const { return handlers_; }

 private:
  TesterHosts::Handlers handlers_;
};

inline std::size_t count_workers(const Rig& rig) { return rig.hosts ? rig.hosts->workers() : 0; }

/// Returns the process that has the port, or 0 for the leader. Throws TesterError unless there is
/// exactly one.
std::size_t process_with(const PortConfig& port, const Rig& rig);

/// Starts a call in every worker, and does not wait for it. So a destructor may use it.
template <class Argument, class Result>
std::vector<TesterHosts::Ticket> tell_workers(const Rig& rig, HostCall<Argument, Result> call,
                                              const Argument& argument = {}) {
  std::vector<TesterHosts::Ticket> tickets;
  if (count_workers(rig) == 0) return tickets;
  const auto body = to_message(argument);
  for (std::size_t worker = 1; worker <= count_workers(rig); ++worker)
    tickets.push_back(rig.hosts->post(worker, call.name, body));
  return tickets;
}

/// Makes a call in all the workers at once, waits in the loop, and returns their results in order.
/// Throws what a worker threw, or Interrupted if one is lost.
template <class Argument, class Result>
std::vector<Result> ask_workers(const Rig& rig, HostCall<Argument, Result> call,
                                const Argument& argument = {}) {
  std::vector<Result> results;
  for (const auto ticket : tell_workers(rig, call, argument))
    results.push_back(from_message<Result>(rig.hosts->await(ticket, rig.loop.get())));
  return results;
}

/// Makes a call in one worker. It waits outside the loop, so a task may use it.
template <class Argument, class Result>
Result ask_worker(TesterHosts& hosts, std::size_t worker, HostCall<Argument, Result> call,
                  const Argument& argument = {}) {
  const auto ticket = hosts.post(worker, call.name, to_message(argument));
  return from_message<Result>(hosts.await(ticket, nullptr));
}

/// Returns for each worker's host the most by which its clock can have differed from the leader's
/// since the last call. So a measurement calls it before and after.
std::map<std::string, Duration> take_clock_errors(const Rig& rig);
void offer_clock(HostServices& services, Rig& rig);

}  // namespace wireproof
