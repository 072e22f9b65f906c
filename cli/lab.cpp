#include "fixtures/labs/lab.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "cli/commands.h"
#include "harness/base/process.h"

namespace wireproof {

int lab_command(const LabArguments& arguments) {
  const auto& [name, assignments, command] = arguments;
  const auto testbed = built_in_testbed(name);
  if (!testbed || !testbed->lab_script) {
    std::vector<std::string> labs;
    for (const auto& other : built_in_testbeds()) {
      if (other.lab_script) labs.push_back(other.name);
    }
    throw InputError(
        fmt::format("no lab is called '{}'; the labs are: {}", name, fmt::join(labs, ", ")));
  }
  const auto options = Settings::from_options(assignments);
  const auto settings = load_testbed(name, options).settings;
  for (const auto& [key, value] : options.values()) {
    if (settings.values().contains(key) && key.starts_with("lab.")) continue;
    value.refuse("a lab takes only the lab.* settings of its testbed; give others to run");
  }
  enter_lab(*testbed, settings);
  execvp(command.front().c_str(), argument_pointers(command).data());
  throw InputError(fmt::format("cannot run {}: {}", command.front(), std::strerror(errno)));
}

}  // namespace wireproof
