#include "harness/run/comparison.h"

#include <fmt/format.h>

#include <set>

#include "harness/base/nearest.h"
#include "harness/base/units.h"

namespace wireproof {
namespace {

constexpr double usual_tolerance = 0.1;
/// One measurement of a time says nothing of its spread: a timer's phase alone moves it by half.
constexpr double tolerance_without_spread = 1;

bool is_rate(const Metric& figure) { return figure.unit.ends_with("/s"); }

/// Whether the limit on this figure is one whose failure is waived.
bool is_waived(const std::string& metric, const CaseResult& result) {
  static const std::map<std::string, std::string> figures{
      {"FAB-FAIL-02", "outage"},      {"FAB-FAIL-03", "restoration"}, {"FAB-FAIL-04", "outage"},
      {"FAB-LAT-01", "latency"},      {"FAB-BW-01", "bandwidth"},     {"FAB-BW-02", "throughput"},
      {"FAB-LINK-03", "link-up-time"}};
  return std::ranges::any_of(result.findings, [&](const Finding& finding) {
    const auto figure = figures.find(finding.requirement);
    return !finding.waiver.empty() && figure != figures.end() && metric.starts_with(figure->second);
  });
}

class Comparison {
 public:
  Comparison(const RunResult& baseline, const RunResult& candidate,
             const std::vector<Tolerance>& tolerances)
      : baseline_(baseline), candidate_(candidate), tolerances_(tolerances) {}

  std::vector<RunCheck> run() {
    compare_setups();
    std::map<std::string, const CaseResult*> earlier;
    for (const auto& before : baseline_.cases) earlier[before.id] = &before;
    const CaseResult absent;
    for (const auto& now : candidate_.cases) {
      const auto before = earlier.extract(now.id);
      compare_case(before ? *before.mapped() : absent, now);
    }
    for (const auto& [id, before] : earlier) {
      if (is_judged(before->verdict)) add(id, Verdict::fail, "lost: it no longer runs");
    }
    for (std::size_t i = 0; i < tolerances_.size(); ++i) {
      if (used_.contains(&tolerances_[i])) continue;
      add(fmt::format("tolerance/{}", i + 1), Verdict::warn, "it matches no figure");
    }
    if (checks_.empty()) add("changes", Verdict::pass, "nothing changed");
    return checks_;
  }

 private:
  void add(const std::string& id, Verdict verdict, std::string text) {
    checks_.push_back({"baseline/" + id, verdict, std::move(text)});
  }

  void compare_setups() {
    if (std::ranges::none_of(baseline_.cases, is_judged, &CaseResult::verdict)) {
      add("results", Verdict::error, "the baseline judged nothing");
    }
    if (baseline_.evidence != candidate_.evidence) {
      add("evidence", Verdict::error,
          fmt::format("it was {}, and is {}", baseline_.evidence, candidate_.evidence));
    } else if (baseline_.testbed != candidate_.testbed) {
      add("testbed", Verdict::warn,
          fmt::format("it was {}, and is {}", baseline_.testbed, candidate_.testbed));
    }
    for (const auto& now : candidate_.devices) {
      const auto before = std::ranges::find(baseline_.devices, now.name, &DeviceRecord::name);
      if (before == baseline_.devices.end() || before->firmware == now.firmware) continue;
      add("firmware/" + now.name, Verdict::pass,
          fmt::format("it ran {}, and runs {}", before->firmware, now.firmware));
    }
  }

  void compare_case(const CaseResult& before, const CaseResult& now) {
    if (is_judged(before.verdict) && now.verdict == Verdict::skip) {
      return add(now.id, Verdict::fail, "lost: it is now skipped, since " + now.reason);
    }
    if (now.standing() == Verdict::inconclusive || now.standing() == Verdict::error) {
      add(now.id, now.standing(), "it was not decided, so it cannot be compared");
    } else if (before.verdict == Verdict::inconclusive || before.verdict == Verdict::error) {
      add(now.id, Verdict::warn, "the baseline did not decide it");
    }
    std::set<std::string> ids;
    for (const auto* result : {&before, &now}) {
      for (const auto& finding : result->findings) ids.insert(finding.requirement);
    }
    for (const auto& id : ids) compare_requirement(id, before, now);
    if (!is_judged(before.verdict) || !is_judged(now.verdict)) return;
    for (const auto& name : before.main_metrics) {
      if (!before.metrics.contains(name) || now.metrics.contains(name)) continue;
      add(now.id + "/" + name, Verdict::warn, "it is no longer measured");
    }
    for (const auto& [name, figure] : now.metrics) {
      const auto old = before.metrics.find(name);
      if (old == before.metrics.end() || old->second.unit != figure.unit) continue;
      compare_metric(name, old->second, figure, before, now);
    }
  }

