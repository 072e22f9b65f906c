#pragma once

#include <array>
#include <map>

#include "engine/core/port_group.h"
#include "engine/wire/lane_crossing.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

/// A host that the tester plays itself, in place of a NIC on the far side of a wire.
class PlayedNic {
 public:
  virtual ~PlayedNic() = default;
  virtual void receive(const IpPacket& packet, Time now) = 0;
  /// Returns the next IP packet that is due.
  virtual std::optional<Buffer> next(Time now) = 0;
  /// Returns when a packet will be due even if none arrives, or `never`.
  virtual Time timer() const = 0;
};

/// The part of a wire that one thread works: some queues of each port, in both directions. A frame
/// that is not impaired leaves in the buffer in which it came.
class alignas(cache_line_size) WireLane final : public Task {
 public:
  using Ports = std::vector<const PortConfig*>;

  WireLane(Attempt& attempt, const Ports& near, const Ports& far, const QueueShare& share,
           WireInspector inspect);
  /// It is the only lane between the NIC with the address `nic` and a host that the tester plays.
  WireLane(Attempt& attempt, const PortConfig& near, const IpAddress& nic, PlayedNic& far,
           WireInspector inspect);

  /// Lets this lane hand frames to another lane of the same wire.
  void cross_to(WireLane& other);
  /// Waits until the deadline, and then until the ports have handed over what arrived before it.
  void listen_until(Time deadline);
  std::uint64_t pause_frames() const { return pause_frames_; }

  void begin() override;
  void end() override;
  Time poll() override;

 private:
  /// The ports of one side, which are absent where the tester plays the host.
  struct Side {
    std::optional<PortGroup> ports;
    /// The frames that wait for these ports could have left from this time on.
    Time waiting_since = never;
  };
  /// The side and plane by which a frame leaves.
  using Exit = std::pair<WireSide, std::size_t>;
  using Flow = std::pair<Exit, std::uint64_t>;
  struct HeldFrame {
    Exit exit;
    Buffer bytes;
    std::optional<Flow> awaited;  ///< The next frame of this flow releases it early.
  };
  using HeldFrames = std::multimap<Time, HeldFrame>;

  Side& side(WireSide which) { return sides_[which == WireSide::near ? 0 : 1]; }
  /// Returns whether the side was busy or had to wait, so that it will soon have more frames.
  bool read(WireSide from);
  /// Takes a burst from each queue, unless a crossing is full. Returns whether more frames may be
  /// waiting.
  bool read_once(WireSide from);
  void take_burst(WireSide from, const PortGroup::Burst& burst);
  /// Takes a frame that lies in no port's buffer.
  void take(WireSide from, std::size_t plane, const RxFrame& arrived);
  /// Returns whether the frame may cross the wire at all.
  bool admit(WireSide from, std::size_t plane, Bytes frame, std::size_t largest_size);
  void forward(WireSide to, const PortGroup::Burst& burst, std::span<const RxFrame> run);
  bool passes_untouched(const WireFrame& frame) const;
  [[gnu::noinline]] void note_oversize(const Exit& exit);
  void hand_over(const WireFrame& frame);
  [[gnu::noinline]] void route(const WireFrame& frame);
  void send_copy(const Exit& exit, Bytes bytes, Time ready_since);
  void release(HeldFrames::iterator held, Time ready_since);
  void send_for_played_host();
  /// Returns whether frames still wait for a port.
  bool flush();

  Attempt& attempt_;
  DelayAccount& delays_;
  std::size_t number_ = 0;
  WireInspector inspect_;
  std::array<Side, 2> sides_;
  PlayedNic* played_host_ = nullptr;
  EtherType played_type_ = EtherType::ipv4;
  std::vector<WireFrame> admitted_;  ///< These are the frames of the latest burst.
  HeldFrames held_;                  ///< The key is the time at which the frame is due to leave.
  std::map<Flow, HeldFrames::iterator> reordered_;
  std::map<std::size_t, LaneCrossing> to_lanes_;  ///< The key is the other lane's number.
  std::vector<LaneCrossing*> from_lanes_;
  bool has_handed_over_ = false;  ///< It has given another lane a frame in this poll.
  std::uint64_t pause_frames_ = 0;
  Time started_;
};

}  // namespace wireproof
