#pragma once

#include "harness/results/stream_log.h"

namespace wireproof {

/// Each flow sends a packet every millisecond, in two phases after the warm-up.
inline StreamPlan test_plan(std::uint32_t flows = 1, StreamFormat format = {.payload_size = 64}) {
  const bool v4 = format.ip == IpVersion::v4;
  return {.id = 7,
          .format = format,
          .link = {Mac{{2, 0, 0, 0, 0, 2}}, Mac{{2, 0, 0, 0, 0, 1}},
                   format.tagged ? std::optional(Vlan{5, 3}) : std::nullopt},
          .ip = {.source = IpAddress::parse(v4 ? "198.18.0.1" : "2001:2::1"),
                 .destination = IpAddress::parse(v4 ? "198.18.0.2" : "2001:2::2"),
                 .dscp = 27,
                 .ecn = Ecn::ect0},
          .flows = flows,
          .packets_per_second = 1000.0 * flows,
          .seed = 99,
          .phases = 3,
          .start = Time(1s)};
}

}  // namespace wireproof
