#include "cli/results_folder.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <filesystem>

#include "harness/base/errors.h"
#include "harness/base/secrets.h"

namespace wireproof {
namespace {

namespace fs = std::filesystem;

std::tm utc_now() { return fmt::gmtime(std::time(nullptr)); }

fs::path new_folder() {
  fs::create_directory("results");
  const auto stem = fmt::format("results/{:%Y%m%d-%H%M%S}", utc_now());
  auto path = stem;
  for (int n = 2; !fs::create_directory(path); ++n) path = fmt::format("{}-{}", stem, n);
  return path;
}

}  // namespace

RunResult begin_run(const std::vector<std::string>& command_line) {
  return {.version = WIREPROOF_VERSION,
          .started = fmt::format("{:%FT%TZ}", utc_now()),
          .command = without_secrets(shell_command(command_line))};
}

std::string today() { return fmt::format("{:%F}", utc_now()); }

std::string make_results_folder(const std::string& out) {
  try {
    const auto folder = out.empty() ? new_folder() : fs::path(out);
    fs::create_directories(folder / "evidence");
    return folder.has_filename() ? folder : folder.parent_path();
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot make the results folder {}: {}; choose another with --out",
                                 error.path1().string(), error.code().message()));
  }
}

void say(const std::string& text) {
  std::fputs(without_secrets(text).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace wireproof
