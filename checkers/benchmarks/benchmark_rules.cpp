#include "checkers/benchmarks/benchmark_rules.h"

#include <fmt/core.h>

#include "checkers/figures/limits.h"
#include "harness/base/errors.h"
#include "harness/spec/collectives.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

/// The tools print two decimals, so a figure may be off by this much.
constexpr double rounding_error = 0.006;

/// Returns whether two figures agree, within `share` and what the printing can have rounded away.
bool agrees(double printed, double worked_out, double share = 0.001) {
  return std::abs(printed - worked_out) <= rounding_error + share * worked_out;
}

/// Returns the cell of the largest size. Of several at that size, it picks the slowest.
const BenchmarkCell& largest_cell(const BenchmarkRun& run) {
  return *std::ranges::max_element(run.cells, {}, [](const BenchmarkCell& cell) {
    return std::pair(cell.size, -cell.algbw.value_or(0));
  });
}

/// An old log does not name its collective. With two ranks, an all-reduce has the factor 1 too.
std::optional<double> factor_of(BenchmarkRun& run) {
  if (!run.name.empty() && run.ranks != 0) return bus_factor(run.name, run.ranks);
  const auto& cell = largest_cell(run);
  for (const auto* name : {"all_reduce", "all_gather", "sendrecv"}) {
    const auto factor = run.ranks != 0 ? bus_factor(name, run.ranks) : std::nullopt;
    if (!factor || !cell.busbw || !cell.algbw || !agrees(*cell.busbw, *cell.algbw * *factor, 0.01))
      continue;
    if (*factor > 1) run.name = name;
    return factor;
  }
  return std::nullopt;
}

/// Describes the first figure that does not follow from the others, or returns "".
std::string first_disagreement(const BenchmarkRun& run, std::optional<double> factor) {
  double sum = 0;
  for (const auto& cell : run.cells) {
    const auto complain = [&](const char* name, double printed, double worked_out) {
      return fmt::format(
          "at {:.0f} bytes it prints a {} of {:.5g} GB/s, where its other figures give {:.5g}",
          cell.size, name, printed, worked_out);
    };
    sum += cell.busbw.value_or(0);
    if (cell.messages_per_second &&
        !agrees(cell.algbw.value(), cell.size * *cell.messages_per_second / 1e9,
                0.01 + 1 / *cell.messages_per_second)) {
      return complain("bandwidth", *cell.algbw, cell.size * *cell.messages_per_second / 1e9);
    }
    if (!cell.algbw || cell.microseconds.value_or(0) <= 0 || run.gives_cpu_time ||
        run.name == "hypercube")
      continue;
    const auto algbw = cell.size / *cell.microseconds / 1000;
    const auto share = 0.001 + 0.005 / *cell.microseconds;
    if (!agrees(*cell.algbw, algbw, share)) return complain("algbw", *cell.algbw, algbw);
    if (factor && cell.busbw && !agrees(*cell.busbw, algbw * *factor, share))
      return complain("busbw", *cell.busbw, algbw * *factor);
  }
  const auto mean = sum / static_cast<double>(run.cells.size());
  if (!run.average || agrees(*run.average, mean)) return "";
  return fmt::format(
      "its rows have a mean busbw of {:.5g} GB/s and its footer {:.5g}, so rows are missing or "
      "changed",
      mean, *run.average);
}

void judge_elements(const BenchmarkRun& run, CaseResult& result) {
  Finding finding{std::string(collectives::right_results.id), Verdict::skip, "no wrong element",
                  "the run did not validate its results"};
  const auto wrong = std::ranges::find_if(
      run.cells, [](const BenchmarkCell& cell) { return cell.wrong.value_or(0) > 0; });
  const auto validated = std::ranges::count_if(
      run.cells, [](const BenchmarkCell& cell) { return cell.wrong.has_value(); });
  if (wrong != run.cells.end() || run.out_of_bounds.value_or(0) > 0) {
    finding.verdict = Verdict::fail;
    finding.observed = wrong != run.cells.end()
                           ? fmt::format("it found wrong elements at {:.0f} bytes", wrong->size)
                           : "its footer counts values out of bounds";
  } else if (validated != 0) {
    finding.verdict = Verdict::pass;
    finding.observed = fmt::format("no element was wrong in the {} of {} cells that were validated",
                                   validated, run.cells.size());
  } else {
    result.notes.emplace_back("The run did not validate its results, so COL-01 is not judged.");
  }
  result.add(finding);
  if (run.missed_own_limit)
    result.add({std::string(collectives::bus_bandwidth.id), Verdict::fail,
                "the average that the run was told to reach", "its footer says FAILED"});
}

