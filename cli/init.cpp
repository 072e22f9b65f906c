#include <cstring>
#include <filesystem>

#include "cli/commands.h"
#include "cli/results_folder.h"
#include "harness/base/embedded.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "reports/text.h"

namespace wireproof {

EmbeddedFiles cli_files();

int init_command(const std::string& file, const std::string& kind) {
  const auto text = embedded_text(cli_files(), "examples/" + kind + ".yaml");
  if (file == "-") {
    say(text);
    return 0;
  }
  std::error_code reported_below;
  std::filesystem::create_directories(std::filesystem::path(file).parent_path(), reported_below);
  auto* made = std::fopen(file.c_str(), "wx");
  if (made == nullptr) throw InputError("cannot make " + file + ": " + std::strerror(errno));
  const bool written = std::fputs(text.c_str(), made) >= 0;
  check_call(std::fclose(made) == 0 && written ? 0 : -1, "write " + file);
  const auto path = file.find_first_of("./") == std::string::npos ? "./" + file : file;
  say(printable("Wrote " + file + ". Put in your own ports and devices, and then run:\n" +
                "  wireproof doctor --testbed " + shell_quote(path) + "\n"));
  return 0;
}

}  // namespace wireproof
