#pragma once

#include <deque>
#include <set>

#include "harness/run/rig.h"

namespace wireproof {

/// Waits for the links of many ports and finds their next hops, all at once. A dead port then costs
/// one timeout however many streams use it, and the others can still be tested.
class NextHops {
 public:
  struct Path {
    const PortConfig* from = nullptr;
    const PortConfig* to = nullptr;
    IpAddress destination;  ///< It is that of the outermost IP header.
  };

  NextHops(const Rig& rig, const std::vector<Path>& paths);

  /// Returns why nothing can be sent along the path, as in "the tester port b had no link", or "".
  std::string obstacle(const Path& path) const;
  /// Returns the MAC address to which the path's frames go. It is all zeros behind an obstacle.
  Mac mac(const Path& path) const;

 private:
  using Question = std::pair<const PortConfig*, IpAddress>;

  void await_links(const std::vector<Path>& paths);
  /// Asks each port's next open question, and returns whether any was answered.
  bool ask_round(std::map<const PortConfig*, std::deque<IpAddress>>& open);

  const Rig& rig_;
  std::set<const PortConfig*> unlinked_;
  std::map<Question, Mac> answers_;
};

}  // namespace wireproof
