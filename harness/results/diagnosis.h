#pragma once

#include <string>

#include "harness/results/verdict.h"

namespace wireproof {

/// One thing that `doctor` looked at.
struct Diagnosis {
  Verdict verdict = Verdict::pass;  ///< pass, warn or error
  std::string subject;
  std::string text;
  std::string fix;
};

}  // namespace wireproof
