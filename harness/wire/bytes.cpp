#include "harness/wire/bytes.h"

#include <cstring>

namespace wireproof {

void append(Buffer& buffer, Bytes bytes) {
  buffer.insert(buffer.end(), bytes.begin(), bytes.end());
}

Bytes from_first(Bytes bytes, Bytes part) {
  if (bytes.empty()) return {};
  const auto* found = memmem(bytes.data(), bytes.size(), part.data(), part.size());
  return found == nullptr ? Bytes()
                          : bytes.subspan(static_cast<const std::uint8_t*>(found) - bytes.data());
}

}  // namespace wireproof
