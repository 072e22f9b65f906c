#pragma once

#include <deque>

#include "checkers/switch/packet_log.h"
#include "engine/core/port_group.h"
#include "engine/core/suite.h"

namespace wireproof {

/// One frame that a VLAN case sends, with each copy of it that came out.
struct VlanProbe {
  const PortConfig* from = nullptr;
  std::optional<Vlan> tag;
  Mac destination;
  std::string kind;             ///< It names the frame in a finding, as in "a broadcast".
  std::size_t packet_size = 0;  ///< It is that of the IP packet, or 0 for a small one.
  std::set<std::string> must_reach;

  Buffer frame;
  Time sent;
  std::vector<ReceivedFrame> copies;

  std::size_t copies_at(const std::string& port) const;
  bool is_delivered() const;
  /// Returns its name in a finding, as in "a broadcast from host1 with tag 10".
  std::string text() const;
  /// Returns the frame as it was sent and, if one is given, as it came out.
  Frames evidence(const ReceivedFrame* copy = nullptr) const;
};

/// What a VLAN case is handed: every tester port that faces a switch, all of them listening. It
/// uses no ARP, so that a switch which mishandles tags is judged and not merely out of reach.
class VlanFixture final : public Task {
 public:
  struct Settings {
    Duration reply_timeout{};
    Duration quiet_time{};
    bool filters_ingress = true;
  };
  struct Needs {};

  static Settings read_settings(SettingsTable& table);
  static CasePlan plan(const Rig& rig, const Settings& given, const Needs& needs);

  VlanFixture(Attempt& attempt, const Settings& given, const Needs& needs);
  /// Broadcasts from every member of every VLAN until all of those arrive, or the link timeout has
  /// passed. That also teaches the switches where each port is. Throws Inconclusive if none does.
  void warm_up();
  /// The cases add all their findings as they go.
  void conclude() {}

  Findings& findings;
  const Settings& settings;
  const Testbed& testbed;
  const std::vector<const PortConfig*> ports;

  Mac mac_of(const PortConfig& port) const { return attempt_.rig.port(port).mac(); }
  /// Returns a unicast address that no station has.
  Mac unknown_station() const { return unknown_station_; }
  std::vector<const PortConfig*> members_of(const VlanConfig& vlan) const;
  /// Returns a broadcast that a member sends into its VLAN, which must reach every other member.
  VlanProbe broadcast(const PortConfig& from, const VlanConfig& vlan) const;
  /// Returns whether any probe has come out at this port, and whether any from it has come out.
  bool has_received(const PortConfig& port) const { return receivers_.contains(port.name); }
  bool was_heard(const PortConfig& port) const { return senders_.contains(port.name); }

  /// Sends the probes, waits for the copies that must come and then for any others, and returns
  /// the probes with their copies.
  std::vector<VlanProbe> exchange(std::vector<VlanProbe> probes);

  Time poll() override;

 private:
  void send(VlanProbe& probe, std::uint32_t number);
  void take(const PortConfig& port, const RxFrame& frame);
  void wait_for(const std::function<bool()>& condition, Duration timeout) const;

  Attempt& attempt_;
  std::deque<PortGroup> groups_;  ///< There is one for each of `ports`.
  Mac unknown_station_;
  Buffer signature_;  ///< It is new for each exchange.
  std::vector<VlanProbe> probes_;
  std::set<std::string> receivers_;
  std::set<std::string> senders_;
  std::unique_ptr<RunningTasks> attended_;
};

}  // namespace wireproof
