#include "engine/streams/stream_groups.h"

#include "checkers/streams/delivery.h"
#include "checkers/streams/performance.h"

namespace wireproof {
namespace {

/// Holds the places of some streams in the trial.
using StreamGroup = std::vector<std::size_t>;

const StreamSpec& spec_of(const TrialStreams& trial, std::size_t stream) {
  return trial.scenario.streams.at(trial.bound.at(stream).spec);
}

/// Calls `use` for each group, with its place and a record of its streams alone.
void visit_groups(const TrialStreams& trial, const std::vector<StreamGroup>& groups,
                  const std::function<void(std::size_t, const TrafficRecord&)>& use) {
  if (groups.empty()) return;
  const auto& whole = trial.traffic;
  if (groups.front().size() == whole.streams.size()) {
    use(0, whole);
    return;
  }
  auto part = whole;
  const auto shared_excuse = whole.shared_excuse(trial.steady);
  for (std::size_t place = 0; place < groups.size(); ++place) {
    part.streams.clear();
    for (const auto stream : groups[place]) part.streams.push_back(whole.streams[stream]);
    // A burst of any stream can have cost these streams their packets.
    part.unsent = shared_excuse - part.counts(trial.steady).catch_up;
    use(place, part);
  }
}

/// Sorts the streams by the member of their entry, in the order of the entries.
template <class Key>
std::vector<StreamGroup> grouped_by(const TrialStreams& trial, Key StreamSpec::*key) {
  std::vector<StreamGroup> groups;
  std::map<Key, std::size_t> places;
  for (std::size_t stream = 0; stream < trial.bound.size(); ++stream) {
    const auto [found, is_new] = places.try_emplace(spec_of(trial, stream).*key, groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].push_back(stream);
  }
  return groups;
}

/// An entry with a range of sizes is sent as two streams, and one with `all` as many.
Metric total_bandwidth(const TrafficRecord& traffic, const Phases& steady) {
  Estimate total;
  for (const auto& stream : traffic.streams) {
    const auto rate = rate_with_tester_share(traffic, stream, steady);
    total = {total.value + rate.value, total.low + rate.low, total.high + rate.high};
  }
  return metric(total, "b/s");
}

}  // namespace

void for_each_set_of_limits(const TrialStreams& trial,
                            const std::function<void(const TrafficRecord&, const Limits&)>& judge) {
  const auto groups = grouped_by(trial, &StreamSpec::limits);
  visit_groups(trial, groups, [&](std::size_t place, const TrafficRecord& traffic) {
    judge(traffic, trial.scenario.limits_of(spec_of(trial, groups[place].front())));
  });
}

Metrics figures_of_named_streams(const TrialStreams& trial) {
  auto groups = grouped_by(trial, &StreamSpec::name);
  const auto name_of = [&](const StreamGroup& group) { return spec_of(trial, group.front()).name; };
  std::erase_if(groups, [&](const StreamGroup& group) { return name_of(group).empty(); });
  Metrics figures;
  visit_groups(trial, groups, [&](std::size_t place, const TrafficRecord& traffic) {
    auto own = count_metrics(traffic.counts(trial.steady));
    if (!traffic.read_payloads) own.erase("corrupted");
    own["bandwidth"] = total_bandwidth(traffic, trial.steady);
    // If no packet arrived, there is no latency.
    if (own.at("lost").value < own.at("sent").value)
      own.merge(performance_metrics(traffic, trial.steady));
    for (const auto& [figure, value] : own) {
      if (!figure.starts_with("tester-")) figures[name_of(groups[place]) + "." + figure] = value;
    }
  });
  return figures;
}

}  // namespace wireproof
