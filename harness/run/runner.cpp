#include "harness/run/runner.h"

#include <algorithm>

#include "harness/base/files.h"
#include "harness/ports/pcapng.h"

namespace wireproof {
namespace {

CaseResult blank_result(const Case& test) {
  return {.id = test.id, .title = test.title, .settings = test.settings, .rerun = test.rerun};
}

std::mt19937 random_for(const Case& test, std::uint32_t seed) {
  std::vector<std::uint32_t> words(test.id.begin(), test.id.end());
  words.push_back(seed);
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937(sequence);
}

/// Turns what `step` throws into a verdict, and into a reason to stop the run if it is one.
void guard(const std::function<void()>& step, CaseResult& result, std::string& stop) {
  try {
    step();
  } catch (const Unsupported& error) {
    result.conclude(Verdict::skip, error.what());
  } catch (const Inconclusive& error) {
    result.conclude(Verdict::inconclusive, error.what());
  } catch (const Interrupted& error) {
    result.conclude(Verdict::error, stop = error.what());
  } catch (const RestoreError& error) {
    stop = "the lab could not be restored";
    result.conclude(Verdict::error, stop + ": " + error.what());
  } catch (const std::exception& error) {
    result.conclude(Verdict::error, error.what());
  }
}

std::string evidence_stem(std::string id) {
  std::ranges::replace(id, '/', '.');
  return "evidence/" + id;
}

void save_frames(const CaseContext& context, const std::string& folder) {
  if (folder.empty()) return;
  const auto epoch = std::chrono::system_clock::now().time_since_epoch() -
                     context.rig.loop->now().time_since_epoch();
  context.recorder.save(folder + "/" + evidence_stem(context.result.id), epoch);
  save_evidence(context.evidence, folder, epoch, context.result);
}

CaseResult run_case(const Case& test, Rig& rig, const RunOptions& options, RunObserver& observer,
                    RunResult& run, std::string& stop) {
  auto result = blank_result(test);
  observer.case_started(result);
  FaultInjector faults(rig.testbed, rig.devices, *rig.loop);
  Recorder recorder(options.capture);
  Evidence evidence;
  CaseContext context{rig,
                      faults,
                      recorder,
                      evidence,
                      result,
                      run.totals,
                      random_for(test, run.seed),
                      [&](const std::string& text) { observer.progress(text); }};
  const auto start = rig.loop->now();
  guard([&] { test.run(context); }, result, stop);
  guard([&] { faults.undo_all(); }, result, stop);
  guard([&] { save_frames(context, options.folder); }, result, stop);
  result.duration = to_seconds(rig.loop->now() - start);
  if (result.verdict == Verdict::skip && result.reason.empty())
    result.reason = "nothing was judged";
  return result;
}

}  // namespace

void save_evidence(const Evidence& evidence, const std::string& folder, Duration epoch,
                   CaseResult& result) {
  if (evidence.frames().empty()) return;
  const auto file = evidence_stem(result.id) + ".pcapng";
  write_file(folder + "/" + file, encode_pcapng(evidence, epoch));
  result.evidence_file = file;
}

void repeat_while_inconclusive(CaseContext& context, unsigned attempts,
                               const std::function<void()>& trial) {
  auto& result = context.result;
  for (unsigned attempt = 1;; ++attempt) {
    auto fresh = result;
    trial();
    if (result.verdict != Verdict::inconclusive || attempt >= attempts) return;
    fresh.notes.push_back("Attempt " + std::to_string(attempt) +
                          " was inconclusive and was repeated: " + result.summary() + ".");
    context.progress(fresh.notes.back());
    context.faults.undo_all();
    context.evidence = {};
    result = fresh;
  }
}

void list_as_not_run(const std::vector<Case>& cases, const std::string& why, RunResult& run) {
  run.cases.clear();
  for (const auto& test : cases) {
    run.cases.emplace_back(blank_result(test)).conclude(Verdict::error, "not run: " + why);
  }
}

void run_cases(const std::vector<Case>& cases, Rig& rig, const RunOptions& options,
               RunObserver& observer, RunResult& run) {
  list_as_not_run(cases, "the run did not get this far", run);
  std::string stop;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (stop.empty()) {
      run.cases[i] = run_case(cases[i], rig, options, observer, run, stop);
      observer.case_finished(run.cases[i]);
    } else {
      run.cases[i].reason = "not run: " + stop;
    }
  }
}

}  // namespace wireproof
