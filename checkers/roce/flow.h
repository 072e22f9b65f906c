#pragma once

#include <bitset>

#include "checkers/roce/sequence_naks.h"
#include "checkers/rules/trail.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

/// Names one direction of a connection. No RC packet names the queue pair that sent it.
struct FlowKey {
  IpAddress source;
  IpAddress destination;
  std::uint32_t qp = 0;
  bool operator==(const FlowKey&) const = default;

  /// Returns a hash of the addresses alone.
  std::uint64_t path_hash() const;
  std::uint64_t hash() const { return path_hash() * 31 + qp; }
};

/// Tells whether a request's PSN came before. It is exact for the latest 4096.
class SeenPsns {
 public:
  /// Returns whether the PSN came before.
  bool add(Psn psn);

 private:
  std::bitset<4096> bits_;
  Psn highest_;
  std::int32_t span_ = -1;  ///< The lowest PSN lies this far before the highest.
};

/// Describes the first transmission of a request that was seen.
struct SeenRequest {
  std::size_t frame = 0;  ///< It is 0 in an empty slot.
  Time time;
  Psn psn;
  Opcode opcode{};
  bool repeated = false;  ///< The request has been sent again since.
  bool has_icrc = false;
  std::uint32_t payload_size = 0;
  std::uint32_t icrc_through_bth = 0;
  std::uint32_t icrc = 0;
  std::uint64_t target = 0;  ///< It is a digest of the RETH or the AtomicETH.
  /// Requests with the same number were seen without a gap between them.
  std::uint32_t run = 0;
  std::uint32_t messages = 0;             ///< So many messages had ended with this request.
  std::optional<std::uint64_t> original;  ///< It is the result, if the request is an atomic.
};

/// Holds the latest 512 requests of a flow, in as little memory as its packets so far need.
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
  bool certainly_first = false;  ///< It cannot be the retry of a READ that the capture missed.
  bool retried = false;
};

/// Holds what is known of a flow's requests, and of the responses that came back for them.
struct Exchange {
  struct Nak {
    Psn psn;
    Aeth aeth;
    Time time;
    std::size_t frame = 0;
    bool answered = false;  ///< A resend has followed it.
  };
  struct Ack {
    Psn psn;
    std::uint32_t msn = 0;
    std::uint32_t run = 0;       ///< It is that of the request which it acknowledges.
    std::uint32_t messages = 0;  ///< It is that of the request too.
    std::size_t frame = 0;
    Time time;
  };
  /// Counts the transmissions from one PSN that had no response in between.
  struct Attempts {
    Psn psn;
    unsigned count = 0;
    Time last;
    Duration shortest = Duration::max();
    Duration longest{};
  };
  /// Describes a resent request that is not yet acknowledged.
  struct Recovery {
    Psn psn;
    Time first_sent;
  };

  // These follow the requests.
  bool started = false;
  bool previous_was_resent = false;
  Psn first;
  Psn highest;
  Psn previous;
  Time last_request;
  std::uint32_t read_length = 0;  ///< It is 0 unless the highest request is a READ.
  std::uint32_t run = 0;
  std::uint32_t messages = 0;
  std::optional<Operation> open;           ///< A message of this kind has begun and not ended.
  std::optional<std::int64_t> write_room;  ///< So many bytes of an open WRITE are still due.
  bool may_meet_rnr = false;               ///< Some request has needed a receive buffer.
  RequestRing requests;
  std::vector<SeenRead> reads;

  // These follow the responses.
  std::optional<Psn> acknowledged;
  std::optional<Ack> ack;  ///< It is the ACK with the highest PSN.
  std::optional<Nak> nak;  ///< It is the latest NAK, until its PSN is acknowledged.
  bool had_fatal_nak = false;
  unsigned resent = 0;  ///< It counts the resent requests since `acknowledged` last moved.
  unsigned rnr_naks = 0;
  bool rnr_retry_was_early = false;
  std::optional<Time> last_sequence_nak;
  std::optional<std::uint32_t> read_msn;  ///< The latest new READ response had this MSN.
  Attempts attempts;
  std::optional<Recovery> recovering;
  SequenceNaks sequence_naks;
};

/// Holds what is known of the packets to one queue pair.
struct Flow {
  FlowKey key;
  std::uint64_t end = 0;  ///< It is the hash of the key.
  std::size_t last_frame = 0;
  Time last_time;
  Flow* peer = nullptr;         ///< It is the other direction of the connection.
  bool peer_declared = false;   ///< CM or the tester named the peer, so it is no inference.
  std::uint32_t responses = 0;  ///< It counts the responses that were seen without a peer.
  std::optional<std::uint64_t> index_key;

  /// The flow was last seen in this VLAN. In another, the same numbers may be another tenant's.
  std::optional<std::uint16_t> vlan;
  bool in_several_vlans = false;
  std::optional<std::uint16_t> source_port;
  std::uint32_t pmtu = 0;            ///< It is 0 while unknown.
  bool places_out_of_order = false;  ///< Its WRITEs have a RETH in every packet.
  SeenPsns seen;
  Exchange exchange;

  Ends ends() const { return {end, peer != nullptr ? peer->end : end}; }

  struct PsnCount {
    std::int32_t least = 0;
    std::int32_t most = 0;
  };
  /// Returns how many PSNs a READ of this length takes (IBTA C9-66), which depends on the PMTU.
  PsnCount read_span(std::uint32_t length) const;
};

}  // namespace wireproof
