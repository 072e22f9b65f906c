#pragma once

#include "engine/core/attempt.h"
#include "harness/base/fifo.h"
#include "harness/ports/queue_reader.h"
#include "harness/wire/roce/frame_parts.h"

namespace wireproof {

/// Which queues of its ports a PortGroup works, and on which thread.
struct QueueShare {
  /// It sends on the queue with this index, and reads that and every `count`th after it.
  std::size_t index = 0;
  std::size_t count = 1;
  /// It is the account of the packet thread that works the queues, or null for the case's thread.
  DelayAccount* thread = nullptr;
};

/// Some of the tester's ports, worked on one thread. For a host that the tester plays or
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
  /// What one queue has received. The frames stay valid until the group is read again.
  struct Burst {
    std::size_t port = 0;
    PortQueue& queue;
    std::span<const RxFrame> frames;
  };

  /// Whose ports it can work, if there are several tester hosts.
  enum class Reach {
    own_host,  ///< It throws Unsupported for a port of another host.
    any_host,  ///< Frames are relayed to other hosts, which suits a few that need no close timing.
  };

  /// Waits for the ports' links, and discards the frames that wait in them. Throws Inconclusive.
  PortGroup(Attempt& attempt, const std::vector<const PortConfig*>& ports, Role role,
            Reach reach = Reach::own_host, const QueueShare& share = {});
  PortGroup(const PortGroup&) = delete;
  PortGroup& operator=(const PortGroup&) = delete;
  /// Adds the ports' losses to the watch. Nothing may be polling them any more.
  ~PortGroup();

  std::size_t size() const { return members_.size(); }
  const PortConfig& config(std::size_t port) const { return *members_.at(port).config; }
  Port& port(std::size_t port) const { return *members_.at(port).port; }
  /// Throws InputError if the port has no speed.
  BitRate line_rate(std::size_t port) const { return attempt_.rig.line_rate(config(port)); }

  /// A packet thread calls these around its use of the group.
  void attach_thread();
  void detach_thread();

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

  /// Calls `take(port, frame)` for one burst from each queue. Returns whether more frames may be
  /// waiting.
  bool read(const auto& take) {
    return read_bursts([&](const Burst& burst) {
      for (const auto& frame : burst.frames) {
        if (!may_be_neighbour_message(frame.bytes) || !has_answered(frame.bytes))
          take(burst.port, frame);
      }
    });
  }
  /// Does the same with whole bursts, which still hold the neighbour messages that were answered.
  bool read_bursts(const std::function<void(const Burst&)>& take);
  /// Returns the most frames that either hands over in one call.
  std::size_t largest_read() const { return queues_read_.size() * burst_size; }
  /// Waits as `Loop::run_until` does, and beyond the deadline for as long as a port withholds a
  /// frame that arrived in time. So a stalled tester never takes its own stall for silence.
  bool run_until(const std::function<bool()>& condition, Time deadline) const;

  /// Sends a frame at once, or else keeps it for `flush`. Throws Unsupported if it exceeds the MTU.
  void send(std::size_t port, Bytes frame);
  /// Does the same with a burst of frames, which it writes straight into the port's buffers.
  void send(std::size_t port, std::span<const FrameParts* const> frames);
  /// Does the same with a run of the frames that `from` has last received, which must fit the MTU.
  void forward(std::size_t port, PortQueue& from, std::span<const RxFrame> frames);
  /// Keeps a frame for `flush`, which sends in bursts.
  void queue(std::size_t port, Bytes frame);
  /// Sends a frame only if the port takes it at once, and returns whether it did.
  bool try_send(std::size_t port, Bytes frame);
  /// Sends what the ports will take. Returns those on which nothing waits, as a mask of their
  /// numbers.
  unsigned flush();
  unsigned all_ports() const { return (1U << size()) - 1; }
  /// Returns the size of the largest frame that fits the port's MTU.
  std::size_t largest_frame(std::size_t port) const {
    return members_[port].config->mtu + link_header_room;
  }

 private:
  /// A frame is larger than its IP packet by an Ethernet header with a VLAN tag.
  static constexpr std::size_t link_header_room = 18;

  struct ReadQueue {
    std::size_t port = 0;
    PortQueue* queue = nullptr;
    QueueReader reader;
  };
  struct Member {
    const PortConfig* config = nullptr;
    Port* port = nullptr;
    PortQueue* sending_queue = nullptr;
    FrameLog* log = nullptr;
    EthernetHeader link;
    bool has_next_hop = false;  ///< If so, `link` leads to every destination.
    std::map<IpAddress, EthernetHeader> bridged_peers;
    Fifo<Buffer> outbox;
    Time stuck_since = never;  ///< From then on the port has taken nothing from the outbox.
    Time last_refusal = never;
    double bits_since_refusal = 0;
    std::uint64_t lost_without_link = 0;  ///< The watch has not yet been told of these frames.
  };

  /// Returns whether a frame that may be a neighbour message is one that the group has dealt with.
  bool has_answered(Bytes frame) const;
  void require_fit(std::size_t port, std::size_t frame_size) const {
    if (frame_size > largest_frame(port)) [[unlikely]]
      refuse_oversize(port);
  }
  [[noreturn]] void refuse_oversize(std::size_t port) const;
  /// Returns room for a frame at the end of the outbox, or null if the frame is dropped.
  Buffer* next_in_outbox(Member& member) const;
  bool flush(Member& member);
  void report_dead_link(Member& member) const;
  void note_sent(Member& member, Bytes frame) const;
  /// Returns which of `count` frames that have just been sent is the first that must be noted.
  static std::size_t first_to_note(const Member& member, std::size_t count);
  void note_refusal(Member& member) const;

  Attempt& attempt_;
  Role role_;
  DelayAccount* thread_;
  std::vector<Member> members_;
  std::vector<ReadQueue> queues_read_;
  Time listening_since_;
};

}  // namespace wireproof
