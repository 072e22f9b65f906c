#pragma once

#include "harness/config/node.h"

namespace wireproof {

/// Checks a document against the container `kind` of the YANG module wireproof-`kind`, and
/// returns it with the defaults filled in and a lone value made a list where one is due.
/// Throws InputError with the place, the mistake and the nearest valid name.
Node validate(const Node& document, const std::string& kind);

}  // namespace wireproof
