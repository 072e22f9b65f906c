#pragma once

#include "harness/results/stream_log.h"

namespace wireproof {

/// The header fields that tell one flow of a stream from another.
struct FlowIdentity {
  std::uint16_t source_port;
  std::uint32_t flow_label;
  std::uint32_t queue_pair;
  Psn first_psn;
};

constexpr FlowIdentity flow_identity(std::uint32_t seed, std::uint16_t flow) {
  const std::uint32_t mixed = (seed + flow) * 2654435761U;
  return {.source_port = static_cast<std::uint16_t>(0xc000 | ((seed + flow) & 0x3fff)),
          .flow_label = mixed >> 12 | 1,
          .queue_pair = first_queue_pair + flow,
          .first_psn = Psn(mixed >> 8)};
}

constexpr StreamNumbers stream_numbers(const FlowIdentity& flow, const Tag& tag,
                                       std::size_t payload_size) {
  return {flow.first_psn.value(), tag.sequence, static_cast<std::uint32_t>(payload_size), tag.flow};
}

/// The frame of a stream that carries `tag`, encoded field by field.
Buffer encode_stream_frame(const StreamPlan& plan, const Tag& tag);

}  // namespace wireproof
