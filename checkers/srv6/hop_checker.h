#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "checkers/rules/captured_packet.h"
#include "checkers/srv6/hop_rules.h"

namespace wireproof {

/// Pairs the packets that left a node with those that entered it, by what they carry, and judges
/// each pair. It remembers a bounded number of packets.
class HopChecker {
 public:
  using Source = std::function<std::optional<CapturedPacket>()>;

  /// `before` gives the next packet that entered, or nothing at the end.
  explicit HopChecker(Source before);

  /// Judges the next packet that left.
  void add_after(const CapturedPacket& packet);
  /// Adds the findings, the counts and the notes.
  void finish(CaseResult& result, Evidence& evidence);

 private:
  using Waiting = std::deque<CapturedPacket>;

  bool read_before();
  void forget_oldest();
  void check_pair(const Waiting& candidates, std::size_t chosen, const CapturedPacket& after);

  Source before_;
  Time read_until_ = Time::min();
  std::unordered_map<std::size_t, Waiting> waiting_;       ///< The key is a hash of the payload.
  std::deque<std::pair<std::size_t, std::size_t>> order_;  ///< It has each one's key and frame.
  std::size_t last_paired_ = 0;
  RuleBook book_;
  std::map<std::string, std::uint64_t> counts_;
  std::map<std::string, std::uint64_t> behaviours_;  ///< It counts the pairs of each behaviour.
};

}  // namespace wireproof
