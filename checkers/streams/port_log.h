#pragma once

#include "checkers/streams/frame_sample.h"
#include "harness/wire/ip/icmp.h"

namespace wireproof {

/// An ICMP error that came back to a sending port, however many times.
struct ReturnedError {
  IcmpReport report;
  FrameSample first;
};

/// The packets of one stream that arrived at a port for which they were not meant.
struct Strays {
  std::uint16_t stream_id = 0;
  std::uint64_t packets = 0;
};

/// What one receive queue saw besides the packets of its own streams.
struct PortLog {
  std::vector<ReturnedError> errors;  ///< It holds the first few that differ.
  std::vector<Strays> strays;         ///< It covers the steady phases.
  FrameSample first_stray;
};

}  // namespace wireproof
