#include "checkers/mrc/mrc_flow.h"

#include <fmt/core.h>

#include "harness/spec/mrc.h"

namespace wireproof {
namespace {

constexpr std::int32_t most_records = 2048;
constexpr std::int32_t kept_behind_cack = 256;

void drop_first_record(MrcFlow& flow, RuleBook& book) {
  auto& record = flow.records.front();
  if (record.damage) book.enter(mrc::valid_icrc, Verdict::fail, *record.damage);
  const bool judged = flow.judged_from && flow.base - *flow.judged_from >= 0;
  const bool is_gap = judged && record.claim != nullptr && !record.whole;
  flow.gaps += is_gap ? 1 : 0;
  flow.inner_gaps += is_gap && flow.highest && *flow.highest - flow.base > 0 ? 1 : 0;
  if (record.suspicion) flow.unseen.emplace_back(record.claim, std::move(*record.suspicion));
  flow.records.pop_front();
  flow.base = flow.base + 1;
  flow.forgets = true;
}

}  // namespace

Transmission::Transmission(const MrcView& view)
    : source_port(view.source_port),
      label(static_cast<std::uint16_t>(view.ip.flow_label)),
      outer_label(static_cast<std::uint16_t>(view.outer().flow_label)),
      retransmit(view.retransmit),
      marked(view.outer().ecn == Ecn::ce) {
  if (view.timestamp_type == 1) timestamp = view.timestamp;
}

std::optional<bool> Transmission::halves_swapped(std::uint32_t entropy) const {
  const auto is_own = [&](std::uint32_t port, std::uint32_t other) {
    return port == source_port && (other == label || other == outer_label);
  };
  if (is_own(entropy & 0xffff, entropy >> 16)) return false;
  return is_own(entropy >> 16, entropy & 0xffff) ? std::optional(true) : std::nullopt;
}

Charge MrcSighting::charge(const std::string& what, std::size_t earlier_frame) const {
  Charge made{fmt::format("{} from {} {}", describe(view), view.ip.source.text(), what),
              {frame},
              trail.around(frame, flow.ends)};
  if (earlier_frame != 0) made.frames.push_back(earlier_frame);
  return made;
}

void MrcSighting::charge_unasked(const Requirement& rule, bool displaces_another) const {
  const char* what = "answers a request that was not sent";
  displaces_another ? check_if_complete(rule, false, [&] { return what; })
                    : check_unless_missed(rule, false, what);
}

void MrcSighting::check_unless_missed(const Requirement& rule, bool kept, const char* what) const {
  if (kept || facts.live) return check(rule, kept, [&] { return what; });
  if (judged && flow.unseen.size() < most_charges) flow.unseen.emplace_back(&rule, charge(what));
}

PsnRecord* reach(MrcFlow& flow, Psn psn, RuleBook& book) {
  if (flow.records.empty() && !flow.forgets) flow.base = psn;
  const auto index = psn - flow.base;
  if (index < 0 && (flow.forgets || std::ssize(flow.records) - index > most_records))
    return nullptr;
  if (index >= std::ssize(flow.records) + most_records) return nullptr;
  for (auto missing = index; missing < 0; ++missing) flow.records.emplace_front();
  if (index < 0) flow.base = psn;
  if (index >= std::ssize(flow.records)) flow.records.resize(index + 1);
  while (std::ssize(flow.records) > most_records) drop_first_record(flow, book);
  return flow.find(psn);
}

void forget_acknowledged(MrcFlow& flow, RuleBook& book) {
  while (flow.cack && !flow.records.empty() && *flow.cack - flow.base > kept_behind_cack)
    drop_first_record(flow, book);
}

bool close_flow(MrcFlow& flow, RuleBook& book) {
  while (!flow.records.empty()) drop_first_record(flow, book);
  const bool partial = flow.inner_gaps > 2 + flow.packets / 50;
  for (auto& [rule, charge] : flow.unseen) {
    charge.text += ", unless the capture missed it";
    if (!partial) book.enter(*rule, Verdict::warn, charge);
  }
  for (auto& [rule, charge] : flow.provisional) {
    if (flow.gaps != 0) charge.text += ", unless the capture missed packets";
    if (!partial) book.enter(*rule, flow.gaps == 0 ? breach_of(*rule) : Verdict::warn, charge);
  }
  flow = {flow.ends, flow.requester_qp, flow.responder_id, flow.last_frame, flow.last_time};
  return partial;
}

}  // namespace wireproof
