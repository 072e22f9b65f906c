#include "harness/run/runner.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/files.h"
#include "harness/base/secrets.h"
#include "harness/base/signals.h"
#include "harness/ports/pcapng.h"
#include "harness/results/case_outcome.h"
#include "harness/results/round_series.h"
#include "harness/results/rounds.h"
#include "harness/results/swept_id.h"
#include "harness/run/blame.h"
#include "harness/run/device_records.h"
#include "harness/run/simulation.h"
#include "harness/run/tries.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

CaseResult blank_result(const Case& test, std::uint32_t seed) {
  return {.id = test.id,
          .title = test.title,
          .settings = test.settings,
          .rerun = fmt::format("{} --seed {}", test.rerun, seed),
          .requirements = test.requirements,
          .swept = test.swept};
}

std::mt19937 random_for(const Case& test, std::uint32_t seed) {
  // A swept case must draw the same as its rerun command, which gives the values with --set.
  const auto id = unswept_id(test);
  std::vector<std::uint32_t> words(id.begin(), id.end());
  words.push_back(seed);
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937(sequence);
}

std::string evidence_stem(std::string id) {
  std::ranges::replace(id, '/', '.');
  // A swept share, such as rate=10%, would not survive in a link to the file.
  for (auto sign = id.find('%'); sign != std::string::npos; sign = id.find('%'))
    id.replace(sign, 1, "pct");
  return "evidence/" + id;
}

/// Returns the name, without its ending, for the evidence of a round that is to join `kept`. It is
/// never that of a file from an earlier try or round.
std::string evidence_stem(const CaseResult& kept, std::uint64_t round) {
  auto stem = evidence_stem(kept.id);
  if (!kept.earlier_tries.empty()) stem += fmt::format("+try{}", kept.earlier_tries.size() + 1);
  if (round != 0) stem += fmt::format("+round{}", round + 1);
  const auto has_stem = [&](const std::string& file) { return file.starts_with(stem + "."); };
  while (round != 0 && std::ranges::any_of(files_of(kept), has_stem)) stem += "+again";
  return stem;
}

/// Each frame that a finding cites gets that finding as a comment.
Evidence commented(const Evidence& evidence, const CaseResult& result) {
  Evidence copy;
  for (auto frame : evidence.frames()) {
    const auto number = result.capture_file.empty() ? copy.frames().size() + 1 : frame.in_capture;
    frame.comment = without_secrets(frame.comment);
    for (const auto& finding : result.findings) {
      if (std::ranges::count(finding.frames, number) == 0) continue;
      frame.comment +=
          fmt::format("{}{} {}: expected {:.500}; observed {:.500}",
                      frame.comment.empty() ? "" : ". ", name(finding.verdict), finding.requirement,
                      without_secrets(finding.expected), without_secrets(finding.observed));
    }
    copy.add(std::move(frame));
  }
  return copy;
}

void write_evidence(const Evidence& evidence, const std::string& folder, const std::string& stem,
                    Duration epoch, CaseResult& result) {
  if (!evidence.portals_log.empty()) {
    result.evidence_file = stem + ".portals";
    write_file(folder + "/" + result.evidence_file, without_secrets(evidence.portals_log));
  }
  if (evidence.frames().empty()) return;
  const auto file = stem + ".pcapng";
  write_file(folder + "/" + file, encode_pcapng(commented(evidence, result), epoch));
  result.evidence_file = file;
}

/// Adds a round to the result of its case. A round that was cut off does not count, so that a
/// resumed run has it again, but what it found wrong stands.
void keep_round(CaseResult result, std::uint64_t round, bool is_cut_off, CaseResult& kept) {
  if (round == 0) {
    if (is_cut_off) result.notes.emplace_back(cut_off_note);
    kept = after_try(kept, std::move(result));
  } else if (is_cut_off) {
    add_breaches(result, kept);
  } else {
    result.earlier_tries = kept.earlier_tries;
    if (kept.rounds.empty()) kept.rounds[own_outcome(kept)] = 1;
    merge_round(kept, std::move(result));
  }
}

class Runner {
 public:
  Runner(Rig& rig, const RunOptions& options, RunObserver& observer, RunResult& run)
      : rig_(rig), options_(options), observer_(observer), run_(run) {}

