#pragma once

#include <functional>
#include <optional>

#include "harness/agents/verbs.h"
#include "harness/base/fifo.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

/// What happened to a peer's queue pairs.
struct RcEvents {
  std::uint64_t sequence_naks_sent = 0;
  std::uint64_t sequence_naks_received = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t resent = 0;  ///< These are request packets.
  std::uint64_t implied_naks = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t cnps_sent = 0;
  std::uint64_t cnps_received = 0;
};

/// What the two halves of a queue pair share.
struct RcState {
  QpHandle handle;
  bool remote_write = true;
  Buffer memory;
  QpSettings settings;
  std::vector<Completion> completions;
  bool failed = false;  ///< in the error state
  RcEvents* events = nullptr;
  std::function<void()> on_post;  ///< The requester calls it, if it is set, when it is given work.
  PendingCopy* placement = nullptr;
  bool lends_payloads = false;

  /// Puts the packet's payload into the memory. One that is lent waits in `placement`.
  void place(const RocePacket& packet, std::size_t offset) {
    placement->defer(packet.body(), memory.data() + offset);
    if (packet.lent.empty()) placement->finish();
  }
};

/// The sending half of an RC queue pair, with go-back-N. It does no I/O.
class RcRequester {
 public:
  explicit RcRequester(RcState& state) : state_(state) {}

  /// One work request.
  void post(const Work& work);
  void receive(const RocePacket& response, Time now);
  /// Acts on the transport timer, if it has run out.
  void expire(Time now);

  /// When `next` has a packet: `Time::min()` for at once, or `never`.
  Time ready_at() const;
  /// Puts the next request into a packet that may be used again.
  void next(Time now, RocePacket& packet);
  Time timer() const { return timer_; }

 private:
  // Packets are numbered from 0 here, so that nothing wraps.
  struct Message {
    Work work;
    std::uint32_t index = 0;
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    std::uint64_t receives_before = 0;  ///< how many earlier messages need a receive buffer

    bool wants_data() const { return work.verb == Verb::read || is_atomic(work.verb); }
  };

  const Message& message_at(std::uint64_t packet) const;
  bool lacks_credit(const Message& message) const;
  void build(const Message& message, std::uint64_t packet, RocePacket& request) const;
  /// False if a READ or atomic before `end` is still unanswered.
  bool acknowledge_before(std::uint64_t end, Time now);
  void advance_to(std::uint64_t packet, Time now);
  void take_data(const RocePacket& response, Time now);
  void take_nak(const Aeth& nak, Time now);
  void imply_nak();
  void retry();
  void fail(Status status);
  void restart_timer(Time now);

  RcState& state_;
  Fifo<Message> messages_;  ///< not yet complete
  std::uint32_t posted_ = 0;
  std::uint64_t posted_packets_ = 0;
  std::uint64_t posted_receives_ = 0;
  std::uint64_t oldest_ = 0;  ///< unacknowledged
  std::uint64_t next_ = 0;
  std::uint64_t sent_ = 0;  ///< one past the highest
  std::uint64_t credit_limit_ = UINT64_MAX;
  std::uint32_t retries_ = 0;  ///< since the last progress
  std::uint32_t rnr_retries_ = 0;
  bool has_wanted_data_ = false;  ///< A READ or an atomic has been posted.
  bool nak_implied_ = false;
  Time timer_ = never;
  Time rnr_until_ = Time::min();
};

}  // namespace wireproof
