#pragma once

#include "harness/wire/bytes.h"

namespace wireproof {

/// What a stream packet's transport headers follow from.
struct StreamNumbers {
  std::uint32_t queue_pair = 0;
  std::uint32_t first_psn = 0;
  std::uint64_t sequence = 0;  ///< within its flow
  std::uint32_t payload_size = 0;
  std::uint16_t flow = 0;
};

/// Bits of a template that count up with each packet of a flow, or from flow to flow.
struct VaryingField {
  std::size_t first_bit = 0;  ///< in the UDP payload
  std::size_t bits = 0;
  std::uint64_t first = 0;
  std::uint64_t step = 1;
  std::uint64_t count = 0;  ///< of values, before it starts again; 0 for no limit
  bool per_flow = false;

  void write(MutableBytes header, const StreamNumbers& numbers) const;
};

/// How a stream looks in one protocol. Each packet is a whole write.
struct StreamProtocol {
  const char* name;
  std::uint16_t port;
  std::size_t header_size;  ///< between the UDP header and the payload
  bool has_icrc;            ///< and a pad, as RoCE has, in place of a UDP checksum
  void (*write_header)(MutableBytes header, const StreamNumbers& numbers);
  Bytes fixed{};  ///< the header of a template
  std::span<const VaryingField> fields{};

  /// Over the header of another packet of the stream.
  void patch(MutableBytes header, const StreamNumbers& numbers) const {
    write_header(header, numbers);
    for (const auto& field : fields) field.write(header, numbers);
  }
  void write(MutableBytes header, const StreamNumbers& numbers) const;
  /// The offsets that `patch` may change, in order.
  std::vector<std::size_t> varying_bytes() const;
};

extern const StreamProtocol roce_streams;
extern const StreamProtocol mrc_streams;
/// To the discard service, so that a host which gets a stray frame does not answer.
extern const StreamProtocol udp_streams;

}  // namespace wireproof
