#include "checkers/mrc/mrc_flow.h"

#include <algorithm>

#include "harness/spec/mrc.h"

namespace wireproof {
namespace {

constexpr std::int32_t most_records = 2048;
constexpr std::int32_t kept_behind_cack = 256;
/// A capture has only a part of a flow if it lacks more than a few packets and one in 50.
constexpr std::uint64_t tolerated_gaps = 2;
constexpr std::uint64_t packets_per_tolerated_gap = 50;

void drop_first_record(MrcFlow& flow, RuleBook& book) {
  auto& record = flow.records[0];
  if (record.bad_icrc) book.broken(mrc::valid_icrc, Verdict::fail, *record.bad_icrc);
  const bool judged = flow.judged_from && flow.base - *flow.judged_from >= 0;
  const bool is_gap = judged && record.claim != nullptr && !record.whole;
  if (is_gap) ++flow.gaps;
  if (is_gap && flow.highest && *flow.highest - flow.base > 0) ++flow.inner_gaps;
  if (record.early_ack) flow.unless_missed.push_back({record.claim, std::move(*record.early_ack)});
  flow.records.drop_first();
  flow.base = flow.base + 1;
  flow.forgets = true;
}

}  // namespace

void PsnRecords::grow(std::int32_t before, std::int32_t after) {
  records_.resize(records_.size() + before + after);
  if (before != 0) std::rotate(records_.end() - size(), records_.end() - before, records_.end());
}

void PsnRecords::drop_first() {
  records_[dropped_++] = {};
  if (2 * dropped_ < records_.size()) return;
  records_.erase(records_.begin(), records_.end() - size());
  dropped_ = 0;
}

Transmission::Transmission(const MrcView& view)
    : source_port(view.source_port),
      label(static_cast<std::uint16_t>(view.ip.flow_label)),
      outer_label(static_cast<std::uint16_t>(view.outer().flow_label)),
      retransmit(view.retransmit),
      marked(view.outer().ecn == Ecn::ce) {
  if (view.timestamp_type == 1) timestamp = view.timestamp;
}

std::optional<bool> Transmission::halves_swapped(std::uint32_t entropy) const {
  const auto low = entropy & 0xffff;
  const auto high = entropy >> 16;
  const auto is_own = [&](std::uint32_t port, std::uint32_t other) {
    return port == source_port && (other == label || other == outer_label);
  };
  if (is_own(low, high)) return false;
  return is_own(high, low) ? std::optional(true) : std::nullopt;
}

PsnRecord* record_for(MrcFlow& flow, Psn psn, RuleBook& book) {
  if (flow.records.size() == 0 && !flow.forgets) flow.base = psn;
  const auto index = psn - flow.base;
  if (index < 0 && (flow.forgets || flow.records.size() - index > most_records)) return nullptr;
  if (index >= flow.records.size() + most_records) return nullptr;
  flow.records.grow(std::max(-index, 0), std::max(index + 1 - flow.records.size(), 0));
  if (index < 0) flow.base = psn;
  while (flow.records.size() > most_records) drop_first_record(flow, book);
  return flow.find(psn);
}

void forget_acknowledged(MrcFlow& flow, RuleBook& book) {
  while (flow.cack && flow.records.size() != 0 && *flow.cack - flow.base > kept_behind_cack)
    drop_first_record(flow, book);
}

bool close_flow(MrcFlow& flow, RuleBook& book) {
  while (flow.records.size() != 0) drop_first_record(flow, book);
  const bool partial = flow.inner_gaps > tolerated_gaps + flow.packets / packets_per_tolerated_gap;
  for (auto& [rule, breach] : flow.unless_missed) {
    breach.text += ", unless the capture missed it";
    if (!partial) book.broken(*rule, Verdict::warn, breach);
  }
  for (auto& [rule, breach] : flow.unless_incomplete) {
    if (flow.gaps != 0) breach.text += ", unless the capture missed packets";
    if (!partial) book.broken(*rule, flow.gaps == 0 ? breach_of(*rule) : Verdict::warn, breach);
  }
  return partial;
}

}  // namespace wireproof
