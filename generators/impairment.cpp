#include "generators/impairment.h"

#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr std::uint8_t flipped_bit = 0x10;
/// MigReq is bit 6 of the second byte of the BTH.
constexpr std::size_t mig_req_byte = 1;
constexpr std::uint8_t mig_req_bit = 0x40;

/// The ICRC covers MigReq, so it is computed again. The UDP checksum becomes 0, which means none.
bool clear_mig_req(const Buffer& frame, MutableBytes packet) {
  const auto view = decode_roce_frame(frame);
  if (!view || !view->icrc_known || !view->headers.bth.mig_req) return false;
  const auto udp_start = packet.size() - view->ip.payload.size();
  packet[udp_start + udp_header_size + mig_req_byte] ^= mig_req_bit;
  store<2>(packet, udp_start + udp_checksum_offset, 0);
  store_icrc(packet, compute_icrc(packet));
  return true;
}

}  // namespace

bool alter(Buffer& frame, const Treatment& treatment) {
  const auto link = decode_ethernet(frame);
  const auto ip = link ? decode_ip(*link) : std::nullopt;
  if (!ip) return false;
  const auto packet =
      MutableBytes(frame).subspan(ip->bytes.data() - frame.data(), ip->bytes.size());
  switch (treatment.action) {
    case Impairment::mark:
      return mark_congestion(packet);
    case Impairment::corrupt:
      if (ip->payload.size() <= treatment.trailer_size) return false;
      packet[packet.size() - treatment.trailer_size - 1] ^= flipped_bit;
      return true;
    case Impairment::clear_mig_req:
      return clear_mig_req(frame, packet);
    case Impairment::trim: {
      Buffer trimmed(packet.begin(), packet.end());
      trim_packet(trimmed, treatment.trim_size, treatment.trim_dscp, /*keeps_length=*/false);
      frame = encode_ethernet(link->header, link->type, trimmed);
      return true;
    }
    default:
      return false;
  }
}

const char* remark_for(Impairment action) {
  switch (action) {
    case Impairment::none:
      break;
    case Impairment::drop:
      return "dropped by the wire";
    case Impairment::mark:
      return "marked CE by the wire";
    case Impairment::delay:
      return "delayed by the wire";
    case Impairment::reorder:
      return "held by the wire until the next had passed";
    case Impairment::duplicate:
      return "duplicated by the wire";
    case Impairment::corrupt:
      return "corrupted by the wire";
    case Impairment::clear_mig_req:
      return "MigReq cleared by the wire";
    case Impairment::trim:
      return "trimmed by the wire";
  }
  return "";
}

}  // namespace wireproof