  void compare_requirement(const std::string& id, const CaseResult& before, const CaseResult& now) {
    const auto was = before.verdict_on(id);
    const auto is = now.verdict_on(id);
    const auto place = now.id + "/" + id;
    const auto finding = std::ranges::find_if(now.findings, [&](const Finding& found) {
      return found.requirement == id && found.verdict == is;
    });
    if (is == Verdict::fail && was != is) {
      const bool waived = !finding->waiver.empty();
      add(place, waived ? Verdict::warn : Verdict::fail,
          fmt::format("new {}failure: {}", waived ? "waived " : "", finding->observed));
    } else if (is == Verdict::warn && was < is) {
      add(place, Verdict::warn, "new warning: " + finding->observed);
    } else if (is == Verdict::pass && (was == Verdict::fail || was == Verdict::warn)) {
      add(place, Verdict::pass, "fixed");
    } else if (is == Verdict::skip && is_judged(was) && now.verdict <= Verdict::warn) {
      add(place, Verdict::warn, "it is no longer judged");
    }
  }

  /// Nothing if the metric is not one that is compared.
  std::optional<Tolerance> tolerance_for(const CaseResult& result, const std::string& name,
                                         const Metric& old) {
    const bool is_time = old.unit == "s";
    const bool is_main =
        std::ranges::count(result.main_metrics, name) != 0 && (is_time || is_rate(old));
    std::optional<Tolerance> found;
    const bool spread_known = !is_time || old.samples > 1 || baseline_.evidence == "model";
    if (is_main)
      found = Tolerance{.share = spread_known ? usual_tolerance : tolerance_without_spread};
    for (const auto& tolerance : tolerances_) {
      const bool names_it = tolerance.metric.empty() ? is_main : matches(name, tolerance.metric);
      if (!names_it || !names_case(tolerance.test, result.id)) continue;
      found = tolerance;
      used_.insert(&tolerance);
    }
    return found;
  }

  /// A figure has moved if its mean lies outside the baseline's range by more than is allowed.
  void compare_metric(const std::string& name, const Metric& old, const Metric& figure,
                      const CaseResult& before, const CaseResult& now) {
    const auto tolerance = tolerance_for(now, name, old);
    if (!tolerance) return;
    auto allowed = tolerance->share * std::abs(old.value) + old.uncertainty + figure.uncertainty;
    if (old.unit == "s") {
      allowed += tolerance->margin + std::max(baseline_.time_noise, candidate_.time_noise);
    }
    const auto [ceiling, floor] = std::pair(old.highest() + allowed, old.lowest() - allowed);
    const bool better_high = is_rate(old) || old.unit == "%";
    const auto report = [&](Verdict verdict, const char* kind, bool rose) {
      add(now.id + "/" + name, verdict,
          fmt::format("{}: {} {} from {} to {}; {} is allowed{}", kind, name,
                      rose ? "rose" : "fell", old.text(), figure.text(),
                      format_quantity(allowed, old.unit),
                      before.settings == now.settings ? "" : "; the case's settings differ"));
    };
    if (better_high ? figure.value < floor : figure.value > ceiling) {
      const bool waived = is_waived(name, now);
      report(waived ? Verdict::warn : Verdict::fail, waived ? "waived regression" : "regression",
             !better_high);
    } else if (better_high ? figure.lowest() < floor : figure.highest() > ceiling) {
      report(Verdict::warn, "in some rounds", !better_high);
    } else if (figure.value < floor || figure.value > ceiling) {
      report(Verdict::pass, "improvement", better_high);
    }
  }

  const RunResult& baseline_;
  const RunResult& candidate_;
  const std::vector<Tolerance>& tolerances_;
  std::set<const Tolerance*> used_;
  std::vector<RunCheck> checks_;
};

}  // namespace

std::vector<RunCheck> compare_runs(const RunResult& baseline, const RunResult& candidate,
                                   const std::vector<Tolerance>& tolerances) {
  return Comparison(baseline, candidate, tolerances).run();
}

}  // namespace wireproof
