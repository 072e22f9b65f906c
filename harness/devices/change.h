#pragma once

#include "harness/base/time.h"

namespace wireproof {

/// A change happened after its command was sent and before its effect was confirmed.
struct Change {
  Time sent;
  Time confirmed;
};

}  // namespace wireproof
