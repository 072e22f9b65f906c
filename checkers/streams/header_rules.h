#pragma once

#include <set>

#include "checkers/streams/traffic_record.h"
#include "harness/results/results.h"

namespace wireproof {

/// A requirement on the headers with which packets arrive.
struct HeaderRule {
  const Requirement& requirement;
  std::vector<HeaderField> fields;
  const char* noun;  ///< It is words such as "DSCP".

  /// Returns how many of a stream's packets after the warm-up had one of the fields wrong. Where
  /// different packets had different ones wrong, this is a lower bound.
  std::uint64_t breaches(const StreamRecord& stream) const;
};

std::span<const HeaderRule> header_rules();

/// Returns one finding for each rule. A changed field fails in any phase but the warm-up, and
/// whatever the tester's flaws. CE marks are judged in the `steady` phases.
std::vector<Finding> judge_headers(const TrafficRecord& traffic, const Phases& steady,
                                   Evidence& evidence);

/// Returns the receiving ports that got more CE marks than any congestion can explain.
std::set<std::string> ports_marked_without_cause(const TrafficRecord& traffic,
                                                 const Phases& steady);

/// Returns words such as "DSCP 0 in place of DSCP 26" for the first packet with this field wrong.
std::string describe_change(const StreamRecord& stream, HeaderField field);

}  // namespace wireproof
