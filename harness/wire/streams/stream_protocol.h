#pragma once

#include "harness/wire/bytes.h"

namespace wireproof {

/// Flow 0 of a stream has this queue pair, and each further flow the next.
inline constexpr std::uint32_t first_queue_pair = 0x100;

/// What a stream packet's transport headers follow from.
struct StreamNumbers {
  std::uint32_t first_psn = 0;
  std::uint64_t sequence = 0;  ///< within its flow
  std::uint32_t payload_size = 0;
  std::uint16_t flow = 0;
};

/// Bits of a transport header that count up with each packet of a flow, or from flow to flow.
struct VaryingField {
  std::size_t first_bit = 0;  ///< in the UDP payload
  std::size_t bits = 0;
  std::uint64_t first = 0;
  std::uint64_t step = 1;
  std::uint64_t count = 0;  ///< of values, before it starts again; 0 for no limit
  bool per_flow = false;
  bool is_psn = false;  ///< A PSN starts at a number that is drawn for each flow.

  /// Returns the value for a flow's number or a sequence number. Only its low `bits` are sent.
  std::uint64_t value(std::uint64_t index, std::uint32_t first_psn) const {
    return (is_psn ? first_psn : first) + step * (count == 0 ? index : index % count);
  }
  void write(MutableBytes header, const StreamNumbers& numbers) const;
};

// These make the fields of the built-in protocols. Offsets and sizes are in bytes.
constexpr VaryingField queue_pair_field(std::size_t offset, std::size_t size) {
  return {.first_bit = 8 * offset, .bits = 8 * size, .first = first_queue_pair, .per_flow = true};
}
constexpr VaryingField psn_field(std::size_t offset, std::size_t size) {
  return {.first_bit = 8 * offset, .bits = 8 * size, .is_psn = true};
}
constexpr VaryingField message_field(std::size_t offset, std::size_t size, std::uint64_t first,
                                     std::uint64_t count = 0) {
  return {.first_bit = 8 * offset, .bits = 8 * size, .first = first, .count = count};
}

/// How a stream looks in one protocol. Each packet is a whole write.
struct StreamProtocol {
  const char* name;
  std::uint16_t port;
  std::size_t header_size;  ///< between the UDP header and the payload
  bool has_icrc;            ///< and a pad, as RoCE has, in place of a UDP checksum
  /// Writes what all packets of one size have in common.
  void (*write_common)(MutableBytes header, std::uint32_t payload_size);
  /// These are all that differs between such packets. Where two overlap, the later one counts.
  std::span<const VaryingField> fields{};
  Bytes fixed{};  ///< the header of a template

  void write(MutableBytes header, const StreamNumbers& numbers) const;
};

extern const StreamProtocol roce_streams;
extern const StreamProtocol mrc_streams;
/// To the discard service, so that a host which gets a stray frame does not answer.
extern const StreamProtocol udp_streams;

}  // namespace wireproof
