#pragma once

#include <deque>
#include "checkers/rules/rule_book.h"

namespace wireproof {

/// The rules that a packet keeps or breaks alone, whatever its service.
class FramingRules {
 public:
  explicit FramingRules(RuleBook& book) : book_(book) {}

  /// `intact` says whether its iCRC is right, if that is known.
  void check(const Sighting& packet, std::optional<bool> intact);
  /// Enters the bad iCRCs. One that was recovered as a loss only warns: some device damaged it, but
  /// perhaps neither NIC.
  void finish();

 private:
  struct Damaged {
    FlowKey key;
    Bth bth;
    Time time;
    RuleBook::Charge charge;
    bool recovered = false;
    bool twice = false;
  };

  void check_icrc(const Sighting& packet, bool intact);
  void note_recovery(const Sighting& packet);
  void blame_oldest();
  void check_udp(const Sighting& packet, const UdpHeader& udp);
  void check_cnp(const Sighting& packet);

  RuleBook& book_;
  std::deque<Damaged> damaged_;
};

}  // namespace wireproof
