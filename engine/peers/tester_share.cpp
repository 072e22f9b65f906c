#include "engine/peers/tester_share.h"

#include <algorithm>

namespace wireproof {
namespace {

/// While the tester stands still its windows drain and its timers run out, so the transport loses
/// about as much time again.
constexpr int cost_of_lost_time = 2;
/// A tester that loses more than one part in this many of the time has queues of its own.
constexpr int tolerable_parts = 10;
/// The counters need not show more packets than this, which is far above what routing sends.
constexpr double shortest_packet_interval = 0.0025;

}  // namespace

TesterBudget TesterShare::cost() const {
  auto budget = flaws();
  const auto lost_frames = static_cast<std::int64_t>(budget.lost_frames);
  budget.lost_time = cost_of_lost_time * std::max(budget.lost_time, budget.longest_delay) +
                     lost_frames * watch_.cost_of_lost_frame.value_or(elapsed());
  return budget;
}

bool TesterShare::may_have_caused_timeouts() const {
  const auto budget = flaws();
  return budget.lost_frames != 0 || budget.longest_delay > watch_.patience ||
         budget.lost_time > elapsed() / tolerable_parts;
}

Basis TesterShare::basis_of_progress(bool kept_moving) const {
  if (kept_moving) return Basis::certain;
  return may_have_caused_timeouts() ? Basis::exchange : Basis::timing;
}

void depend_on_timeout(TesterWatch& watch, Duration timeout) {
  // The tester can hold up both a packet and its acknowledgement.
  watch.patience = timeout / 2;
  // A timer field rounds up to a power of two, and a timer that has run out may double.
  watch.cost_of_lost_frame = 2 * timeout;
}

std::uint32_t timeout_exponent(Duration wanted, Duration (*timeout_of)(unsigned)) {
  std::uint32_t exponent = 1;
  while (timeout_of(exponent) < wanted) ++exponent;
  return exponent;
}

Figure scaled_figure(Figure figure, double factor, const char* unit) {
  const auto [value, low, high] = figure.estimate;
  figure.estimate = {.value = factor * value, .low = factor * low, .high = factor * high};
  figure.ceiling *= factor;
  figure.unit = unit;
  return figure;
}

Figure percentage_figure(const Figure& part, const Figure& whole) {
  if (whole.estimate.low <= 0)
    throw Inconclusive("nothing arrived in the measurement that the others are compared with");
  auto share = part;
  share.estimate = {.value = part.estimate.value / whole.estimate.value,
                    .low = part.estimate.low / whole.estimate.high,
                    .high = part.estimate.high / whole.estimate.low};
  share.ceiling = part.ceiling / whole.estimate.low;
  return scaled_figure(share, 100, "%");
}

FaultPlayer make_fault_player(Attempt& attempt, double packet_interval, Duration timeout) {
  return {attempt, std::max(packet_interval, shortest_packet_interval), timeout};
}

}  // namespace wireproof
