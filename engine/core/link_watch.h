#pragma once

#include "harness/run/case.h"

namespace wireproof {

/// How closely the devices' link counters are watched during a case.
enum class LinkWatch {
  none,
  /// They are read before and after, and only a finding that objects is reported. This suits a
  /// case that times single packets.
  around,
  /// They are also polled each second, and every finding is reported. This suits streams.
  throughout,
};

/// Runs a case's `body`, and judges the devices' link counters over that time.
void watch_links(CaseContext& context, LinkWatch watch, const std::function<void()>& body);

}  // namespace wireproof
