#pragma once

#include <memory>

#include "generators/mrc/mrc_requester.h"
#include "generators/mrc/mrc_responder.h"

namespace wireproof {

/// One end of many MRC connections, with a port on each plane. It is handed packets and the time,
/// and does no I/O. Planes are given as a bit mask.
class MrcPeer {
 public:
  struct QueuePair {
    MrcState state;
    std::optional<MrcRequester> requester;  ///< once it is connected
    std::optional<MrcResponder> responder;
    unsigned peer_planes = ~0U;
  };

  explicit MrcPeer(const MrcProfile& given) : profile(given), control_(profile.planes) {}
  MrcPeer(const MrcPeer&) = delete;
  MrcPeer& operator=(const MrcPeer&) = delete;

  MrcProfile profile;
  /// The latest payload that was left in its frame. Finish this before the frame goes away, and
  /// before reading a queue pair's memory.
  PendingCopy placement;

  QpHandle create(std::uint32_t number, const QpShape& shape);
  QueuePair& connect(std::uint32_t qp, MrcRoute route, const MrcSettings& settings);
  void destroy(std::uint32_t qp) { pairs_.erase(qp); }
  /// Null for an unknown number.
  QueuePair* find(std::uint32_t qp);
  /// Throws std::out_of_range for a verb that MRC lacks, or work outside the queue pair's memory.
  void post(const Work& work);

  void receive(const MrcDatagram& packet, Time now);
  /// Tells each remote endpoint on which planes this one has a link.
  void set_ports(unsigned up, Time now);

  /// The next packet for one of the `ready` planes: control first, and then the queue pairs in
  /// turn.
  std::optional<MrcDeparture> next(unsigned ready, Time now);
  /// Does the same in a departure that is used again, and returns whether there is a packet.
  bool next(unsigned ready, Time now, MrcDeparture& departure);
  /// Besides at this time, `next` may have more after any other call, and when a plane becomes
  /// ready.
  Time timer() const;

 private:
  void take_endpoint_request(const MrcDatagram& request);
  void announce_ports();

  std::map<std::uint32_t, QueuePair> pairs_;
  std::uint32_t last_served_ = 0;
  ControlQueues control_;
  unsigned up_ = ~0U;
  int announcements_left_ = 0;
  Time next_announcement_ = never;
  std::uint16_t request_id_ = 0;
};

}  // namespace wireproof