void add_chart(const BenchmarkRun& run, const char* title, const char* unit,
               std::optional<double> BenchmarkCell::*figure, double scale, CaseResult& result) {
  std::map<std::string, Series> halves;
  for (const auto& cell : run.cells) {
    if (cell.size == 0 || !(cell.*figure)) continue;
    auto& series = halves[cell.half];
    series.label = cell.half.empty() ? title : cell.half;
    series.x.push_back(cell.size);
    series.y.push_back(*(cell.*figure) * scale);
  }
  auto& chart = result.charts.emplace_back(Chart{fmt::format("{} against size", title), "B", unit});
  for (auto& entry : halves) chart.series.push_back(std::move(entry.second));
}

void judge_collective(const BenchmarkRun& run, const BenchmarkFacts& facts, CaseResult& result) {
  const auto size = largest_cell(run).size;
  std::optional<double> least;
  double peak = 0;
  for (const auto& cell : run.cells) {
    peak = std::max(peak, cell.busbw.value_or(0));
    if (cell.size != size) continue;
    const auto suffix = cell.half.empty() ? "" : "-" + cell.half;
    if (cell.algbw) result.metrics["algbw" + suffix] = {*cell.algbw, "GB/s"};
    if (cell.busbw) result.metrics["busbw" + suffix] = {*cell.busbw, "GB/s"};
    if (cell.busbw) least = std::min(least.value_or(INFINITY), *cell.busbw);
  }
  if (run.average) result.metrics["average-busbw"] = {*run.average, "GB/s"};
  if (run.ranks != 0) result.metrics["ranks"] = metric(exactly(run.ranks), "ranks");
  result.main_metrics = {"busbw", "algbw"};
  if (!least) {
    const char* why = "it prints no busbw: set collective and ranks";
    if (facts.min_busbw) {
      result.conclude(Verdict::inconclusive, why);
    } else {
      result.notes.emplace_back(why);
    }
    add_chart(run, "algbw", "GB/s", &BenchmarkCell::algbw, 1, result);
    return;
  }
  result.metrics["busbw"] = {*least, "GB/s"};
  result.metrics["peak-busbw"] = {peak, "GB/s"};
  result.add(judge_bandwidth("busbw", exactly(*least), facts.min_busbw, facts.line_rate));
  add_chart(run, "busbw", "GB/s", &BenchmarkCell::busbw, 1, result);
}

void judge_perftest(const BenchmarkRun& run, const BenchmarkFacts& facts, CaseResult& result) {
  if (run.mtu) result.metrics["mtu"] = {*run.mtu, "B"};
  result.main_metrics = {"bandwidth", "latency"};
  if (const auto& cell = largest_cell(run); cell.algbw) {
    result.metrics["bandwidth"] = {8 * *cell.algbw, "Gb/s"};
    result.metrics["peak"] = {8 * cell.peak.value(), "Gb/s at most"};
    result.notes.push_back(
        fmt::format("At {:.0f} bytes the average is {:.2f} MiB/s, and the peak {:.2f}.", cell.size,
                    *cell.algbw / gigabytes_per_mebibyte, *cell.peak / gigabytes_per_mebibyte));
    auto finding = judge_bandwidth(run.directions == 2 ? "bandwidth each way" : "bandwidth",
                                   exactly(*cell.algbw / run.directions), facts.min_bandwidth,
                                   facts.line_rate);
    finding.limit_setting = "min-bandwidth";
    result.add(finding);
    add_chart(run, "Bandwidth", "b/s", &BenchmarkCell::algbw, 8e9, result);
    return;
  }
  const auto& smallest = *std::ranges::min_element(run.cells, {}, &BenchmarkCell::size);
  const auto latency = exactly(1e-6 * smallest.slowest.value_or(smallest.microseconds.value()));
  result.metrics["latency"] = metric(latency, "s");
  Limit limit{"max-latency"};
  if (facts.max_latency) limit.value = to_seconds(*facts.max_latency);
  const auto* name = smallest.slowest ? "a 99th percentile" : "a mean";
  result.add(judge_limit(fabric::latency, name, latency, "s", limit));
  add_chart(run, "Mean latency", "s", &BenchmarkCell::microseconds, 1e-6, result);
}

}  // namespace

