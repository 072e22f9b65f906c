#include "generators/portals/portals_link.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr Duration first_timeout = 20ms;
constexpr Duration longest_timeout = 10s;
constexpr unsigned most_doublings = 10;

}  // namespace

void PortalsLink::send(Bytes message) {
  for (std::size_t at = 0; at < message.size(); at += chunk_size_) {
    append(chunks_.emplace_back(), message.subspan(at, std::min(chunk_size_, message.size() - at)));
  }
}

void PortalsLink::start_timer(Time now) {
  const auto wait = first_timeout * (1 << std::min(retries_, most_doublings)) +
                    Duration(jitter_() % first_timeout.count());
  timer_ = now + std::min(wait, longest_timeout);
}

void PortalsLink::take_ack(std::uint16_t expected, Time now) {
  const std::size_t count = static_cast<std::uint16_t>(expected - oldest_);
  if (count == 0 || count > sent_) return;
  chunks_.erase(chunks_.begin(), chunks_.begin() + static_cast<std::ptrdiff_t>(count));
  oldest_ = expected;
  sent_ -= count;
  next_ -= std::min(next_, count);
  start_known_ = true;
  retries_ = 0;
  timer_ = never;
  if (sent_ != 0) start_timer(now);
}

bool PortalsLink::receive(const PtlPacketHeader& header, bool has_chunk, Time now) {
  if (header.channel != channel_ || header.has(PtlPacketHeader::nack_reset)) return false;
  // Unlike the library, this takes the peer's start only once, so a second copy of a SYN is a
  // duplicate.
  if (!expected_ && header.flags == 0) return false;
  if (!expected_) expected_ = header.sequence;
  owes_syn_ack_ = header.has(PtlPacketHeader::syn);
  take_ack(header.expected, now);
  const auto ahead = static_cast<std::int16_t>(header.sequence - *expected_);
  owes_ack_ = owes_ack_ || (has_chunk && ahead <= 0);
  if (!has_chunk || ahead != 0) return false;
  ++*expected_;
  return true;
}

std::optional<Buffer> PortalsLink::next(Time now) {
  if (now >= timer_) {
    next_ = 0;
    ++retries_;
    timer_ = never;
  }
  // Until the peer knows the start, every packet must bear that number.
  const bool has_chunk = next_ < std::min(chunks_.size(), start_known_ ? portals_window : 1);
  if (!has_chunk && !owes_ack_) return std::nullopt;
  owes_ack_ = false;
  const auto ahead_of_bare_ack = start_known_ ? sent_ : 0;
  const auto ahead = has_chunk ? next_ : ahead_of_bare_ack;
  const PtlPacketHeader header{
      static_cast<std::uint16_t>(oldest_ + ahead), expected_.value_or(0), channel_,
      static_cast<std::uint8_t>((expected_ ? 0 : PtlPacketHeader::syn) |
                                (owes_syn_ack_ ? PtlPacketHeader::syn_ack : 0))};
  if (!has_chunk) return encode_portals_packet(header, {});
  if (timer_ == never) start_timer(now);
  if (next_ < sent_) ++resent_;
  sent_ = std::max(sent_, next_ + 1);
  return encode_portals_packet(header, chunks_[next_++]);
}

}  // namespace wireproof
