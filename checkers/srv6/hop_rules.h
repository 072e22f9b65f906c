#pragma once

#include "harness/results/verdict.h"
#include "harness/wire/srv6/srv6.h"

namespace wireproof {

/// One rule's verdict on one packet.
struct Ruling {
  const Requirement* rule = nullptr;
  Verdict verdict = Verdict::pass;
  std::string text;  ///< what is wrong
};

/// The behaviour of a node that gives a packet another outer source and destination. It is not
/// judged.
inline constexpr const char* new_tunnel = "a new tunnel";

/// What a node did with a packet, as far as the packet before and after it shows.
struct HopJudgement {
  const char* behaviour = "";
  bool explained = false;  ///< its addresses are those that this behaviour gives
  std::vector<Ruling> rulings;

  Verdict verdict() const;
};

/// Infers the behaviour, since a capture does not say what the SIDs are. It blames the node only if
/// no legal behaviour, nor a series of them, gives `after`. Both are whole IP packets.
HopJudgement judge_hop(Bytes before, Bytes after);

}  // namespace wireproof
