#include "engine/dialogue/mrc/entropy_sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace wireproof {
namespace {

constexpr std::uint32_t transfer_packets = 512;
/// A sample has this many packets for each entropy value, but no more than `largest_sample`.
constexpr std::size_t packets_per_value = 100;
constexpr std::size_t largest_sample = 12'000;
constexpr std::size_t fewest_values = 4;
/// The NIC is never to give up, however many packets the target loses.
constexpr MrcRetries most_retries{.linear = 7, .exponential = endless_retries};
/// A transfer may stand still for this many timeouts.
constexpr int longest_standstill = 8;

}  // namespace

EntropySampler::EntropySampler(MrcDialogue& dialogue)
    : qp(dialogue, with_retries(with_short_timeout(dialogue), most_retries)) {
  transfer();
  std::set<std::uint32_t> values;
  for (const auto& packet : qp.tester.data) values.insert(entropy_value_of(packet));
  dialogue.need_seen(values.size() >= fewest_values, "that uses at least 4 entropy values");
  sample_size_ = std::min(packets_per_value * values.size(), largest_sample);
  usual_packets_ = sample_packets_on_target();
  if (usual_packets_ < packets_per_value / 4) {
    dialogue.need_punctual_tester();
    throw Inconclusive("the NIC uses each entropy value too seldom for its share to show");
  }
}

void EntropySampler::transfer() {
  qp.post_packets(transfer_packets);
  const auto extra = longest_standstill * qp.timeout();
  if (must_complete != nullptr) {
    qp.insist_done(*must_complete, extra);
  } else {
    qp.finish(extra);
  }
}

std::size_t EntropySampler::sample_packets_on_target() {
  const auto& data = qp.tester.data;
  const auto first = data.size();
  while (data.size() < first + sample_size_) transfer();
  std::size_t count = 0;
  for (auto i = first; i < first + sample_size_; ++i) count += is_on_target(data[i]) ? 1 : 0;
  return count;
}

double EntropySampler::sample_share() {
  return 100 * static_cast<double>(sample_packets_on_target()) /
         static_cast<double>(usual_packets_);
}

Finding EntropySampler::judge_share(const Requirement& rule, double share,
                                    const Limit& limit) const {
  qp.dialogue.need_punctual_tester();
  auto finding = judge_limit(rule, "share", exactly(share), "%", limit);
  if (finding.verdict == Verdict::fail) finding.verdict = breach_of(rule);
  finding.expected += fmt::format(" of its earlier share ({})", limit.setting);
  finding.observed =
      fmt::format("the source port {} carried {:.0f} of {} packets, which is {} of the {} before",
                  target().source_port, share * static_cast<double>(usual_packets_) / 100,
                  sample_size_, format_quantity(share, "%"), usual_packets_);
  return finding;
}

}  // namespace wireproof
