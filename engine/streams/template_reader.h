#pragma once

#include <memory>

#include "harness/config/node.h"
#include "harness/wire/streams/stream_template.h"

namespace wireproof {

/// Reads a stream's `template`, whose file is named from the folder of the scenario. Python starts
/// only for a script, or for a field that is given by name. Throws InputError.
std::shared_ptr<const StreamTemplate> read_template(const Node& node);

}  // namespace wireproof
