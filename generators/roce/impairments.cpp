#include "generators/roce/impairments.h"

namespace wireproof {
namespace {

bool allows(const std::optional<std::uint32_t>& condition, std::uint32_t value) {
  return !condition || *condition == value;
}

bool applies(const ImpairmentRule& rule, const PacketPlace& place, std::uint32_t round) {
  return rule.responses == place.response && allows(rule.transfer, place.transfer) &&
         allows(rule.queue_pair, place.queue_pair) && allows(rule.psn, place.psn) &&
         allows(rule.round, round);
}

}  // namespace

Impairments::Impairments(std::vector<ImpairmentRule> rules, std::uint32_t seed)
    : rules_(std::move(rules)), candidates_(rules_.size()), hits_(rules_.size()), random_(seed) {}

std::uint32_t Impairments::count_round(const PacketPlace& place) {
  auto& rounds = rounds_[{place.transfer, place.queue_pair, place.response}];
  if (rounds.size() <= place.psn) rounds.resize(place.psn + 1);
  if (rounds[place.psn] < UINT8_MAX) ++rounds[place.psn];
  return rounds[place.psn];
}

std::optional<std::size_t> Impairments::choose(const PacketPlace& place) {
  const auto round = count_round(place);
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const auto& rule = rules_[index];
    if (!applies(rule, place, round)) continue;
    ++candidates_[index];
    if (candidates_[index] % rule.every.value_or(1) != 0) continue;
    if (!std::bernoulli_distribution(rule.probability)(random_)) continue;
    ++hits_[index];
    return index;
  }
  return std::nullopt;
}

}  // namespace wireproof
