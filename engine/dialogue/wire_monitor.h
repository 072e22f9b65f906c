#pragma once

#include <deque>

#include "checkers/mrc/mrc_checker.h"
#include "checkers/roce/roce_checker.h"
#include "engine/core/attempt.h"
#include "engine/dialogue/nic_site.h"

namespace wireproof {

/// What a monitor must know of its NICs, and of its place among the lanes of a wire.
struct MonitorSetup {
  bool selective_repeat = false;
  std::optional<std::uint16_t> mrc_port;  ///< It is empty if the NICs speak RoCE.
  std::optional<std::uint32_t> mrc_pmtu;  ///< It is set if every MRC connection is given this one.
  /// Without this the checkers get only the headers of long frames.
  bool reads_payloads = true;
  std::size_t lane = 0;
  std::size_t lanes = 1;
};

/// Names the NICs as the devices under test, and returns the setup for their monitor. Throws
/// MissingCapability if a NIC lacks what the testbed declares.
MonitorSetup put_under_test(Attempt& attempt, const std::vector<const NicSite*>& nics);
/// Does the same for the two NICs at the ends of a wire, where `tester.read-payloads` applies.
MonitorSetup put_pair_under_test(Attempt& attempt, const NicSite& near, const NicSite& far);

/// Shows every frame of a live RoCE or MRC case to the checkers that also judge captures, and
/// keeps the latest frames for the ladder diagrams of the case's findings.
class alignas(cache_line_size) WireMonitor {
 public:
  /// Has the report show one pass for each requirement.
  WireMonitor(Attempt& attempt, const MonitorSetup& setup);

  /// While this is false the checkers can only object, as they do in a user's script.
  bool checkers_can_pass = true;

  RoceChecker& roce() { return roce_; }
  MrcChecker& mrc() { return mrc_; }
  /// Has the checkers follow the packets from this port's addresses without judging them.
  void exempt(const PortConfig& tester_port);

  /// Shows a frame to the checkers, and returns the number by which a finding can cite it.
  /// `trimmed` says that the frame has the DSCP of a trimmed packet.
  std::size_t record(Bytes frame, Time time, bool trimmed = false);
  /// Returns what the checkers may read of the frame, which is only its first `headers_size` bytes
  /// if payloads are not read. Decode that, and then call `record_shown`.
  NetworkPacket& show(Bytes frame, std::size_t headers_size) {
    const auto size = setup_.reads_payloads ? frame.size() : std::min(frame.size(), headers_size);
    const auto content = content_of(frame.first(size));
    shown_.type = content.type;
    // GCC 12 would copy the whole span by way of the stack.
    shown_.payload = {content.payload.data(), content.payload.size()};
    shown_.ethernet = frame.first(size);
    shown_.most_cut = frame.size() - size;
    return shown_;
  }
  /// Records the frame that was shown last, which `roce()` has decoded.
  std::size_t record_shown(Time time) {
    const auto number = next_frame();
    roce_.add_decoded(number, time, shown_);
    return number;
  }
  /// Records the frame that was shown last, which the caller has decoded as MRC.
  std::size_t record_shown(const MrcView& view, Time time) {
    const auto number = next_frame();
    if (!mrc_.add(number, time, shown_, view)) roce_.add(number, time, shown_);
    return number;
  }
  std::size_t last_frame() const { return last_frame_; }
  /// Notes in the ladder what the tester did to the latest frame. `text` must be a literal.
  void remark(const char* text) { roce_.trail().remark(text); }

  /// Hands a finding of the case's own to the attempt. Its frames are numbers that `record`
  /// returned. Unless it passes, it gets a ladder of the frames between `ends` around the last one.
  void add(Finding finding, const Ends& ends = {}, Basis basis = Basis::exchange);

  /// Hands the checkers' findings and totals to the attempt. Call it once, after the last frame.
  void conclude();

 private:
  /// The lanes of a wire take turns with the numbers, so that no two frames have the same.
  std::size_t next_frame() {
    return last_frame_ = std::exchange(next_frame_, next_frame_ + setup_.lanes);
  }

  Attempt& attempt_;
  MonitorSetup setup_;
  RoceChecker roce_;
  MrcChecker mrc_;
  NetworkPacket shown_;
  std::size_t next_frame_ = setup_.lane + 1;
  std::size_t last_frame_ = 0;
};

/// Makes a monitor for each lane of a wire.
std::deque<WireMonitor> monitors_for_lanes(Attempt& attempt, MonitorSetup setup, std::size_t lanes);

}  // namespace wireproof
