#pragma once

#include "engine/dialogue/mrc/mrc_dialogue.h"

namespace wireproof {

/// What a NIC said to some requests.
struct Replies : std::vector<MrcHeard> {
  /// Null if there is none. Among SACKs, the one that was made last.
  const MrcHeard* last(MrcOpcode opcode) const;
  const MrcHeard* nak() const;
  /// Whether any says that this PSN has arrived.
  bool acknowledge(Psn psn, const MrcReadings& readings) const;
  std::string text() const;
};

/// A connection on which the tester sends requests, packet by packet. They count from 0.
class ToResponder : public MrcConnection {
 public:
  explicit ToResponder(MrcDialogue& dialogue, const MrcOptions& options = {})
      : MrcConnection(dialogue, options, false) {}

  Psn psn(std::int64_t index) const { return Psn(settings.receive_psn) + index; }
  /// A WRITE Only with AR, as the `index`th packet and message, to a place of its own.
  MrcDatagram write(std::int64_t index, std::size_t size = 64) const;
  /// The same as the `number`th WriteIMM, with 100 + `number` as its value.
  MrcDatagram write_immediate(std::int64_t index, std::uint16_t number) const;
  /// The `number`th message, of full packets from the `first`th on, with no AR.
  std::vector<MrcDatagram> message(std::int64_t first, std::size_t packets,
                                   std::uint16_t number) const;
  MrcDatagram probe(std::uint16_t id) const;
  MrcDatagram endpoint_request(EndpointOp op, std::uint16_t id) const;
  void post_receives(std::uint32_t count) const {
    post({.verb = Verb::receive, .size = 0, .count = count});
  }

  /// Waits for a first reply, and then until the NIC is quiet.
  Replies exchange(const std::vector<MrcDatagram>& packets, std::optional<Trim> trim = {});
  /// For packets that should draw nothing: it waits only until the NIC is quiet.
  Replies offer(const std::vector<MrcDatagram>& packets, std::optional<Trim> trim = {});
  /// The latest SACK that they draw. Throws Inconclusive if there is none.
  MrcHeard sack_for(const std::vector<MrcDatagram>& packets);
  /// The SACK to a probe. Throws Inconclusive if there is none.
  MrcHeard state();

  void expect_accepted(const Requirement& rule, const std::vector<MrcDatagram>& packets);
  void expect_nak(const Requirement& rule, const std::vector<MrcDatagram>& packets,
                  std::uint8_t syndrome);
  /// A queue pair in the error state takes no more.
  void expect_ended(const Requirement& rule, std::int64_t next_index);
  /// These do nothing for an endpoint with no agent.
  void expect_placed(const Requirement& rule, const std::vector<MrcDatagram>& packets);
  void expect_untouched(const Requirement& rule);

 private:
  MrcDatagram on_path(const MrcHeaders& headers, std::int64_t index, std::uint8_t dscp) const;
  Replies collect(bool expects_reply);

  std::uint16_t probes_ = 0x4000;
};

inline MrcDatagram without_ar(MrcDatagram packet) {
  packet.ack_request = false;
  return packet;
}

}  // namespace wireproof
