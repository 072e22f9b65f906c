#pragma once

#include "harness/base/embedded.h"

namespace wireproof {

/// Returns the Python sources that CMakeLists.txt compiles into the engine.
EmbeddedFiles engine_files();

}  // namespace wireproof
