#pragma once

#include "engine/dialogue/nic_session.h"
#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {

/// An MRC packet that came from the NIC. Its payload is not kept.
struct ReceivedMrc : MrcDatagram {
  Timestamp arrival;
  std::size_t payload_size = 0;
  std::size_t srh_count = 0;
  Buffer frame;  ///< This is the whole frame of a control packet, and is empty for data.
};

}  // namespace wireproof
