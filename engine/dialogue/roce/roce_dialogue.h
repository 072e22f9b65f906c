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

  /// Connects a new queue pair on the NIC. The two names say which side of it the case is about.
  RoceConnection& connect_to_responder(const ConnectionOptions& options = {});
  RoceConnection& connect_to_requester(const ConnectionOptions& options = {}) {
    return connect_to_responder(options);
  }

  /// Returns the IP versions that both the NIC and its port have, with IPv4 first.
  std::vector<IpVersion> versions() const;
  /// Returns a path to the NIC. Throws Unsupported if it or its port lacks that IP version.
  RocePath path(std::optional<IpVersion> wanted = {});
  bool has_atomics() const { return nic.host.info().atomics; }
  /// Returns the transport timeout that the NIC uses when it is given this exponent.
  Duration timeout_for(std::uint32_t exponent) const {
    return transport_timeout(nic.timeout(exponent));
  }

 private:
  void receive(std::size_t plane, const RxFrame& frame) override;
  Time transmit() override;

  std::deque<RoceConnection> connections_;
  std::map<std::uint32_t, RoceConnection*> by_tester_qp_;
};

}  // namespace wireproof
