#pragma once

#include <deque>
#include <set>

#include "engine/peers/paced_ports.h"

namespace wireproof {

/// What speaks a protocol for one host that the tester plays.
class Speaker {
 public:
  struct Outgoing {
    std::size_t plane = 0;
    Buffer frame;
    std::size_t left_out = 0;  ///< bytes of payload that a model does without
  };

  virtual ~Speaker() = default;
  virtual void take(std::size_t plane, const RxFrame& frame) = 0;
  /// A frame for one of the `ready` planes, which are given as a mask.
  virtual std::optional<Outgoing> next(unsigned ready, Time now) = 0;
  /// When `next` may have more, with no frame having come.
  virtual Time timer() const = 0;
};

/// Works the ports of many hosts, each at a share of its line rate, whenever the case waits.
class Switchboard final : public Task {
 public:
  explicit Switchboard(CaseContext& context) : context_(context), loop_(*context.rig.loop) {}
  Switchboard(const Switchboard&) = delete;
  Switchboard& operator=(const Switchboard&) = delete;
  ~Switchboard() override;

  /// Finds each port's next hop to `peer`, and returns the host's number. Throws Inconclusive.
  std::size_t add(const std::vector<const PortConfig*>& ports, const IpAddress& peer, double load);
  /// It must stay where it is.
  void connect(std::size_t host, Speaker& speaker);
  const OldPortGroup& ports(std::size_t host) const { return hosts_[host].ports; }
  /// Its speaker has been given something to send.
  void wake(std::size_t host) { schedule(host, loop_.now()); }

  void begin() override;
  void end() override;
  Time poll() override;

  /// For how long the tester was late with work that was due.
  Duration stalled() const { return stalled_; }
  /// How many frames the tester's own ports have lost. Call it once nothing is polled.
  std::uint64_t own_losses() const;

 private:
  struct Host {
    PacedPorts ports;
    Speaker* speaker = nullptr;
    Time due = never;
  };

  void schedule(std::size_t host, Time due);
  /// Returns when it will have more.
  Time serve(Host& host, Time now);
  Time fill(Host& host, unsigned clear, Time now);

  CaseContext& context_;
  Loop& loop_;
  std::deque<Host> hosts_;
  std::set<std::pair<Time, std::size_t>> agenda_;
  bool ports_tell_ = true;  ///< of each arrival, so that thousands need not be polled
  Duration stalled_{};
  Time behind_since_ = never;  ///< a host had more than the tester, or its port, could take
};

}  // namespace wireproof
