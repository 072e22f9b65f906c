#pragma once

#include <stdexcept>
#include <string>

namespace wireproof {

/// Bad usage or a bad input file. Exit status 2.
struct InputError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The testbed lacks a role or capability that a case needs. Verdict `skip`.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A device lacks what the testbed declares it to have. Verdict `fail`.
struct MissingCapability : std::runtime_error {
  MissingCapability(const std::string& device, const std::string& capability,
                    const std::string& why)
      : runtime_error(device + " declares " + capability + ", but " + why) {}
};

/// The situation that a case is about could not be brought about. Verdict `inconclusive`.
struct Inconclusive : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The tester, or a command that it ran, broke. Verdict `error`.
struct TesterError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The lab is not as it was found. Verdict `error`, and the run stops.
struct RestoreError : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A signal asked the run to stop, or `request_stop` did, whose reason is then the message.
struct Interrupted : std::runtime_error {
  Interrupted();
};

}  // namespace wireproof