  /// Returns why it stopped early, or "".
  std::string run(const std::vector<Case>& cases) {
    continue_series();
    std::map<std::size_t, std::uint64_t> next_rounds;  // The key is the index of the case.
    std::uint64_t round = UINT64_MAX;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      if (is_taken_over(run_.cases[i])) continue;
      next_rounds[i] = rounds_ended(run_.cases[i]);
      round = std::min(round, next_rounds[i]);
    }
    auto end = rig_.loop->now() + options_.soak;
    const auto has_begun = [&](const auto& next) { return next.second > round; };
    const auto is_skipped = [&](const auto& next) { return was_skipped(run_.cases[next.first]); };
    const auto is_due = [&] {
      if (std::ranges::all_of(next_rounds, is_skipped)) return false;
      return round < options_.rounds || rig_.loop->now() < end ||
             std::ranges::any_of(next_rounds, has_begun);
    };
    // A run that was taken up with nothing left to do keeps the counters that it has.
    if (!is_due() && !run_.counters.empty()) return stop_;
    record([&] { records_.read_counters_before(); });
    end = rig_.loop->now() + options_.soak;
    for (; stop_.empty() && is_due(); ++round) {
      for (const auto& [index, next_round] : next_rounds) {
        if (next_round > round) continue;
        if (stop_.empty()) {
          run_case(cases[index], round, run_.cases[index]);
        } else if (round == 0) {
          run_.cases[index].reason = not_run + stop_;
        }
      }
    }
    if (stop_.empty()) record([&] { records_.read_counters_after(); });
    return stop_;
  }

 private:
  /// The plots of a resumed run go on from their stored points, and from the time already soaked.
  void continue_series() {
    const auto goes_on = [](const CaseResult& result) {
      return !is_taken_over(result) && rounds_ended(result) != 0;
    };
    double of_cases = 0;
    for (const auto& result : run_.cases) of_cases += goes_on(result) ? result.duration : 0;
    soaked_before_ = of_cases;
    for (const auto& result : run_.cases) {
      if (!goes_on(result)) continue;
      series_[result.id] = RoundSeries(result, of_cases);
      soaked_before_ = std::max(soaked_before_, series_[result.id].latest_time());
    }
  }

  void plot_round(const CaseResult& result, bool is_cut_off, CaseResult& kept) {
    const auto time = soaked_before_ + to_seconds(rig_.loop->now() - first_round_began_);
    if (!is_cut_off) series_[kept.id].add(result, time);
    series_[kept.id].plot(kept);
  }

  void fetch_logs(const CaseResult& result) {
    const auto lacking = std::ranges::count(run_.devices, "", &DeviceRecord::log_file);
    record([&] { records_.fetch_logs(result); });
    if (std::ranges::count(run_.devices, "", &DeviceRecord::log_file) != lacking)
      observer_.log_begun();
  }

  /// Turns what `step` throws into a verdict, and into a reason to stop the run if it is one.
  void guard(const std::function<void()>& step, CaseResult& result) {
    try {
      step();
    } catch (const Unsupported& error) {
      result.conclude(Verdict::skip, error.what());
    } catch (const MissingCapability& error) {
      result.add({std::string(fabric::capability.id), Verdict::fail,
                  "every capability that the testbed declares", error.what()});
    } catch (const Inconclusive& error) {
      result.conclude(Verdict::inconclusive, error.what());
    } catch (const Interrupted& error) {
      result.conclude(Verdict::error, stop_ = error.what());
    } catch (const RestoreError& error) {
      report_unrestored(error);
      result.conclude(Verdict::error, "it was cut short, since " + stop_);
    } catch (const std::exception& error) {
      result.conclude(Verdict::error, error.what());
    }
  }

  void report_unrestored(const RestoreError& error) {
    stop_ = "the lab could not be restored";
    if (run_.checks.back().id == "lab/restored") {
      run_.checks.back().text += std::string("; ") + error.what();
    } else {
      run_.checks.push_back({"lab/restored", Verdict::error, error.what()});
    }
  }

  /// The case is over, so its verdict stands whatever happens here.
  void restore(FaultInjector& faults) {
    try {
      faults.undo_all();
    } catch (const RestoreError& error) {
      report_unrestored(error);
    } catch (const Interrupted& error) {
      stop_ = error.what();
    }
  }

  /// Asking the devices for their counters and logs changes no verdict, but it can be interrupted.
  void record(const std::function<void()>& step) {
    try {
      step();
    } catch (const Interrupted& error) {
      stop_ = error.what();
    }
  }

  void save_frames(const CaseContext& context, const std::string& stem) const {
    if (options_.folder.empty()) return;
    auto epoch =
        std::chrono::system_clock::now().time_since_epoch() - rig_.loop->now().time_since_epoch();
    // The frames of a simulation get the times of its waveform.
    if (rig_.simulation) epoch = -rig_.simulation->origin().time_since_epoch();
    context.recorder.save(options_.folder + "/" + stem, epoch);
    write_evidence(context.evidence, options_.folder, stem, epoch, context.result);
  }

  void begin_simulation(CaseResult& result, const std::string& stem) const {
    result.rerun += " --trace";
    rig_.simulation->begin_case(options_.folder, stem, options_.trace);
  }

  void run_case(const Case& test, std::uint64_t round, CaseResult& kept) {
    const auto seed = static_cast<std::uint32_t>(run_.seed + round);
    auto result = blank_result(test, seed);
    observer_.case_started(result, round);
    FaultInjector faults(rig_.testbed, rig_.devices, *rig_.loop, rig_.journal);
    Recorder recorder(round == 0 ? options_.capture : 0);
    Evidence evidence;
    CaseContext context{
        rig_,
        faults,
        recorder,
        evidence,
        result,
        run_.totals,
        random_for(test, seed),
        [&](const std::string& text) { observer_.progress(text); },
        [&](const auto& device, const auto& counters) { observer_.counted(device, counters); }};
    if (rig_.simulation)
      guard([&] { begin_simulation(result, evidence_stem(kept, round)); }, result);
    const auto start = rig_.loop->now();
    if (stop_.empty()) guard([&] { test.run(context); }, result);
    if (rig_.simulation) guard([&] { rig_.simulation->end_case(evidence, result); }, result);
    // A stop signal may also end a device's command, and the case then sees only that error.
    if (stop_.empty() && is_stop_requested() && result.concluded == Verdict::error)
      stop_ = Interrupted().what();
    const bool is_cut_off = !stop_.empty();
    restore(faults);
    guard([&] { result.faulted = faults.targets(); }, result);
    assign_blame(rig_.testbed, result);
    settle_case(result);
    if (round == 0 || brings_news(kept, result))
      guard([&] { save_frames(context, evidence_stem(kept, round)); }, result);
    result.duration = to_seconds(rig_.loop->now() - start);
    if (result.verdict == Verdict::skip && result.reason.empty()) {
      result.reason = "nothing was judged";
      if (!result.findings.empty()) result.reason += ": " + result.findings.front().observed;
    }
    const bool is_news = round == 0 || brings_news(kept, result);
    keep_round(result, round, is_cut_off, kept);
    plot_round(result, is_cut_off, kept);
    observer_.case_finished(round == 0 ? kept : result);
    // The observer has saved a failure by now, so a device that hangs cannot lose it.
    if (stop_.empty() && is_news) fetch_logs(result);
  }

  Rig& rig_;
  const RunOptions& options_;
  RunObserver& observer_;
  RunResult& run_;
  std::string stop_;
  DeviceRecords records_{rig_, run_, options_.folder};
  Time first_round_began_ = rig_.loop->now();
  double soaked_before_ = 0;  ///< The earlier parts of a resumed run took this many seconds.
  std::map<std::string, RoundSeries> series_;  ///< It is by case.
};

}  // namespace

void save_evidence(const Evidence& evidence, const std::string& folder, Duration epoch,
                   CaseResult& result, std::uint64_t round) {
  write_evidence(evidence, folder, evidence_stem(result, round), epoch, result);
}

void list_as_not_run(const std::vector<Case>& cases, const std::string& why, RunResult& run) {
  run.cases.clear();
  for (const auto& test : cases) {
    run.cases.emplace_back(blank_result(test, run.seed)).conclude(Verdict::error, not_run + why);
  }
}

bool run_cases(const std::vector<Case>& cases, Rig& rig, const RunOptions& options,
               RunObserver& observer, RunResult& run) {
  list_as_not_run(cases, "the run did not get this far", run);
  return continue_cases(cases, rig, options, observer, run);
}

bool continue_cases(const std::vector<Case>& cases, Rig& rig, const RunOptions& options,
                    RunObserver& observer, RunResult& run) {
  run.checks = {{unfinished_check, Verdict::error, "the run has not ended"}};
  const auto stop = Runner(rig, options, observer, run).run(cases);
  if (stop.empty()) {
    run.checks.clear();
  } else {
    run.checks.front().text = "it stopped early: " + stop;
  }
  return stop.empty();
}

}  // namespace wireproof
