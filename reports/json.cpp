#include "reports/json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/errors.h"

namespace wireproof {

using Json = nlohmann::json;

void to_json(Json& json, Verdict verdict) { json = name(verdict); }

void from_json(const Json& json, Verdict& verdict) {
  const auto known = verdict_named(json.get<std::string>());
  if (!known) throw InputError(json.dump() + " is not a verdict");
  verdict = *known;
}

void to_json(Json& json, const Metric& figure) {
  json = {{"value", figure.value}, {"unit", figure.unit}, {"uncertainty", figure.uncertainty}};
  if (figure.samples == 1) return;
  json.update({{"samples", figure.samples}, {"least", figure.least}, {"most", figure.most}});
}

void from_json(const Json& json, Metric& figure) {
  figure = {json.at("value"), json.at("unit"), json.at("uncertainty")};
  if (!json.contains("samples")) return;
  json.at("samples").get_to(figure.samples);
  json.at("least").get_to(figure.least);
  json.at("most").get_to(figure.most);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Series, label, x, y, low, high, until)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Chart, title, x_unit, y_unit, series, bars)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceRecord, name, model, firmware)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunCheck, id, verdict, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LadderRow, frame, time, from, to, text, note)
// A key that a stored file lacks takes its default, so that keys can be added.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Finding, requirement, verdict, expected, observed,
                                                frames, ladder, evidence_file, waiver)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ChangeTimes, sent, confirmed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RatePlot, start, step, offered, delivered)
void to_json(Json& json, const Count& count) { json = count.value; }
void from_json(const Json& json, Count& count) { count += json.get<std::uint64_t>(); }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Totals, frames, retransmitted, naks)

void to_json(Json& json, const FaultRecord& fault) {
  json = {{"label", fault.label},
          {"applied", fault.applied},
          {"metrics", fault.metrics},
          {"plot", fault.plot}};
  if (fault.undone) json["undone"] = *fault.undone;
}

void from_json(const Json& json, FaultRecord& fault) {
  json.at("label").get_to(fault.label);
  json.at("applied").get_to(fault.applied);
  json.at("metrics").get_to(fault.metrics);
  json.at("plot").get_to(fault.plot);
  if (json.contains("undone")) fault.undone = json["undone"].get<ChangeTimes>();
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CaseResult, id, title, verdict, reason, duration,
                                                findings, metrics, main_metrics, faults, notes,
                                                settings, capture_file, evidence_file, rerun,
                                                concluded, devices, charts, rounds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunResult, version, started, command, testbed,
                                                evidence, seed, totals, cases, devices, checks,
                                                time_noise, clock, left_out)

namespace {

constexpr int format = 1;
constexpr int deepest = 32;

bool refuse_deep_nesting(int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
  if (depth > deepest) throw InputError("nested too deeply");
  return true;
}

}  // namespace

std::string encode_json(const RunResult& run) {
  Json json = run;
  json["format"] = format;
  json["verdict"] = run.verdict();
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

RunResult decode_json(const std::string& text, const std::string& source) {
  try {
    const auto json = Json::parse(text, refuse_deep_nesting);
    if (json.at("format") != format) {
      throw InputError(
          fmt::format("this release reads format {}, not {:.20}", format, json["format"].dump()));
    }
    for (const auto* key : {"evidence", "cases"}) json.at(key);
    return json.get<RunResult>();
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: not a wireproof result: {}", source, error.what()));
  }
}

}  // namespace wireproof
