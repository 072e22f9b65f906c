#pragma once

#include <deque>

#include "checkers/roce/observed_packet.h"

namespace wireproof {

/// Checks the rules that a packet meets or breaks alone, whatever its service.
class FramingRules {
 public:
  /// `live` says that the frames come from the wire, and not from a host's capture.
  FramingRules(RuleBook& book, bool live) : book_(book), live_(live) {}

  /// `intact` says whether its iCRC is right, if that is known.
  void check(const ObservedRocePacket& packet, std::optional<bool> intact);
  /// Records the bad iCRCs. One that was recovered as a loss only warns: some device damaged it,
  /// but perhaps neither NIC.
  void finish();
  /// Returns the size to which a mirror or a packet broker has cut the longer packets, if one has.
  std::optional<std::size_t> slice_size() const;

 private:
  /// Describes a packet with a bad iCRC, whose verdict depends on the packets that follow.
  struct Damaged {
    FlowKey key;
    Bth bth;
    Time time;
    Breach breach;
    bool recovered = false;  ///< Its own NAK or an intact copy followed.
    bool awaits_resend =
        false;           ///< An earlier PSN was NAKed, and nothing has acknowledged this one.
    bool twice = false;  ///< Its resend had a bad iCRC too.
  };

  /// Describes the packets that are shorter than their IP lengths, though the capture cut none.
  struct Overruns {
    Breach first;
    std::uint64_t count = 0;
    std::size_t size = 0;  ///< It is that of the first, from its IP header on.
    std::size_t most_missing = 0;
    bool sizes_differ = false;
    bool ends_with_icrc = false;  ///< The first does, so nothing was cut off it.
  };

  void check_lengths(const ObservedRocePacket& packet, std::optional<bool> intact);
  void check_icrc(const ObservedRocePacket& packet, bool intact);
  void note_damage(const ObservedRocePacket& packet);
  void note_recovery(const ObservedRocePacket& packet);
  void record_oldest();
  static void check_udp(const ObservedRocePacket& packet, const UdpHeader& udp);
  static void check_cnp(const ObservedRocePacket& packet);

  RuleBook& book_;
  bool live_;
  std::deque<Damaged> damaged_;
  Overruns overruns_;
  std::size_t largest_whole_ = 0;
};

}  // namespace wireproof
