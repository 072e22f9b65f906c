#pragma once

#include <deque>

#include "engine/core/port_group.h"

namespace wireproof {

/// A tester port on which a script sends whole frames, and reads those that come for it.
struct ScriptPort {
  struct Arrival {
    EvidenceFrame frame;
    Time earliest;  ///< The frame may have reached the port as early as this.
  };

  ScriptPort(Attempt& attempt, const PortConfig& its_config)
      : config(its_config), group(attempt, {&its_config}, PortGroup::Role::own_hosts) {}

  const PortConfig& config;
  PortGroup group;
  std::deque<Arrival> unread;
  bool has_overflowed = false;
  std::map<IpAddress, EthernetHeader> next_hops;  ///< The key is the destination.
};

/// The ports that a script has opened. They are read whenever the script waits.
class ScriptPorts final : public Task {
 public:
  /// The headers that lead from one port to another.
  struct Path {
    EthernetHeader ethernet;
    IpHeader ip;
  };

  explicit ScriptPorts(Attempt& attempt) : attempt_(attempt) {}

  /// Returns the port if it is open, or else null.
  ScriptPort* find(const PortConfig& config);
  ScriptPort& open(const PortConfig& config);
  /// Returns the ports in the order in which they were opened.
  std::deque<ScriptPort>& all() { return ports_; }

  /// Finds the next hop. Throws Unsupported if a port has no address of this version.
  Path path(ScriptPort& from, const ScriptPort& to, IpVersion version);
  /// Waits until the port has taken the frame, and returns when it was offered.
  Time send(ScriptPort& port, Buffer frame);
  /// Takes the oldest unread frame, if one reached the port by the deadline.
  std::optional<EvidenceFrame> receive(ScriptPort& port, Time deadline);

  /// Adds the ports' latest frames to the evidence. Returns the number there of `culprit`, or of
  /// the very latest frame if that is null, or nothing if there is no frame.
  std::optional<std::size_t> cite(const EvidenceFrame* culprit) const;

  /// It sees each frame first, and returns true for one that is not for the script.
  std::function<bool(const ScriptPort&, Bytes frame)> intercept;

  Time poll() override;

 private:
  void take(ScriptPort& port, const RxFrame& frame);
  void remember(EvidenceFrame frame);

  Attempt& attempt_;
  std::deque<ScriptPort> ports_;
  std::deque<EvidenceFrame> latest_;
  std::unique_ptr<RunningTasks> polling_;
};

}  // namespace wireproof
