#pragma once

#include <array>
#include <map>

#include "engine/core/port_group.h"
#include "generators/impairment.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

/// The two sides of a wire. The near side faces the NIC that makes the requests.
enum class WireSide { near, far };

/// A frame that is crossing the wire. Unless it is impaired, it leaves unchanged, on the same plane
/// of the other side, and before every frame that arrived after it.
class WireFrame {
 public:
  WireFrame(WireSide side, std::size_t on_plane, const RxFrame& frame)
      : from(side), plane(on_plane), arrived(frame) {}

  /// Gives the frame its one impairment. Returns false if the frame cannot take it.
  bool impair(const Treatment& treatment);
  const Treatment& treatment() const { return treatment_; }
  /// Returns the bytes with which the frame will leave.
  Bytes bytes() const { return altered_.empty() ? arrived.bytes : Bytes(altered_); }

  const WireSide from;
  const std::size_t plane;
  const RxFrame& arrived;
  /// A frame that is reordered leaves after the next frame of the same flow, side and plane.
  std::optional<std::uint64_t> flow;

 private:
  Treatment treatment_;
  Buffer altered_;
};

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

/// The tester as a wire between two NICs. It works whenever the case waits, and tells the attempt's
/// watch of any delay that it adds without being asked to.
class ImpairingWire final : private Task {
 public:
  /// A protocol's part of the wire. It shows each frame to its checker, and may impair the frame.
  using Inspector = std::function<void(WireFrame&)>;
  using Ports = std::vector<const PortConfig*>;

  /// Joins each of the `near` ports to the `far` port of the same plane. Throws Unsupported or
  /// Inconclusive, as the other constructor does.
  ImpairingWire(Attempt& attempt, const Ports& near, const Ports& far, Inspector inspect);
  /// Joins the NIC with the address `nic` to a host that must outlive the wire.
  ImpairingWire(Attempt& attempt, const PortConfig& near, const IpAddress& nic, PlayedNic& far,
                Inspector inspect);

  /// Waits for this long, and then until the ports have handed over what arrived in that time.
  void listen_for(Duration time);
  /// Returns how many pause frames have arrived. Like a bridge, the wire forwards none.
  std::uint64_t pause_frames() const { return pause_frames_; }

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

  Time poll() override;
  Side& side(WireSide which) { return sides_[which == WireSide::near ? 0 : 1]; }
  void take(WireSide from, std::size_t plane, const RxFrame& arrived);
  void route(const WireFrame& frame);
  void forward(const Exit& exit, Buffer bytes, Time ready_since);
  void release(HeldFrames::iterator held, Time ready_since);
  void send_for_played_host();
  /// Returns whether frames still wait for the side's ports.
  bool flush(Side& out);

  Attempt& attempt_;
  Inspector inspect_;
  std::array<Side, 2> sides_;
  PlayedNic* played_host_ = nullptr;
  EtherType played_type_ = EtherType::ipv4;
  HeldFrames held_;  ///< The key is the time at which the frame is due to leave.
  std::map<Flow, HeldFrames::iterator> reordered_;
  std::uint64_t pause_frames_ = 0;
  Time started_;
  std::unique_ptr<RunningTasks> attended_;
};

}  // namespace wireproof
