#pragma once

#include "checkers/switch/link_health.h"

namespace wireproof {

/// An interface of a device, with its counters and what it is cabled to.
struct CountedInterface {
  std::string device;
  std::string name;
  InterfaceRecord record;
  std::string tester_port;  ///< It is empty unless a tester port is at the far end.
  std::string link;         ///< It is empty unless a declared link ends here.
};

/// Says in whole sentences on which links and devices the counters lose packets, and which drop
/// counters rose. The tester's ports sent `missing` more frames than they received. A place is
/// named only if its own shortfall fits that number. It returns "" if the counters show nothing.
std::string locate_loss(const std::vector<CountedInterface>& interfaces, double missing);

}  // namespace wireproof
