#pragma once

#include "harness/results/verdict.h"
#include "harness/wire/srv6/srv6.h"

namespace wireproof {

/// Holds one rule's verdict on one packet.
struct RuleOutcome {
  const Requirement* rule = nullptr;
  Verdict verdict = Verdict::pass;
  std::string fault;  ///< It is empty for a pass.
};

/// Names the behaviour of a node that gives a packet another outer source and destination. Such a
/// packet is not judged.
inline constexpr const char* new_tunnel = "a new tunnel";

/// Says what a node did with a packet, as far as the packet before and after it shows.
struct HopJudgement {
  const char* behaviour = "";
  bool explained = false;  ///< The packet left with the addresses that this behaviour gives.
  std::vector<RuleOutcome> outcomes;

  Verdict verdict() const;
};

/// Infers the behaviour, since a capture does not say what the SIDs are. It blames the node only if
/// no legal behaviour, nor a series of them, gives `after`. Both are whole IP packets.
HopJudgement judge_hop(Bytes before, Bytes after);

}  // namespace wireproof
