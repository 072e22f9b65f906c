#pragma once

#include "checkers/portals/oracle.h"
#include "checkers/rules/rule_book.h"

namespace wireproof {

/// Replays the log of two Portals processes against the rules, a line at a time. Once a library has
/// done something else than it should, what it ought to do next is unknown, so the judging ends.
class PortalsLogChecker {
 public:
  PortalsLogChecker();

  /// Takes the next line. Throws InputError for a call that cannot follow those before it.
  void add(const PtlLine& line);

  /// Returns whether these reports, after the calls so far, hold all that is worth waiting for.
  bool is_complete(const PtlLines& reports) const;
  bool has_stopped() const { return stopped_; }

  /// Returns the findings. Throws Inconclusive if no message ever got across.
  std::vector<Finding> finish();

 private:
  struct Seen : PtlLine {
    std::size_t number = 0;  ///< It is the line's number in the log.
  };
  using Expected = Prediction::Event;

  /// Judges what the library reported since the last call.
  void judge_reports();
  /// Returns false if the events are wrong.
  bool judge_events(const std::vector<Seen>& events);
  void judge_order(const std::vector<Seen>& events);
  void explain(const std::vector<const Seen*>& extra, const std::vector<const Expected*>& missing,
               const std::vector<Seen>& events);
  void explain_missing(const std::vector<const Expected*>& missing);
  const Requirement& rule_against(const Seen& extra) const;
  void judge_counter(const Seen& seen);
  void judge_status(const Seen& seen);
  void judge_memory(PtlSide side, std::size_t from, std::size_t size, std::size_t line);
  void breach(const Requirement& rule, const std::string& expected, const std::string& observed,
              std::size_t line);

  PortalsOracle oracle_;
  std::vector<Seen> seen_;  ///< These reports came since the last call.
  std::map<PtlSide, Buffer> memories_;
  std::size_t lines_ = 0;
  std::string last_call_;
  RuleBook book_;
  bool impaired_ = false;
  bool has_crossed_ = false;  ///< Some message has reached the target.
  bool stopped_ = false;
  std::string why_inconclusive_;
};

/// Returns the rules that a script puts to the test. Throws InputError, which names the call.
RuleSet rules_exercised(const PtlLines& script);

}  // namespace wireproof
