#pragma once

#include "generators/mrc/mrc_state.h"
#include "harness/config/mrc_config.h"

namespace wireproof {

/// `profile`, with what a testbed declares of a NIC in its place.
inline MrcProfile as_declared(const MrcConfig& nic, MrcProfile profile) {
  profile.port =
      nic.port.value_or(profile.readings.other(Disputed::udp_port) ? other_mrc_port : roce_port);
  profile.data_dscp = nic.dscp_of("data").value_or(profile.data_dscp);
  profile.retransmit_dscp = nic.dscp_of("retransmit").value_or(profile.data_dscp);
  profile.control_dscp = nic.dscp_of("control").value_or(profile.control_dscp);
  profile.trimmed_dscp = nic.dscp_of("trimmed");
  profile.last_hop_dscp = nic.dscp_of("last-hop");
  profile.sack_threshold = nic.sack_threshold.value_or(profile.sack_threshold);
  if (nic.max_window) profile.max_window = *nic.max_window;
  return profile;
}

/// Values for switches that hash: each has a source port and a flow label of its own.
inline std::vector<Entropy> hashed_entropies(std::size_t count) {
  std::vector<Entropy> all(count);
  for (std::size_t i = 0; i < count; ++i) {
    all[i] = {.source_port = static_cast<std::uint16_t>(0xc000 + i),
              .flow_label = static_cast<std::uint32_t>(0x100 + i)};
  }
  return all;
}

/// Gives the values to the planes in turn.
inline std::vector<Entropy> dealt(std::vector<Entropy> entropies, std::size_t planes) {
  for (std::size_t i = 0; i < entropies.size(); ++i) entropies[i].plane = i % planes;
  return entropies;
}

}  // namespace wireproof
