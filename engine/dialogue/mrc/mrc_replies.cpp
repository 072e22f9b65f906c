#include "engine/dialogue/mrc/mrc_replies.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t most_described = 3;

/// MRC 1.0 §7.5.2.2: a SACK acknowledges all up to cack_psn, its set bits, and its trigger.
bool acknowledges(const MrcHeaders& reply, Psn psn, const MrcReadings& readings) {
  if (reply.is(MrcOpcode::ack)) return !reply.is_nak() && reply.psn - psn >= 0;
  if (!reply.is(MrcOpcode::sack)) return false;
  if (reply.cack - psn >= 0 || (!reply.answers_probe && reply.trigger() == psn)) return true;
  const auto bit = psn - reply.bitmap_base();
  const bool is_in_bitmap = bit >= 0 && bit < static_cast<int>(sack_bits);
  return is_in_bitmap && (readings.bitmap(reply.bitmap) >> bit & 1) != 0;
}

}  // namespace

const ReceivedMrc* MrcReplies::last(MrcOpcode opcode) const {
  const ReceivedMrc* found = nullptr;
  for (const auto& reply : *this) {
    if (reply.is(opcode) && (found == nullptr || reply.received_bytes >= found->received_bytes))
      found = &reply;
  }
  return found;
}

const ReceivedMrc* MrcReplies::nak() const {
  const auto found = std::ranges::find_if(*this, &MrcHeaders::is_nak);
  return found == end() ? nullptr : &*found;
}

const ReceivedMrc* MrcReplies::acknowledgement_of(Psn psn, const MrcReadings& readings) const {
  const auto found = std::ranges::find_if(
      *this, [&](const ReceivedMrc& reply) { return acknowledges(reply, psn, readings); });
  return found == end() ? nullptr : &*found;
}

std::string MrcReplies::text() const {
  if (empty()) return "no reply";
  std::vector<std::string> parts;
  parts.reserve(most_described + 1);
  if (size() > most_described) parts.emplace_back("...");
  for (auto i = size() - std::min(size(), most_described); i < size(); ++i)
    parts.push_back(describe((*this)[i]));
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace wireproof
