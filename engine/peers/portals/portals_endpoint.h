#pragma once

#include "checkers/figures/histogram.h"
#include "engine/peers/host_pool.h"
#include "generators/portals/portals_conversation.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {

/// Puts from one tester port to another over several conversations, or else plain UDP.
struct PortalsLoad {
  const PortConfig* from = nullptr;
  const PortConfig* to = nullptr;
  std::size_t conversations = 16;  ///< With none, the load is plain UDP.
  std::uint32_t message_size = 8192;
  double share = 0;  ///< It is the share of the sender's line rate.
  std::uint8_t dscp = 0;

  bool is_plain_udp() const { return conversations == 0; }
  /// Returns the largest IP packet that the load may use.
  std::size_t mtu() const;
};

/// What the endpoints of some traffic are to send, and what they have seen of it.
struct PortalsLog {
  struct Flow {
    PortalsLoad load;
    double offered_rate = 0;  ///< It is in messages a second.
    std::uint64_t posted = 0;
    std::uint64_t completed = 0;
    Histogram latency;  ///< It holds the times from a put's post to its acknowledgement.
  };
  /// Something that went wrong, with the frame that first showed it.
  struct Anomaly {
    std::string text;
    Frames frames;
  };

  std::vector<Flow> flows;  ///< There is one for each load.
  bool is_posting = true;
  double discard_share = 0;  ///< The receivers discard this share of the Portals packets.
  std::uint64_t discarded = 0;
  std::optional<Anomaly> wrong_message;
  std::uint64_t order_checked = 0;  ///< It counts the chunks that arrived and were sent only once.
  std::uint64_t overtaken = 0;      ///< It counts those of them that came after a later chunk.
  Frames first_overtaken;
};

/// Returns the port's IPv4 address. Throws Unsupported if it has none.
IpAddress ipv4_address_of(const PortConfig& port);

/// The Portals initiators and targets of one tester port. A target verifies every byte of each put.
class PortalsEndpoint final : public Endpoint {
 public:
  PortalsEndpoint(Attempt& attempt, const PortGroup& ports, PortalsLog& log)
      : attempt_(attempt), ports_(ports), log_(log), address_(ipv4_address_of(ports.config(0))) {}

  /// Has this endpoint offer the messages of a flow.
  void offer(std::size_t flow) { offers_.push_back({.flow = flow}); }
  /// Opens a conversation of a flow with `target`. Both ends use the same UDP port.
  void connect(PortalsEndpoint& target, std::size_t flow, std::uint16_t udp_port,
               std::uint16_t first_sequence);
  /// Returns how many packets it has sent again.
  std::uint64_t resent() const;

  void receive(std::size_t plane, const RxFrame& frame) override;
  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override;
  Time next_timer() const override;

 private:
  struct Offer {
    std::size_t flow = 0;
    Time due;
    std::uint16_t last_udp_port = 0;  ///< It names the conversation of the latest message.
  };
  /// One end of a conversation. Its sequence numbers go on counting where those on the wire wrap.
  struct End {
    End(std::size_t its_flow, const PortalsLoad& load, const PortConfig& remote_port,
        std::uint16_t first_sequence);

    std::size_t flow;
    IpAddress remote_address;
    const End* remote = nullptr;
    PortalsTarget target;
    PortalsConversation conversation;
    std::uint32_t messages = 0;  ///< It counts those that this end has posted, or taken.
    std::deque<Time> open_puts;  ///< It holds when each was posted.
    std::int64_t highest_sent;
    std::int64_t highest_resent;
    std::int64_t highest_received;
  };

  std::optional<Buffer> offer_due_messages(Time now);
  std::optional<Buffer> next_of_class(bool is_urgent, Time now);
  Buffer encode(const PortalsLoad& load, const IpAddress& destination, const UdpHeader& udp,
                Bytes payload) const;
  void post(Offer& offer, Time now);
  void check_order(End& end, Bytes payload, const RxFrame& frame);
  void take_completions(End& end, const RxFrame& frame);
  Frames cite(const RxFrame& frame, const std::string& comment) const;

  Attempt& attempt_;
  const PortGroup& ports_;
  PortalsLog& log_;
  IpAddress address_;
  std::vector<Offer> offers_;
  std::map<std::uint16_t, End> ends_;  ///< The key is the UDP port.
  std::uint16_t last_served_ = 0;
};

}  // namespace wireproof
