#include "cli/reporter.h"

#include <fmt/core.h>

#include "cli/results_folder.h"
#include "reports/folder.h"
#include "reports/masked.h"
#include "reports/terminal.h"
#include "reports/text.h"

namespace wireproof {

void Reporter::case_started(const CaseResult& result, std::uint64_t round) {
  const auto count = run_.cases.size();
  say(printable(fmt::format("[{}/{}] {}{}\n", started_++ % count + 1, count, result.id,
                            round == 0 ? "" : fmt::format(", round {}", round + 1))));
}

void Reporter::progress(const std::string& text) { say(printable("    " + text + "\n")); }

void Reporter::counted(const LinkEnd& end, const LinkCounters& counters) {
  counters_[end] = counters;
  if (std::chrono::steady_clock::now() - published_ > 200ms) publish();
}

void Reporter::case_finished(const CaseResult& result) {
  say(case_lines(result));
  try {
    save();
  } catch (const TesterError& error) {
    progress(error.what());  // the last save fails the run, if the disk is still full then
  }
}

void Reporter::save() {
  publish();
  write_reports(run_, folder_);
}

void Reporter::publish() {
  if (endpoint_ == nullptr) return;
  published_ = std::chrono::steady_clock::now();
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
