#include "generators/streams/stream_writer.h"

#include <algorithm>
#include <atomic>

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

}  // namespace

StreamWriter::StreamWriter(const StreamPlan& plan)
    : seed_(plan.seed),
      format_(plan.format),
      ip_(format_.ip_offset()),
      udp_(ip_header_size(format_.ip)),
      tag_(udp_ + udp_header_size + format_.transport_size()),
      ip_size_(format_.ip_size()),
      mark_(new_mark()),
      sample_(largest_frame_of(plan)) {
  if (plan.sizes.varies()) {
    mixed_plan_ = plan;
    return;
  }
  if (StreamPatch::suits(plan)) {
    patch_.emplace(plan);
    return;
  }
  auto copy = sample_;
  const auto packet = MutableBytes(copy).subspan(ip_, ip_size_);
  std::vector varying{udp_, udp_ + 1};
  for (const auto offset : format_.protocol->varying_bytes())
    varying.push_back(udp_ + udp_header_size + offset);
  for (auto offset = tag_; offset < tag_ + tag_size; ++offset) varying.push_back(offset);
  if (format_.has_bth()) {
    icrc_.emplace(packet, varying);
    return;
  }
  store<2>(packet, udp_, 0);
  std::ranges::fill(packet.first(tag_ + tag_size).subspan(udp_ + udp_header_size), 0);
  store<2>(packet, udp_ + udp_checksum_offset, 0);
  fixed_sum_ = transport_sum(plan.ip, packet.subspan(udp_));
}

inline MutableBytes StreamWriter::prepare(TxSlot& slot, std::uint32_t flow_label) const {
  if (*slot.mark != mark_) [[unlikely]] {
    copy_bytes(sample_, slot.buffer.data());
    *slot.mark = mark_;
  }
  slot.size = sample_.size();
  const auto packet = slot.buffer.subspan(ip_, ip_size_);
  if (format_.ip == IpVersion::v6) store_flow_label(packet, flow_label);
  if (format_.outer_size != 0)
    store_flow_label(slot.buffer.subspan(ip_ - format_.outer_size), flow_label);
  return packet;
}

void StreamWriter::write_by_codec(TxSlot& slot, const Tag& tag) const {
  const auto flow = flow_identity(seed_, tag.flow);
  const auto packet = prepare(slot, flow.flow_label);
  const auto varying = packet.first(tag_ + tag_size).subspan(udp_ + udp_header_size);
  store<2>(packet, udp_, flow.source_port);
  format_.protocol->patch(varying.first(format_.transport_size()),
                          stream_numbers(flow, tag, format_.payload_size));
  encode_tag(tag, varying.last(tag_size));
  if (icrc_) return store_icrc(packet, icrc_->icrc(packet));
  store<2>(packet, udp_ + udp_checksum_offset,
           udp_checksum(ones_sum(varying, std::uint64_t{fixed_sum_} + flow.source_port)));
}

void StreamWriter::write_resized(TxSlot& slot, const Tag& tag) const {
  constexpr std::size_t udp_length_offset = 4;
  const auto& plan = mixed_plan_.value();
  const auto format = plan.format_of(tag);
  const auto flow = flow_identity(seed_, tag.flow);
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
  encode_tag(tag, packet.subspan(tag_));
  if (format.has_bth()) {
    std::ranges::fill(packet.subspan(tag_ + format.payload_size), 0);
    store_icrc(packet, compute_icrc(packet));
  } else {
    store<2>(datagram, udp_checksum_offset, udp_checksum(transport_sum(plan.ip, datagram)));
  }
}

void StreamWriter::write(std::span<TxSlot> slots, Tag tag, std::uint32_t stride) {
  if (!patch_) {
    for (auto& slot : slots) {
      if (mixed_plan_) {
        write_resized(slot, tag);
      } else {
        write_by_codec(slot, tag);
      }
      tag.flow = static_cast<std::uint16_t>(tag.flow + stride);
    }
    return;
  }
  // Stores of bytes may alias any member, so what the loop needs is copied out.
  const auto shared = patch_->shared(tag);
  const auto& patch = *patch_;
  const auto udp = udp_;
  const auto tag_at = tag_;
  const bool has_msn = format_.protocol == &mrc_streams;
  std::size_t number = tag.flow;
  for (auto& slot : slots) {
    const auto flow = patch.flow(number);
    const auto psn = StreamPatch::psn(flow, tag.sequence);
    const auto packet = prepare(slot, flow.label);
    store<2>(packet, udp, flow.source_port);
    store<8>(packet, udp + StreamPatch::qp_and_psn, StreamPatch::qp_word(number, psn));
    if (has_msn) store<2>(packet, udp + StreamPatch::msn, tag.sequence + 1);
    store<8>(packet, tag_at, shared.first_word | number << 32);
    store<8>(packet, tag_at + 8, shared.second_word);
    store<2>(packet, tag_at + 16, shared.check ^ flow.check);
    store_icrc(packet, patch.icrc(flow, shared, psn));
    number += stride;
  }
}

}  // namespace wireproof
