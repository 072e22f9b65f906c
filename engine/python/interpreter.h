#pragma once

#include <functional>
#include <string>

#include "harness/wire/bytes.h"

namespace wireproof {

// Python starts on the first call that needs it.

class ScriptCase;

/// Runs the function `run(t)` of a Python source. An exception becomes a TesterError with its
/// traceback.
void run_script(ScriptCase& test, const std::string& source, const std::string& path);

struct ScapyPacket {
  Buffer bytes;  ///< from the IP header on
  /// The first bit and the width of a field such as "BTH.psn". Throws InputError.
  std::function<std::pair<std::size_t, std::size_t>(const std::string&)> locate;
};

/// The variable `packet` of a Python source. Throws InputError.
ScapyPacket packet_of_script(const std::string& source, const std::string& path);
ScapyPacket packet_of_bytes(const Buffer& bytes);

}  // namespace wireproof
