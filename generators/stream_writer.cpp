#include "generators/stream_writer.h"

#include <algorithm>
#include <atomic>

#include "harness/history/stream_frame.h"

namespace wireproof {
namespace {

std::uint64_t new_mark() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

void store_flow_label(MutableBytes packet, std::uint32_t label) {
  store<3>(packet, 1, (packet[1] & 0xf0U) << 16 | label);
}

void add_range(std::vector<std::size_t>& offsets, std::size_t first, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) offsets.push_back(first + i);
}

}  // namespace

StreamWriter::StreamWriter(const StreamPlan& plan)
    : seed_(plan.seed),
      format_(plan.format),
      udp_(ip_header_size(format_.ip)),
      bth_(udp_ + udp_header_size),
      tag_(bth_ + format_.transport_size()),
      mark_(new_mark()),
      sample_(encode_stream_frame(plan, {})) {
  const auto packet = MutableBytes(sample_).subspan(format_.ip_offset(), format_.ip_size());
  std::vector<std::size_t> varying;
  add_range(varying, udp_, 2);
  add_range(varying, bth_, format_.transport_size() + tag_size);
  if (format_.has_bth()) {
    icrc_.emplace(packet, varying);
  } else {
    add_range(varying, udp_ + udp_checksum_offset, 2);
    for (const auto offset : varying) packet[offset] = 0;
    fixed_sum_ = transport_sum(plan.ip, packet.subspan(udp_));
  }
}

void StreamWriter::write(TxSlot& slot, const Tag& tag) const {
  if (*slot.mark != mark_) {
    std::ranges::copy(sample_, slot.buffer.begin());
    *slot.mark = mark_;
  }
  slot.size = sample_.size();
  const auto packet = slot.buffer.subspan(format_.ip_offset(), format_.ip_size());
  const auto flow = flow_identity(seed_, tag.flow);
  if (format_.ip == IpVersion::v6) store_flow_label(packet, flow.flow_label);
  if (format_.outer_size != 0) {
    store_flow_label(slot.buffer.subspan(format_.ip_offset() - format_.outer_size),
                     flow.flow_label);
  }
  store<2>(packet, udp_, flow.source_port);
  const auto tag_bytes = packet.subspan(tag_, tag_size);
  encode_tag(tag, tag_bytes);
  format_.protocol->write_header(packet.subspan(bth_, tag_ - bth_),
                                 stream_numbers(flow, tag, format_.payload_size));
  if (icrc_) {
    store_icrc(packet, icrc_->icrc(packet));
  } else {
    const auto sum = ones_sum(packet.subspan(bth_, tag_ - bth_ + tag_size),
                              std::uint64_t{fixed_sum_} + flow.source_port);
    store<2>(packet, udp_ + udp_checksum_offset, udp_checksum(sum));
  }
}

}  // namespace wireproof
