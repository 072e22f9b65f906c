#pragma once

#include "checkers/portals/oracle.h"
#include "harness/results/results.h"

namespace wireproof {

/// Replays the log of two Portals processes against the rules, a line at a time. Once a library has
/// done something else than it should, what it ought to do next is unknown, so the judging ends.
class PortalsLogChecker {
 public:
  /// Throws InputError for a call that cannot follow those before it.
  void add(const PtlLine& line);

  /// Whether these reports, after the calls so far, hold all that is worth waiting for.
  bool is_complete(const PtlLines& reports) const;
  bool has_stopped() const { return stopped_; }

  /// Throws Inconclusive if no message ever got across.
  std::vector<Finding> finish();

 private:
  struct Seen : PtlLine {
    std::size_t number = 0;  ///< of its line
  };
  struct Page {
    std::size_t kept = 0;
    std::optional<Finding> breach;
  };
  using Expected = Prediction::Event;

  void judge_turn();
  /// Returns false if the events are wrong.
  bool judge_events(const std::vector<Seen>& events);
  void judge_order(const std::vector<Seen>& events);
  void explain(const std::vector<const Seen*>& extra, const std::vector<const Expected*>& missing,
               const std::vector<Seen>& events);
  const Requirement& rule_against(const Seen& extra) const;
  void judge_counter(const Seen& seen);
  void judge_status(const Seen& seen);
  void judge_memory(PtlSide side, std::size_t from, std::size_t size, std::size_t line);
  void breach(const Requirement& rule, const std::string& expected, const std::string& observed,
              std::size_t line);

  PortalsOracle oracle_;
  std::vector<Seen> seen_;  ///< since the last call
  std::map<PtlSide, Buffer> memories_;
  std::size_t lines_ = 0;
  std::string last_call_;
  std::map<std::string_view, Page> pages_;
  bool impaired_ = false;
  bool has_crossed_ = false;
  bool stopped_ = false;
  std::string doubt_;
};

/// The rules that a script puts to the test. Throws InputError, naming the call.
RuleSet rules_exercised(const PtlLines& script);

}  // namespace wireproof
