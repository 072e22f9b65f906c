#include "generators/collectives/schedule.h"

#include <random>

#include "harness/base/test_property.h"
#include "harness/base/test_support.h"

namespace wireproof {
namespace {

/// A queue pair's number is its peer's rank. Writes arrive at once.
struct InstantRank final : QueuePairs {
  std::deque<InstantRank>* all = nullptr;
  std::uint32_t rank = 0;
  std::map<std::uint32_t, std::vector<std::uint8_t>> memory;
  std::map<std::uint32_t, std::vector<Completion>> completions;
  std::optional<RankProgram> program;
  bool damages = false;

  void post(const Work& work) override {
    if (work.verb == Verb::receive) return;
    auto& peer = (*all)[work.qp];
    std::copy_n(&memory[work.qp][work.offset], work.size, &peer.memory[rank][work.remote_address]);
    if (std::exchange(damages, false)) ++peer.memory[rank][work.remote_address];
    peer.completions[rank].push_back({.receive = true, .size = work.size});
  }
  std::vector<Completion> poll(std::uint32_t qp) override {
    auto done = std::exchange(completions[qp], {});
    for (const auto& one : done) {
      if (one.receive) (*all)[qp].completions[rank].emplace_back();
    }
    return done;
  }
  std::span<std::uint8_t> memory_of(std::uint32_t qp) override { return memory[qp]; }
};

RC_GTEST_PROP(Schedules, EndInAnyOrderWithTheRightResultAndNoticeDamage, ()) {
  ScheduleShape shape{static_cast<Collective>(any_in(0, 4)), static_cast<Algorithm>(any_in(0, 2)),
                      any_in(2U, 9U)};
  shape.elements = shape.ranks * any_in(1U, 20U);
  shape.piece = any_in(1U, 8U);
  std::deque<InstantRank> ranks(shape.ranks);
  for (std::uint32_t rank = 0; rank < shape.ranks; ++rank) {
    auto plan = plan_rank(shape, rank);
    plan.iterations = 2;
    std::vector<RankLink> links;
    for (const auto peer : peers_in(plan))
      ranks[rank].memory[links.emplace_back(RankLink{peer, peer}).qp].resize(plan.memory());
    ranks[rank].all = &ranks;
    ranks[rank].rank = rank;
    ranks[rank].program.emplace(plan, links, ranks[rank], Verb::send);
  }
  const bool damaged = ranks[0].damages = any_bool();
  std::mt19937 random(any_in(0U, 1000U));
  const auto is_over = [](const InstantRank& rank) { return rank.program->is_over(); };
  for (int turn = 0; turn < 100'000 && !std::ranges::all_of(ranks, is_over); ++turn)
    ranks[random() % shape.ranks].program->advance(turn);
  RC_ASSERT(std::ranges::all_of(ranks, is_over));
  RC_ASSERT(std::ranges::any_of(
                ranks, [](auto& rank) { return rank.program->outcome.wrong != 0; }) == damaged);
}

}  // namespace
}  // namespace wireproof
