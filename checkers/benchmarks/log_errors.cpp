#include <algorithm>
#include <array>

#include "checkers/benchmarks/log_readers.h"

namespace wireproof {
namespace {

/// A shell, a launcher or a GPU's runtime says so of a process that crashed.
constexpr std::array crash_phrases{
    "Segmentation fault", "Bus error",        "Illegal instruction", "Floating point exception",
    "(core dumped)",      "Aborted",          "MPI_ABORT",           "Out Of Memory",
    "oom-kill",           "oom_kill",         "OOMKilled",           "Memory access fault",
    "command not found",  "terminate called", "DUE TO NODE FAILURE"};

/// A shell, mpirun, srun, pdsh or kubectl says so of a process that was stopped or gave up.
constexpr std::array stop_phrases{"Killed",
                                  "Terminated",
                                  "CANCELLED AT",
                                  "BAD TERMINATION",
                                  "exited on signal",
                                  "non-zero exit code",
                                  "exited with non-zero status"};

/// Each of these is followed by the status.
constexpr std::array status_phrases{"exited with exit code", "Exited with exit code",
                                    "terminated with exit code"};

/// nccl-tests prints the library's last error after "# error:", which is looked for apart.
constexpr std::array nccl_phrases{"Test NCCL failure", "Test CUDA failure", "Test HIP failure",
                                  "Test failure",      "Test timeout",      "Hip error:"};

constexpr std::array hccl_phrases{"[ERROR]",          "[error]",        "Error:", "return err",
                                  "This is an error", "execute failed", "failed,"};

constexpr std::array perftest_phrases{
    "Completion with", "Failed to",           "Failed status",
    "Couldn't",        "Unable to",           "Bad wc status",
    "Error occurred",  "Did not get Message", "CQ failed",
    "Failed:",         "completion with",     "Problems with warm up",
    "Can't produce",   "Unexpected CM event", "Did not detect",
    "No IB devices",   "VALIDATION: ERROR",   "VALIDATION: WARNING"};

std::string_view first_phrase_in(const LogLine& line, std::span<const char* const> phrases) {
  const auto found =
      std::ranges::find_if(phrases, [&](const char* phrase) { return line.has(phrase); });
  return found != phrases.end() ? *found : "";
}

std::string_view find_tool_error(const LogLine& line, BenchmarkRun::Tool tool) {
  // perftest goes on after "Warning: Failed to migrate memory".
  if (line.words.front() == "Warning:") return "";
  if (tool == BenchmarkRun::Tool::hccl) return first_phrase_in(line, hccl_phrases);
  if (tool == BenchmarkRun::Tool::perftest) return first_phrase_in(line, perftest_phrases);
  return line.words.front() == "error:" ? "error:" : first_phrase_in(line, nccl_phrases);
}

}  // namespace

std::string_view find_reported_error(const LogLine& line, const BenchmarkRun& run) {
  if (const auto phrase = find_tool_error(line, run.tool); !phrase.empty()) return phrase;
  if (const auto phrase = first_phrase_in(line, crash_phrases); !phrase.empty()) return phrase;
  // To be stopped is the only way in which such a run can end.
  if (run.is_endless) return "";
  if (const auto phrase = first_phrase_in(line, stop_phrases); !phrase.empty()) return phrase;
  return line.has("code 0") ? "" : first_phrase_in(line, status_phrases);
}

}  // namespace wireproof
