#include "reports/html.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>

#include "harness/results/case_outcome.h"
#include "reports/page_template.h"
#include "reports/text.h"

namespace wireproof {

namespace {

std::vector<const CaseResult*> problems_of(const RunResult& run) {
  std::vector<const CaseResult*> problems;
  for (const auto& result : run.cases) {
    if (result.verdict > Verdict::pass || result.is_measured_only() || has_bad_earlier_try(result))
      problems.push_back(&result);
  }
  std::ranges::stable_sort(problems, std::greater(), &CaseResult::verdict);
  return problems;
}

void set_filter_buttons(PageData& page, const RunResult& run) {
  std::vector<std::string> outcomes;
  outcomes.reserve(verdicts_by_rank.size() + 1);
  for (const auto verdict : verdicts_by_rank) outcomes.emplace_back(name(verdict));
  outcomes.emplace_back("measured");
  const auto count = [&](const std::string& outcome) {
    return std::ranges::count(run.cases, outcome, outcome_name);
  };
  std::erase_if(outcomes, [&](const std::string& outcome) { return count(outcome) == 0; });
  set_list(page, "verdicts", outcomes, [&](const std::string& outcome) {
    return page_object({{"name", outcome}, {"count", std::to_string(count(outcome))}});
  });
}

/// The page's policy lets this one script run, and no other.
void set_script(PageData& page) {
  const auto script = report_file("report.js");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  std::array<unsigned char, 2 * SHA256_DIGEST_LENGTH> base64{};
  SHA256(reinterpret_cast<const unsigned char*>(script.data()), script.size(), digest.data());
  const auto size = EVP_EncodeBlock(base64.data(), digest.data(), SHA256_DIGEST_LENGTH);
  page.set("script", script);
  page.set("script_hash", std::string(base64.begin(), base64.begin() + size));
}

}  // namespace

std::string encode_html(const RunResult& run) {
  auto page = summary_data(run);
  set_list(page, "problems", problems_of(run),
           [&](const CaseResult* result) { return problem_data(*result, run); });
  set_filter_buttons(page, run);
  set_list(page, "cases", run.cases,
           [&](const CaseResult& result) { return case_data(result, run); });
  set_charts(page, run.charts);
  set_checks(page, run);
  set_coverage(page, run);
  set_testbed(page, run);
  set_script(page);
  page.set("style", report_file("report.css"));
  return render_page("report", page);
}

}  // namespace wireproof
