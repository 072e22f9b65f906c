#pragma once

#include <optional>
#include <string>

#include "harness/devices/nic.h"

namespace wireproof {

/// Returns a clause that names the first byte in which `found` differs from `wanted`, with both
/// values, or nothing if they agree. `offset` is the number of the first byte of both.
std::optional<std::string> first_difference(Bytes wanted, Bytes found, std::size_t offset = 0);

/// Does the same for the first `size` bytes of a queue pair's memory, which should hold
/// `memory_pattern(seed)`. The host compares them, so that they need not cross the network.
std::optional<std::string> first_difference_from_pattern(Nic& host, std::uint32_t qp,
                                                         std::uint32_t size, std::uint32_t seed);

}  // namespace wireproof
