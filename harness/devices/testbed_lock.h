#pragma once

#include "harness/base/files.h"
#include "harness/config/testbed.h"

namespace wireproof {

/// Where the testbed's journal is kept. Throws InputError if there is no place for it.
std::string journal_path(const Testbed& testbed);

/// Keeps other runs off a testbed: those of any user of this host, and those of any host that
/// shares the journal's folder. The kernel releases it however the process ends.
class TestbedLock {
 public:
  /// Throws TesterError if another run holds the testbed.
  explicit TestbedLock(const Testbed& testbed);

 private:
  Descriptor file_;
  Descriptor socket_;
};

}  // namespace wireproof
