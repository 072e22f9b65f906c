#pragma once

#include "engine/core/suite.h"
#include "engine/dialogue/mrc/mrc_settings.h"
#include "engine/wire/impairing_wire.h"
#include "engine/wire/mrc/mrc_inspector.h"
#include "engine/wire/pair_connection.h"

namespace wireproof {

/// The fixture of the cases in which one MRC NIC writes to another across the wire.
class MrcPair {
 public:
  using Settings = MrcCaseSettings;
  struct Needs {
    bool trimming = false;
    bool two_planes = false;
  };
  using Rule = MrcInspector::Rule;

  /// A transfer is this many WriteIMMs, each of this many packets.
  static constexpr std::uint32_t messages = 16;
  static constexpr std::int32_t packets_per_message = 17;
  static constexpr std::uint32_t pmtu = 1024;

  static Settings read_settings(SettingsTable& table) { return read_mrc_settings(table); }
  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);

  MrcPair(Attempt& attempt, const Settings& given, const Needs& needs);
  /// Runs a transfer with nothing impaired. Throws Inconclusive if that fails, since two NICs that
  /// read a disputed point of the specification differently may not work together at all.
  void warm_up();
  void conclude();

  struct ConnectOptions {
    std::optional<Psn> first_psn;  ///< It is random unless it is given.
    std::uint32_t most_transfers = 1;
    std::uint32_t last_packet_size = 5;  ///< This size leaves each message in need of a pad.
  };
  /// Replaces the connection with a new one, and revives a dead plane.
  void connect(const ConnectOptions& options);
  /// Runs the connection's next transfer, and returns what crossed the wire. It throws Abandoned if
  /// a SACK is false, or if the transfer goes wrong for another reason, which breaks `at_stake`.
  MrcWireLog transfer(const Requirement& at_stake, const Rule& rule = nullptr);
  /// From now on the plane delivers nothing to the responder, not even a probe.
  void kill_plane(std::size_t plane) { inspector_.dead_plane = plane; }
  std::size_t planes() const { return requester_.ports.size(); }

  /// Adds a finding. Unless it passes, it gets a ladder around the frame with this number.
  void add(Finding finding, std::size_t frame, Basis basis = Basis::exchange);

  Findings& findings;
  const Settings& settings;

 private:
  void connect_end(const NicSite& nic, const QpRoute& route);
  std::optional<TransferFault> run_transfer(const Rule& rule);

  Attempt& attempt_;
  NicSite requester_;
  NicSite responder_;
  WireMonitor monitor_;
  std::optional<PairConnection> connection_;
  Ends ends_{};
  Psn first_psn_;
  MrcInspector inspector_;
  ImpairingWire wire_;
  OwnedQueuePairs owned_;  ///< It comes after the wire, which must work while these are destroyed.
};

}  // namespace wireproof
