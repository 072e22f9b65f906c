#pragma once

#include "harness/wire/mrc/mrc.h"
#include "harness/wire/roce/frame_parts.h"
#include "harness/wire/srv6/srv6.h"

namespace wireproof {

/// The words of MRC 1.0 §7.5.5.2 give this port, and its drawing RoCE's.
inline constexpr std::uint16_t other_mrc_port = 4971;

/// What goes around an MRC packet, above Ethernet.
struct MrcEnvelope {
  IpHeader ip;
  std::uint16_t source_port = 0xc000;
  std::uint16_t port = roce_port;
  std::uint16_t udp_checksum = 0;
  std::optional<std::uint16_t>
      udp_length;                       ///< as stated; when sending, the true one if none is given
  std::optional<SegmentPacket> tunnel;  ///< its payload is what lies between its SRH and `ip`

  /// The header that switches read and mark.
  const IpHeader& outer() const { return tunnel ? tunnel->ip : ip; }
  IpHeader& outer() { return tunnel ? tunnel->ip : ip; }
  /// Wraps it, with its class and flow label copied outwards.
  void send_along(const std::vector<IpAddress>& segments, SrhForm form);
};

struct MrcDatagram : MrcEnvelope, MrcHeaders {
  Buffer payload;  ///< without the pad
  std::size_t plane = 0;
  bool intact = true;  ///< it is whole, with a right iCRC; if not, it is sent with a wrong one

  Bytes lent;  ///< stands in for `payload`, and must stay where it is until this is used

  Bytes body() const { return lent.empty() ? Bytes(payload) : lent; }
  /// The true one, once it is padded.
  std::uint16_t true_udp_length() const {
    return static_cast<std::uint16_t>(udp_header_size + size() + body().size() +
                                      pad_for(body().size()) + icrc_size);
  }
};

/// The outermost IP packet. It sets the pad count for a payload.
Buffer encode_mrc(const MrcDatagram& datagram);
Buffer encode_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram);
/// Encodes the headers into `parts`, which then point to the payload of `datagram`.
void gather_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram, FrameParts& parts);

/// An MRC packet as it was found, which may be trimmed, cut or malformed. It points into the frame.
struct MrcView : MrcEnvelope, MrcHeaders {
  /// It is not inline, since the compiler would then clear the whole view first, which is slow.
  MrcView();

  Bytes inner;                   ///< the IP packet that holds it, as far as it is there
  Bytes payload;                 ///< as much as is there
  std::size_t payload_size = 0;  ///< by its lengths; before a trim, if there was one
  std::size_t missing = 0;       ///< by how much `inner` is shorter than its IP length
  std::size_t srh_count = 0;
  bool is_short = false;          ///< bytes are missing that one of its lengths states
  bool stale_length = false;      ///< even the outermost IP length states them
  bool corrected_length = false;  ///< an IP length is shorter than a length inside it states
  bool headers_cut = false;
  const char* length_fault = nullptr;
  /// An MrcDecoder gives each PacketShape a number of its own. It is 0 if the shape is unknown.
  std::uint64_t shape = 0;

  bool icrc_ok(PendingCopy* copy = nullptr) const;
  MrcDatagram datagram(std::size_t plane) const;
  /// The same, with the payload left in the frame, in a datagram that is used again. Checking the
  /// iCRC may make `copy`.
  void lend(MrcDatagram& datagram, std::size_t plane, PendingCopy* copy = nullptr) const;
};

/// Nothing unless it has a BTH with an opcode from 0xc0 to 0xdf, and goes to one of MRC's two UDP
/// ports or to `also_port`.
std::optional<MrcView> decode_mrc(EtherType type, Bytes packet,
                                  std::uint16_t also_port = roce_port);
/// Does the same into a blank view, and returns whether it could.
bool decode_mrc_into(MrcView& view, EtherType type, Bytes packet, std::uint16_t also_port);
inline std::optional<MrcView> decode_mrc_frame(Bytes frame, std::uint16_t also_port = roce_port) {
  const auto content = content_of(frame);
  return decode_mrc(content.type, content.payload, also_port);
}

}  // namespace wireproof
