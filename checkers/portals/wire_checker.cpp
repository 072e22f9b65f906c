// These are the rules that a capture of Portails4's format can show. A capture may miss frames, so
// a gap in it proves no fault: each rule waits for a later packet that proves the point.
#include <fmt/core.h>

#include "checkers/transports.h"
#include "harness/spec/portals.h"
#include "harness/wire/portals/portals.h"

namespace wireproof {
namespace {

constexpr auto portals_wire_rules = std::to_array<CheckedRule>({
    {&portals::wire_format, "a packet was well formed and agreed with its conversation"},
    {&portals::exactly_once, "a resent chunk was acknowledged, with no second response"},
});

constexpr std::size_t most_remembered_requests = 4096;
/// A process's UDP port is the base port plus its pid, which is less than this.
constexpr std::uint16_t pid_limit = 4096;

/// Returns how far the sequence number `a` lies after `b`. They have 16 bits, and wrap.
int after(std::uint16_t a, std::uint16_t b) { return static_cast<std::int16_t>(a - b); }

/// Holds what is known of one direction of a conversation.
struct PortalsStream {
  struct SeenRequest {
    PtlRequest request;
    bool answered = false;
  };
  struct SeenChunk {
    CapturedPacket packet;
    std::uint16_t sequence = 0;
  };

  std::optional<std::uint16_t> next;   ///< Its messages go on with this chunk.
  std::uint16_t unsent = 0;            ///< It is one past the highest chunk that was seen.
  std::optional<std::uint16_t> acked;  ///< The receiver has said that it expects this chunk.
  std::optional<std::uint16_t> start;  ///< Its SYN had this sequence number.
  bool is_complete = false;            ///< Every chunk since the SYN was seen.
  bool at_known_place = false;         ///< It is known where the next message starts.
  std::size_t left = 0;                ///< So many bytes of the message are still to come.
  std::size_t chunk_size = 0;
  std::map<std::uint32_t, SeenRequest> requests;  ///< The key is the request's serial.
  bool was_resent = false;
  bool was_reset = false;  ///< A reset came after its first message had been acknowledged.
  std::optional<CapturedPacket> early_ack;  ///< It acknowledged a chunk that was not seen.
  std::optional<SeenChunk> past_window;     ///< It seemed to lie beyond the send window.
};

class PortalsChecker final : public TransportChecker {
 public:
  PortalsChecker() : TransportChecker(portals_wire_rules) {}

  bool add(const CapturedDatagram& datagram) override {
    const auto& [source, destination, checksum] = datagram.udp.header;
    const auto is_pid = [](std::uint16_t port) {
      return port > portals_base_port && port < portals_base_port + pid_limit;
    };
    if (!is_pid(source) || !is_pid(destination)) return false;
    const auto ports = [](std::uint32_t from, std::uint32_t to) { return from << 16 | to; };
    const auto forth = datagram.flow(ports(source, destination));
    const auto back = datagram.answered_flow(ports(destination, source));
    const auto header = decode_portals_packet(datagram.udp.payload);
    if (!header) {
      const bool is_known =
          streams_.lower_bound({forth, 0}) != streams_.upper_bound({forth, UINT16_MAX});
      if (is_known && !lacks_headers(datagram, portals_header_size))
        check(portals::wire_format, false, datagram, "lacks the magic number, or a whole header");
      return is_known;
    }
    if (datagram.text != nullptr)
      *datagram.text = fmt::format("len={} {}", datagram.size(), describe(*header));
    auto* own = flow_in(streams_, {forth, header->channel});
    auto* other = flow_in(streams_, {back, header->channel});
    if (own == nullptr || other == nullptr) return true;
    lacks_headers(datagram, portals_header_size + PtlRequest().header_size());
    book.met(portals::wire_format);
    take_start(datagram, *header, *own, *other);
    take_ack(datagram, *header, *other);
    take_sequence(datagram, *header, *own);
    if (datagram.size() > portals_header_size) take_chunk(datagram, header->sequence, *own, *other);
    return true;
  }

  /// Each rule waits for a later packet, so the end of the capture proves nothing.
  void finish(Time /*end*/) override {}

 private:
  void take_start(const CapturedDatagram& datagram, const PtlPacketHeader& header,
                  PortalsStream& own, PortalsStream& other) {
    const bool is_syn = header.has(PtlPacketHeader::syn);
    if (is_syn && own.was_reset && header.sequence == own.start &&
        datagram.size() > portals_header_size) {
      check(portals::exactly_once, false, datagram,
            "repeats with SYN a request that was acknowledged and then reset, so the target runs "
            "it again");
    }
    // A process that starts again has the number that it had before.
    const bool is_new = header.flags == PtlPacketHeader::syn && own.start && other.acked &&
                        after(*other.acked, other.start.value_or(0)) > 0;
    if (is_new) own = other = {};
    if (own.next) return;
    own.next = own.unsent = header.sequence;
    own.is_complete = own.at_known_place = header.flags != 0;
    if (header.flags != 0) own.start = header.sequence;
  }

  void take_ack(const CapturedDatagram& datagram, const PtlPacketHeader& header,
                PortalsStream& sender) {
    const bool is_reset = header.has(PtlPacketHeader::nack_reset);
    if (is_reset) ++totals.naks;
    if (header.flags == PtlPacketHeader::syn || !sender.next) return;
    if (is_reset) sender.was_reset = sender.start && after(header.expected, *sender.start) > 0;
    if (is_reset) return;
    if (const auto chunk = std::exchange(sender.past_window, {});
        chunk && after(chunk->sequence, header.expected) >= int{portals_window}) {
      blame(portals::wire_format, chunk->packet, "is sent with 10 packets unacknowledged");
    }
    if (sender.acked && after(header.expected, *sender.acked) <= 0) return;
    sender.acked = header.expected;
    if (after(header.expected, *sender.next) > 0 && !sender.early_ack)
      sender.early_ack = datagram.copy();
    if (std::exchange(sender.was_resent, false)) book.met(portals::exactly_once);
  }

