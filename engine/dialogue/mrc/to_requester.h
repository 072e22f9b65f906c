#pragma once

#include "engine/dialogue/mrc/mrc_connection.h"

namespace wireproof {

/// A connection on which the NIC sends, and the tester's responder answers. An `index` counts the
/// NIC's packets from 0.
class MrcToRequester : public MrcConnection {
 public:
  explicit MrcToRequester(MrcDialogue& its_dialogue, const MrcOptions& options = {})
      : MrcConnection(its_dialogue, options, true) {}

  /// Returns the Local ACK Timeout of the NIC's queue pair (MRC 1.0 §7.4.1).
  Duration timeout() const { return mrc_timeout(settings.timeout); }
  /// A resend that comes within this time of its packet is not the timer's.
  Duration before_timeout() const { return timeout() * 3 / 4; }
  /// A case that waits for the timer allows it this long, since hardware timers are coarse.
  Duration slowest_timeout() const { return 4 * timeout(); }
  /// Returns the seconds between two of the NIC's packets.
  Figure gap(const ReceivedMrc& first, const ReceivedMrc& second) const {
    return dialogue.interval(first.arrival, second.arrival);
  }

  std::int64_t index_of(const MrcHeaders& packet) const {
    return packet.psn - Psn(settings.send_psn);
  }
  bool is_packet(const MrcHeaders& packet, std::int64_t index) const {
    return packet.is_data() && index_of(packet) == index;
  }
  std::int64_t highest_index() const;
  /// Returns every transmission of one packet so far.
  std::vector<const ReceivedMrc*> copies(std::int64_t index) const;
  /// Waits for the first transmission of a packet. Throws Inconclusive if it does not come.
  const ReceivedMrc& await_packet(std::int64_t index) const;
  /// Does the same, and then waits for transmission number `count`, for the reply timeout and
  /// `extra` beyond it. Returns null if that does not come.
  const ReceivedMrc* await_copy(std::int64_t index, std::size_t count, Duration extra = {}) const;
  /// Waits until no new packet has come for the quiet time.
  void await_standstill() const;

  /// Posts a WRITE of this many full packets, or of as many as the memory holds.
  void post_packets(std::uint32_t packets);
  void post_work(const Work& work);
  /// Waits until all that was posted has completed, and is in the tester's memory. If that fails,
  /// it records a breach of `rule` and throws Abandoned. It records no pass.
  void insist_done(const Requirement& rule, Duration extra = {});
  /// Waits in the same way for a transfer that is only the means. Throws Inconclusive if it fails.
  void finish(Duration extra = {});

  /// Has the tester's responder lose every transmission of one packet, or only the first.
  void lose_every_copy(std::int64_t index);
  void lose_first_copy(std::int64_t index);
  /// Has the tester's responder lose all data. Each packet is first shown to `answer`, if given.
  void lose_all_data(const std::function<void(const MrcDatagram&)>& answer = {});
  /// Makes the tester's responder take a packet for one that a switch has trimmed.
  void feign_trim(MrcDatagram& packet, bool last_hop) const;

  /// These answer one of the NIC's packets in the place of the tester's responder.
  Timestamp send_answer(const MrcHeaders& answer, const MrcDatagram& packet) const;
  void send_nack(const MrcDatagram& packet, NackReason reason) const;
  void send_nak(const MrcDatagram& packet, std::uint8_t syndrome) const;

 private:
  const ReceivedMrc* await_transmission(std::int64_t index, std::size_t count,
                                        Duration extra) const;
  MrcDatagram addressed_back(MrcHeaders answer, const MrcDatagram& packet) const;
  /// Returns a clause that says what is wrong with the transfer, or nothing.
  std::optional<std::string> await_transfer(Duration extra);

  std::uint32_t open_work_requests_ = 0;
  std::uint32_t written_extent_ = 0;  ///< The posted work covers the memory up to this offset.
  std::uint64_t posted_bytes_ = 0;
};

/// Returns options with a timer that runs out within a case.
inline MrcOptions with_short_timeout(const MrcDialogue& dialogue) {
  return {.settings = {.timeout = dialogue.settings.timeout}};
}

/// The two retry counts of MRC 1.0 §7.4.2.
struct MrcRetries {
  std::uint32_t linear = 0;
  std::uint32_t exponential = 0;
};

inline MrcOptions with_retries(MrcOptions options, const MrcRetries& retries) {
  options.settings.linear_retries = retries.linear;
  options.settings.exponential_retries = retries.exponential;
  return options;
}

}  // namespace wireproof
