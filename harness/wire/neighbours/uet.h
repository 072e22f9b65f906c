#pragma once

#include <string>

#include "harness/wire/streams/stream_protocol.h"

// Ultra Ethernet Transport 1.0, as its reference provider and Wireshark have it. Provisional.
namespace wireproof {

inline constexpr std::size_t uet_trailer_size = 4;

/// The delivery (PDS) header, and what the rules need of the semantic (SES) header after it.
struct UetHeaders {
  enum Type : std::uint8_t {
    security = 1,
    rud,
    rod,
    rudi_request,
    rudi_response,
    uud,
    ack,
    ack_cc,
    ack_ccx,
    nack,
    control,
    nack_ccx,
    rud_cc,
    rod_cc
  };
  enum Next : std::uint8_t {
    none,
    small_request,
    medium_request,
    standard_request,
    response,
    data_response,
    small_data_response
  };
  /// In a request or a control packet, the bit of `probe` asks for an ACK.
  enum Flag : std::uint8_t {
    wants_clear = 0x02,
    syn = 0x04,
    probe = 0x08,
    wants_ack = probe,
    resent = 0x10,
    marked = 0x20
  };
  enum Control : std::uint8_t { clear_command = 2, close_command = 4, close_request = 5 };
  enum Code : std::uint8_t {
    trimmed = 1,
    trimmed_last_hop = 2,
    out_of_order = 0x0d,
    unknown_context = 0x0e
  };

  std::uint8_t type = 0;
  std::uint8_t next = 0;  ///< in a control packet, its kind
  std::uint8_t flags = 0;
  std::uint32_t psn = 0;    ///< in an ACK, the cumulative one; in RUDI, the packet's id
  std::int16_t offset = 0;  ///< from it to the clear PSN, or to the one that is acknowledged
  std::uint16_t source_id = 0;
  std::uint16_t destination_id =
      0;  ///< with SYN, its low 12 bits are how far `psn` is from the start
  std::int16_t sack_offset = 0;
  std::uint64_t bitmap = 0;
  std::uint8_t code = 0;

  std::uint8_t opcode = 0;
  bool starts = false;
  bool ends = false;
  std::uint16_t message = 0;
  std::uint32_t message_offset = 0;  ///< these two, unless it starts its message
  std::uint16_t piece_length = 0;
  std::uint32_t message_length = 0;
  std::uint8_t return_code = 0;
  std::uint32_t argument = 0;  ///< A control packet has it. A Clear Command's is the PSN to clear.

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool is_ordered() const { return type == rod || type == rod_cc; }
  bool is_request() const { return is_ordered() || type == rud || type == rud_cc; }
  bool is_ack() const { return type >= ack && type <= ack_ccx; }
  bool is_nack() const { return type == nack || type == nack_ccx; }
  bool is_known() const {
    return type >= security && type <= rod_cc &&
           (type == control || type == security || next <= small_data_response);
  }
  std::size_t delivery_size() const;
  std::size_t size() const;
  bool operator==(const UetHeaders&) const = default;
};

/// Into `headers.size()` bytes.
void store_uet(MutableBytes bytes, const UetHeaders& headers);
/// What is cut off reads as 0.
UetHeaders load_uet(Bytes bytes);
std::string describe(const UetHeaders& headers);

/// RUD writes. The last four bytes of the payload stand where the CRC does, which is not settled.
extern const StreamProtocol uet_streams;

}  // namespace wireproof
