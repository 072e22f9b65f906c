#pragma once

#include <list>
#include <map>
#include <string>

#include "harness/base/files.h"

namespace wireproof {

/// Keeps other runs off a testbed's devices and ports: those of any user of this host, and those of
/// any host that shares the state folder. The kernel releases it however the process ends.
class TestbedLock {
 public:
  /// `parts` gives the words for each device or port by its id, which is a `stable_hash`. Throws
  /// TesterError if another run holds one of them.
  TestbedLock(const std::string& state_folder, const std::map<std::string, std::string>& parts);

 private:
  bool take(const std::string& id);

  Descriptor file_;
  std::list<Descriptor> sockets_;
};

}  // namespace wireproof
