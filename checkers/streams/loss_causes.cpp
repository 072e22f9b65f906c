#include "checkers/streams/loss_causes.h"

#include <fmt/format.h>

#include "checkers/streams/header_rules.h"
#include "checkers/streams/loss_groups.h"
#include "checkers/streams/pairs.h"

namespace wireproof {
namespace {

/// Fewer lost packets than this cannot show that the loss is spread evenly.
constexpr std::uint64_t fewest_lost_to_be_even = 20;

/// Returns a sentence if most of the lost packets did reach a tester port, or "".
std::string where_lost_packets_went(const LossyStreams& streams, const Phases& steady) {
  PacketCounts counts;
  std::map<std::string, std::uint64_t> strays_at;
  for (const auto* stream : streams) {
    const auto own = stream->counts(steady);
    counts.add(own);
    for (const auto& [port, packets] : stream->strays)
      strays_at[port] += std::min(packets, own.lost);
  }
  const auto is_most = [&](std::uint64_t packets) { return 2 * packets > counts.lost; };
  if (is_most(counts.misaddressed)) {
    const auto& worst = *std::ranges::max(streams, {}, [&](const StreamRecord* stream) {
      return stream->counts(steady).misaddressed;
    });
    std::vector<std::string> changes;
    for (const auto field : {HeaderField::vlan_id, HeaderField::destination_mac}) {
      if (!worst.received.first_changed[field].empty())
        changes.push_back(describe_change(worst, field));
    }
    return fmt::format("The frames did arrive at {}, but with {}, so no host would take them.",
                       worst.to, list_in_words(changes));
  }
  if (is_most(counts.late)) return "The packets did arrive, but after the delay threshold.";
  std::vector<std::string> ports;
  for (const auto& [port, packets] : strays_at) {
    if (is_most(packets)) ports.push_back(port);
  }
  if (ports.empty()) return "";
  return fmt::format("Packets of the lossy streams arrived at {}, which they were not for.",
                     list_in_words(ports));
}

std::string first_error(const TrafficRecord& traffic, const LossyStreams& streams) {
  for (const auto* stream : streams) {
    if (auto sentence = describe_error(traffic, *stream); !sentence.empty()) return sentence;
  }
  return "";
}

/// Returns the sentences on size, class and flow, of which some may be empty.
std::vector<std::string> loss_by_kind(const LossyStreams& streams, const Phases& steady) {
  const auto by_size = loss_by_size(streams, steady);
  const auto by_class = loss_by_class(streams, steady);
  const auto is_swept = [](const StreamRecord* stream) { return stream->plan.sizes.varies(); };
  if (by_size.empty() || std::ranges::none_of(streams, is_swept))
    return {by_size, by_class, loss_by_flow(streams, steady)};
  // A sweep sends some sizes in another protocol, and some flows may get only some sizes. So the
  // size alone is the cause, unless one protocol loses every one of its sizes.
  const auto lost_every_size = [&](const StreamRecord* stream) {
    const auto counts = stream->counts(steady);
    return is_swept(stream) && counts.lost == counts.sent;
  };
  const bool is_class = !by_class.empty() && std::ranges::any_of(streams, lost_every_size);
  return {is_class ? by_class : by_size};
}

}  // namespace

bool is_loss_selective(const TrafficRecord& traffic, const Phases& steady) {
  return std::ranges::any_of(pairs_of(traffic), [&](const PortPair& pair) {
    const auto in_dead_flows = [&](const StreamRecord& stream) {
      return stream.excuse.empty() ? stream.sent_in_dead_flows(steady) : 0;
    };
    const auto dropped = traffic.drops_of(pair.to);
    return pair.sum(in_dead_flows) > dropped || lost_in_dead_sizes(pair.streams, steady) > dropped;
  });
}

std::string describe_error(const TrafficRecord& traffic, const StreamRecord& stream) {
  const auto* error = traffic.error_for(stream);
  if (error == nullptr) return "";
  return fmt::format("An {} came back to {} from {}.", error->report.text(), stream.from,
                     error->report.reporter.text());
}

std::string explain_loss(const TrafficRecord& traffic, const Phases& steady, double limit) {
  const auto pairs = pairs_of(traffic);
  // A stream is left out if its port's own drops can explain its loss.
  const auto is_lossy_stream = [&](const StreamRecord* stream) {
    const auto counts = stream->counts(steady);
    const auto dropped = traffic.drops_of(stream->to);
    const auto allowed = limit * static_cast<double>(counts.sent) + static_cast<double>(dropped);
    return stream->excuse.empty() && static_cast<double>(counts.lost) > allowed;
  };
  const auto is_lossy = [&](const PortPair& pair) {
    return !pair.streams.front()->obstacle.empty() ||
           std::ranges::any_of(pair.streams, is_lossy_stream);
  };
  // Sizes and classes are compared within the lossy pairs, since another pair has another path.
  LossyStreams streams;
  PacketCounts counts;
  for (const auto& pair : pairs) {
    if (!is_lossy(pair)) continue;
    streams.insert(streams.end(), pair.streams.begin(), pair.streams.end());
    counts.add(pair.counts(steady));
  }
  if (counts.lost == 0) return "";

  auto sentences = loss_by_kind(streams, steady);
  sentences.insert(sentences.begin(), where_lost_packets_went(streams, steady));
  sentences.push_back(loss_by_time(streams, steady));
  sentences.push_back(first_error(traffic, streams));
  std::erase(sentences, "");
  const bool is_total = counts.lost == counts.sent;
  const bool is_even = sentences.empty() && !is_total && counts.lost >= fewest_lost_to_be_even;
  sentences.push_back(fmt::format("{} lost {}.", is_total ? "Every packet is" : "Packets are",
                                  describe_pairs(pairs, is_lossy)));
  if (is_even) sentences.emplace_back("No flow, size, class or moment stands out.");
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace wireproof
