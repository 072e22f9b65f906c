#include "harness/base/clock_match.h"

#include "harness/base/test_property.h"

namespace wireproof {
namespace {

RC_GTEST_PROP(ClockMatch, TheErrorCoversTheTruthWhateverThePathsAndTheDrift, ()) {
  const Duration ahead = 1s * any_in(-100'000, 100'000);
  const auto ppm = any_in(-99, 99);
  const auto theirs = [&](Time own) {
    return own + ahead + own.time_since_epoch() * ppm / 1000000;
  };
  ClockMatch match;
  Time now(1s);
  const auto round_trip = [&] {
    const auto asked = now;
    const auto read = asked + 1us * any_in(1, 3000);
    now = read + 1us * any_in(1, 3000);
    const auto error_before = std::chrono::abs(now + match.offset() - theirs(now));
    match.add(asked, theirs(read), now);
    return error_before;
  };
  round_trip();
  Duration worst{};
  for (int i = 0; i < 20; ++i) {
    now += 1ms * any_in(0, 5000);
    worst = std::max(worst, round_trip());
  }
  RC_ASSERT(worst <= match.take_error(now));
}

TEST(ClockMatch, ASlowRoundTripCostsNoMoreThanTheDrift) {
  ClockMatch match;
  match.add(Time(0us), Time(1h + 10us), Time(20us));
  match.add(Time(50ms), Time(1h + 99ms), Time(100ms));
  EXPECT_LT(std::chrono::abs(match.offset() - 1h), 1us);
  EXPECT_LT(match.take_error(Time(100ms)), 21us);
}

TEST(ClockMatch, AJumpIsFollowedAndCountsAsAnErrorOnce) {
  ClockMatch match;
  match.add(Time(0us), Time(10us), Time(20us));
  match.add(Time(100ms), Time(103ms + 10us), Time(100ms + 20us));
  EXPECT_LT(std::chrono::abs(match.offset() - 3ms), 1us);
  EXPECT_GE(match.take_error(Time(101ms)), 3ms);
  EXPECT_LT(match.take_error(Time(101ms)), 11us);
}

}  // namespace
}  // namespace wireproof
