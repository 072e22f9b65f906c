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

}  // namespace

const MrcView* MrcDecoder::decode_in_full(Slot& slot, EtherType type, Bytes packet) {
  auto& view = slot.view;
  slot.shape.forget();
  std::destroy_at(&view);
  std::uninitialized_default_construct_n(&view, 1);
  if (!decode_mrc_into(view, type, packet, also_port_)) return nullptr;
  if (!has_plain_shape(view)) return &view;
  slot.shape.take(type, packet, PacketShape::Entropy::varying);
  slot.payload_offset = view.payload.data() - packet.data();
  view.shape = ++shapes_seen_;
  return &view;
}

}  // namespace wireproof
