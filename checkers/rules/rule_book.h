#pragma once

#include <deque>
#include "checkers/roce/flow.h"

namespace wireproof {

/// The packet being judged.
struct Sighting {
  std::size_t frame = 0;
  Time time;
  const RoceView& view;
  Flow& flow;
  bool judged = true;  ///< its sender is under test
  std::uint32_t icrc_through_bth = 0;

  const RoceHeaders& headers() const { return view.headers; }
  Psn psn() const { return view.headers.psn(); }
};

/// How a packet broke a rule.
struct Breach {
  std::string what;               ///< follows "frame 7 (ACK, PSN 3) from 10.0.0.1 "
  std::size_t earlier_frame = 0;  ///< that it contradicts
  bool certain = true;            ///< otherwise it only warns
};

/// Counts how often each rule was exercised, and keeps its first breach.
class RuleBook {
 public:
  /// A breach that is described, and not yet entered.
  struct Charge {
    std::string text;
    std::vector<std::size_t> frames;
    std::shared_ptr<const Surroundings> surroundings;
  };

  explicit RuleBook(Trail& trail) : trail_(trail) {}

  /// `explain` gives a Breach, and is called only if the rule was not kept.
  template <class Explain>
  void check(const Sighting& packet, const Requirement& rule, bool kept, Explain explain) {
    if (!packet.judged) return;
    ++page(rule).exercised;
    if (!kept) breach(packet, rule, explain());
  }

  void exercise(const Requirement& rule) { ++page(rule).exercised; }
  /// Whether a breach with this verdict would be the one that the finding describes.
  bool is_first(const Requirement& rule, Verdict verdict) { return verdict > page(rule).verdict; }
  Charge charge(const Sighting& packet, const Breach& breach);
  void enter(const Requirement& rule, Verdict verdict, const Charge& charge);
  /// Why the rule could not be judged, for the case that it never is.
  void excuse(const Requirement& rule, const char* reason) { page(rule).excuse = reason; }

  /// One for each rule that was exercised or excused.
  std::vector<CitedFinding> findings() const;

 private:
  struct Page {
    const Requirement* rule;
    std::uint64_t exercised = 0;
    std::uint64_t breaches = 0;  ///< of the worst verdict
    Verdict verdict = Verdict::pass;
    Charge first;
    const char* excuse = "";
  };

  Page& page(const Requirement& rule) {
    auto& recent = recent_[reinterpret_cast<std::uintptr_t>(&rule) / sizeof rule % recent_.size()];
    if (recent == nullptr || recent->rule != &rule) recent = &find_page(rule);
    return *recent;
  }
  Page& find_page(const Requirement& rule);
  void breach(const Sighting& packet, const Requirement& rule, const Breach& breach);

  Trail& trail_;
  std::deque<Page> pages_;
  std::array<Page*, 256> recent_{};  ///< by the rule's address
};

}  // namespace wireproof
