#include "harness/results/magnitude.h"

#include <algorithm>
#include <array>

namespace wireproof {
namespace {

struct JudgedMetric {
  std::string_view requirement;
  const char* metric;  ///< It gives the size of a breach.
  Worse worse = Worse::higher;
  const char* family = metric;  ///< The names of all the requirement's figures start with this.
};

constexpr std::array judged_metrics{
    JudgedMetric{"FAB-FWD-01", "lost"},
    JudgedMetric{"FAB-FWD-02", "duplicated"},
    JudgedMetric{"FAB-FWD-03", "corrupted"},
    JudgedMetric{"FAB-ORD-01", "reordered"},
    JudgedMetric{"FAB-FAIL-02", "outage"},
    JudgedMetric{"FAB-FAIL-03", "restoration"},
    JudgedMetric{"FAB-FAIL-04", "outage"},
    JudgedMetric{"FAB-LINK-03", "link-up-time"},
    JudgedMetric{"FAB-LAT-01", "latency-p99", Worse::higher, "latency"},
    JudgedMetric{"FAB-BW-01", "bandwidth", Worse::lower},
    JudgedMetric{"FAB-BW-02", "throughput", Worse::lower},
};

}  // namespace

bool is_worse(const Magnitude& a, const Magnitude& b) {
  if (a.figure.unit != b.figure.unit || a.worse != b.worse) return false;
  return a.worse == Worse::higher ? a.figure.value > b.figure.value
                                  : a.figure.value < b.figure.value;
}

std::optional<Magnitude> worst_magnitude(const CaseResult& result, const std::string& requirement) {
  std::optional<Magnitude> worst;
  for (const auto& finding : result.findings) {
    if (finding.requirement != requirement || !is_breach(finding.verdict) || !finding.magnitude)
      continue;
    if (!worst || is_worse(*finding.magnitude, *worst)) worst = finding.magnitude;
  }
  return worst;
}

bool is_figure_of(const std::string& requirement, const std::string& metric) {
  const auto* judged = std::ranges::find(judged_metrics, requirement, &JudgedMetric::requirement);
  return judged != judged_metrics.end() && metric.starts_with(judged->family);
}

std::optional<Magnitude> magnitude_from_metrics(const CaseResult& result,
                                                const std::string& requirement) {
  const auto* judged = std::ranges::find(judged_metrics, requirement, &JudgedMetric::requirement);
  if (judged == judged_metrics.end() || !result.metrics.contains(judged->metric))
    return std::nullopt;
  const auto& figure = result.metrics.at(judged->metric);
  if (figure.unit != "packets") return Magnitude{judged->metric, figure, judged->worse};
  // A count of packets compares as a share, since two runs need not send as many.
  const auto sent = result.metrics.find("sent");
  if (sent == result.metrics.end() || sent->second.value <= 0) return std::nullopt;
  return Magnitude{judged->metric, {100 * figure.highest() / sent->second.value, "%"}};
}

}  // namespace wireproof
