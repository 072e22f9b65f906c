#include "suites/capture_check.h"

#include <fmt/format.h>

#include "checkers/roce/roce_checker.h"
#include "harness/base/nearest.h"
#include "harness/base/units.h"
#include "harness/ports/capture_file.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

using Rules = std::initializer_list<const Requirement*>;

/// Each rule that a capture can show gets a finding, if only to say why it was not judged.
void add_unexercised(std::vector<CitedFinding>& findings, bool both_directions) {
  using namespace roce;
  const auto add = [&](Rules rules, const char* why) {
    for (const auto* rule : rules) {
      const auto is_for_rule = [&](auto& cited) { return cited.finding.requirement == rule->id; };
      if (std::ranges::any_of(findings, is_for_rule)) continue;
      findings.push_back({{std::string(rule->id), Verdict::skip, std::string(rule->text), why}});
    }
  };
  const char* absent = "nothing in the capture exercises it";
  add({&ip_header, &lengths, &valid_icrc, &udp_header, &read_psns, &segmentation, &go_back_n,
       &timeout, &retry_limit, &read_retry, &read_responses, &sends_cnps},
      absent);
  add({&rnr_waits, &rnr_limit, &acknowledges, &msn, &gap_nak, &one_nak, &duplicate_write,
       &duplicate_atomic},
      both_directions ? absent : "no connection was seen in both directions");
  std::ranges::sort(findings, {}, [](const auto& cited) { return cited.finding.requirement; });
}

}  // namespace

RoceFacts read_capture_settings(const Settings& settings) {
  RoceFacts facts;
  for (const auto& [name, value] : settings.values()) {
    const auto number = [&node = value](std::uint32_t most) {
      return node.as([&](std::string_view text) { return parse_count(text, most); });
    };
    if (name == "pmtu") {
      facts.pmtu = number(largest_pmtu);
      if (!is_pmtu(*facts.pmtu)) value.refuse("a PMTU is 256, 512, 1024, 2048 or 4096");
    } else if (name == "timeout") {
      facts.timeout = number(31);
    } else if (name == "retry-count") {
      facts.retry_count = number(7);
    } else if (name == "rnr-retry") {
      facts.rnr_retry = number(7);
    } else if (name == "adaptive-retransmission" || name == "selective-repeat") {
      if (value.text != "true" && value.text != "false") value.refuse("expected true or false");
      (name == "selective-repeat" ? facts.selective_repeat : facts.adaptive_retransmission) =
          value.text == "true";
    } else {
      value.refuse("check has no such setting" +
                   nearest_hint(name, {"pmtu", "timeout", "retry-count", "rnr-retry",
                                       "adaptive-retransmission", "selective-repeat"}));
    }
  }
  return facts;
}

void check_capture(const std::string& path, const RoceFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals) {
  CaptureReader reader(path);
  const auto link = reader.link_type();
  RoceChecker checker(facts);
  std::size_t number = 0;
  while (const auto frame = reader.next()) {
    ++number;
    if (const auto packet = unwrap_link(link, frame->bytes)) {
      checker.add(number, Time(frame->time), *packet);
    }
  }
  totals += checker.totals();
  result.metrics = checker.metrics();
  result.main_metrics = {"frames", "retransmitted", "naks", "recovery"};
  result.notes = checker.notes();
  if (reader.cut_off()) {
    result.notes.push_back(fmt::format("The file ends inside frame {}.", number + 1));
  }
  if (checker.totals().frames == 0) {
    return result.conclude(Verdict::skip, fmt::format("none of its {} frames is RoCE", number));
  }
  auto findings = checker.finish();
  add_unexercised(findings, result.metrics["connections"].value > 0);
  publish(findings, FrameNumbers::of_capture, result, evidence);
  if (result.verdict == Verdict::skip) result.reason = "no rule applies to its packets";
}

}  // namespace wireproof
