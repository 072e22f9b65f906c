#include <clocale>
#include <filesystem>

#include "cli/commands.h"
#include "cli/results_folder.h"
#include "harness/base/files.h"
#include "harness/base/nearest.h"
#include "harness/run/gate.h"
#include "reports/bundle.h"
#include "reports/folder.h"
#include "reports/text.h"

namespace wireproof {
namespace {

std::vector<CaseResult> cases_to_pack(const RunResult& run, const std::vector<std::string>& named) {
  std::vector<std::string> ids;
  std::vector<CaseResult> chosen;
  for (const auto& result : run.cases) {
    ids.push_back(result.id);
    const auto names_it = [&](const std::string& name) { return names_case(name, result.id); };
    const bool objects = result.verdict == Verdict::fail || result.verdict == Verdict::warn;
    if (std::ranges::count(named, result.id) != 0 ||
        (objects && (named.empty() || std::ranges::any_of(named, names_it))))
      chosen.push_back(result);
  }
  for (const auto& name : named) {
    if (std::ranges::none_of(ids,
                             [&](const auto& id) { return id == name || names_case(name, id); }))
      throw InputError("the run has no case '" + name + "'" + nearest_hint(name, ids));
  }
  if (chosen.empty())
    throw InputError("no case failed or warned; to pack another, give its whole id");
  return chosen;
}

}  // namespace

int pack_command(const PackArguments& arguments) {
  namespace fs = std::filesystem;
  const fs::path file = results_file(arguments.results);
  const auto run = read_results(file);
  const auto out =
      arguments.out.empty() ? file.parent_path() / "findings.zip" : fs::path(arguments.out);
  if (out.extension() != ".zip" || out.stem().string().starts_with('.'))
    throw InputError("--out must be NAME.zip");
  const auto bundle = vendor_bundle(run, cases_to_pack(run, arguments.cases), file.parent_path());
  if (out.has_parent_path()) fs::create_directories(out.parent_path());
  std::setlocale(LC_CTYPE, "C.UTF-8");  // for the names in the archive
  write_file(out, encode_zip(bundle, out.stem()));
  auto text = out.string() + " holds:\n";
  for (const auto& entry : bundle) text += "  " + entry.first + "\n";
  say(printable(text));
  return 0;
}

}  // namespace wireproof
