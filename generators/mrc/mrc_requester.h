#pragma once

#include <set>

#include "generators/mrc/nscc.h"
#include "generators/mrc/path_set.h"

namespace wireproof {

/// The sending side of a connected MRC queue pair.
class MrcRequester {
 public:
  explicit MrcRequester(MrcState& state);

  void post(const Work& work);
  void receive(const MrcDatagram& feedback, Time now);
  /// Makes `datagram` a probe, a resend or new data for one of the `ready` planes. Returns false
  /// if there is none.
  bool next(unsigned ready, Time now, MrcDatagram& datagram);
  /// When a timer may run out.
  Time timer() const { return state_.failed ? never : std::min(timer_, paths_.next_probe()); }
  PathSet& paths() { return paths_; }
  /// Returns how long this packet waits for its acknowledgement, or null if it has had it.
  Duration* timeout_of(Psn psn) {
    auto* packet = find(psn);
    return packet != nullptr ? &packet->wait : nullptr;
  }
  /// Ends the connection: the oldest work request gets this status, and the others are flushed.
  void fail(Status status);

 private:
  struct Message {
    Work work;
    std::uint32_t index = 0;
    std::optional<Psn> last_psn;  ///< once all of it is sent
  };
  struct Packet {
    MrcOpcode opcode{};
    Psn psn;
    std::uint16_t rqmsn = 0;
    std::uint16_t msn = 0;
    std::uint32_t immediate = 0;
    Reth reth;
    std::uint32_t nominal_size = 0;  ///< It counts for this much in the window.
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
    Time sent;
    std::size_t path = 0;
    std::uint32_t retries = 0;
    Duration wait{};  ///< until its timeout
    bool in_flight = false;
    bool sacked = false;
    bool missing = false;  ///< a later packet has arrived
    bool resent = false;
    bool resent_on_sack = false;
  };

  std::int64_t number(Psn psn) const { return first_number_ + (psn - first_psn_); }
  Packet* find(Psn psn);
  bool in_window(Psn psn) const;
  bool has_new_packet() const;
  Packet& cut_packet();
  void transmit(Packet& packet, std::size_t path, Time now, MrcDatagram& datagram);
  bool next_probe(unsigned ready, Time now, MrcDatagram& datagram);
  bool next_resend(unsigned ready, Time now, MrcDatagram& datagram);

  void take_ack(const MrcDatagram& ack);
  void take_sack(const MrcDatagram& sack, Time now);
  void take_bitmap(const MrcDatagram& sack, Time trigger_sent);
  void take_bytes(const MrcDatagram& sack, std::optional<Duration> rtt, Time now);
  void take_nack(const MrcDatagram& nack, Time now);
  void settle(Packet& packet);
  void advance_cack(Psn cack);
  void give_up_on(Packet& packet);
  /// Returns false if that was one too many.
  bool use_retry(Packet& packet);
  Duration patience() const;
  void expire(Time now);

  MrcState& state_;
  Duration timeout_;
  PathSet paths_;
  Nscc congestion_;
  Fifo<Message> messages_;
  std::uint32_t posted_ = 0;
  std::size_t sending_ = 0;       ///< the message that is being cut into packets
  std::uint32_t sent_of_it_ = 0;  ///< in bytes
  std::uint16_t msn_;
  std::uint16_t rqmsn_;
  std::uint32_t open_immediates_ = 0;
  std::uint16_t probe_id_ = 0;

  Fifo<Packet> packets_;  ///< from the first that no Transport ACK has covered
  Psn first_psn_;
  std::int64_t first_number_ = 0;
  std::set<std::int64_t> due_;  ///< to be resent, by number
  Psn cack_;
  std::uint32_t mpr_;
  std::uint32_t received_units_ = 0;
  double in_flight_ = 0;
  Duration smoothed_rtt_;
  Time timer_ = never;
};

}  // namespace wireproof
