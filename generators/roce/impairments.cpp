#include "generators/roce/impairments.h"

namespace wireproof {
namespace {

bool allows(const std::optional<std::uint32_t>& condition, std::uint32_t value) {
  return !condition || *condition == value;
}

bool applies(const ImpairmentRule& rule, const PacketPlace& place) {
  return rule.responses == place.response && allows(rule.transfer, place.transfer) &&
         allows(rule.queue_pair, place.queue_pair) && allows(rule.psn, place.psn) &&
         allows(rule.round, place.round);
}

}  // namespace

Impairments::Impairments(std::vector<ImpairmentRule> rules, std::uint32_t seed)
    : rules_(std::move(rules)), counts_(rules_.size()), random_(seed) {}

const ImpairmentRule* Impairments::choose(const PacketPlace& place) {
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const auto& rule = rules_[index];
    if (!applies(rule, place)) continue;
    auto& counts = counts_[index];
    if (++counts.since_nth < rule.every.value_or(1)) continue;
    counts.since_nth = 0;
    if (!std::bernoulli_distribution(rule.probability)(random_)) continue;
    ++counts.hits;
    return &rule;
  }
  return nullptr;
}

}  // namespace wireproof
