#pragma once

#include "harness/results/stream_frame.h"

namespace wireproof {

/// What differs between the frames of a RoCE or MRC stream. Both CRCs are linear, so each is the
/// sum of a term for the flow, a term for the rest of the tag, and for the iCRC one for the PSN.
class StreamPatch {
 public:
  /// Offsets from the UDP header, which is as far from the frame's end whatever a fabric does.
  static constexpr std::size_t qp_and_psn = udp_header_size + 4;
  static constexpr std::size_t msn = udp_header_size + bth_size + 2;

  struct Flow {
    std::uint32_t icrc;
    std::uint32_t first_psn;
    std::uint32_t label;
    std::uint16_t check;
    std::uint16_t source_port;
  };

  /// What the packets of all the flows share, if they are sent at one time with one sequence
  /// number.
  struct Shared {
    std::uint64_t first_word = 0;  ///< of the tag, for flow 0
    std::uint64_t second_word = 0;
    std::uint32_t icrc = 0;
    std::uint16_t check = 0;
  };

  static bool suits(const StreamPlan& plan) {
    const auto* protocol = plan.format.protocol;
    return !plan.sizes.varies() && (protocol == &roce_streams || protocol == &mrc_streams);
  }
  explicit StreamPatch(const StreamPlan& plan);

  const Flow& flow(std::size_t number) const { return flows_[number]; }
  /// It takes no notice of the tag's flow.
  Shared shared(const Tag& tag);

  static std::uint32_t psn(const Flow& flow, std::uint64_t sequence) {
    return Psn(flow.first_psn + sequence).value();
  }
  static std::uint64_t qp_word(std::size_t flow, std::uint32_t psn) {
    return std::uint64_t{flow_identity(0, 0).queue_pair + flow} << 32 | psn;
  }
  std::uint32_t icrc(const Flow& flow, const Shared& shared, std::uint32_t psn) const {
    return flow.icrc ^ shared.icrc ^ psn_terms_[0][psn >> 16] ^ psn_terms_[1][psn >> 8 & 0xff] ^
           psn_terms_[2][psn & 0xff];
  }

 private:
  Shared terms(const Tag& tag, std::uint16_t source_port, std::uint64_t qp_word);

  bool has_msn_;
  std::size_t udp_;  ///< offsets in the IP packet
  std::size_t tag_;
  Buffer packet_;
  IcrcPatch patch_;
  std::vector<Flow> flows_;
  std::array<std::array<std::uint32_t, 256>, 3> psn_terms_{};
};

}  // namespace wireproof
