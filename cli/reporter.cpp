#include "cli/reporter.h"

#include <fmt/core.h>

#include "cli/results_folder.h"
#include "reports/folder.h"
#include "reports/masked.h"
#include "reports/terminal.h"
#include "reports/text.h"

namespace wireproof {
namespace {

// Each save renders every case, so a save after each of many short cases would cost the square of
// their number. Saving may take this long, and beyond that one part in so many of the run's time.
constexpr auto free_saving_time = 500ms;
constexpr int run_time_per_saving_time = 10;
// A resumed run would try an unsaved failure again, so saving one may take a larger part.
constexpr int run_time_per_failure_saving_time = 2;
/// The metrics page takes the devices' counters no more often than this.
constexpr auto least_time_between_readings = 200ms;

}  // namespace

bool Reporter::follow(const std::vector<Case>& cases, const RunOptions& options) {
  for (std::size_t i = 0; i < cases.size(); ++i) indexes_[cases[i].id] = i;
  progress_.emplace(TimeLeft(cases, rig_, options, run_));
  const bool has_ended = continue_cases(cases, rig_, options, *this, run_);
  progress_.reset();
  return has_ended;
}

void Reporter::print(const std::string& lines) {
  if (progress_) {
    progress_->print(lines);
  } else {
    say(lines);
  }
}

void Reporter::case_started(const CaseResult& result, std::uint64_t round) {
  const auto index = indexes_.at(result.id);
  if (progress_) progress_->case_started(index);
  print(printable(fmt::format("[{}/{}] {}{}\n", index + 1, run_.cases.size(), result.id,
                              round == 0 ? "" : fmt::format(", round {}", round + 1))));
}

void Reporter::progress(const std::string& text) { print(printable("    " + text + "\n")); }

void Reporter::counted(const std::string& device, const Device::Counters& counters) {
  const auto known_before = counters_.size();
  for (const auto& [interface, counts] : counters) counters_[{device, interface}] = counts;
  // A first reading never waits, since the next one may not come before the case ends.
  const bool is_first = counters_.size() != known_before;
  if (is_first || Clock::now() - published_ > least_time_between_readings) publish();
}

void Reporter::case_finished(const CaseResult& result) {
  if (progress_) progress_->case_finished(result.duration);
  print(case_lines(result));
  const bool is_new_failure = result.verdict == Verdict::fail && failed_.insert(result.id).second;
  const bool is_first_failure = is_new_failure && failed_.size() == 1;
  const auto parts = is_new_failure ? run_time_per_failure_saving_time : run_time_per_saving_time;
  const auto budget = free_saving_time + (Clock::now() - began_) / parts;
  if (is_first_failure || spent_saving_ <= budget) save();
}

void Reporter::save() {
  const auto start = Clock::now();
  publish();
  try {
    write_reports(run_, folder_);
  } catch (const TesterError& error) {
    progress(error.what());  // The run ends with an error if the disk is still full then.
  }
  spent_saving_ += Clock::now() - start;
}

void Reporter::publish() {
  if (endpoint_ == nullptr) return;
  published_ = Clock::now();
  auto samples = samples_of(masked(run_));
  for (const auto& [end, counters] : counters_) {
    for (auto [name, count] : counters) {
      auto metric = "wireproof_link_" + name + "_total";
      std::ranges::replace(metric, '-', '_');
      samples.push_back(
          {metric,
           "A device's counter.",
           {{"testbed", run_.testbed}, {"device", end.device}, {"interface", end.interface}},
           static_cast<double>(count)});
    }
  }
  for (const auto& [name, port] : rig_.ports) {
    const auto counts = port->counts();
    for (const auto& [way, count] : {std::pair{"sent", counts.sent}, {"received", counts.read}}) {
      samples.push_back({"wireproof_port_frames_total",
                         "The frames on a tester port.",
                         {{"testbed", run_.testbed}, {"port", name}, {"direction", way}},
                         static_cast<double>(count)});
    }
  }
  endpoint_->publish(samples);
}

}  // namespace wireproof
