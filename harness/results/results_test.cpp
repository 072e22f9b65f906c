#include "harness/results/results.h"

#include <gtest/gtest.h>

#include "harness/results/rate_series.h"

namespace wireproof {
namespace {

int status_of(std::initializer_list<Verdict> verdicts) {
  RunResult run;
  for (const auto verdict : verdicts) run.cases.push_back({.verdict = verdict});
  return run.exit_status();
}

TEST(Gate, IsGreenOnlyIfSomethingWasJudgedAndNothingIsInDoubt) {
  using enum Verdict;
  EXPECT_EQ(status_of({pass, warn, skip}), 0);
  EXPECT_EQ(status_of({}), 3);
  EXPECT_EQ(status_of({skip, skip}), 3);
  EXPECT_EQ(status_of({pass, inconclusive}), 3);
  EXPECT_EQ(status_of({pass, error}), 3);
  EXPECT_EQ(status_of({error, fail, inconclusive}), 1);
}

TEST(Estimate, DecidesNothingAboutALimitInsideItsRange) {
  const Estimate estimate{5, 4, 6};
  EXPECT_EQ(estimate.at_most(6), Verdict::pass);
  EXPECT_EQ(estimate.at_most(4), Verdict::inconclusive);
  EXPECT_EQ(estimate.at_most(3.9), Verdict::fail);
  EXPECT_EQ(estimate.at_least(4), Verdict::pass);
  EXPECT_EQ(estimate.at_least(6.1), Verdict::fail);
}

TEST(RateSeries, KeepsItsRatesOverADay) {
  RateSeries series{Time()};
  for (auto time = 0s; time < 24h; time += 1s) series.add(Time(time), time < 12h ? 100 : 300);
  EXPECT_NEAR(series.rate(Time(1h), Time(11h)), 100, 0.1);
  EXPECT_NEAR(series.rate(Time(13h), Time(23h)), 300, 0.1);
}

}  // namespace
}  // namespace wireproof
