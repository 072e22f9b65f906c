#pragma once

#include "engine/dialogue/mrc/mrc_dialogue.h"
#include "engine/dialogue/nic_queue_pair.h"

namespace wireproof {

/// What a case asks of the NIC's queue pair. By default its timer is too long to run out in a case.
struct MrcOptions {
  std::optional<IpVersion> ip;
  std::optional<Psn> first_psn;  ///< It holds for both directions, and is random by default.
  QpShape shape{.memory = 512 * 1024, .seed = 1, .depth = 128};
  MrcSettings settings;
};

/// An MRC queue pair on the NIC, with the tester's end of the connection.
class MrcConnection : public NicQueuePair {
 public:
  MrcDialogue& dialogue;
  const MrcSettings settings;       ///< These are the settings of the NIC's queue pair.
  const std::uint32_t memory_seed;  ///< The NIC's memory holds `memory_pattern` of this at first.
  const std::uint32_t tester_qp;
  MrcTesterEnd& tester;

  /// Returns the state of the tester's own queue pair, whose responder answers the NIC.
  MrcState& tester_state() const;
  /// Has the NIC's host post work, which is aimed at the tester's memory.
  void post(Work work) const;

  /// Does as `require`, for a rule that the fields of one packet decide. The finding cites that
  /// packet, and no flaw of the tester can excuse it.
  void require_in(const ReceivedMrc& packet, const Requirement& rule, bool met,
                  const std::string& expected, const std::string& observed);
  /// Records a breach, and throws Abandoned. A case calls these for a step that can break a rule,
  /// but whose success is no proof of the rule.
  [[noreturn]] void abandon(const Requirement& rule, const std::string& expected,
                            const std::string& observed, Basis basis = Basis::exchange);
  [[noreturn]] void abandon_at(const ReceivedMrc& packet, const Requirement& rule,
                               const std::string& expected, const std::string& observed);
  /// Records what `Estimate::within` or its like says of a figure that rests on times, and whose
  /// bounds hold the tester's delays.
  void add_timed(const Requirement& rule, Verdict verdict, const std::string& expected,
                 const std::string& observed);

 protected:
  MrcConnection(MrcDialogue& its_dialogue, const MrcOptions& options, bool nic_sends);
  ~MrcConnection();
};

}  // namespace wireproof
