#pragma once

#include "harness/base/time.h"

namespace wireproof {

/// A change happened after its command was sent and before its effect was confirmed.
struct Change {
  Time sent;
  Time confirmed;
};

/// A link came back, at least `soonest` and at most `latest` after its command acted.
struct Repair : Change {
  Duration soonest{};
  Duration latest{};
};

}  // namespace wireproof
