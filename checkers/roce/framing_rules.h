#pragma once

#include "checkers/roce/rule_book.h"

namespace wireproof {

/// The rules that a packet keeps or breaks alone, whatever its service.
class FramingRules {
 public:
  explicit FramingRules(RuleBook& book) : book_(book) {}

  /// `intact` says whether its iCRC is right, if that is known.
  void check(const Sighting& packet, std::optional<bool> intact);
  /// Blames the bad iCRCs that no good copy has followed.
  void finish();

 private:
  struct Damaged {
    std::uint64_t end;
    Bth bth;
    RuleBook::Charge charge;
  };

  void check_icrc(const Sighting& packet, bool intact);
  void check_udp(const Sighting& packet, const UdpHeader& udp);
  void check_cnp(const Sighting& packet);

  RuleBook& book_;
  std::deque<Damaged> damaged_;
};

}  // namespace wireproof
