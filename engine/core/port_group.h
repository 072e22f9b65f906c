#pragma once

#include <deque>

#include "engine/core/attempt.h"
#include "harness/ports/queue_reader.h"

namespace wireproof {

/// Some of the tester's ports, worked on the case's own thread. For a host that the tester plays or
/// faces, there is one port for each plane. Frames wait here until their port takes them. Whatever
/// the ports drop or delay is reported to the attempt's watch.
class PortGroup {
 public:
  /// Whom the ports answer ARP and neighbour discovery for.
  enum class Role {
    one_host,     ///< Each answers for its own addresses, and for those of the first port.
    own_hosts,    ///< Each answers for its own addresses alone.
    transparent,  ///< None answers, and `read` hands those messages over like any other frame.
  };
  using Receiver = std::function<void(std::size_t port, const RxFrame& frame)>;

  /// Whose ports it can work, if there are several tester hosts.
  enum class Reach {
    own_host,  ///< It throws Unsupported for a port of another host.
    any_host,  ///< Frames are relayed to other hosts, which suits a few that need no close timing.
  };

  /// Waits for the ports' links, and discards the frames that wait in them. Throws Inconclusive.
  PortGroup(Attempt& attempt, const std::vector<const PortConfig*>& ports, Role role,
            Reach reach = Reach::own_host);
  PortGroup(const PortGroup&) = delete;
  PortGroup& operator=(const PortGroup&) = delete;
  /// Adds the ports' losses to the watch. Nothing may be polling them any more.
  ~PortGroup();

  std::size_t size() const { return members_.size(); }
  const PortConfig& config(std::size_t port) const { return *members_.at(port).config; }
  Port& port(std::size_t port) const { return *members_.at(port).port; }

  /// Finds on each port the MAC address by which `destination` is reached. Nothing else may be
  /// reading the tester's ports meanwhile. Throws Unsupported or Inconclusive.
  void resolve(const IpAddress& destination);
  /// Returns the Ethernet header for frames that the port sends to the resolved destination.
  const EthernetHeader& link(std::size_t port) const { return members_.at(port).link; }
  /// Finds the gateway of each port that has one, and on each that has none, those of the `peers`
  /// that are in its subnet. It reads the ports and throws as `resolve` does.
  void resolve_paths(IpVersion version, const std::vector<IpAddress>& peers);
  /// Returns the Ethernet header for a destination, after either of those. Throws Unsupported if
  /// the port has no way there.
  const EthernetHeader& link_to(std::size_t port, const IpAddress& destination) const;

  /// Hands one burst from each queue to `take`. Returns whether more frames may be waiting.
  bool read(const Receiver& take);
  /// Waits as `Loop::run_until` does, and beyond the deadline for as long as a port withholds a
  /// frame that arrived in time. So a stalled tester never takes its own stall for silence.
  bool run_until(const std::function<bool()>& condition, Time deadline) const;

  /// Sends a frame at once, or else keeps it for `flush`. Throws Unsupported if it exceeds the MTU.
  void send(std::size_t port, Buffer frame);
  /// Keeps a frame for `flush`, which sends in bursts.
  void queue(std::size_t port, Buffer frame);
  /// Sends a frame only if the port takes it at once, and returns whether it did.
  bool try_send(std::size_t port, Bytes frame);
  /// Sends what the ports will take. Returns those on which nothing waits, as a mask of their
  /// numbers.
  unsigned flush();
  unsigned all_ports() const { return (1U << size()) - 1; }
  /// Returns whether a frame of this size fits the port's MTU.
  bool fits(std::size_t port, std::size_t frame_size) const;

 private:
  struct Member {
    const PortConfig* config = nullptr;
    Port* port = nullptr;
    std::vector<QueueReader> readers;
    FrameLog* log = nullptr;
    EthernetHeader link;
    bool has_next_hop = false;  ///< If so, `link` leads to every destination.
    std::map<IpAddress, EthernetHeader> bridged_peers;
    std::deque<Buffer> outbox;
    Time stuck_since = never;  ///< From then on the port has taken nothing from the outbox.
    Time last_refusal = never;
    double bits_since_refusal = 0;
  };

  bool flush(Member& member);
  void note_sent(Member& member, Bytes frame) const;
  void note_refusal(Member& member) const;

  Attempt& attempt_;
  Role role_;
  std::vector<Member> members_;
  Time listening_since_;
};

}  // namespace wireproof
