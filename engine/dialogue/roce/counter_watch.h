#pragma once

#include "engine/dialogue/roce/dialogue.h"

namespace wireproof {

/// Holds a NIC's counter for an event against what the wire showed.
class CounterWatch {
 public:
  /// Reads the counter, if the testbed names one for `event`.
  CounterWatch(Dialogue& dialogue, const std::string& event);

  /// Adds a finding, which is `skip` if there is no counter.
  void expect_rise(Connection& qp, std::uint64_t count, Rule rule) const;

 private:
  std::uint64_t read() const;

  Dialogue& dialogue_;
  std::string event_;
  std::string name_;
  std::uint64_t before_ = 0;
};

}  // namespace wireproof
