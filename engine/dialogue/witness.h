#pragma once

#include "checkers/mrc/mrc_checker.h"
#include "checkers/roce/roce_checker.h"
#include "engine/dialogue/nic_site.h"
#include "harness/run/case.h"

namespace wireproof {

/// Sees every frame of a live RoCE or MRC case, holds it to the rules that a capture can show, and
/// gathers the case's own findings beside those.
class Witness {
 public:
  /// `listed` are the requirements that the case is about. Others are reported only if broken.
  Witness(CaseContext& context, const std::vector<const NicSite*>& nics,
          std::vector<std::string> listed);

  RoceChecker& checker() { return checker_; }
  MrcChecker& mrc() { return mrc_; }
  /// Returns the frame's number. `trimmed`: it has a trim's DSCP.
  std::size_t record(Bytes frame, Time time, bool trimmed = false);
  std::size_t last_frame() const { return frames_; }

  /// Unless it passes, the finding gets the frames to `ends` around those that it cites.
  void add(Finding finding, const Ends& ends = {});
  /// For a way in which the tester fell short.
  void doubt(const std::string& why) { doubt_ = why; }

  /// The same, where it can explain a failure and takes nothing from a pass.
  void doubt_failures(const std::string& why) { excuse_ = why; }

  /// Puts all into the case's result. If the tester lost frames, nothing is decided.
  void conclude();

 private:
  std::vector<CitedFinding> merged_findings();

  CaseContext& context_;
  std::vector<const PortConfig*> ports_;
  std::vector<PortLosses> losses_before_;
  std::vector<std::string> listed_;
  RoceChecker checker_;
  MrcChecker mrc_;
  bool speaks_mrc_;
  std::size_t frames_ = 0;
  std::vector<CitedFinding> findings_;
  std::string doubt_;
  std::string excuse_;
};

}  // namespace wireproof
