#pragma once

#include "engine/dialogue/mrc/received_mrc.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {

/// The packets with which an MRC NIC answered some requests.
struct MrcReplies : std::vector<ReceivedMrc> {
  /// Returns the last reply with this opcode, or null. SACKs can overtake each other on different
  /// planes, so the last of them is the one with the highest rcvd_bytes.
  const ReceivedMrc* last(MrcOpcode opcode) const;
  /// Returns the first NAK, or null.
  const ReceivedMrc* nak() const;
  /// Returns the first ACK or SACK that says that this PSN has arrived, or null.
  const ReceivedMrc* acknowledgement_of(Psn psn, const MrcReadings& readings) const;
  /// Describes the last few replies, for a finding.
  std::string text() const;
};

}  // namespace wireproof
