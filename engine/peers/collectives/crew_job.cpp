// What the leader and its helpers say to each other. It is control and results, never test traffic.
#include <fmt/format.h>

#include "engine/peers/collectives/job.h"
#include "harness/agents/verbs_json.h"

namespace wireproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobSpec, protocol, collective, algorithm, size, iterations,
                                   groups, window, timeout, base_rtt, load, dscp, seed, serial,
                                   pinned, hollow, pmtu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobProgress, iterations, steps, failed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobReport, ranks, start, clock_error, stalled, lost, frames)

namespace {

constexpr Duration helper_patience = 2min;
constexpr Duration progress_period = 10ms;
constexpr int clock_samples = 16;

std::size_t helpers_of(const Rig& rig) {
  return rig.communicator ? rig.communicator->size() - 1 : 0;
}

std::int64_t clock_of(const Rig& rig) { return rig.loop->now().time_since_epoch().count(); }

Json ask_helper(Rig& rig, std::size_t helper, const char* action, const Json& with = {}) {
  auto& crew = *rig.communicator;
  if (crew.is_broken) throw TesterError("a tester process has stopped answering");
  crew.send(helper, Json{{"do", action}, {"with", with}}.dump());
  std::optional<std::string> text;
  crew.is_broken = true;  // unless the answer comes
  if (!rig.loop->run_for([&] { return (text = crew.receive(helper)).has_value(); },
                         helper_patience + rig.testbed.tester.link_timeout)) {
    throw TesterError(fmt::format("the tester process {} did not answer", helper));
  }
  crew.is_broken = false;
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

class Helper {
 public:
  Helper(Rig& rig, std::function<void()> open_ports)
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
    if (action == "time") return clock_of(rig_);
    if (action == "progress") return job_.value().progress();
    if (action == "finish") return job_.value().finish();
    if (action == "start") job_.value().start();
    if (action == "prepare") job_.emplace(idle_.context, with.get<JobSpec>());
    if (action != "open") return {};
    if (with != Json(names_of(rig_.testbed.ports_of_all_hosts())))
      throw TesterError("its testbed file has other ports than the leader's");
    open_ports_();
    return names_of(rig_.testbed.ports);
  }

  Rig& rig_;
  std::function<void()> open_ports_;
  IdleCase idle_{rig_};
  std::optional<LocalJob> job_;
};

}  // namespace

void check_workers(Rig& rig) {
  std::map<std::string, int> owners;
  for (const auto& port : rig.testbed.ports) ++owners[port.name];
  for (std::size_t helper = 1; helper <= helpers_of(rig); ++helper) {
    for (const auto& name :
         ask_helper(rig, helper, "open", names_of(rig.testbed.ports_of_all_hosts())))
      ++owners[name];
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
  Helper helper(rig, open_ports);
  for (;;) {
    std::optional<std::string> text;
    if (!rig.loop->run_for([&] { return (text = rig.communicator->receive(0)).has_value(); }, 1h))
      continue;
    if (text == end_of_run_message) return;
    rig.communicator->send(
        0, helper.answer(Json::parse(*text)).dump(-1, ' ', true, Json::error_handler_t::replace));
  }
}

Job::Job(CaseContext& context, JobSpec spec) : context_(context) {
  auto& rig = context.rig;
  spec.serial = static_cast<std::uint32_t>(context.random());
  own_.emplace(context, spec);
  for (std::size_t helper = 1; helper <= helpers_of(rig); ++helper) {
    ask_helper(rig, helper, "prepare", spec);
    offsets_.push_back(measure_offset(helper));
  }
  own_->start();
  for (std::size_t helper = 1; helper <= helpers_of(rig); ++helper)
    ask_helper(rig, helper, "start");
}

/// The helper read its clock at some time between the question and the answer.
Job::Offset Job::measure_offset(std::size_t helper) {
  Offset best;
  for (int i = 0; i < clock_samples; ++i) {
    const auto asked = clock_of(context_.rig);
    const std::int64_t theirs = ask_helper(context_.rig, helper, "time");
    const auto error = (clock_of(context_.rig) - asked + 1) / 2;
    if (error < best.error) best = {theirs - asked - error, error};
  }
  return best;
}

JobProgress Job::progress() {
  auto all = own_->progress();
  for (std::size_t helper = 1; helper <= offsets_.size(); ++helper) {
    const JobProgress theirs = ask_helper(context_.rig, helper, "progress");
    all = {std::min(all.iterations, theirs.iterations), all.steps + theirs.steps,
           all.failed || theirs.failed};
  }
  return all;
}

bool Job::await(std::uint64_t iterations, Duration patience) {
  auto& loop = *context_.rig.loop;
  auto moved = loop.now();
  // A fast model would do many iterations in one period.
  auto period = offsets_.empty() ? 10us : progress_period;
  for (std::uint64_t steps = 0;; period = std::min(2 * period, progress_period)) {
    const auto now = progress();
    if (now.failed || now.iterations >= iterations) return !now.failed;
    if (std::exchange(steps, now.steps) != now.steps) moved = loop.now();
    if (loop.now() > moved + patience) return false;
    loop.sleep(period);
  }
}

JobReport Job::finish() {
  auto all = own_->finish();
  std::vector<JobReport> reports;
  for (std::size_t helper = 1; helper <= offsets_.size(); ++helper)
    reports.push_back(ask_helper(context_.rig, helper, "finish"));
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const auto before = offsets_[i];
    const auto after = measure_offset(i + 1);
    for (auto& [place, outcome] : reports[i].ranks) {
      for (auto& end : outcome.ends) end -= before.value;
    }
    all.ranks.merge(reports[i].ranks);
    all.clock_error = std::max(all.clock_error, std::max(before.error, after.error) +
                                                    std::abs(after.value - before.value));
    all.stalled = std::max(all.stalled, reports[i].stalled);
    all.lost += reports[i].lost;
    all.frames += reports[i].frames;
  }
  context_.totals.frames += all.frames;
  return all;
}

}  // namespace wireproof
