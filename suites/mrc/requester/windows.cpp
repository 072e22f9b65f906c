#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_requester.h"

namespace wireproof {
namespace {

/// How far beyond cack it sends once packet `frozen` stays lost. SACKs state `mpr`, if one is
/// given.
std::int64_t reach_beyond(ToRequester& qp, std::int64_t frozen,
                          std::optional<std::uint8_t> mpr = {}) {
  qp.box.passes_in = [&qp, frozen](MrcDatagram& packet) { return !qp.is_packet(packet, frozen); };
  qp.box.passes_out = [mpr](MrcDatagram& packet) {
    packet.mpr = mpr.value_or(packet.mpr);
    return true;
  };
  for (int message = 0; message < (qp.t.has_host() ? 2 : 1); ++message) qp.post_packets(2048);
  qp.await_standstill();
  return qp.highest_index() - (frozen - 1);
}

void expect_within(ToRequester& qp, const Requirement& rule, std::int64_t reach,
                   std::int64_t window) {
  const auto observed = fmt::format("it sent up to cack + {}", reach);
  if (reach < window)
    return qp.add(rule, Verdict::skip, "the window to be what stops it", observed);
  if (reach <= window + 1) qp.t.infer(Disputed::window_edge, reach > window);
  qp.require(rule, reach <= window + 1, fmt::format("nothing beyond cack + {}", window), observed);
}

void window_stops_it(MrcDialogue& t) {
  ToRequester qp(t, t.has_host() ? MrcOptions{.settings = {.peer_mpr = 1}} : MrcOptions());
  expect_within(qp, mrc::keeps_window, reach_beyond(qp, 16), qp.settings.peer_mpr * psns_per_mpr);
}

void static_window_stays(MrcDialogue& t) {
  t.need(t.has_host(), "with an agent");
  ToRequester plain(t);
  const auto usual = reach_beyond(plain, 16);
  t.need(usual > psns_per_mpr + 1, "that sends more than 128 PSNs beyond cack");
  ToRequester qp(t);
  const auto reach = reach_beyond(qp, 16, 1);
  qp.require(mrc::ignores_static_mpr, reach > psns_per_mpr + 1,
             fmt::format("cack + {}, as with an mpr of 0", usual),
             fmt::format("it sent up to cack + {}", reach));
}

void dynamic_window_shrinks(MrcDialogue& t) {
  t.need(t.offers("dynamic-mpr"), "that declares dynamic-mpr");
  ToRequester qp(t, {.settings = {.dynamic_mpr = true}});
  expect_within(qp, mrc::follows_mpr, reach_beyond(qp, 400, 1), psns_per_mpr);
}

void flight_is_bounded(MrcDialogue& t) {
  t.need(t.config.max_window.has_value(), "that declares its max-window");
  ToRequester qp(t, t.has_host() ? MrcOptions{.settings = {.peer_mpr = 8}} : MrcOptions());
  qp.box.passes_in = [](MrcDatagram& packet) { return !packet.is_data(); };
  qp.post_packets(1024);
  qp.await_standstill();
  const auto end = qp.box.data.front().moment.time + mrc_timeout(qp.settings.timeout) * 9 / 10;
  std::uint64_t bytes = 0;
  for (const auto& packet : qp.box.data)
    bytes += packet.moment.time < end ? nominal_size(packet.udp_length.value()) : 0;
  const auto most = *t.config.max_window + nominal_size(qp.box.data.front().udp_length.value());
  t.need(qp.shape.memory > most, "whose max-window is below the 512 KiB that the case posts");
  qp.require(mrc::bounds_flight, bytes <= most, fmt::format("at most {} bytes", most),
             fmt::format("{} bytes were sent with no feedback", bytes));
}

/// A long transfer, whose congestion window shows when the tester holds its feedback back.
class WindowGauge {
 public:
  explicit WindowGauge(MrcDialogue& t) : qp(t, {.settings = {.peer_mpr = 8}}) {
    qp.box.passes_in = [this](MrcDatagram& packet) {
      if (marks) packet.outer().ecn = Ecn::ce;
      return true;
    };
    qp.box.passes_out = [this](MrcDatagram& packet) {
      packet.window_penalty = penalty;
      packet.restore_window = restores;
      if (holding_) held_.push_back(packet);
      return !holding_;
    };
    for (int message = 0; message < 24; ++message) qp.post_packets(2048);
  }

