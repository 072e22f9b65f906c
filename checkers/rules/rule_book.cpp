#include "checkers/rules/rule_book.h"

#include <fmt/core.h>

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t most_cited = 10;

}  // namespace

RuleBook::Page& RuleBook::find_page(const Requirement& rule) {
  const auto found = std::ranges::find(pages_, &rule, &Page::rule);
  return found != pages_.end() ? *found : pages_.emplace_back(Page{&rule});
}

RuleBook::Charge RuleBook::charge(const Sighting& packet, const Breach& breach) {
  Charge made{fmt::format("{} from {} {}", describe(packet.headers(), packet.view.payload_size),
                          packet.flow.key.source.text(), breach.what),
              {packet.frame},
              trail_.around(packet.frame, packet.flow.ends())};
  if (breach.earlier_frame != 0) made.frames.push_back(breach.earlier_frame);
  return made;
}

void RuleBook::breach(const Sighting& packet, const Requirement& rule, const Breach& breach) {
  const auto verdict = breach.certain ? breach_of(rule) : Verdict::warn;
  enter(rule, verdict,
        is_first(rule, verdict) ? charge(packet, breach) : Charge{.frames = {packet.frame}});
}

void RuleBook::enter(const Requirement& rule, Verdict verdict, const Charge& charge) {
  auto& kept = page(rule);
  if (verdict > kept.verdict) {
    kept.verdict = verdict;
    kept.breaches = 1;
    kept.first = charge;
  } else if (verdict == kept.verdict) {
    ++kept.breaches;
    if (kept.first.frames.size() < most_cited) kept.first.frames.push_back(charge.frames.front());
  }
}

std::vector<CitedFinding> RuleBook::findings() const {
  std::vector<CitedFinding> all;
  for (const auto& page : pages_) {
    Finding finding{std::string(page.rule->id), page.verdict, std::string(page.rule->text),
                    page.first.text, page.first.frames};
    std::ranges::sort(finding.frames);
    if (page.breaches > 1) finding.observed += fmt::format("; {} packets in all", page.breaches);
    if (page.breaches == 0 && page.exercised == 0) {
      finding.verdict = Verdict::skip;
      finding.observed = page.excuse;
    } else if (page.breaches == 0) {
      finding.observed = fmt::format("kept in {} of {} checks", page.exercised, page.exercised);
    }
    all.push_back({finding, page.first.surroundings});
  }
  return all;
}

}  // namespace wireproof
