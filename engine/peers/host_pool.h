#pragma once

#include <array>
#include <deque>
#include <memory_resource>
#include <set>

#include "engine/core/port_group.h"
#include "engine/core/settings_table.h"

namespace wireproof {

/// The tester's ports that play one host, in the order of their planes.
struct PlayedHost {
  std::string name;
  std::vector<const PortConfig*> ports;
};

using HostIndex = std::size_t;
/// A set of planes, in which bit 0 stands for the first.
using PlaneMask = unsigned;

inline bool has_plane(PlaneMask planes, std::size_t plane) { return (planes >> plane & 1) != 0; }

/// The first UDP source port of the dynamic range (RFC 6335 §6), from which entropy is drawn.
inline constexpr std::uint16_t first_dynamic_port = 0xc000;

/// Declares and reads a setting that gives the share of the line rate at which hosts send.
double read_load(SettingsTable& table, const std::string& name, const std::string& usual);

/// Speaks a protocol for one host that the tester plays. It does no I/O of its own.
class Endpoint {
 public:
  struct Outgoing {
    std::size_t plane = 0;
    FrameParts frame;
    std::size_t left_out = 0;  ///< A model does without this many bytes of the payload.
  };

  virtual ~Endpoint() = default;
  /// Takes a frame that has arrived on a plane. The frame stays in place until `end_burst`.
  virtual void receive(std::size_t plane, const RxFrame& frame) = 0;
  virtual void end_burst() {}
  /// Is told that a pause frame has set the time until which one of its ports sends nothing.
  virtual void note_pause(const RxFrame& /*frame*/, Time /*until*/) {}
  /// Does the work that lies between receiving and sending, such as taking completions.
  virtual void advance(Time /*now*/) {}
  /// Puts the next frame for one of the `ready` planes into `outgoing`, or returns false. The frame
  /// is written out before the endpoint next receives or advances.
  virtual bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) = 0;
  /// Returns when it must be served again if no frame arrives. A time that has passed is ignored.
  virtual Time next_timer() const = 0;
};

/// Works the ports of many hosts for their protocol endpoints, each port at a share of its line
/// rate. It reports its lateness and its backlog to the attempt's watch, and its ports report their
/// losses when it is destroyed.
class alignas(cache_line_size) HostPool final : public Task {
 public:
  /// A pool that is to run on a packet thread is given that thread's account, and is not `start`ed.
  explicit HostPool(Attempt& attempt, DelayAccount* thread = nullptr)
      : attempt_(attempt), thread_(thread) {}
  HostPool(const HostPool&) = delete;
  HostPool& operator=(const HostPool&) = delete;
  ~HostPool() override;

  /// Adds a host whose ports each send at `load` times their line rate. Throws Inconclusive if a
  /// port has no link.
  HostIndex add(const std::vector<const PortConfig*>& ports, double load,
                PortGroup::Role role = PortGroup::Role::one_host);
  /// Adds the protocol endpoint that sends and receives for `host`. It must outlive the last wait
  /// of the case in which this pool runs.
  void attach(HostIndex host, Endpoint& endpoint) { hosts_.at(host).endpoint = &endpoint; }
  /// Has each port of the host stop for the pause frames that name this priority.
  void obey_pauses(HostIndex host, std::size_t priority) { hosts_.at(host).priority = priority; }
  PortGroup& ports(HostIndex host) { return hosts_.at(host).ports; }
  /// Returns the bits per second at which all of the host's ports together send.
  double paced_rate(HostIndex host) const;

  /// Serves the hosts from now on, whenever the case waits. Each must have its endpoint.
  void start();
  /// Has the host served soon, since the case has given its endpoint something to send.
  void wake(HostIndex host) { schedule(host, attempt_.loop.now()); }

  void begin() override;
  void end() override;
  Time poll() override;

 private:
  struct Pace {
    double bits_per_second = 0;
    Time free_at;
    Time paused_until;
    /// Most frames are as long as the one before, so its time is not worked out again.
    std::size_t last_size = 0;
    Duration last_time{};

    Time held_until() const { return std::max(free_at, paused_until); }
  };
  struct Host {
    Host(Attempt& attempt, const std::vector<const PortConfig*>& configs, PortGroup::Role role,
         DelayAccount* thread)
        : ports(attempt, configs, role, PortGroup::Reach::own_host, {.thread = thread}) {}

    PortGroup ports;
    std::vector<Pace> paces;  ///< There is one for each plane.
    Duration retry_period{};  ///< A port that has refused a frame is tried again after this long.
    Endpoint* endpoint = nullptr;
    std::optional<std::size_t> priority;  ///< It obeys the pauses for this one.
    Time due = never;

    /// Returns the planes that neither their pace nor a pause holds back.
    PlaneMask planes_free_at(Time now) const;
    /// Returns when the first plane that is held back becomes free, or `never`.
    Time next_release(Time now) const;
  };

  void for_each_port(const std::function<void(HostIndex, Port&)>& act);
  void schedule(HostIndex host, Time due);
  static void take_pause(Host& host, std::size_t plane, const RxFrame& frame);
  /// Both return when the host must be served again.
  Time serve(Host& host, Time now);
  Time gather_burst(Host& host, Time now);
  void send_burst(Host& host);

  Attempt& attempt_;
  DelayAccount* thread_;
  std::deque<Host> hosts_;
  std::pmr::unsynchronized_pool_resource agenda_nodes_;
  std::pmr::set<std::pair<Time, HostIndex>> agenda_{&agenda_nodes_};
  std::array<Endpoint::Outgoing, burst_size> burst_;
  std::size_t gathered_ = 0;  ///< So many frames of the burst are in use.
  /// If every port announces each frame that arrives, thousands of idle ones need not be polled.
  bool ports_announce_ = false;
  Time backlog_since_ = never;  ///< It is when a host was left with work that was due.
  std::unique_ptr<RunningTasks> running_;
};

}  // namespace wireproof
