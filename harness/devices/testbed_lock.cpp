#include "harness/devices/testbed_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

namespace wireproof {
namespace {

std::filesystem::path state_folder(const Testbed& testbed) {
  if (!testbed.tester.state_folder.empty()) return testbed.tester.state_folder;
  for (const auto& [variable, below] : {std::pair{"WIREPROOF_STATE", ""},
                                        {"XDG_STATE_HOME", "wireproof"},
                                        {"HOME", ".local/state/wireproof"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return std::filesystem::path(value) / below;
  }
  throw InputError("HOME is not set; name a folder for the undo journal in tester.state-folder");
}

std::string lock_path(const Testbed& testbed) {
  const auto folder = state_folder(testbed);
  std::error_code reported_by_open;
  std::filesystem::create_directories(folder, reported_by_open);
  return folder / (testbed.name + ".lock");
}

}  // namespace

std::string journal_path(const Testbed& testbed) {
  return state_folder(testbed) / (testbed.name + ".journal");
}

TestbedLock::TestbedLock(const Testbed& testbed)
    : file_(open(lock_path(testbed).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
            "open " + lock_path(testbed)),
      socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket") {
  // An abstract address is a name that one process of a host holds. Nothing listens on it.
  sockaddr_un address{.sun_family = AF_UNIX};
  ("wireproof/" + testbed.name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  if (flock(file_.get(), LOCK_EX | LOCK_NB) == 0 &&
      bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return;
  }
  if (errno != EWOULDBLOCK && errno != EADDRINUSE) check_call(-1, "lock the testbed");
  throw TesterError(fmt::format("another run holds the testbed {}", testbed.name));
}

}  // namespace wireproof
