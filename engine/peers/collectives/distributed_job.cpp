// The leader and its workers exchange control messages and results, and never test traffic.

#include <fmt/format.h>

#include "engine/peers/collectives/job.h"
#include "harness/agents/verbs_json.h"

namespace wireproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSpec, protocol, collective, algorithm, size, iterations,
                                   groups, window, timeout_ns, base_rtt_ns, load, dscp, seed,
                                   serial, pinned, hollow, pmtu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobProgress, iterations, steps, resent, failed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobReport, ranks, frames)

namespace {

constexpr std::size_t leader = 0;
constexpr Duration worker_patience = 2min;
/// A fast model does many iterations in a millisecond, so the first questions come sooner.
constexpr Duration first_progress_period = 10us;
constexpr Duration progress_period = 10ms;
constexpr int clock_samples = 16;

std::size_t count_workers(const Rig& rig) {
  return rig.communicator ? rig.communicator->size() - 1 : 0;
}

std::int64_t clock_of(const Rig& rig) { return rig.loop->now().time_since_epoch().count(); }

std::optional<std::string> await_message(Rig& rig, std::size_t process, Duration timeout) {
  std::optional<std::string> text;
  const auto has_come = [&] {
    text = rig.communicator->receive(process);
    return text.has_value();
  };
  rig.loop->run_for(has_come, timeout);
  return text;
}

Json ask_worker(Rig& rig, std::size_t worker, const char* action, const Json& with = {}) {
  auto& communicator = *rig.communicator;
  if (communicator.is_broken) throw TesterError("a tester process has stopped answering");
  communicator.send(worker, Json{{"do", action}, {"with", with}}.dump());
  // The flag stays set if the wait ends in any way but with the answer.
  communicator.is_broken = true;
  const auto text = await_message(rig, worker, worker_patience + rig.testbed.tester.link_timeout);
  if (!text) throw TesterError(fmt::format("the tester process {} did not answer", worker));
  communicator.is_broken = false;
  const auto reply = Json::parse(*text);
  if (reply.contains("result")) return reply["result"];
  const auto message =
      fmt::format("on {}: {}", reply["host"].get<std::string>(), reply["error"].get<std::string>());
  if (reply["undecided"].get<bool>()) throw Inconclusive(message);
  throw TesterError(message);
}

std::vector<std::string> names_of(const std::vector<PortConfig>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const auto& port : ports) names.push_back(port.name);
  return names;
}

/// Plays the ranks of a tester host other than the leader's.
class Worker {
 public:
  Worker(Rig& rig, std::function<void()> open_ports)
      : rig_(rig), open_ports_(std::move(open_ports)) {}

  Json answer(const Json& request) {
    try {
      return {{"result", act(request["do"], request["with"])}};
    } catch (const std::runtime_error& error) {
      return {{"host", own_host_name()},
              {"error", error.what()},
              {"undecided", dynamic_cast<const Inconclusive*>(&error) != nullptr}};
    }
  }

 private:
  Json act(const std::string& action, const Json& with) {
    if (action == "open") return open(with);
    if (action == "time") return clock_of(rig_);
    if (action == "progress") return job_.value().progress();
    if (action == "flaws") return take_flaws();
    if (action == "finish") return job_.value().finish();
    if (action == "prepare") prepare(with.get<JobSpec>());
    if (action == "start") job_.value().start();
    return {};
  }

  Json open(const Json& leaders_ports) {
    if (leaders_ports != Json(names_of(rig_.testbed.ports_of_all_hosts())))
      throw TesterError("its testbed file has other ports than the leader's");
    open_ports_();
    return names_of(rig_.testbed.ports);
  }

  void prepare(const JobSpec& spec) {
    job_.reset();
    attempt_.emplace(idle_.context, std::vector<std::string>());
    reported_ = {};
    job_.emplace(*attempt_, spec);
  }

  Json take_flaws() {
    auto& watch = attempt_.value().watch;
    const auto flaws = watch.since(reported_);
    reported_.lost_frames += flaws.lost_frames;
    reported_.lost_time += flaws.lost_time;
    reported_.longest_delay = std::max(reported_.longest_delay, flaws.longest_delay);
    return {{"lost_frames", flaws.lost_frames},
            {"lost_ns", flaws.lost_time.count()},
            {"longest_delay_ns", flaws.longest_delay.count()}};
  }

  Rig& rig_;
  std::function<void()> open_ports_;
  IdleCase idle_{rig_};
  std::optional<Attempt> attempt_;
  std::optional<LocalJob> job_;
  TesterBudget reported_;
};

}  // namespace

