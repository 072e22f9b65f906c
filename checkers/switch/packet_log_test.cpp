#include "checkers/switch/packet_log.h"

#include "checkers/figures/statistics.h"
#include "harness/base/test_property.h"

namespace wireproof {
namespace {

constexpr Duration path_delay = 7us;

bool is_within(const Estimate& estimate, double truth) {
  return estimate.low <= truth + 1e-12 && truth <= estimate.high + 1e-12;
}

/// `leaves` gives the time at which a packet leaves the switch; nothing if it is dropped.
PacketLog log_through(std::uint32_t count, Duration interval,
                      const std::function<std::optional<Time>(Time)>& leaves) {
  PacketLog log;
  for (std::uint32_t i = 0; i < count; ++i) {
    log.sent.push_back({Time(i * interval)});
    if (const auto time = leaves(log.sent.back().time))
      log.arrived.push_back({.time = *time + path_delay, .sequence = i});
  }
  return log;
}

RC_GTEST_PROP(PacketLog, AnOutageLiesWithinItsEstimate, ()) {
  const Duration interval(any_in(1000, 100'000));
  const Time from(any_in(1, 100) * interval + Duration(any_in(0, 999)));
  const Duration length(any_in(interval.count(), 200 * interval.count()));
  const auto log = log_through(400, interval, [&](Time time) {
    return time >= from && time < from + length ? std::nullopt : std::optional(time);
  });
  const auto outage = longest_outage(log);
  RC_ASSERT(is_within(outage, to_seconds(length)) &&
            outage.uncertainty() <= to_seconds(interval) * 1.001);
}

TEST(PacketLog, AnOutageCanHideInAGapThatTheSenderLeft) {
  auto log = log_through(3, 1ms, [](Time time) { return time; });
  log.sent.back().time += 50ms;
  const auto outage = longest_outage(log);
  EXPECT_EQ(outage.low, 0);
  EXPECT_DOUBLE_EQ(outage.high, 0.051);
}

RC_GTEST_PROP(PacketLog, APauseLiesWithinItsEstimate, ()) {
  const Duration interval(any_in(10'000, 100'000));
  const Time cause(20 * interval);
  const auto from = cause + Duration(any_in(0L, 10 * interval.count()));
  const Duration length(any_in(5 * interval.count(), 200 * interval.count()));
  const auto log = log_through(400, interval, [&](Time time) {
    return time >= from ? std::max(time, from + length) : time;
  });
  const auto silence = longest_silence(log, cause, 0s).value();
  RC_ASSERT(is_within(silence.length, to_seconds(length)));
  RC_ASSERT(is_within(silence.start, to_seconds(from + path_delay - cause)));
}

RC_GTEST_PROP(PacketLog, AQueuesDepthLiesWithinItsEstimate, ()) {
  const auto depth = any_in(3, 100);
  const Duration service(any_in(20'000, 100'000));
  Time free;
  const auto log = log_through(300, service / any_in(2, 10), [&](Time time) -> std::optional<Time> {
    if (free - time > depth * service) return std::nullopt;
    return (free = std::max(free, time) + service);
  });
  RC_ASSERT(log.lost() != 0U && is_within(peak_backlog(log, 0s), depth));
}

TEST(PacketLog, PausesThatAreRenewedAreOneEpisode) {
  const BitRate speed{512e6};  // a quantum is a microsecond
  std::vector<ReceivedFrame> frames;
  for (const auto& [time, quanta] : {std::pair{0, 100}, {50, 100}, {120, 0}, {500, 100}}) {
    frames.push_back({.time = Time(time * 1us),
                      .frame = encode_pause({}, Pause::of(8, static_cast<std::uint16_t>(quanta)))});
  }
  const std::vector<const ReceivedFrame*> all{&frames[0], &frames[1], &frames[2], &frames[3]};
  const auto episodes = pause_episodes(all, 3, speed, 10us);
  ASSERT_EQ(episodes.size(), 2U);
  EXPECT_EQ(episodes[0].until, Time(120us));
  EXPECT_EQ(episodes[1].until, Time(600us));
  EXPECT_TRUE(pause_episodes(all, 2, speed, 10us).empty());
  frames.back().slack = 400us;
  EXPECT_EQ(pause_episodes(all, 3, speed, 10us).size(), 1U);
}

TEST(Statistics, MatchKnownValues) {
  const auto share = share_of(81, 263, usual_confidence);  // Newcombe's example
  EXPECT_NEAR(share.low, 0.2553, 1e-4);
  EXPECT_NEAR(share.high, 0.3662, 1e-4);
  EXPECT_DOUBLE_EQ(jain_index({8, 0, 0, 0}), 0.25);
  EXPECT_DOUBLE_EQ(worst_over_mean({3, 1}), 1.5);
}

}  // namespace
}  // namespace wireproof
