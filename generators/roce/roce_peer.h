#pragma once

#include <map>
#include <memory_resource>
#include <set>

#include "generators/roce/rate_control.h"
#include "generators/roce/rc_responder.h"

namespace wireproof {

/// A RoCEv2 packet that has come in.
struct RoceArrival {
  RoceArrival() = default;
  explicit RoceArrival(const RoceView& view);
  /// Takes the next packet, and leaves its payload in the frame. `placement` is that of the peer
  /// which will receive it.
  void lend(const RoceView& view, PendingCopy& placement);

  IpHeader ip;
  RocePacket packet;
  bool well_formed = false;  ///< in its IP header, lengths and iCRC
};

struct RoceDeparture {
  std::uint32_t qp = 0;  ///< that sends it
  RocePath path;
  RocePacket packet;

  /// Describes the frame in `parts`, which may outlive this object.
  void gather(FrameParts& parts) const {
    gather_roce_frame(path, packet, parts);
    if (!packet.payload.empty()) parts.hold(parts.whole());
  }
};

/// One end of many RC connections, as a NIC is. It is handed packets and the time, and does no I/O.
class RocePeer {
 public:
  struct QueuePair {
    explicit QueuePair(const RateControl& its_rate) : rate(its_rate) {}

    RcState state;
    RcRequester requester{state};
    RcResponder responder{state};
    RateControl rate;
    std::optional<RocePath> path;  ///< once it is connected
    std::uint32_t remote_qp = 0;
    bool cnp_due = false;
    Time next_cnp = Time::min();
    /// It is empty while the queue pair is among the active ones.
    std::optional<Time> idle_until = never;
  };

  RocePeer(BitRate line_rate, const CongestionSettings& congestion)
      : line_rate_(line_rate), congestion_(congestion) {}

  /// Set it before making queue pairs, if each packet is written out before the memory changes.
  bool lends_payloads = false;
  /// The latest payload that was left in its frame. Finish this before the frame goes away, and
  /// before reading a queue pair's memory.
  PendingCopy placement;

  /// The address and key of its memory follow from `number`.
  static QpHandle handle_for(std::uint32_t number);
  QpHandle create(std::uint32_t number, const QpShape& shape);
  /// The settings' traffic class and hop limit replace those of the path.
  void connect(std::uint32_t qp, std::uint32_t remote_qp, RocePath path,
               const QpSettings& settings);
  void destroy(std::uint32_t qp);
  /// Returns null for an unknown number. The caller may change the queue pair until it next calls
  /// `next`, and may post work to its requester at any time.
  QueuePair* find(std::uint32_t qp);

  /// Throws std::out_of_range if the work lies outside the queue pair's memory.
  void post(const Work& work);
  void receive(const RoceArrival& arrival, Time now);
  /// The next packet to send, taking the queue pairs in turn.
  std::optional<RoceDeparture> next(Time now);
  /// Does the same in a departure that is used again, and returns whether there is a packet.
  bool next(Time now, RoceDeparture& departure);
  /// When `next` should be called again, which may be in the past; or `never`.
  Time next_due() const;

  const RcEvents& events() const { return events_; }

 private:
  void next_of(QueuePair& pair, Time now, RocePacket& packet);
  void activate(std::uint32_t number, QueuePair& pair);

  BitRate line_rate_;
  CongestionSettings congestion_;
  std::map<std::uint32_t, QueuePair> pairs_;
  // Only the active queue pairs are asked for a packet, so that idle ones cost nothing.
  std::pmr::unsynchronized_pool_resource nodes_;
  std::pmr::map<std::uint32_t, QueuePair*> active_{&nodes_};
  std::pmr::set<std::pair<Time, std::uint32_t>> idle_timers_{&nodes_};
  std::uint32_t last_served_ = 0;
  Time last_asked_ = Time::min();
  RcEvents events_;
};

}  // namespace wireproof
