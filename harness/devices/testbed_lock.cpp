#include "harness/devices/testbed_lock.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

/// A child of a run that was just killed keeps that run's locks until it has started its program.
constexpr unsigned most_tries = 20;
constexpr std::chrono::milliseconds time_between_tries{50};

int open_lock_file(const std::filesystem::path& folder) {
  constexpr mode_t for_all_users = 0666;
  std::error_code reported_by_open;
  std::filesystem::create_directories(folder, reported_by_open);
  const auto path = folder / "devices.lock";
  const int made = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, for_all_users);
  if (made < 0) return errno == EEXIST ? open(path.c_str(), O_RDWR | O_CLOEXEC) : made;
  fchmod(made, for_all_users);  // The folder's permissions decide who may use it, not one umask.
  return made;
}

}  // namespace

TestbedLock::TestbedLock(const std::string& state_folder,
                         const std::map<std::string, std::string>& parts)
    : file_(open_lock_file(state_folder), "open the lock in " + state_folder) {
  for (const auto& [id, words] : parts) {
    for (unsigned tries = 1; !take(id); ++tries) {
      if (errno != EAGAIN && errno != EACCES && errno != EADDRINUSE)
        check_call(-1, "lock " + words);
      if (tries == most_tries) throw TesterError("another run holds the testbed: it uses " + words);
      std::this_thread::sleep_for(time_between_tries);
    }
  }
}

bool TestbedLock::take(const std::string& id) {
  // Each id stands for one byte of the file, which stays empty.
  const auto offset = static_cast<off_t>(std::stoull(id, nullptr, 16) >> 2);
  using ByteLock = struct flock;
  const ByteLock byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  if (fcntl(file_.get(), F_OFD_SETLK, &byte) != 0) return false;
  // An abstract address is a name that one process of a host holds. Nothing listens on it.
  sockaddr_un address{.sun_family = AF_UNIX};
  ("wireproof/" + id).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const auto& holder =
      sockets_.emplace_back(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  return bind(holder.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

}  // namespace wireproof
