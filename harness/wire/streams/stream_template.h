#pragma once

#include <vector>

#include "harness/wire/ip/ip.h"
#include "harness/wire/streams/stream_format.h"

namespace wireproof {

/// A user's UDP packet as the pattern of a stream. The tag takes the end of its payload.
class StreamTemplate {
 public:
  /// Throws InputError unless the IP packet is a whole UDP datagram with room for the tag.
  explicit StreamTemplate(Bytes packet);
  StreamTemplate(const StreamTemplate&) = delete;
  StreamTemplate& operator=(const StreamTemplate&) = delete;

  const IpHeader& ip() const { return ip_; }
  /// Where the UDP payload starts in the packet.
  std::size_t payload_offset() const { return payload_offset_; }
  /// It points into this.
  StreamFormat format() const { return {&protocol_, ip_.version(), false, payload_size_}; }

  /// What the template has in these bits of its UDP payload. Throws InputError if they cannot vary.
  std::uint64_t value_at(std::size_t first_bit, std::size_t bits) const;
  void vary(const VaryingField& field);

 private:
  IpHeader ip_;
  std::size_t payload_offset_ = 0;
  std::size_t payload_size_ = tag_size;
  Buffer fixed_;
  std::vector<VaryingField> fields_;
  StreamProtocol protocol_ = udp_streams;
};

}  // namespace wireproof
