#pragma once

#include <functional>

#include "checkers/streams/traffic_record.h"

namespace wireproof {

/// All the streams from one port to another.
struct PortPair {
  std::string from;
  std::string to;
  std::vector<const StreamRecord*> streams;

  PacketCounts counts(const Phases& phases) const;
  /// Returns the sum of a count over the streams.
  std::uint64_t sum(const std::function<std::uint64_t(const StreamRecord&)>& count) const;
};

/// Returns the pairs in the order of their first streams. They point into the record.
std::vector<PortPair> pairs_of(const TrafficRecord& traffic);

/// Says which pairs are affected, by the ports that they share where it can. It returns words such
/// as "only from host1 to host2" or "in 6 of 12 pairs: all those from or to host3".
std::string describe_pairs(const std::vector<PortPair>& pairs,
                           const std::function<bool(const PortPair&)>& is_affected);

/// Does the same for the pairs of a trial that have an affected stream.
std::string describe_streams(const TrafficRecord& traffic,
                             const std::function<bool(const StreamRecord&)>& is_affected);

/// Returns "a, b and c". A long list ends with how many more there are.
std::string list_in_words(std::vector<std::string> items);

}  // namespace wireproof