void check_workers(Rig& rig) {
  const auto all_ports = names_of(rig.testbed.ports_of_all_hosts());
  std::map<std::string, int> owners;
  for (const auto& port : rig.testbed.ports) ++owners[port.name];
  for (std::size_t worker = 1; worker <= count_workers(rig); ++worker) {
    for (const auto& name : ask_worker(rig, worker, "open", all_ports)) ++owners[name];
  }
  for (const auto& port : rig.testbed.ports_of_all_hosts()) {
    if (owners[port.name] == 1) continue;
    throw TesterError(
        fmt::format("{}: the port {} is on the host {}, where {} processes run: start one on each "
                    "host, with mpirun or srun",
                    port.where, port.name, port.host, owners[port.name]));
  }
}

void help_leader(Rig& rig, const std::function<void()>& open_ports) {
  Worker worker(rig, open_ports);
  for (;;) {
    const auto request = await_message(rig, leader, 1h);
    if (!request) continue;
    if (*request == end_of_run_message) return;
    const auto reply = worker.answer(Json::parse(*request));
    rig.communicator->send(leader, reply.dump(-1, ' ', true, Json::error_handler_t::replace));
  }
}

Job::Job(Attempt& attempt, JobSpec spec) : attempt_(attempt) {
  spec.serial = static_cast<std::uint32_t>(attempt.random());
  local_.emplace(attempt, spec);
  for (std::size_t worker = 1; worker <= count_workers(attempt.rig); ++worker) {
    ask_worker(attempt.rig, worker, "prepare", spec);
    offsets_[worker] = measure_offset(worker);
  }
  const auto& tester = tester_.emplace(attempt);
  local_->start();
  for (const auto& [worker, offset] : offsets_) ask_worker(attempt.rig, worker, "start");
  // The ranks that have started wait for those that have not.
  if (!offsets_.empty()) attempt.watch.note_backlog(tester.start(), attempt.loop.now());
}

/// The worker read its clock at some time between the question and the answer.
Job::ClockOffset Job::measure_offset(std::size_t worker) {
  ClockOffset best;
  for (int i = 0; i < clock_samples; ++i) {
    const auto asked = clock_of(attempt_.rig);
    const std::int64_t theirs = ask_worker(attempt_.rig, worker, "time");
    const auto error = (clock_of(attempt_.rig) - asked + 1) / 2;
    if (error < best.error_ns) best = {.value_ns = theirs - asked - error, .error_ns = error};
  }
  return best;
}

JobProgress Job::progress() {
  auto all = local_->progress();
  for (const auto& [worker, offset] : offsets_) {
    const JobProgress theirs = ask_worker(attempt_.rig, worker, "progress");
    all.iterations = std::min(all.iterations, theirs.iterations);
    all.steps += theirs.steps;
    all.resent += theirs.resent;
    all.failed = all.failed || theirs.failed;
  }
  return all;
}

void Job::collect_flaws() {
  for (const auto& [worker, offset] : offsets_) {
    const auto flaws = ask_worker(attempt_.rig, worker, "flaws");
    attempt_.watch.note_other_host(
        {.lost_frames = flaws["lost_frames"].get<std::uint64_t>(),
         .lost_time = Duration(flaws["lost_ns"].get<std::int64_t>()),
         .longest_delay = Duration(flaws["longest_delay_ns"].get<std::int64_t>())});
  }
}

bool Job::await(std::uint64_t iterations, Duration patience) {
  auto& loop = attempt_.loop;
  auto last_moved = loop.now();
  auto period = offsets_.empty() ? first_progress_period : progress_period;
  std::uint64_t steps = 0;
  for (;;) {
    const auto latest = progress();
    if (latest.failed) return false;
    if (latest.iterations >= iterations) return true;
    if (latest.steps != steps) last_moved = loop.now();
    steps = latest.steps;
    if (loop.now() > last_moved + patience) return false;
    loop.sleep(period);
    period = std::min(2 * period, progress_period);
  }
}

JobReport Job::finish() {
  auto all = local_->finish();
  std::map<std::size_t, JobReport> reports;
  for (const auto& [worker, offset] : offsets_)
    reports[worker] = ask_worker(attempt_.rig, worker, "finish");
  collect_flaws();
  all.tester_cost = tester_->cost();
  for (auto& [worker, report] : reports) {
    const auto before = offsets_.at(worker);
    const auto after = measure_offset(worker);
    for (auto& [place, outcome] : report.ranks) {
      for (auto& end : outcome.ends) end -= before.value_ns;
    }
    all.ranks.merge(report.ranks);
    const auto drift = std::abs(after.value_ns - before.value_ns);
    const auto error = std::max(before.error_ns, after.error_ns) + drift;
    all.clock_error_ns = std::max(all.clock_error_ns, error);
    all.frames += report.frames;
  }
  attempt_.totals.frames += all.frames;
  return all;
}

}  // namespace wireproof
