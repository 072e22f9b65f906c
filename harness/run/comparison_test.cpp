#include "harness/run/comparison.h"

#include "harness/base/test_property.h"
#include "harness/base/test_support.h"
#include "harness/results/case_outcome.h"
#include "harness/results/rounds.h"

namespace wireproof {
namespace {

CaseResult round_with(const Metric& figure, Verdict verdict = Verdict::pass,
                      const char* rule = "A") {
  CaseResult result{.id = "t", .metrics = {{"figure", figure}}, .main_metrics = {"figure"}};
  result.add({rule, verdict});
  return result;
}

RunResult run_of(const std::vector<double>& values, const char* unit = "s",
                 double uncertainty = 0) {
  auto kept = round_with({values.front(), unit, uncertainty});
  for (std::size_t i = 1; i < values.size(); ++i)
    merge_round(kept, round_with({values[i], unit, uncertainty}));
  return {.evidence = "hardware", .cases = {kept}};
}

bool regresses(const RunResult& baseline, const RunResult& candidate,
               const std::vector<Tolerance>& tolerances = {}) {
  const auto checks = compare_runs(baseline, candidate, tolerances);
  return std::ranges::count(checks, Verdict::fail, &RunCheck::verdict) != 0;
}

TEST(Comparison, AMoveMustExceedSpreadUncertaintyAndTolerance) {
  EXPECT_FALSE(regresses(run_of({8, 12}), run_of({12.9})));
  EXPECT_TRUE(regresses(run_of({8, 12}), run_of({13.1})));
  EXPECT_TRUE(regresses(run_of({8, 12}), run_of({10, 40, 40})));
  EXPECT_FALSE(regresses(run_of({8, 12}, "s", 0.1), run_of({13.1}, "s", 0.1)));
}

TEST(Comparison, ATimeThatWasMeasuredOnceMayDoubleUnlessAToleranceIsSet) {
  EXPECT_FALSE(regresses(run_of({10}), run_of({19})));
  EXPECT_TRUE(regresses(run_of({10}), run_of({21})));
  EXPECT_TRUE(regresses(run_of({10}), run_of({11}), {{.test = "*", .share = 0.05}}));
}

TEST(Comparison, ARateRegressesWhenItFalls) {
  EXPECT_TRUE(regresses(run_of({100}, "b/s"), run_of({89}, "b/s")));
  EXPECT_FALSE(regresses(run_of({100}, "b/s"), run_of({200}, "b/s")));
}

RC_GTEST_PROP(Comparison, ARoundOfTheBaselineIsNoRegression, ()) {
  std::vector<double> values(any_in(1, 8));
  for (auto& value : values) value = any_in(0, 1000);
  const auto one = values[any_in<std::size_t>(0, values.size() - 1)];
  RC_ASSERT(!regresses(run_of(values), run_of({one}), {{.test = "*"}}));
}

RC_GTEST_PROP(Rounds, NoRoundHidesTheWorstOfAnother, ()) {
  CaseResult kept;
  std::map<std::string, Verdict> worst;
  for (int round = 0, rounds = any_in(1, 20); round < rounds; ++round) {
    const auto* rule = any_bool() ? "A" : "B";
    const auto result = round_with({}, static_cast<Verdict>(any_in(0, 5)), rule);
    worst[rule] = std::max(worst[rule], result.verdict);
    round == 0 ? void(kept = result) : merge_round(kept, result);
  }
  for (const auto& [rule, verdict] : worst) RC_ASSERT(kept.verdict_on(rule) == verdict);
  RC_ASSERT(kept.verdict == std::max(worst["A"], worst["B"]));
}

TEST(Rounds, TheLargestOfAFailureIsKept) {
  const auto round_losing = [](double percent) {
    CaseResult result;
    result.add({.requirement = "A",
                .verdict = Verdict::fail,
                .magnitude = Magnitude{"lost", {percent, "%"}}});
    return result;
  };
  auto kept = round_losing(0.1);
  merge_round(kept, round_losing(24));
  merge_round(kept, round_losing(3));
  ASSERT_EQ(kept.findings.size(), 1);
  EXPECT_EQ(kept.findings.front().magnitude.value().figure.value, 24);
}

TEST(Findings, ASideFigureUnmakesOnlyThePassOfItsOwnCase) {
  const auto verdict_of = [](const char* id) {
    CaseResult result{.id = id};
    result.add({"FAB-FWD-01", Verdict::pass});
    result.add({"FAB-ORD-01", Verdict::skip, no_limit});
    settle_case(result);
    return result.verdict;
  };
  EXPECT_EQ(verdict_of("fabric/ordering"), Verdict::skip);
  EXPECT_EQ(verdict_of("fabric/bandwidth"), Verdict::pass);
}

TEST(Findings, OneWithoutALimitIsNeverUndecided) {
  Finding finding{"A", Verdict::skip, no_limit};
  finding.leave_undecided("the tester stalled");
  EXPECT_EQ(finding.verdict, Verdict::skip);
}

TEST(Waivers, VersionsCompareAsNumbers) {
  EXPECT_TRUE(version_within("4.10.1F", "4.9", "4.10"));
  EXPECT_FALSE(version_within("4.20", "4.1", "4.2"));
  EXPECT_FALSE(version_within("4.9.9", "4.10", "5"));
}

TEST(Waivers, AnUndecidedCaseStaysUndecided) {
  auto result = round_with({}, Verdict::fail);
  result.conclude(Verdict::error, "it broke");
  result.findings.front().waiver = "known";
  EXPECT_EQ(result.standing(), Verdict::error);
}

}  // namespace
}  // namespace wireproof
