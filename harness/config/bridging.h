#pragma once

#include "harness/config/node.h"
#include "harness/config/testbed.h"

namespace wireproof {

/// Reads the entries of `vlans` into a testbed that has its ports. Throws InputError.
void read_vlans(const std::vector<Node>& entries, Testbed& testbed);
/// Reads the entries of `lags` into a testbed that has its links. Throws InputError.
void read_lags(const std::vector<Node>& entries, Testbed& testbed);

}  // namespace wireproof
