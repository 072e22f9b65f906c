#pragma once

#include "engine/dialogue/mrc/mrc_dialogue.h"

namespace wireproof {

/// A connection on which the NIC sends, and the tester's responder answers. Packets count from 0.
class ToRequester : public MrcConnection {
 public:
  explicit ToRequester(MrcDialogue& dialogue, const MrcOptions& options = {})
      : MrcConnection(dialogue, options, true) {}

  std::int64_t index_of(const MrcHeaders& packet) const {
    return packet.psn - Psn(settings.send_psn);
  }
  bool is_packet(const MrcHeaders& packet, std::int64_t index) const {
    return packet.is_data() && index_of(packet) == index;
  }
  /// Every transmission of one packet so far.
  std::vector<const MrcHeard*> copies(std::int64_t index) const;
  /// The `count`th of them, once it has come. Throws Inconclusive if not even the first does.
  const MrcHeard* await_copy(std::int64_t index, std::size_t count, Duration patience = {}) const;
  std::int64_t highest_index() const;
  /// Waits until no new packet has come for the quiet time.
  void await_standstill() const;

  /// Posts a WRITE of this many full packets, or of as many as the memory holds.
  void post_packets(std::uint32_t packets);
  void post_work(const Work& work);
  /// All that was posted must complete, and be in the tester's memory.
  void expect_done(const Requirement& rule, Duration patience = {});
  /// The same, where a transfer is only the means. Throws Inconclusive.
  void finish(Duration patience = {});

  /// Hands the tester's responder a packet that was withheld.
  void deliver(const MrcDatagram& packet) const { t.link.peer.receive(packet, t.loop.now()); }
  /// These answer in the responder's place.
  void send_nack(const MrcDatagram& packet, NackReason reason) const;
  void send_nak(const MrcDatagram& packet, std::uint8_t syndrome) const;
  /// Makes the tester's responder take a packet for a trim.
  void feign_trim(MrcDatagram& packet, bool last_hop) const;

 private:
  std::string shortfall(Duration patience);

  std::uint32_t open_work_ = 0;
  std::uint32_t extent_ = 0;  ///< of the memory that was written
  std::uint64_t bytes_ = 0;
};

/// Options with a timer that runs out within a case.
inline MrcOptions timed(const MrcDialogue& t) {
  return {.settings = {.timeout = t.settings.timeout}};
}
inline MrcOptions with_retries(MrcOptions options, std::uint32_t linear,
                               std::uint32_t exponential) {
  options.settings.linear_retries = linear;
  options.settings.exponential_retries = exponential;
  return options;
}

}  // namespace wireproof