std::optional<double> bus_factor(std::string_view collective, std::size_t ranks) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, collective) != 0;
  };
  const auto others = 1 - 1 / static_cast<double>(ranks);
  if (collective == "all_reduce") return 2 * others;
  if (is_one_of({"all_gather", "reduce_scatter", "gather", "scatter", "alltoall"})) return others;
  return is_one_of({"broadcast", "reduce", "sendrecv"}) ? std::optional(1.0) : std::nullopt;
}

BandwidthLimit BandwidthLimit::parse(std::string_view text) {
  if (text.ends_with('%')) {
    return {parse_share(text), true};
  }
  const auto gigabytes =
      text.ends_with("GB/s") ? number_of(text.substr(0, text.find_first_of(" G"))) : std::nullopt;
  return {gigabytes.value_or(0) > 0 ? *gigabytes : parse_bit_rate(text).bps / 8e9};
}

Finding judge_bandwidth(const std::string& name, const Estimate& figure,
                        const std::optional<BandwidthLimit>& limit,
                        std::optional<BitRate> line_rate) {
  const auto line = line_rate.value_or(BitRate()).bps / 8e9;
  Limit floor{"min-busbw"};
  if (limit) floor.value = limit->value * (limit->is_share ? line : 1);
  auto finding = judge_limit(collectives::bus_bandwidth, name, figure, "GB/s", floor);
  if (line_rate)
    finding.observed +=
        fmt::format(" ({} of the line rate)", format_quantity(100 * figure.value / line, "%"));
  if (limit && limit->is_share && !line_rate) {
    finding.expected =
        fmt::format("at least {} of the line rate", format_quantity(100 * limit->value, "%"));
    finding.leave_undecided("the limit is a share, and no line-rate is set");
  }
  return finding;
}

void judge_benchmark(BenchmarkRun run, const BenchmarkFacts& facts, CaseResult& result) {
  const bool is_collective = run.tool != BenchmarkRun::Tool::perftest;
  if (is_collective && run.name.empty()) run.name = facts.collective;
  if (run.ranks == 0) run.ranks = facts.ranks;
  const auto factor = is_collective && !run.cells.empty() ? factor_of(run) : std::nullopt;
  std::erase_if(run.name,
                [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
  result.id = "log/" + (run.name.empty() ? "collective" : run.name.substr(0, 64));
  if (is_collective) judge_elements(run, result);

  auto doubt =
      run.ended ? run.trouble : "it ends before its last line, so the run died or the log is cut";
  if (run.cells.empty()) doubt = "it has no row, so the run died or the log is cut";
  if (doubt.empty()) doubt = first_disagreement(run, factor);
  result.add({std::string(collectives::finishes.id),
              doubt.empty() ? Verdict::pass : Verdict::inconclusive,
              "a whole run, whose figures agree",
              doubt.empty() ? "the log is whole, and each figure follows from the others" : doubt});
  if (!doubt.empty()) return;

  for (auto& cell : run.cells) {
    if (factor && cell.algbw && !cell.busbw) cell.busbw = *cell.algbw * *factor;
  }
  const auto rows = std::ranges::count(run.cells, run.cells.front().half, &BenchmarkCell::half);
  result.metrics["rows"] = metric(exactly(rows), "rows");
  result.metrics["size"] = {largest_cell(run).size, "B"};
  if (factor) result.metrics["factor"] = {*factor, "times"};
  if (is_collective) {
    judge_collective(run, facts, result);
  } else {
    judge_perftest(run, facts, result);
  }
  const bool has_limit = facts.min_busbw || facts.min_bandwidth || facts.max_latency;
  if (has_limit && std::ranges::count(result.findings, no_limit, &Finding::expected) != 0) {
    const auto* own = is_collective             ? "min-busbw"
                      : run.cells.front().algbw ? "min-bandwidth"
                                                : "max-latency";
    result.conclude(Verdict::inconclusive,
                    fmt::format("none of the limits applies to it: set {}", own));
  }
}

}  // namespace wireproof
