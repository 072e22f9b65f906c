#pragma once

#include <deque>

#include "checkers/roce/observed_packet.h"
#include "checkers/rules/ipv4_checksum.h"
#include "checkers/rules/unjudged.h"

namespace wireproof {

/// Checks the rules that a packet meets or breaks alone, whatever its service.
class FramingRules {
 public:
  /// `live` says that the frames come from the wire, and not from a host's capture.
  FramingRules(RuleBook& book, bool live) : book_(book), live_(live) {}

  void check(ObservedRocePacket& packet) {
    if (packet.icrc == IcrcState::unknown) {
      has_cut_frames_ = true;
    } else {
      check_icrc(packet);
    }
    const bool is_damaged = packet.icrc == IcrcState::bad;
    // Since the shape passed, the flow may have forgotten its source port or have used another.
    if (packet.has_lawful_shape && !is_damaged && !packet.overruns() &&
        packet.flow.source_port == packet.view.udp->source_port) [[likely]] {
      ++lawful_repeats_;
    } else {
      packet.has_lawful_shape = check_shape(packet);
    }
    if (!packet.view.udp || is_damaged || !packet.judged) return;
    check_ipv4_checksum(packet.view.ip.bytes, packet.frame, live_, book_,
                        [&](const std::string& what) { return packet.breach({what}); });
  }
  /// Records the bad iCRCs. One that was recovered as a loss only warns: some device damaged it,
  /// but perhaps neither NIC. Short packets that a slicer may have cut are counted as `unjudged`.
  void finish(Unjudged& unjudged);
  /// Returns the size to which a mirror or a packet broker has cut the longer packets, if one has.
  std::optional<std::size_t> slice_size() const;

 private:
  /// Describes a packet with a bad iCRC, whose verdict depends on the packets that follow.
  struct Damaged {
    FlowKey key;
    Bth bth;
    Time time;
    std::size_t size = 0;  ///< It counts from the IP header on.
    Breach breach;
    bool recovered = false;  ///< Its own NAK or an intact copy followed.
    bool awaits_resend =
        false;           ///< An earlier PSN was NAKed, and nothing has acknowledged this one.
    bool twice = false;  ///< Its resend had a bad iCRC too.
  };

  /// Describes the packets that were shorter than their IP lengths before the capture cut them.
  struct Overruns {
    Breach first;
    std::uint64_t count = 0;
    std::size_t size = 0;  ///< It is that of the first, from its IP header on.
    std::size_t most_missing = 0;
    bool sizes_differ = false;
    bool ends_with_icrc = false;  ///< The first ends with a valid iCRC, so it was not cut.
  };

  /// Returns whether a later packet of the same shape is sure to meet the same rules.
  [[gnu::noinline]] bool check_shape(const ObservedRocePacket& packet);
  bool check_lengths(const ObservedRocePacket& packet);
  [[gnu::noinline]] void check_icrc(const ObservedRocePacket& packet);
  [[gnu::noinline]] void note_overrun(const ObservedRocePacket& packet);
  [[gnu::noinline]] void note_damage(const ObservedRocePacket& packet);
  [[gnu::noinline]] void note_recovery(const ObservedRocePacket& packet);
  bool may_be_sliced() const;
  void record_oldest();
  static bool check_udp(const ObservedRocePacket& packet, const UdpHeader& udp);
  [[gnu::noinline]] static void check_cnp(const ObservedRocePacket& packet);

  RuleBook& book_;
  bool live_;
  bool has_cut_frames_ = false;  ///< The iCRC of some packet could not be checked.
  /// It counts the packets that took over the passes of an earlier one with their shape.
  std::uint64_t lawful_repeats_ = 0;
  std::deque<Damaged> damaged_;
  Overruns overruns_;
  std::size_t largest_whole_ = 0;
};

}  // namespace wireproof
