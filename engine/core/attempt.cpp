#include "engine/core/attempt.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

void make_attempt(Attempt& attempt, const std::function<void(Attempt&)>& script) {
  bool must_judge_all = true;
  try {
    script(attempt);
  } catch (const Abandoned&) {
    attempt.result.cut_short = true;  // The breach that ended the case has been recorded.
  } catch (const Inconclusive& doubt) {
    must_judge_all = false;
    const auto& losses = attempt.watch.losses();
    attempt.result.conclude(Verdict::inconclusive, doubt.what());
    if (!losses.empty()) attempt.result.conclude(Verdict::inconclusive, losses);
  } catch (const Unsupported& lack) {
    must_judge_all = false;
    attempt.findings.withdraw_passes();
    attempt.result.conclude(Verdict::skip, lack.what());
  } catch (const std::exception&) {
    attempt.findings.conclude(false);
    throw;
  }
  attempt.findings.conclude(must_judge_all);
}

}  // namespace

void run_attempts(CaseContext& context, const std::vector<std::string>& listed, unsigned attempts,
                  const std::function<void(Attempt&)>& script) {
  auto clean_result = context.result;
  const auto clean_totals = context.totals;
  for (unsigned number = 1;; ++number) {
    Attempt attempt(context, listed);
    make_attempt(attempt, script);
    context.random = attempt.random;
    if (context.result.verdict != Verdict::inconclusive || number >= attempts) return;

    clean_result.notes.push_back(fmt::format("Attempt {} was inconclusive and was repeated: {}.",
                                             number, context.result.summary()));
    context.progress(clean_result.notes.back());
    context.faults.undo_faults();
    context.result = clean_result;
    context.totals = clean_totals;
    context.evidence = {};
  }
}

}  // namespace wireproof
