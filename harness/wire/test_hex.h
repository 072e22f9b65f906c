#pragma once

#include <string>

#include "harness/wire/bytes.h"

namespace wireproof {

inline Buffer from_hex(const std::string& digits) {
  Buffer bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoul(digits.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

}  // namespace wireproof
