#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "checkers/rules/capture_book.h"
#include "checkers/srv6/hop_rules.h"

namespace wireproof {

/// Pairs the packets that left a node with those that entered it, by what they carry, and judges
/// each pair. It remembers a bounded number of packets.
class HopChecker {
 public:
  using Source = std::function<std::optional<CapturedPacket>()>;

  /// `before` gives the next packet that entered, or nothing at the end.
  explicit HopChecker(Source before) : before_(std::move(before)) {}

  void add_after(const CapturedPacket& packet);
  /// Adds the findings, the counts and the notes.
  void finish(CaseResult& result, Evidence& evidence);

 private:
  using Waiting = std::deque<CapturedPacket>;

  bool read_before();
  void forget_oldest();
  void enter(const Waiting& candidates, std::size_t chosen, const CapturedPacket& after);

  Source before_;
  Time read_until_ = Time::min();
  std::unordered_map<std::size_t, Waiting> waiting_;       ///< by what they carry
  std::deque<std::pair<std::size_t, std::size_t>> order_;  ///< the key and frame of each, as read
  std::size_t last_paired_ = 0;
  CaptureBook book_;
  std::map<std::string, std::uint64_t> counts_;
};

}  // namespace wireproof
