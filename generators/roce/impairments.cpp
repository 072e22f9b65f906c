#include "generators/roce/impairments.h"

namespace wireproof {

Impairments::Impairments(std::vector<ImpairmentRule> rules, std::uint32_t seed)
    : rules_(std::move(rules)), candidates_(rules_.size()), hits_(rules_.size()), random_(seed) {}

const ImpairmentRule* Impairments::choose(const PacketPlace& place) {
  auto& rounds = rounds_[{place.transfer, place.queue_pair, place.response}];
  if (rounds.size() <= place.psn) rounds.resize(place.psn + 1);
  if (rounds[place.psn] < UINT8_MAX) ++rounds[place.psn];
  const auto allows = [](const std::optional<std::uint32_t>& wanted, std::uint32_t value) {
    return !wanted || *wanted == value;
  };
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    const auto& rule = rules_[i];
    if (rule.responses != place.response || !allows(rule.transfer, place.transfer) ||
        !allows(rule.queue_pair, place.queue_pair) || !allows(rule.psn, place.psn) ||
        !allows(rule.round, rounds[place.psn])) {
      continue;
    }
    if (++candidates_[i] % rule.every.value_or(1) != 0) continue;
    if (!std::bernoulli_distribution(rule.probability)(random_)) continue;
    ++hits_[i];
    return &rule;
  }
  return nullptr;
}

bool alter(Buffer& frame, Impairment action) {
  const auto view = decode_roce_frame(frame);
  if (!view || !view->icrc_known) return false;
  const auto packet =
      MutableBytes(frame).subspan(view->ip.bytes.data() - frame.data(), view->ip.bytes.size());
  if (action == Impairment::mark) return mark_congestion(packet);
  if (action == Impairment::corrupt) {
    packet[packet.size() - icrc_size - 1 - view->headers.bth.pad_count] ^= 0x10;
    return true;
  }
  const auto udp = packet.size() - view->ip.payload.size();
  packet[udp + udp_header_size + 1] &= 0xbf;
  store<2>(packet, udp + udp_checksum_offset, 0);
  store_icrc(packet, compute_icrc(packet));
  return view->headers.bth.mig_req;
}

}  // namespace wireproof
