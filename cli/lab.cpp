#include "fixtures/labs/lab.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "cli/commands.h"
#include "harness/base/process.h"

namespace wireproof {

int lab_command(const std::string& name, const std::vector<std::string>& command) {
  const auto testbed = built_in_testbed(name);
  if (!testbed || !testbed->lab_script) {
    std::vector<std::string> labs;
    for (const auto& other : built_in_testbeds()) {
      if (other.lab_script) labs.push_back(other.name);
    }
    throw InputError(
        fmt::format("no lab is called '{}'; the labs are: {}", name, fmt::join(labs, ", ")));
  }
  enter_lab(*testbed);
  execvp(command.front().c_str(), argument_pointers(command).data());
  throw InputError(fmt::format("cannot run {}: {}", command.front(), std::strerror(errno)));
}

}  // namespace wireproof
