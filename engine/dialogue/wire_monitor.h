#pragma once

#include "checkers/mrc/mrc_checker.h"
#include "checkers/roce/roce_checker.h"
#include "engine/core/attempt.h"
#include "engine/dialogue/nic_site.h"

namespace wireproof {

/// Shows every frame of a live RoCE or MRC case to the checkers that also judge captures, and
/// keeps the latest frames for the ladder diagrams of the case's findings.
class WireMonitor {
 public:
  /// Names the NICs as the devices under test, and has the report show one pass for each
  /// requirement. Throws MissingCapability if a NIC lacks what the testbed declares.
  WireMonitor(Attempt& attempt, const std::vector<const NicSite*>& nics);

  /// While this is false the checkers can only object, as they do in a user's script.
  bool checkers_can_pass = true;

  RoceChecker& roce() { return roce_; }
  MrcChecker& mrc() { return mrc_; }
  /// Has the checkers follow the packets from this port's addresses without judging them.
  void exempt(const PortConfig& tester_port);

  /// Shows a frame to the checkers, and returns the number by which a finding can cite it.
  /// `trimmed` says that the frame has the DSCP of a trimmed packet.
  std::size_t record(Bytes frame, Time time, bool trimmed = false);
  std::size_t last_frame() const { return frames_; }
  /// Notes in the ladder what the tester did to the latest frame. `text` must be a literal.
  void remark(const char* text) { roce_.trail().remark(text); }

  /// Hands a finding of the case's own to the attempt. Its frames are numbers that `record`
  /// returned. Unless it passes, it gets a ladder of the frames between `ends` around the last one.
  void add(Finding finding, const Ends& ends = {}, Basis basis = Basis::exchange);

  /// Hands the checkers' findings and totals to the attempt. Call it once, after the last frame.
  void conclude();

 private:
  Attempt& attempt_;
  RoceChecker roce_;
  MrcChecker mrc_;
  bool speaks_mrc_;
  std::size_t frames_ = 0;
};

}  // namespace wireproof
