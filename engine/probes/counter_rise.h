#pragma once

#include "engine/probes/switch_fixture.h"

namespace wireproof {

/// Returns the present counters of the device's interfaces, once they show all that came before.
std::map<std::string, LinkCounters> fresh_counters(Loop& loop, Device& device,
                                                   const std::vector<std::string>& interfaces);

/// Follows one counter of the switch's interface towards a tester port.
class CounterRise {
 public:
  CounterRise(SwitchFixture& test, const std::string& role, std::string counter);
  /// Returns how far it has risen, or nothing if the switch has no such counter.
  std::optional<std::uint64_t> read() const;

 private:
  std::optional<std::uint64_t> value() const;

  SwitchFixture& test_;
  std::string interface_;
  std::string counter_;
  std::optional<std::uint64_t> before_;
};

}  // namespace wireproof
