#pragma once

#include <set>

#include "harness/agents/rank_program.h"

namespace wireproof {

/// For an all-reduce. The other collectives have one schedule each.
enum class Algorithm { ring, tree, halving_doubling };

struct ScheduleShape {
  Collective collective{};
  Algorithm algorithm{};
  std::uint32_t ranks = 2;
  std::uint32_t elements = 0;  ///< a multiple of the ranks
  std::uint32_t piece = 0;     ///< the most elements in one message
};

/// With no iterations yet.
RankPlan plan_rank(const ScheduleShape& shape, std::uint32_t rank);
std::set<std::uint32_t> peers_in(const RankPlan& plan);

}  // namespace wireproof
