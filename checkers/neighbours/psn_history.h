#pragma once

#include "checkers/transport_checker.h"

namespace wireproof {

/// Remembers which PSNs of one flow a capture has shown, and holds the receiver's acknowledgements
/// to that. An acknowledgement of a packet that was not seen only warns, since a capture can miss
/// one. It fails once the packet's first transmission shows up after it.
class PsnHistory {
 public:
  /// Holds what is known of one PSN.
  struct Record {
    unsigned whole = 0;    ///< It counts the copies that came whole.
    unsigned trimmed = 0;  ///< It counts the copies that a switch had trimmed.
    Time last_seen;
    bool marked = false;        ///< The latest copy had a CE mark.
    std::uint32_t message = 0;  ///< It is the number of the message that the packet belongs to.
    Time first_acked = never;
    Time first_naked = never;
    /// An acknowledgement came before the packet. It breaks this rule, unless the packet was
    /// missed.
    const Requirement* acked_early_under = nullptr;
    /// It is that early acknowledgement, or else the trimmed copy that no NAK has answered yet.
    std::shared_ptr<const CapturedPacket> unexplained;

    unsigned copies() const { return whole + trimmed; }
  };

  PsnHistory(TransportChecker& checker, unsigned psn_bits)
      : log(checker.connections), checker_(checker), unused_bits_(32 - psn_bits) {}

  /// Returns how far `psn` lies after the highest that was seen.
  std::int64_t ahead(std::uint32_t psn) const {
    return static_cast<std::int32_t>((psn - highest_psn_) << unused_bits_) >> unused_bits_;
  }
  /// Returns whether `psn` is among those that the flow has used of late, or is about to use.
  bool is_near(std::uint32_t psn) const;
  /// Returns null if `psn` is not near, or lies before the first that was seen.
  Record* find(std::uint32_t psn);

  /// Describes a packet that takes a PSN.
  struct Packet {
    std::uint32_t psn = 0;
    bool is_trimmed = false;
    std::optional<bool> is_resend;  ///< The packet says so itself, if its protocol has such a flag.
    std::size_t bytes = 0;          ///< These follow its headers.
    bool ends_message = false;
    bool is_control = false;  ///< It is left out of the figures.
  };
  /// Adds a packet, and returns its record as it was before.
  Record add(const CapturedDatagram& datagram, const Packet& packet);
  /// Takes the word of `ack` that `psn` has arrived. If it has not, that breaks `rule`.
  void acknowledge(const CapturedDatagram& ack, std::uint32_t psn, const Requirement& rule);
  /// Does the same for each PSN up to this one that was not yet acknowledged under `rule`.
  void acknowledge_through(const CapturedDatagram& ack, std::uint32_t psn, const Requirement& rule);
  /// Takes a NAK for `psn`.
  void refuse(const CapturedDatagram& nak, std::uint32_t psn);
  /// Judges what is still open, and forgets every PSN.
  void finish();

  ConnectionLog log;
  /// A trim that draws no NAK breaks this rule.
  const Requirement* trim_rule = nullptr;
  /// If this is set, a PSN that is acknowledged and never shows breaks it, and not the ACK's rule.
  const Requirement* skipped_psn_rule = nullptr;
  /// The acknowledgements may be about another flow, so none of them is held against this one.
  bool is_pairing_uncertain = false;

 private:
  void advance_to(std::uint32_t psn);
  void judge_late_arrival(const CapturedDatagram& datagram, const Record& record,
                          std::optional<bool> is_resend);
  void close(const Record& record);

  TransportChecker& checker_;
  unsigned unused_bits_;
  std::uint32_t highest_psn_ = 0;
  // These count PSNs in 64 bits, so that they do not wrap.
  std::map<std::int64_t, Record> records_;
  std::int64_t highest_ = 0;
  std::int64_t first_ = 0;
  std::map<const Requirement*, std::int64_t> acknowledged_through_;
  std::int64_t acknowledged_ = INT64_MIN;  ///< It is the highest under any rule.
  Time last_feedback_ = Time::min();
};

}  // namespace wireproof
