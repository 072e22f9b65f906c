#pragma once

#include "harness/base/embedded.h"

namespace wireproof {

/// Those that CMakeLists.txt lists after EMBED.
EmbeddedFiles reports_files();

}  // namespace wireproof
