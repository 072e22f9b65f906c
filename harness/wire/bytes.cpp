#include "harness/wire/bytes.h"

namespace wireproof {

void append(Buffer& buffer, Bytes bytes) {
  buffer.insert(buffer.end(), bytes.begin(), bytes.end());
}

}  // namespace wireproof
