#pragma once

#include "harness/wire/roce/aeth.h"
#include "harness/wire/roce/roce.h"

// The transport headers of OCP's Multipath Reliable Connection 1.0.

namespace wireproof {

enum class MrcOpcode : std::uint8_t {
  write_first = 0xc6,
  write_middle,
  write_last,
  write_last_immediate,
  write_only,
  write_only_immediate,
  ack = 0xd1,
  endpoint_request = 0xd8,
  endpoint_response,
  sack = 0xdc,
  nack,
  probe,
};

enum class NackReason : std::uint8_t {
  trimmed = 0x01,
  trimmed_last_hop = 0x02,
  no_bitmap = 0x06,
  no_buffer = 0x07,
  no_resource = 0x0a,
  beyond_window = 0x0b,
  unexpected_event = 0x19,
};

/// What a SACK says of the path that its trigger took.
enum class PathMark : std::uint8_t { none, skip_once, always_skip };
enum class EndpointOp : std::uint8_t { port_status, ev_probe };

inline constexpr std::uint32_t endpoint_qp = 2;
inline constexpr std::size_t meth_size = 4;
inline constexpr std::size_t tseth_size = 4;
inline constexpr std::size_t sack_bits = 64;
inline constexpr std::uint32_t psns_per_mpr = 128;
inline constexpr std::uint32_t received_bytes_unit = 256;
inline constexpr std::uint32_t endless_retries = 25;
inline constexpr Duration timestamp_unit = 128ns;

constexpr Duration mrc_timeout(unsigned exponent) { return 1024ns * (1LL << exponent); }
/// What a packet counts for in a window and in rcvd_bytes.
constexpr std::uint32_t nominal_size(std::uint32_t udp_length) { return udp_length + 40; }

/// Returns the low half of a queue pair's number, which is its id in spdcid and dpdcid.
constexpr std::uint16_t mrc_id_of(std::uint32_t qp) { return static_cast<std::uint16_t>(qp); }

constexpr bool is_mrc_write(MrcOpcode opcode) {
  return opcode >= MrcOpcode::write_first && opcode <= MrcOpcode::write_only_immediate;
}
constexpr bool begins_message(MrcOpcode opcode) {
  return opcode == MrcOpcode::write_first || opcode == MrcOpcode::write_only ||
         opcode == MrcOpcode::write_only_immediate;
}
constexpr bool ends_message(MrcOpcode opcode) {
  return is_mrc_write(opcode) && opcode >= MrcOpcode::write_last;
}
constexpr bool carries_immediate(MrcOpcode opcode) {
  return opcode == MrcOpcode::write_last_immediate || opcode == MrcOpcode::write_only_immediate;
}

/// Every header's fields. The opcode says which of them are on the wire.
struct MrcHeaders {
  MrcOpcode opcode{};
  bool solicited = false;
  bool mig_req = false;
  std::uint8_t pad_count = 0;
  std::uint8_t version = 0;
  std::uint16_t p_key = 0xffff;
  std::uint8_t reserved_byte = 0;  ///< byte 4 of the BTH
  std::uint32_t qp = 0;
  bool ack_request = false;
  bool retransmit = false;
  bool has_timestamp = false;
  std::uint8_t reserved_bits = 0;  ///< the low four of byte 8
  Psn psn;                         ///< in an endpoint operation, its id

  std::uint16_t rqmsn = 0;
  std::uint16_t msn = 0;
  Reth reth;
  std::uint32_t immediate = 0;
  Aeth aeth;

  std::uint16_t timestamp = 0;
  bool private_unit = false;
  std::uint8_t timestamp_type = 0;  ///< 1 if there is one

  std::uint32_t entropy = 0;
  std::uint16_t source_id = 0;       ///< spdcid
  std::uint16_t destination_id = 0;  ///< dpdcid
  std::uint8_t cc_type = 0;
  std::uint8_t vendor_info = 0;

  PathMark mark{};
  bool answers_probe = false;
  std::int16_t trigger_offset = 0;  ///< from cack; the probe's id in its answer
  Psn cack;
  std::uint8_t mpr = 0;
  std::int16_t bitmap_offset = 0;
  std::uint64_t bitmap = 0;
  std::uint16_t out_of_order = 0;
  bool restore_window = false;
  std::uint8_t window_penalty = 0;
  std::uint32_t received_bytes = 0;

  NackReason reason{};
  Psn nack_psn;
  std::uint16_t probe_id = 0;
  EndpointOp op{};
  std::uint32_t port_mask = 0;

  bool is(MrcOpcode other) const { return opcode == other; }
  bool is_data() const { return is_mrc_write(opcode); }
  bool begins() const { return begins_message(opcode); }
  bool ends() const { return ends_message(opcode); }
  bool has_immediate() const { return carries_immediate(opcode); }
  /// What a responder sends to a queue pair.
  bool is_feedback() const {
    return is(MrcOpcode::ack) || is(MrcOpcode::sack) || is(MrcOpcode::nack);
  }
  /// MRC 1.0 table 7-11: these packets may have a provisioned P_Key (D9), and an ACK may not.
  bool has_reliability_header() const {
    return is(MrcOpcode::sack) || is(MrcOpcode::nack) || is(MrcOpcode::probe);
  }
  bool is_nak() const { return is(MrcOpcode::ack) && !aeth.is_ack(); }
  bool is_trim_nack() const {
    return is(MrcOpcode::nack) &&
           (reason == NackReason::trimmed || reason == NackReason::trimmed_last_hop);
  }
  Psn trigger() const { return cack + static_cast<std::uint64_t>(trigger_offset); }
  Psn bitmap_base() const { return cack + static_cast<std::uint64_t>(bitmap_offset); }
  /// From the BTH on; that of the BTH alone for an opcode that MRC lacks.
  std::size_t size() const {
    using enum MrcOpcode;
    if (is_data())
      return bth_size + meth_size + reth_size + (has_timestamp ? tseth_size : 0) +
             (has_immediate() ? 4 : 0);
    if (is(sack) || is(endpoint_response)) return bth_size + 36;
    if (is(probe) || is(endpoint_request)) return bth_size + 16;
    return bth_size + (is(nack) ? 20 : is(ack) ? 4 : 0);
  }
  bool is_known() const { return is_data() || size() != bth_size; }
  bool operator==(const MrcHeaders&) const = default;
};

/// A packet path copies these, since GCC clears headers of this size with a slow instruction.
extern const MrcHeaders blank_mrc_headers;

constexpr MrcOpcode write_opcode(bool begins, bool ends, bool immediate) {
  if (!ends) return begins ? MrcOpcode::write_first : MrcOpcode::write_middle;
  if (begins) return immediate ? MrcOpcode::write_only_immediate : MrcOpcode::write_only;
  return immediate ? MrcOpcode::write_last_immediate : MrcOpcode::write_last;
}

/// Reserved bits are 0, but for those that have a field.
void store_mrc_headers(MutableBytes bytes, const MrcHeaders& headers);
void append(Buffer& buffer, const MrcHeaders& headers);
/// From at least a BTH. What is cut off reads as 0.
MrcHeaders load_mrc_headers(Bytes transport);
/// Does the same into blank headers.
void load_mrc_headers(Bytes transport, MrcHeaders& headers);
/// Does the same into the headers of an earlier packet whose BTH differed only in AckReq and the
/// PSN. Nothing may be cut off.
void reload_mrc_headers(Bytes transport, MrcHeaders& headers);

/// "SACK, cack 7, 2 out of order"
std::string describe(const MrcHeaders& headers);

}  // namespace wireproof
