#pragma once

#include "harness/base/embedded.h"

namespace wireproof {

/// Those that CMakeLists.txt lists after EMBED.
EmbeddedFiles suites_files();

}  // namespace wireproof
