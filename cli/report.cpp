#include <filesystem>

#include "cli/commands.h"
#include "cli/results_folder.h"
#include "reports/folder.h"
#include "reports/terminal.h"

namespace wireproof {

int report_command(const std::string& results, const std::string& out) {
  namespace fs = std::filesystem;
  const fs::path file = results_file(results);
  const auto run = read_results(file);
  const auto source = file.has_parent_path() ? file.parent_path() : ".";
  const ResultsFolder held(out.empty() ? source.string() : out);
  const auto& folder = held.path();
  if (!fs::equivalent(source, folder)) {
    // The folder must not go on holding another run's results beside these reports.
    remove_reports(folder);
    fs::copy(file, fs::path(folder) / "results.json");
    if (fs::is_directory(source / "evidence")) {
      fs::copy(source / "evidence", fs::path(folder) / "evidence",
               fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    }
  }
  render_reports(run, folder);
  for (const auto& result : run.cases) say(case_lines(result));
  say(summary_lines(run, folder + "/report.html"));
  return 0;
}

}  // namespace wireproof
