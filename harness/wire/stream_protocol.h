#pragma once

#include "harness/wire/bytes.h"

namespace wireproof {

/// What a stream packet's transport headers follow from.
struct StreamNumbers {
  std::uint32_t queue_pair = 0;
  std::uint32_t first_psn = 0;
  std::uint64_t sequence = 0;  ///< within its flow
  std::uint32_t payload_size = 0;
};

/// How a stream looks in one protocol. Each packet is a whole write.
struct StreamProtocol {
  const char* name;
  std::uint16_t port;
  std::size_t header_size;  ///< between the UDP header and the payload
  bool has_icrc;            ///< and a pad, as RoCE has, in place of a UDP checksum
  void (*write_header)(MutableBytes header, const StreamNumbers& numbers);
};

inline constexpr std::size_t largest_stream_header = 64;

extern const StreamProtocol roce_streams;
extern const StreamProtocol mrc_streams;
/// To the discard service, so that a host which gets a stray frame does not answer.
extern const StreamProtocol udp_streams;

}  // namespace wireproof
