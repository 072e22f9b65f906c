#include "engine/dialogue/mrc/cwnd_gauge.h"

#include <utility>

namespace wireproof {
namespace {

/// A PSN window of 1,024 packets is not to be what stops the NIC.
constexpr std::uint32_t wide_mpr = 8;
constexpr int messages = 24;
constexpr std::uint32_t packets_per_message = 2048;
constexpr Duration longest_free_run = 10s;

}  // namespace

CwndGauge::CwndGauge(MrcDialogue& dialogue) : qp(dialogue, {.settings = {.peer_mpr = wide_mpr}}) {
  qp.tester.request_filter = [this](MrcDatagram& packet) {
    if (marks_ce) packet.outer().ecn = Ecn::ce;
    return true;
  };
  qp.tester.answer_filter = [this](MrcDatagram& packet) {
    packet.window_penalty = penalty;
    packet.restore_window = restores_window;
    if (holds_feedback_) held_feedback_.push_back(packet);
    return !holds_feedback_;
  };
  for (int message = 0; message < messages; ++message) qp.post_packets(packets_per_message);
}

void CwndGauge::release_feedback() {
  for (const auto& packet : std::exchange(held_feedback_, {})) qp.dialogue.send_packet(packet);
}

void CwndGauge::run_freely(std::size_t packets) {
  release_feedback();
  holds_feedback_ = false;
  const auto end = qp.tester.data.size() + packets;
  if (!qp.dialogue.await([&] { return qp.tester.data.size() >= end; }, longest_free_run))
    throw Inconclusive("the transfer that shows the window has stopped");
  holds_feedback_ = true;
}

std::size_t CwndGauge::measure() {
  qp.await_standstill();
  const auto before = qp.tester.data.size();
  release_feedback();
  // A transfer that has ended or died would otherwise look like a window that has shrunk.
  if (!qp.dialogue.await([&] { return qp.tester.data.size() > before; }))
    throw Inconclusive("the transfer that shows the window has stopped");
  qp.await_standstill();
  return qp.tester.data.size() - before;
}

}  // namespace wireproof
