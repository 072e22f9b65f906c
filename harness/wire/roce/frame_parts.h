#pragma once

#include <algorithm>
#include <optional>

#include "harness/wire/roce/roce.h"

namespace wireproof {

/// A frame whose payload still lies in its sender's memory, as a NIC's gather list describes one.
/// `write` copies the payload once, straight into a port's buffer. An object that is used again
/// keeps the memory of its headers.
struct FrameParts {
  /// It is all that comes before the payload, or else the whole frame.
  Buffer headers;
  Bytes payload;
  /// If it is set, the IP header of a RoCE or MRC packet starts here, and that packet gets its pad
  /// and its iCRC.
  std::optional<std::size_t> ip_offset;
  bool spoils_icrc = false;
  std::size_t least_size = 0;  ///< A shorter frame is filled up with zeros.

  /// Takes a frame that is complete.
  void hold(Buffer frame) { *this = {.headers = std::move(frame)}; }

  std::size_t size() const {
    const auto trailer_size = ip_offset ? pad_for(payload.size()) + icrc_size : 0;
    return std::max(headers.size() + payload.size() + trailer_size, least_size);
  }
  /// `frame` must have room for `size()` bytes.
  void write(MutableBytes frame) const;
  Buffer whole() const;
};

}  // namespace wireproof
