#pragma once

#include <string>

#include "harness/results/evidence.h"

namespace wireproof {

/// A pcapng file with named interfaces and packet comments, which libpcap cannot write.
/// `epoch` is the time since 1970 at which the frames' clock read zero.
std::string encode_pcapng(const Evidence& evidence, Duration epoch);

}  // namespace wireproof
