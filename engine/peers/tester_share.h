#pragma once

#include "engine/core/fault_player.h"

namespace wireproof {

/// What the tester's flaws may have cost a transport that the tester plays, from the time at which
/// this object is made.
class TesterShare {
 public:
  explicit TesterShare(Attempt& attempt)
      : watch_(attempt.watch),
        loop_(attempt.loop),
        start_(loop_.now()),
        budget_before_(watch_.budget()) {}

  Time start() const { return start_; }
  Duration elapsed() const { return loop_.now() - start_; }
  /// Returns what the tester itself did wrong.
  TesterBudget flaws() const { return watch_.since(budget_before_); }
  /// Returns the flaws, with all the time that they may have cost the transport as `lost_time`.
  TesterBudget cost() const;
  /// Returns whether the flaws may have let a retransmission timer run out.
  bool may_have_caused_timeouts() const;
  /// Returns the basis for a finding on whether the transport kept moving. If it did, no flaw makes
  /// that untrue. If not, lateness is an excuse only if it may have let a timer run out.
  Basis basis_of_progress(bool kept_moving) const;

 private:
  TesterWatch& watch_;
  Loop& loop_;
  Time start_;
  TesterBudget budget_before_;
};

/// Tells the watch that the case depends on a transport with this retransmission timeout.
void depend_on_timeout(TesterWatch& watch, Duration timeout);

/// Returns the least exponent for which a transport's `timeout_of` is at least `wanted`.
std::uint32_t timeout_exponent(Duration wanted, Duration (*timeout_of)(unsigned));

/// Returns a figure with its value and its bounds multiplied by `factor`.
Figure scaled_figure(Figure figure, double factor, const char* unit);
/// Returns the rate `part` as a percentage of the rate `whole`. Throws Inconclusive if that may be
/// zero.
Figure percentage_figure(const Figure& part, const Figure& whole);

/// Makes a player for faults under traffic of which a link that is in use carries a packet at least
/// every `packet_interval` seconds.
FaultPlayer make_fault_player(Attempt& attempt, double packet_interval, Duration timeout);

}  // namespace wireproof
