#include "engine/dialogue/memory_difference.h"

#include <fmt/core.h>

#include <algorithm>

namespace wireproof {

std::optional<std::string> first_difference(Bytes wanted, Bytes found, std::size_t offset) {
  const auto [wanted_byte, found_byte] = std::ranges::mismatch(wanted, found);
  if (wanted_byte != wanted.end() && found_byte != found.end()) {
    const auto index = offset + static_cast<std::size_t>(found_byte - found.begin());
    return fmt::format("byte {} is {:#04x} in place of {:#04x}", index, *found_byte, *wanted_byte);
  }
  if (wanted.size() == found.size()) return std::nullopt;
  return fmt::format("there are {} bytes in place of {}", found.size(), wanted.size());
}

std::optional<std::string> first_difference_from_pattern(Nic& host, std::uint32_t qp,
                                                         std::uint32_t size, std::uint32_t seed) {
  const auto index = static_cast<std::uint32_t>(host.compare({qp, 0, size}, seed));
  if (index == size) return std::nullopt;
  const auto pattern = memory_pattern(seed, index + 1);
  const auto found = host.read({qp, index, 1});
  return first_difference(Bytes(pattern).last(1), found, index)
      .value_or(fmt::format("byte {} was still wrong after the transfer had completed", index));
}

}  // namespace wireproof
