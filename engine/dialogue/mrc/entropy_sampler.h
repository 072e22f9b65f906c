#pragma once

#include <map>

#include "engine/dialogue/mrc/to_requester.h"

namespace wireproof {

/// Returns a number that tells the packet's entropy value (EV) from the NIC's others.
inline std::uint32_t entropy_value_of(const MrcDatagram& packet) {
  return MrcReadings().entropy(packet.source_port, packet.ip.flow_label);
}

/// Runs transfers that show how much of the NIC's data takes one of its entropy values. That value
/// is the target, which a case then congests or kills.
class EntropySampler {
 public:
  /// Chooses the target and takes a first sample. Throws Unsupported or Inconclusive.
  explicit EntropySampler(MrcDialogue& dialogue);

  MrcToRequester qp;
  /// If this is set, a transfer that fails breaks it. Otherwise such a transfer is inconclusive.
  const Requirement* must_complete = nullptr;

  /// Returns a packet that took the target.
  const ReceivedMrc& target() const { return qp.tester.data.front(); }
  bool is_on_target(const MrcDatagram& packet) const {
    return entropy_value_of(packet) == entropy_value_of(target());
  }

  void transfer();
  /// Takes a sample, and returns the target's packets in percent of those in the first sample.
  double sample_share();
  /// Judges such a share. Throws Inconclusive if the tester was late, since a timeout too makes
  /// the NIC avoid an entropy value.
  Finding judge_share(const Requirement& rule, double share, const Limit& limit) const;

 private:
  std::size_t sample_packets_on_target();

  std::size_t sample_size_ = 0;
  std::size_t usual_packets_ = 0;
};

}  // namespace wireproof
