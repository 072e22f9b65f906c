#pragma once

#include <bitset>

#include "checkers/rules/trail.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

/// One repeat of a NAK this soon may be a copy that a mirror or the network made.
inline constexpr Duration copy_window = 200us;

/// One direction of a connection. No RC packet names the queue pair that sent it.
struct FlowKey {
  IpAddress source;
  IpAddress destination;
  std::uint32_t qp = 0;
  bool operator==(const FlowKey&) const = default;

  /// Of the addresses alone.
  std::uint64_t path_hash() const;
  std::uint64_t hash() const { return path_hash() * 31 + qp; }
};

/// Tells whether a request's PSN came before. It is exact for the latest 4096.
class SeenPsns {
 public:
  bool add(Psn psn);

 private:
  std::bitset<4096> bits_;
  Psn highest_;
  std::int32_t span_ = -1;  ///< how far the lowest lies before it
};

/// The first transmission of a request that was seen.
struct SeenRequest {
  std::size_t frame = 0;  ///< 0 in an empty slot
  Time time;
  Psn psn;
  Opcode opcode{};
  bool repeated = false;
  bool has_icrc = false;
  std::uint32_t payload_size = 0;
  std::uint32_t icrc_through_bth = 0;
  std::uint32_t icrc = 0;
  std::uint64_t target = 0;  ///< a digest of its RETH or AtomicETH
  /// Requests of one run were seen without a gap between them. 0 is no run.
  std::uint32_t run = 0;
  std::uint32_t messages = 0;             ///< that have ended, up to and including it
  std::optional<std::uint64_t> original;  ///< an atomic's result
};

/// The latest 512 PSNs of a flow, in as little memory as its packets so far need.
class RequestRing {
 public:
  SeenRequest* find(Psn psn);
  void add(const SeenRequest& request);

 private:
  std::vector<SeenRequest> slots_;
  std::size_t added_ = 0;
};

struct SeenRead {
  Psn psn;
  Reth reth;
  std::size_t frame = 0;
  bool certainly_first = false;  ///< it cannot be the retry of one that was missed
  bool retried = false;
};

/// What is known of a flow's requests, and of the responses that came back for them.
struct Exchange {
  struct Nak {
    Psn psn;
    Aeth aeth;
    Time time;
    std::size_t frame = 0;
    std::uint32_t icrc = 0;
    bool answered = false;  ///< by a resend
  };
  struct Ack {
    Psn psn;
    std::uint32_t msn = 0;
    std::uint32_t run = 0;
    std::uint32_t messages = 0;
    std::size_t frame = 0;
    Time time;
  };
  /// Transmissions from one PSN with no response in between.
  struct Attempts {
    Psn psn;
    unsigned count = 0;
    Time last;
    Duration shortest = Duration::max();
    Duration longest{};
  };

  bool started = false;
  Psn first;
  Psn highest;
  Psn previous;
  Time last_request;
  std::uint32_t read_length = 0;  ///< if the highest is a READ
  std::uint32_t run = 0;
  std::uint32_t messages = 0;
  std::optional<Operation> open;           ///< the message in progress at the highest
  std::optional<std::int64_t> write_room;  ///< what is left of that, if it is a WRITE
  bool may_meet_rnr = false;
  RequestRing requests;
  std::vector<SeenRead> reads;

  std::optional<Psn> acknowledged;
  std::optional<Ack> ack;
  std::optional<Nak> nak;
  bool dead = false;        ///< after a fatal NAK
  unsigned repeats = 0;     ///< requests at or below the highest, since the last progress
  unsigned extra_naks = 0;  ///< for the PSN of `nak`
  unsigned rnr_naks = 0;
  bool rnr_retry_was_early = false;
  std::optional<Time> last_sequence_nak;
  std::optional<std::uint32_t> read_msn;  ///< of the latest new READ response
  Attempts attempts;
  std::optional<std::pair<Psn, Time>> recovering;  ///< a resent PSN, and when it was first sent
};

struct Flow {
  FlowKey key;
  std::uint64_t end = 0;  ///< its hash
  std::size_t last_frame = 0;
  Time last_time;
  Flow* peer = nullptr;
  bool peer_declared = false;   ///< by CM or the tester, rather than inferred
  std::uint32_t responses = 0;  ///< seen without a peer
  std::optional<std::uint64_t> index_key;

  /// The last that it was seen in. In another, the same numbers may be another tenant's.
  std::optional<std::uint16_t> vlan;
  bool in_several_vlans = false;
  std::optional<std::uint16_t> source_port;
  std::uint32_t pmtu = 0;
  bool places_out_of_order = false;  ///< it has a RETH in every packet
  SeenPsns seen;
  Exchange exchange;

  Ends ends() const { return {end, peer != nullptr ? peer->end : end}; }
  /// The least and the most PSNs that a READ of this length takes.
  std::pair<std::int32_t, std::int32_t> read_span(std::uint32_t length) const;
};

}  // namespace wireproof
