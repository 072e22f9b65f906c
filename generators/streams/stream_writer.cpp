#include "generators/streams/stream_writer.h"

#include <algorithm>
#include <atomic>

#include "harness/base/packet_loop.h"

namespace wireproof {
namespace {

std::uint64_t new_mark() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

void store_flow_label(MutableBytes packet, std::uint32_t label) {
  store<3>(packet, 1, (packet[1] & 0xf0U) << 16 | label);
}

/// Sets the length of an IPv4 (RFC 791 §3.1) or IPv6 (RFC 8200 §3) packet.
void store_ip_length(MutableBytes packet, IpVersion version) {
  constexpr std::size_t total_length_offset = 2;
  constexpr std::size_t payload_length_offset = 4;
  const auto header_size = ip_header_size(version);
  if (version == IpVersion::v6) {
    store<2>(packet, payload_length_offset, packet.size() - header_size);
    return;
  }
  store<2>(packet, total_length_offset, packet.size());
  set_ipv4_checksum(packet.first(header_size));
}

Buffer largest_frame_of(StreamPlan plan) {
  plan.sizes = {};
  return encode_stream_frame(plan, {});
}

/// Stores all that differs from any other datagram of the stream.
void store_fields(MutableBytes datagram, const StreamPatch& patch, const Tag& tag,
                  StreamPatch::Term term) {
  store<2>(datagram, 0, patch.source_port(tag.flow));
  const auto store_word = [&](std::size_t offset, std::uint32_t value, std::uint32_t /*mask*/) {
    store<4>(datagram, offset, value);
  };
  const auto sum = patch.visit_header(tag.flow, tag.sequence, store_word);
  const auto words = TagWords::of(tag);
  const auto check = patch.tag_check(tag.flow, term);
  const auto payload = datagram.subspan(patch.tag_offset());
  store<8>(payload, 0, words.first);
  store<8>(payload, 8, words.second);
  store<2>(payload, tag_check_offset, check);
  if (patch.has_icrc()) {
    store_icrc(datagram, StreamPatch::icrc(sum, term));
  } else {
    store<2>(datagram, udp_checksum_offset, patch.udp_checksum(sum, words, check));
  }
}

/// Moves on to the next flow, and returns whether that began a new round of them.
bool advance(Tag& tag, std::uint32_t stride, std::uint32_t flows, std::uint16_t first_flow) {
  const bool wraps = tag.flow + stride >= flows;
  tag.flow = wraps ? first_flow : static_cast<std::uint16_t>(tag.flow + stride);
  if (wraps) ++tag.sequence;
  return wraps;
}

}  // namespace

StreamWriter::StreamWriter(const StreamPlan& plan)
    : plan_(plan),
      ip_(plan.format.ip_offset()),
      udp_(ip_header_size(plan.format.ip)),
      mark_(new_mark()),
      sample_(largest_frame_of(plan)),
      patch_(plan.sizes.varies() ? nullptr : std::make_unique<StreamPatch>(plan)) {}

[[gnu::noinline]] void StreamWriter::write_resized(TxSlot& slot, const Tag& tag) const {
  constexpr std::size_t udp_length_offset = 4;
  const auto format = plan_.format_of(tag);
  const auto flow = flow_identity(plan_.seed, tag.flow);
  // The fill of a shorter payload is the start of the largest one's.
  slot.hold(Bytes(sample_).first(ip_ + format.ip_size()));
  const auto frame = slot.buffer.first(slot.size);
  if (format.outer_size != 0) {
    const auto outer = frame.subspan(ip_ - format.outer_size);
    store_flow_label(outer, flow.flow_label);
    store_ip_length(outer, IpVersion::v6);
  }
  const auto packet = frame.subspan(ip_);
  if (format.ip == IpVersion::v6) store_flow_label(packet, flow.flow_label);
  store_ip_length(packet, format.ip);
  const auto datagram = packet.subspan(udp_);
  store<2>(datagram, 0, flow.source_port);
  store<2>(datagram, udp_length_offset, datagram.size());
  store<2>(datagram, udp_checksum_offset, 0);
  format.protocol->write(datagram.subspan(udp_header_size, format.transport_size()),
                         stream_numbers(flow, tag, format.payload_size));
  const auto payload = datagram.subspan(udp_header_size + format.transport_size());
  encode_tag(tag, payload);
  if (format.has_bth()) {
    std::ranges::fill(payload.subspan(format.payload_size), 0);
    store_icrc(packet, compute_icrc(packet));
  } else {
    store<2>(datagram, udp_checksum_offset, udp_checksum(transport_sum(plan_.ip, datagram)));
  }
}

WIREPROOF_PACKET_LOOP void StreamWriter::write(std::span<TxSlot> slots, Tag tag,
                                               std::uint32_t stride) const {
  const auto first_flow = static_cast<std::uint16_t>(tag.flow % stride);
  if (!patch_) {
    for (auto& slot : slots) {
      write_resized(slot, Tag(tag));
      advance(tag, stride, plan_.flows, first_flow);
    }
    return;
  }
  // Stores of bytes may alias any member, so what the loop needs is copied out.
  const auto& patch = *patch_;
  const auto format = plan_.format;
  const auto ip_size = format.ip_size();
  const auto sending = patch.term_of_sending(tag);
  auto term = sending ^ patch.term_of_sequence(tag);
  for (auto& slot : slots) {
    if (*slot.mark != mark_) [[unlikely]] {
      copy_bytes(sample_, slot.buffer.data());
      *slot.mark = mark_;
    }
    slot.size = sample_.size();
    const auto packet = slot.buffer.subspan(ip_, ip_size);
    if (format.ip == IpVersion::v6) store_flow_label(packet, patch.flow_label(tag.flow));
    if (format.outer_size != 0)
      store_flow_label(slot.buffer.subspan(ip_ - format.outer_size), patch.flow_label(tag.flow));
    store_fields(packet.subspan(udp_), patch, tag, term);
    if (advance(tag, stride, plan_.flows, first_flow)) term = sending ^ patch.term_of_sequence(tag);
  }
}

}  // namespace wireproof
