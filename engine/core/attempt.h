#pragma once

#include "engine/core/findings.h"

namespace wireproof {

/// One attempt at a case: the case's context, with the watch on the tester and the findings.
struct Attempt : CaseContext {
  /// `listed` holds the ids of the requirements that the case is about.
  Attempt(CaseContext& context, std::vector<std::string> listed)
      : CaseContext(context),
        loop(*rig.loop),
        watch(rig),
        findings(*this, watch, std::move(listed)) {}

  /// Adds a whole sentence to the notes that the reports show with the case.
  void note(const std::string& sentence) { result.notes.push_back(sentence); }

  Loop& loop;
  TesterWatch watch;
  Findings findings;
};

/// Makes an attempt at a case, and repeats it from a clean result while it is inconclusive, up to
/// `attempts` times in all. `script` must destroy its ports' readers before it returns. It may
/// throw Abandoned or any error of base/errors.h, and what it had found by then is kept.
void run_attempts(CaseContext& context, const std::vector<std::string>& listed, unsigned attempts,
                  const std::function<void(Attempt&)>& script);

}  // namespace wireproof
