#pragma once

#include "engine/core/suite.h"
#include "engine/dialogue/roce/roce_connection.h"

namespace wireproof {

/// The fixture of a case in which the tester is the peer of a RoCE NIC.
class RoceDialogue final : public NicSession {
 public:
  struct Settings {
    SessionTimes times;
    std::uint32_t timeout = 0;  ///< It is the exponent for cases that need the timer to run out.
    Limit max_rewind;           ///< It is in packets.
  };
  struct Needs {
    /// Returns the name of the NIC to test, if that is not the one with the role `nic`.
    std::string (*choose_nic)(const Testbed&) = nullptr;
  };

  static Settings read_settings(SettingsTable& table);
  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);

  RoceDialogue(Attempt& its_attempt, const Settings& its_settings, const Needs& needs);
  /// Proves that the NIC answers the tester, without which silence would mean nothing.
  void warm_up();

  const Settings settings;
  /// This is the tester's own RC transport. It holds the connections that were handed to it.
  RocePeer peer;

  /// Connects a new queue pair on the NIC.
  RoceConnection& connect(ConnectionOptions options);
  /// These do the same for a case about one side of the NIC, and throw Unsupported if it lacks
  /// that.
  RoceConnection& connect_to_responder(const ConnectionOptions& options = {});
  RoceConnection& connect_to_requester(const ConnectionOptions& options = {});
  /// Returns the PMTU of a connection whose options leave that as it is.
  std::uint32_t usual_pmtu() const { return nic.pmtu_for(QpSettings().pmtu); }

  /// Returns the IP versions that both the NIC and its port have, with IPv4 first.
  std::vector<IpVersion> versions() const;
  /// Returns a path to the NIC. Throws Unsupported if it or its port lacks that IP version.
  RocePath path(std::optional<IpVersion> wanted = {});
  bool has_atomics() const { return nic.has(Verb::fetch_add); }
  bool has_completions() const { return nic.config.scope.reports_completions; }
  /// Returns how long to wait for so many bytes, beyond the reply timeout. That is `usual`, but
  /// for a simulated design, where waiting is dear and the tester is never late.
  Duration time_for(std::uint32_t bytes, Duration usual) const;

 private:
  RoceDialogue(Attempt& its_attempt, const std::string& role, const Settings& its_settings);
  void prompt(RoceConnection& qp) const;
  void judge_undecodable(std::size_t plane, const RxFrame& frame);
  void receive(std::size_t plane, const RxFrame& frame) override;
  Time transmit() override;

  std::deque<RoceConnection> connections_;
  std::map<std::uint32_t, RoceConnection*> by_tester_qp_;
  std::optional<std::uint32_t> stray_qp_;  ///< The NIC has sent to this, which the tester lacks.
  bool has_sent_undecodable_ = false;
};

}  // namespace wireproof