  /// Lets this many packets be answered at once.
  void flow(std::size_t packets) {
    release();
    const auto end = qp.box.data.size() + packets;
    if (!qp.t.await([&] { return qp.box.data.size() >= end; }, 10s))
      throw Inconclusive("the transfer that shows the window has stopped");
    holding_ = true;
  }

  /// The packets that it sends on one release of the feedback. The hold is also a long delay.
  std::size_t measure() {
    qp.await_standstill();
    const auto before = qp.box.data.size();
    release();
    holding_ = true;
    qp.t.await([&] { return qp.box.data.size() > before; });
    qp.await_standstill();
    return qp.box.data.size() - before;
  }

  ToRequester qp;
  bool marks = false;
  std::uint8_t penalty = 0;
  bool restores = false;

 private:
  void release() {
    holding_ = false;
    for (const auto& packet : std::exchange(held_, {})) qp.t.link.send(packet);
  }

  bool holding_ = true;
  std::vector<MrcDatagram> held_;
};

std::string window_change(std::size_t from, std::size_t to) {
  return fmt::format("the window went from {} packets to {}", from, to);
}

void window_follows_congestion(MrcDialogue& t) {
  WindowGauge gauge(t);
  gauge.flow(500);
  const auto open = gauge.measure();
  gauge.marks = true;
  for (int round = 0; round < 5; ++round) gauge.measure();
  const auto shrunk = gauge.measure();
  gauge.qp.require(mrc::adapts_window, 4 * shrunk <= 3 * open,
                   "a smaller window after marks with delay", window_change(open, shrunk));
  gauge.marks = false;
  gauge.flow(3000);
  const auto grown = gauge.measure();
  gauge.qp.require(mrc::adapts_window, grown > shrunk + 1, "a larger window once they stop",
                   window_change(shrunk, grown));
}

void window_follows_the_penalty(MrcDialogue& t) {
  WindowGauge gauge(t);
  gauge.flow(500);
  const auto open = gauge.measure();
  gauge.penalty = 127;
  gauge.flow(3 * open);
  const auto shrunk = gauge.measure();
  gauge.penalty = 0;
  gauge.restores = true;
  gauge.flow(8);
  const auto restored = gauge.measure();
  gauge.qp.require(mrc::obeys_penalty, shrunk <= 4 && 2 * restored >= open,
                   "about one packet, and then the old window",
                   fmt::format("{}, and then {}", window_change(open, shrunk), restored));
}

}  // namespace

MrcCases mrc_window_cases() {
  using namespace mrc;
  return {{"mrc/requester/psn-window",
           "Nothing is sent beyond the PSN window",
           {keeps_window},
           window_stops_it},
          {"mrc/requester/static-mpr",
           "Without dynamic MPR a SACK does not change the window",
           {ignores_static_mpr},
           static_window_stays},
          {"mrc/requester/dynamic-mpr",
           "With dynamic MPR the window shrinks as it is told",
           {follows_mpr},
           dynamic_window_shrinks},
          {"mrc/requester/no-feedback",
           "Without feedback it sends one congestion window",
           {bounds_flight},
           flight_is_bounded},
          {"mrc/requester/congestion",
           "The window shrinks in congestion, and grows after it",
           {adapts_window},
           window_follows_congestion},
          {"mrc/requester/penalty",
           "The window follows the responder's flow control",
           {obeys_penalty},
           window_follows_the_penalty}};
}

}  // namespace wireproof
