#pragma once

#include "engine/dialogue/mrc/mrc_connection.h"
#include "engine/dialogue/mrc/mrc_replies.h"

namespace wireproof {

/// A connection on which the tester sends requests to the NIC's responder, packet by packet. An
/// `index` counts the packets from 0, and a `number` counts the messages or the WriteIMMs.
class MrcToResponder : public MrcConnection {
 public:
  using Packets = std::vector<MrcDatagram>;
  /// Each small WRITE has a place of this size in the NIC's memory.
  static constexpr std::size_t small_write = 64;
  /// The first WriteIMM carries this value, and the later ones count up from it.
  static constexpr std::uint32_t first_immediate = 100;

  explicit MrcToResponder(MrcDialogue& its_dialogue, const MrcOptions& options = {})
      : MrcConnection(its_dialogue, options, false) {}

  Psn psn(std::int64_t index) const { return Psn(settings.receive_psn) + index; }
  /// Returns a WRITE Only with AR, which is both the packet and the message of this index.
  MrcDatagram write(std::int64_t index, std::size_t size = small_write) const;
  MrcDatagram write_immediate(std::int64_t index, std::uint16_t number) const;
  /// Returns a WRITE of `packets` full packets without AR, which starts at `first_index`.
  Packets message(std::int64_t first_index, std::size_t packets, std::uint16_t number) const;
  MrcDatagram probe(std::uint16_t id) const;
  MrcDatagram endpoint_request(EndpointOp op, std::uint16_t id) const;
  void post_receives(std::uint32_t count) const {
    post({.verb = Verb::receive, .size = 0, .count = count});
  }

  /// Sends packets, waits for a first reply, and then listens until the NIC is quiet.
  MrcReplies exchange(const Packets& packets, const std::optional<MrcTrim>& trim = {});
  /// Sends packets that need draw no reply, and only listens until the NIC is quiet.
  MrcReplies offer(const Packets& packets, const std::optional<MrcTrim>& trim = {});
  /// Returns when the last packet of those calls was sent.
  const Timestamp& last_sent() const { return last_sent_; }
  /// Sends a packet, and returns the latest SACK that it draws. Throws Inconclusive without one.
  ReceivedMrc sack_for(const MrcDatagram& packet);
  /// Returns the SACK that a probe draws. Throws Inconclusive without one.
  ReceivedMrc probe_state();
  /// Sends packets that only set the scene. Throws Inconclusive unless the NIC takes them all.
  void prepare(const Packets& packets);

  const ReceivedMrc* acknowledgement_of(Psn psn, const MrcReplies& replies) const {
    return replies.acknowledgement_of(psn, dialogue.readings());
  }
  /// Sends packets, and requires a NAK with this syndrome.
  void expect_nak(const Requirement& rule, const Packets& packets, std::uint8_t syndrome);

  // Each of the following records a breach of `rule` and throws Abandoned, or else records nothing.

  /// Sends packets that must all be acknowledged, and returns the replies.
  MrcReplies insist_accepted(const Requirement& rule, const Packets& packets);
  /// The queue pair must be in the error state, in which it takes no more requests.
  void insist_ended(const Requirement& rule, std::int64_t next_index);
  /// The payloads must be in the NIC's memory. This does nothing for an endpoint with no agent.
  void insist_placed(const Requirement& rule, const Packets& packets);
  /// The NIC's memory must be as it was at first. This too needs an agent to do anything.
  void insist_untouched(const Requirement& rule);

 private:
  MrcDatagram on_path(const MrcHeaders& headers, std::int64_t index, std::uint8_t dscp) const;
  void send(const Packets& packets, const std::optional<MrcTrim>& trim);
  MrcReplies listen_until_quiet();
  const MrcDatagram* first_unacknowledged(const Packets& packets, const MrcReplies& replies) const;

  Timestamp last_sent_;
  std::uint16_t probe_id_ = 0x4000;  ///< It starts far from the ids that cases choose themselves.
};

inline MrcDatagram without_ar(MrcDatagram packet) {
  packet.ack_request = false;
  return packet;
}

}  // namespace wireproof
