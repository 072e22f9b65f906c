#pragma once

#include "engine/dialogue/mrc/to_requester.h"

namespace wireproof {

/// Runs a long transfer, and measures the NIC's congestion window (MRC 1.0 §8.3.1) by holding the
/// feedback back. What the NIC sends when all of that is released at once is one window.
class CwndGauge {
 public:
  explicit CwndGauge(MrcDialogue& dialogue);

  MrcToRequester qp;
  bool marks_ce = false;  ///< The tester's responder takes each packet for one with a CE mark.
  /// The tester's SACKs carry these two as rcv_cwnd_pen and restore_cwnd.
  std::uint8_t penalty = 0;
  bool restores_window = false;

  /// Answers this many packets without delay. Throws Inconclusive if the transfer stops.
  void run_freely(std::size_t packets);
  /// Returns the window in packets. To the NIC, the wait for its feedback is a long queueing delay.
  std::size_t measure();

 private:
  void release_feedback();

  bool holds_feedback_ = true;
  std::vector<MrcDatagram> held_feedback_;
};

}  // namespace wireproof
