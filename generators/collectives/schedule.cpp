#include "generators/collectives/schedule.h"

#include <bit>

namespace wireproof {
namespace {

constexpr std::uint32_t most_slots = 8;
constexpr std::uint32_t element_size = 4;

/// Describes a range of a buffer, in elements.
struct Range {
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

/// Lists the steps that one rank takes in a collective.
class Scheduler {
 public:
  Scheduler(const ScheduleShape& shape, std::uint32_t rank)
      : rank_(rank),
        ranks_(shape.ranks),
        elements_(shape.elements),
        share_(elements_ / ranks_),
        // With two pieces to a share, one travels while the other is waited for.
        piece_(std::min(shape.piece, (share_ + 1) / 2)) {}

  std::vector<RankStep> steps;

  std::uint32_t piece() const { return piece_; }

  /// Each piece is passed on as it arrives. Share `first` goes first, and the first `adding` that
  /// come in are added.
  void ring(std::uint32_t first, std::uint32_t turns, std::uint32_t adding) {
    add_transfer(RankStep::send, next(1), first % ranks_ * share_, share_);
    for (std::uint32_t turn = 1; turn <= turns; ++turn) {
      in_pieces((first + 2 * ranks_ - turn) % ranks_ * share_, share_,
                [&](std::uint32_t at, std::uint32_t count) {
                  steps.push_back({turn <= adding ? RankStep::add : RankStep::copy,
                                   next(ranks_ - 1), at, count});
                  if (turn < turns) steps.push_back({RankStep::send, next(1), at, count});
                });
    }
  }

  /// Each rank passes the data on to the next.
  void chain() {
    in_pieces(0, elements_, [&](std::uint32_t at, std::uint32_t count) {
      if (rank_ != 0) steps.push_back({RankStep::copy, rank_ - 1, at, count});
      if (rank_ + 1 != ranks_) steps.push_back({RankStep::send, rank_ + 1, at, count});
    });
  }

  /// The sums go up a binary tree, and the result comes down it.
  void tree() {
    for (const bool up : {true, false}) {
      in_pieces(0, elements_, [&](std::uint32_t at, std::uint32_t count) {
        if (!up && rank_ != 0) steps.push_back({RankStep::copy, (rank_ - 1) / 2, at, count});
        for (auto child = 2 * rank_ + 1; child <= 2 * rank_ + 2 && child < ranks_; ++child) {
          steps.push_back({up ? RankStep::add : RankStep::send, child, at, count});
        }
        if (up && rank_ != 0) steps.push_back({RankStep::send, (rank_ - 1) / 2, at, count});
      });
    }
  }

  /// Ranks past the highest power of two hand their part to a partner.
  void halving_doubling() {
    const auto core = std::bit_floor(ranks_);
    if (rank_ >= core) {
      add_transfer(RankStep::send, rank_ - core, 0, elements_);
      add_transfer(RankStep::copy, rank_ - core, 0, elements_);
      return;
    }
    const bool has_extra = rank_ + core < ranks_;
    if (has_extra) add_transfer(RankStep::add, rank_ + core, 0, elements_);
    halve(1, core, 0, elements_);
    if (has_extra) add_transfer(RankStep::send, rank_ + core, 0, elements_);
  }

  /// The ranks send in turns, so that each rank has one sender at a time.
  void pairwise() {
    for (std::uint32_t turn = 1; turn < ranks_; ++turn)
      add_transfer(RankStep::send, next(turn), next(turn) * share_, share_);
    for (std::uint32_t turn = 1; turn < ranks_; ++turn) {
      add_transfer(RankStep::copy, next(ranks_ - turn), elements_ + next(ranks_ - turn) * share_,
                   share_);
    }
  }

 private:
  std::uint32_t next(std::uint32_t distance) const { return (rank_ + distance) % ranks_; }

  template <class Action>
  void in_pieces(std::uint32_t first, std::uint32_t count, Action action) const {
    for (std::uint32_t done = 0; done < count; done += piece_)
      action(first + done, std::min(piece_, count - done));
  }

  void add_transfer(RankStep::Kind kind, std::uint32_t peer, std::uint32_t first,
                    std::uint32_t count) {
    in_pieces(first, count, [&](std::uint32_t at, std::uint32_t size) {
      steps.push_back({kind, peer, at, size});
    });
  }

  void halve(std::uint32_t distance, std::uint32_t core, std::uint32_t first, std::uint32_t count) {
    if (distance == core) return;
    const auto partner = rank_ ^ distance;
    Range kept{first, count / 2};
    Range given{first + count / 2, count - count / 2};
    if (rank_ > partner) std::swap(kept, given);
    add_transfer(RankStep::send, partner, given.first, given.count);
    add_transfer(RankStep::add, partner, kept.first, kept.count);
    halve(2 * distance, core, kept.first, kept.count);
    add_transfer(RankStep::send, partner, kept.first, kept.count);
    add_transfer(RankStep::copy, partner, given.first, given.count);
  }

  std::uint32_t rank_;
  std::uint32_t ranks_;
  std::uint32_t elements_;
  std::uint32_t share_;
  std::uint32_t piece_;
};

}  // namespace

RankPlan plan_rank(const ScheduleShape& shape, std::uint32_t rank) {
  Scheduler scheduler(shape, rank);
  const auto others = shape.ranks - 1;
  auto slots = most_slots;
  switch (shape.collective) {
    case Collective::all_gather:
      scheduler.ring(rank, others, 0);
      break;
    case Collective::reduce_scatter:
      scheduler.ring(rank + others, others, others);
      break;
    case Collective::broadcast:
      scheduler.chain();
      break;
    case Collective::all_to_all:
      scheduler.pairwise();
      slots = std::min(slots, shape.elements / shape.ranks / scheduler.piece() + 1);
      break;
    case Collective::all_reduce:
      if (shape.algorithm == Algorithm::ring) scheduler.ring(rank, 2 * others, others);
      if (shape.algorithm == Algorithm::tree) scheduler.tree();
      if (shape.algorithm == Algorithm::halving_doubling) scheduler.halving_doubling();
  }
  return {shape.collective,           rank, shape.ranks, shape.elements,
          std::move(scheduler.steps), 0,    slots,       element_size * scheduler.piece()};
}

std::set<std::uint32_t> peers_in(const RankPlan& plan) {
  std::set<std::uint32_t> peers;
  for (const auto& step : plan.steps) peers.insert(step.peer);
  return peers;
}

}  // namespace wireproof
