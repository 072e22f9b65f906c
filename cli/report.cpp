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
  // If the file is a link, its evidence lies beside its target, which may be in the folder itself.
  const auto home = fs::is_symlink(file) ? fs::weakly_canonical(file).parent_path() : source;
  const bool is_in_folder =
      fs::equivalent(source, folder) || fs::equivalent(home, folder) || is_results_of(file, folder);
  if (!is_in_folder) {
    // The folder must not go on holding another run's results beside these reports.
    remove_reports(folder);
    fs::copy(file, fs::path(folder) / "results.json");
    if (fs::is_directory(home / "evidence")) {
      fs::copy(home / "evidence", fs::path(folder) / "evidence",
               fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    }
  }
  render_reports(run, folder);
  for (const auto& result : run.cases) say(case_lines(result));
  say(summary_lines(run, folder + "/report.html"));
  return 0;
}

}  // namespace wireproof