  void take_sequence(const CapturedDatagram& datagram, const PtlPacketHeader& header,
                     PortalsStream& own) {
    const bool has_chunk = datagram.size() > portals_header_size;
    if (own.early_ack && datagram.time > own.early_ack->time + capture_skew && header.flags == 0) {
      // Had the capture only missed the chunk, its sender would be past it by now.
      if (after(header.sequence, own.acked.value()) < 0 &&
          after(header.sequence, own.next.value()) >= 0) {
        blame(portals::wire_format, *own.early_ack,
              fmt::format("acknowledges {}, which had not come by frame {}", header.sequence,
                          datagram.frame),
              has_chunk ? Verdict::warn : Verdict::fail);
      }
      own.early_ack.reset();
    }
    if (!has_chunk) return;
    if (after(header.sequence, own.unsent) < 0) {
      ++totals.retransmitted;
      own.was_resent = true;
      own.past_window.reset();  // A duplicate moves the library's acks back.
      return;
    }
    own.unsent = header.sequence + 1;
    if (own.acked && !own.was_resent && !own.past_window &&
        after(header.sequence, *own.acked) >= int{portals_window}) {
      own.past_window = PortalsStream::SeenChunk{datagram.copy(), header.sequence};
    }
  }

  /// Returns the size of the message that this chunk starts, if that can be told.
  std::optional<std::size_t> take_head(const CapturedDatagram& datagram, Bytes chunk,
                                       PortalsStream& own, PortalsStream& other) {
    if (const auto request = decode_portals_request(chunk)) {
      if (own.requests.size() == most_remembered_requests) own.requests.erase(own.requests.begin());
      own.requests[request->serial] = {*request};
      return request->header_size() + request->data_size();
    }
    const auto response = decode_portals_response(chunk);
    if (!response) {
      if (!datagram.packet.is_snapped())
        check(portals::wire_format, false, datagram,
              "starts a message that is neither a request nor a response");
      return std::nullopt;
    }
    const auto asked = other.requests.find(response->serial);
    if (asked == other.requests.end()) {
      const bool saw_all = other.is_complete && other.requests.size() < most_remembered_requests &&
                           other.acked && other.acked == other.next;
      if (saw_all)
        check(portals::wire_format, false, datagram, "answers a serial that no request had");
      return std::nullopt;
    }
    const auto& request = asked->second.request;
    check(portals::wire_format,
          response->cookie == request.cookie && request.wants_response() &&
              response->data_size(request) <= request.length,
          datagram,
          "has another cookie or more data than its request, or answers a request that asked for "
          "no response");
    if (std::exchange(asked->second.answered, true))
      check(portals::exactly_once, false, datagram, "is a second response to one request");
    return PtlResponse::header_size + response->data_size(request);
  }

  static std::string text_of_head(Bytes chunk) {
    if (const auto request = decode_portals_request(chunk)) return " " + describe(*request);
    const auto response = decode_portals_response(chunk);
    return response ? " " + describe(*response) : "";
  }

  /// After a gap, the checker takes up the stream again at a message that is whole in one packet.
  static bool is_lone_message(Bytes chunk, std::size_t size) {
    const auto request = decode_portals_request(chunk);
    const auto response = decode_portals_response(chunk);
    return request ? size == request->header_size() + request->data_size() &&
                         load<std::uint64_t>(chunk, 0) == 0
                   : response && size == PtlResponse::header_size;
  }

  void take_chunk(const CapturedDatagram& datagram, std::uint16_t sequence, PortalsStream& own,
                  PortalsStream& other) {
    const auto chunk = datagram.udp.payload.subspan(portals_header_size);
    const auto size = datagram.size() - portals_header_size;
    const auto ahead = after(sequence, own.next.value());
    const bool was_missed = ahead > 0 && (ahead >= int{portals_window} ||
                                          (own.acked && after(*own.acked, *own.next) > 0));
    if (was_missed) own.is_complete = own.at_known_place = false;
    if (ahead != 0 && !was_missed) {
      const bool starts = sequence == own.start || is_lone_message(chunk, size);
      if (datagram.text != nullptr)
        *datagram.text += starts ? text_of_head(chunk) : " continuation";
      return;
    }
    own.next = sequence + 1;
    if (!own.at_known_place) own.left = 0;
    own.at_known_place = own.at_known_place || is_lone_message(chunk, size);
    if (datagram.text != nullptr)
      *datagram.text += own.at_known_place && own.left == 0 ? text_of_head(chunk) : " continuation";
    if (!own.at_known_place) return;
    if (own.left == 0) own.left = take_head(datagram, chunk, own, other).value_or(0);
    if (own.left != 0) {
      if (size < own.left && own.chunk_size == 0) own.chunk_size = size;
      const bool fits = size == std::min(own.left, own.chunk_size != 0 ? own.chunk_size : SIZE_MAX);
      check(portals::wire_format, fits, datagram,
            "has another size than the rest of its message, or than the other chunks");
      own.left -= size;
      if (fits) return;
    }
    own.is_complete = own.at_known_place = false;
  }

  /// The key has the two UDP ports in place of a queue pair, and then the channel.
  std::map<std::pair<FlowKey, std::uint16_t>, PortalsStream> streams_;
};

}  // namespace

std::unique_ptr<TransportChecker> make_portals_checker() {
  return std::make_unique<PortalsChecker>();
}

}  // namespace wireproof
