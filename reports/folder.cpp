#include "reports/folder.h"

#include <filesystem>

#include "harness/base/files.h"
#include "reports/html.h"
#include "reports/json.h"
#include "reports/junit.h"

namespace wireproof {

void write_reports(const RunResult& run, const std::string& folder) {
  write_file(folder + "/results.json", encode_json(run));
  render_reports(run, folder);
}

void render_reports(const RunResult& run, const std::string& folder) {
  write_file(folder + "/junit.xml", encode_junit(run));
  write_file(folder + "/report.html", encode_html(run));
}

RunResult read_results(const std::string& file) {
  constexpr std::size_t largest = 256 << 20;
  return decode_json(read_file(file, largest), file);
}

}  // namespace wireproof
