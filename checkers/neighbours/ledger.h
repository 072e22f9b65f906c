#pragma once

#include "checkers/transport_checker.h"

namespace wireproof {

/// A capture may show two directions this much out of step.
inline constexpr Duration capture_skew = 1ms;

/// Which PSNs of one flow a capture has shown, held against what its receiver reports. A report of
/// a packet that was not seen only warns, since a capture can miss one. It fails once the packet's
/// first transmission shows up after it.
class Ledger {
 public:
  struct Slot {
    unsigned whole = 0;
    unsigned trimmed = 0;
    Time last;
    bool marked = false;
    std::uint32_t message = 0;
    Time reported = never;
    /// The rule that a report of it breaks, if it had not arrived.
    const Requirement* claimed_under = nullptr;
    /// That report; or else its trimmed copy, until that is answered.
    std::shared_ptr<const CapturedPacket> exhibit;
    Time refused = never;

    unsigned copies() const { return whole + trimmed; }
  };

  Ledger(CaptureBook& book, unsigned psn_bits) : book_(book), shift_(32 - psn_bits) {}

  /// How far `psn` lies after the highest that was seen.
  std::int64_t ahead(std::uint32_t psn) const {
    return static_cast<std::int32_t>((psn - highest_psn_) << shift_) >> shift_;
  }
  /// Whether it is among those that the flow has used of late, or is about to.
  bool is_near(std::uint32_t psn) const;
  /// Null unless it is near, and not before the first that was seen.
  Slot* slot(std::uint32_t psn);

  /// Returns the slot as it was before. `is_resend` is what the packet says, if it does.
  Slot add(const CapturedDatagram& datagram, std::uint32_t psn, bool is_trimmed,
           std::optional<bool> is_resend);
  void claim(const CapturedDatagram& report, std::uint32_t psn, const Requirement& rule);
  /// The same for every PSN up to this one that has not been claimed so.
  void claim_through(const CapturedDatagram& report, std::uint32_t psn, const Requirement& rule);
  /// A NAK names it.
  void refuse(const CapturedDatagram& report, std::uint32_t psn);
  void finish();

  /// Is broken by a trim that draws no NAK.
  const Requirement* trim_rule = nullptr;
  /// Is broken, in place of the report's rule, by a PSN that is reported and never shows at all.
  const Requirement* skip_rule = nullptr;
  /// The reports may be about another flow, so none of them is held against it.
  bool is_in_doubt = false;

 private:
  void close(const Slot& slot);

  CaptureBook& book_;
  unsigned shift_;
  std::map<std::int64_t, Slot> slots_;
  std::uint32_t highest_psn_ = 0;
  std::int64_t highest_ = 0;
  std::int64_t first_ = 0;
  std::map<const Requirement*, std::int64_t> claimed_through_;
  Time last_report_ = Time::min();
};

}  // namespace wireproof
