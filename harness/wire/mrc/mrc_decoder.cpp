#include "harness/wire/mrc/mrc_decoder.h"

namespace wireproof {
namespace {

/// Returns whether the packet's shape decides all of its view that is not read again. Its headers
/// must be whole and in their usual places. A NACK's reason decides what its UDP length means.
bool has_plain_shape(const MrcView& view) {
  const bool has_options = view.ip.version() == IpVersion::v4 &&
                           ipv4_header_size(view.inner) != ip_header_size(IpVersion::v4);
  return !view.tunnel && !has_options && !view.headers_cut && !view.is(MrcOpcode::nack);
}

/// Sets the bits that belong to a shape, and clears the others.
void store_shape_mask(MutableBytes mask, IpVersion version) {
  constexpr std::uint32_t without_flow_label = 0xfff00000;
  constexpr std::uint32_t without_ack_request_and_psn = 0x7f000000;
  const auto udp = ip_header_size(version);
  const auto last_word = udp + udp_header_size + bth_size - 4;
  std::ranges::fill(mask.first(last_word), 0xff);
  std::ranges::fill(mask.subspan(last_word), 0);
  if (version == IpVersion::v4) {
    store<2>(mask, ipv4_id_offset, 0);
    store<2>(mask, ipv4_checksum_offset, 0);
  } else {
    store<4>(mask, 0, without_flow_label);
  }
  store<2>(mask, udp, 0);  // This is the source port.
  store<4>(mask, last_word, without_ack_request_and_psn);
}

}  // namespace

MrcDecoder::MrcDecoder(std::uint16_t also_port, std::size_t queue_pairs)
    : also_port_(also_port),
      shapes_(std::bit_ceil(queue_pairs) * shapes_per_queue_pair),
      index_mask_(shapes_.size() - 1) {}

const MrcView* MrcDecoder::decode_in_full(Shape& shape, EtherType type, Bytes packet) {
  auto& view = shape.view;
  shape.packet_size = 0;
  std::destroy_at(&view);
  std::uninitialized_default_construct_n(&view, 1);
  if (!decode_mrc_into(view, type, packet, also_port_)) return nullptr;
  if (packet.size() < shape_size || !has_plain_shape(view)) return &view;
  copy_bytes(packet.first(shape_size), shape.bytes.data());
  store_shape_mask(shape.mask, view.ip.version());
  shape.packet_size = packet.size();
  shape.headers_size = view.size();
  shape.type = type;
  view.shape = ++shapes_seen_;
  return &view;
}

}  // namespace wireproof
