#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "checkers/streams/citations.h"
#include "engine/streams/burst_fixture.h"
#include "harness/spec/queueing.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

/// The search ends when the longest burst without loss is known to this share.
constexpr double burst_resolution = 0.02;
/// RFC 2544 §26.4 asks for this many trials, of at least this length.
constexpr std::uint32_t full_repeats = 50;
constexpr Duration full_burst_trial = 2s;

/// Finds the longest burst that loses nothing. Its length is in frames from each sender, and its
/// size is in bytes from all of them. The senders have one rate.
class BurstSearch {
 public:
  BurstSearch(BurstFixture& test, Offer offer, Limit limit)
      : test_(test), offer_(std::move(offer)), limit_(std::move(limit)) {}

  void run() {
    // The longest burst is well above the limit, so that a switch which never loses can pass.
    const auto for_time = to_seconds(test_.settings.longest_burst) * frames_per_second();
    const auto for_limit = 2 * limit_.value.value_or(0) / size_of(1);
    try_length(std::ceil(std::max(for_time, for_limit)));
    while (lossy_traffic_ && lossy_ - clean_ > std::max(burst_resolution * clean_, 1.0)) {
      const auto middle = std::floor(std::sqrt(clean_ * lossy_));
      const auto first_guess = std::ceil(std::sqrt(lossy_));
      try_length(std::clamp(clean_ == 0 ? first_guess : middle, clean_ + 1, lossy_ - 1));
    }
  }

  void judge(const Requirement& rule, const std::string& name) const {
    const auto most = lossy_traffic_ ? most_ : clean_;
    const Estimate size{size_of(clean_), size_of(least_), size_of(most)};
    test_.findings.measure(name, certain_figure(size, "B"));
    test_.findings.measure_aside(name + "-frames",
                                 certain_figure({clean_, least_, most}, "packets"));
    auto finding = judge_limit(rule, name, size, "B", limit_);
    auto seen = fmt::format("bursts of {:.0f} frames from each sender lost nothing", clean_);
    if (lossy_traffic_) {
      seen += fmt::format(", and bursts of {:.0f} lost {}", lossy_,
                          lossy_traffic_->counts(trial_phase).lost);
    } else {
      seen += ", and no longer ones were sent";
    }
    finding.observed = seen + ": " + finding.observed;
    if (finding.verdict == Verdict::fail) finding.frames = cite_shortest_loss();
    test_.findings.add(finding, Basis::certain);
  }

 private:
  double frames_per_second() const {
    return offer_.loads.front().rate.bps / wire_bits(offer_.frame_size);
  }
  double size_of(double length) const {
    return length * static_cast<double>(offer_.loads.size() * offer_.frame_size);
  }
  static bool has_loss(const TrafficRecord& record) { return record.counts(trial_phase).lost != 0; }

  /// Returns the length that a trial proves to be held, or after a loss to be too long. A tester
  /// that is late lets the queue drain meanwhile, and then fills it with more than was asked for.
  double proved_length(const TrafficRecord& record, double length) const {
    const auto late = test_.lateness(record, trial_phase.front());
    if (!has_loss(record)) return length - std::floor(to_seconds(late) * frames_per_second());
    const auto late_before = std::max(late, test_.lateness(record, 0));
    return length + std::ceil(to_seconds(late_before) * frames_per_second());
  }

  void try_length(double length) {
    const auto on = from_seconds(length / frames_per_second());
    // The rest is long enough for the port to send all that the burst has left in its queue.
    const auto senders = static_cast<int>(offer_.loads.size());
    offer_.duty = {.on = on, .off = std::max(test_.settings.rest, senders * on)};
    const auto is_clear = [&](const TrafficRecord& record) {
      const auto limit = limit_.value.value_or(0);
      const bool is_short = size_of(length) < limit;
      if (is_short != has_loss(record) || !limit_.value) return true;
      return is_short == (size_of(proved_length(record, length)) < limit);
    };
    auto record = test_.trial(offer_, is_clear);
    const auto proved = proved_length(record, length);
    if (has_loss(record)) {
      lossy_ = length;
      most_ = std::min(most_, proved);
      lossy_traffic_ = std::move(record);
    } else {
      clean_ = length;
      least_ = std::max(least_, proved);
    }
  }

  std::vector<std::size_t> cite_shortest_loss() const {
    if (!lossy_traffic_) return {};
    const auto lost = [](const StreamRecord& stream) { return stream.counts(trial_phase).lost; };
    const auto& worst = *std::ranges::max_element(lossy_traffic_->streams, {}, lost);
    return cite_loss(test_.attempt.evidence, worst, trial_phase);
  }

  BurstFixture& test_;
  Offer offer_;
  Limit limit_;
  double clean_ = 0;         ///< It is the longest burst that lost nothing.
  double lossy_ = INFINITY;  ///< It is the shortest that lost a frame.
  double least_ = 0;         ///< The true length lies between these two, whatever the tester did.
  double most_ = INFINITY;
  std::optional<TrafficRecord> lossy_traffic_;
};

// RFC 2544 §26.4: the longest burst with the least gap between its frames that loses nothing.
void longest_burst_passes(BurstFixture& test) {
  const auto& settings = test.settings;
  if (settings.repeats < full_repeats || settings.rest < full_burst_trial) {
    test.note_shortened(fmt::format(
        "each burst is sent {} times with rests of {}, where RFC 2544 asks for {} trials of {}",
        settings.repeats, format_duration(settings.rest), full_repeats,
        format_duration(full_burst_trial)));
  }
  for (const auto size : settings.frame_sizes) {
    const auto offer = test.full_offer(size);
    BurstSearch search(test, offer, settings.back_to_back);
    search.run();
    search.judge(queueing::back_to_back, fmt::format("back-to-back-{}", size));
    test.attempt.note(fmt::format("The bursts of {}-byte frames were sent at {}.", size,
                                  format_quantity(offer.loads.front().rate.bps, "b/s")));
  }
}

// RFC 8239 §4: two ports send bursts to one at the same time, and the result is their sum.
void microburst_is_absorbed(BurstFixture& test) {
  const auto ports = test.like_ports();
  const auto* receiver = ports.front();
  const BitRate rate{full_load * test.speed(*receiver).bps};
  const Offer offer{.loads = {{ports[1], receiver, rate}, {ports[2], receiver, rate}},
                    .frame_size = test.largest_frame()};
  // A burst that loses nothing has been absorbed only if these senders can congest the port. Their
  // rates differ here, so that neither always comes too late for the queue's last place.
  constexpr double out_of_step = 0.95;
  auto steady = offer;
  steady.loads.back().rate.bps *= out_of_step;
  test.overload(steady, *receiver, [](const TrafficRecord&) { return true; });

  BurstSearch search(test, offer, test.settings.microburst);
  search.run();
  search.judge(queueing::microburst, "microburst");
  test.attempt.note(fmt::format("{} and {} sent {}-byte frames to {}.", ports[1]->name,
                                ports[2]->name, offer.frame_size, receiver->name));
}

}  // namespace

Recipes burst_size_cases() {
  return BurstSuite::of({
      {.id = "switch/bursts/back-to-back",
       .title = "Back-to-back frames by RFC 2544",
       .requirements = {queueing::back_to_back},
       .script = longest_burst_passes,
       .needs = {.ports = {"host1"}}},
      {.id = "switch/bursts/microburst",
       .title = "The largest microburst by RFC 8239",
       .requirements = {queueing::microburst},
       .script = microburst_is_absorbed,
       .needs = {.ports = {"host1", "host3"}}},
  });
}

}  // namespace wireproof
