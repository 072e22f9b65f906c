#include "engine/peers/portals/portals_endpoint.h"

#include <fmt/core.h>

#include <utility>

#include "engine/peers/round_robin.h"
#include "harness/wire/streams/stream_protocol.h"

namespace wireproof {
namespace {

constexpr std::size_t most_open_puts = 8;
constexpr std::size_t usual_mtu = 1500;
constexpr std::uint8_t portal_table_index = 5;
constexpr std::uint16_t plain_udp_flows = 16;
/// A message that could not be offered for this long is never offered.
constexpr Duration longest_offer_delay = 2ms;

/// Returns the sequence number of the chunk in a UDP payload, counted on from one that is `near`.
/// Returns nothing if the packet is only an acknowledgement.
std::optional<std::int64_t> chunk_number(Bytes payload, std::int64_t near) {
  const auto header = decode_portals_packet(payload);
  if (!header || payload.size() == portals_header_size) return std::nullopt;
  return near + static_cast<std::int16_t>(header->sequence - near);
}

}  // namespace

std::size_t PortalsLoad::mtu() const {
  return std::min<std::size_t>({usual_mtu, from->mtu, to->mtu});
}

IpAddress ipv4_address_of(const PortConfig& port) {
  if (!port.ip.contains(IpVersion::v4))
    throw Unsupported("the port " + port.name + " has no IPv4 address");
  return port.ip.at(IpVersion::v4).address.address;
}

PortalsEndpoint::End::End(std::size_t its_flow, const PortalsLoad& load,
                          const PortConfig& remote_port, std::uint16_t first_sequence)
    : flow(its_flow),
      remote_address(ipv4_address_of(remote_port)),
      conversation(target, PortalsLink(first_sequence, load.mtu())),
      highest_sent(first_sequence - 1),
      highest_resent(highest_sent),
      highest_received(highest_sent) {
  target.memory.resize(load.message_size);
  target.append({.length = load.message_size, .options = PtlLine::op_put});
  target.events.clear();
}

void PortalsEndpoint::connect(PortalsEndpoint& target, std::size_t flow, std::uint16_t udp_port,
                              std::uint16_t first_sequence) {
  const auto& load = log_.flows[flow].load;
  auto& near = ends_.try_emplace(udp_port, flow, load, *load.to, first_sequence).first->second;
  auto& far =
      target.ends_.try_emplace(udp_port, flow, load, *load.from, first_sequence).first->second;
  near.remote = &far;
  far.remote = &near;
}

std::uint64_t PortalsEndpoint::resent() const {
  std::uint64_t count = 0;
  for (const auto& [udp_port, end] : ends_) count += end.conversation.link.resent();
  return count;
}

void PortalsEndpoint::receive(std::size_t /*plane*/, const RxFrame& frame) {
  const auto packet = decode_checked_udp(frame.bytes);
  if (!packet || packet->first.destination != address_) return;
  const auto& udp = packet->second;
  // Every byte of a plain UDP payload is the number of its flow.
  if (udp.header.destination_port == udp_streams.port && udp.payload.size() > 1 &&
      udp.payload[0] < log_.flows.size()) {
    ++log_.flows[udp.payload[0]].completed;
  }
  const auto found = ends_.find(udp.header.destination_port);
  if (found == ends_.end()) return;
  if (std::bernoulli_distribution(log_.discard_share)(attempt_.random)) {
    ++log_.discarded;
    return;
  }
  ++attempt_.totals.frames;
  auto& end = found->second;
  check_order(end, udp.payload, frame);
  end.conversation.receive(udp.payload, frame.time);
  take_completions(end, frame);
}

/// A chunk that was sent only once, and comes after a later one, was overtaken (RFC 4737 §3).
void PortalsEndpoint::check_order(End& end, Bytes payload, const RxFrame& frame) {
  const auto chunk = chunk_number(payload, end.highest_received);
  if (!chunk) return;
  end.highest_received = std::max(end.highest_received, *chunk);
  if (*chunk <= end.remote->highest_resent) return;
  ++log_.order_checked;
  if (*chunk == end.highest_received) return;
  if (++log_.overtaken > 1) return;
  log_.first_overtaken =
      cite(frame, fmt::format("chunk {}, after chunk {}", static_cast<std::uint16_t>(*chunk),
                              static_cast<std::uint16_t>(end.highest_received)));
}

void PortalsEndpoint::take_completions(End& end, const RxFrame& frame) {
  auto& flow = log_.flows[end.flow];
  const auto acknowledged = std::exchange(end.conversation.answers, {}).size();
  for (std::size_t i = 0; i < acknowledged; ++i) {
    ++flow.completed;
    flow.latency.add(frame.time - end.open_puts.front());
    end.open_puts.pop_front();
  }
  for (const auto& event : std::exchange(end.target.events, {})) {
    const auto expected = end.messages++;
    const auto right_bytes = agreeing_bytes(end.target.memory, expected + 1);
    const bool is_in_turn = event.header_data == expected;
    if (log_.wrong_message || (is_in_turn && right_bytes == end.target.memory.size())) continue;
    auto text =
        fmt::format("message {} came in the place of message {}", event.header_data, expected);
    if (is_in_turn) {
      text = fmt::format(
          "byte {} of message {} is {:#04x} and not {:#04x}, though every checksum was right",
          right_bytes, expected, end.target.memory[right_bytes],
          memory_pattern(expected + 1, flow.load.message_size)[right_bytes]);
    }
    log_.wrong_message = {.text = text, .frames = cite(frame, "the last chunk of that message")};
  }
}

Frames PortalsEndpoint::cite(const RxFrame& frame, const std::string& comment) const {
  return {{.interface = ports_.config(0).name,
           .time = frame.time,
           .bytes = {frame.bytes.begin(), frame.bytes.end()},
           .length = frame.bytes.size(),
           .comment = comment}};
}

bool PortalsEndpoint::next_frame(PlaneMask /*ready*/, Time now, Outgoing& outgoing) {
  auto frame = offer_due_messages(now);
  // The urgent class goes first, so that the tester's own port does not hold it up.
  if (!frame) frame = next_of_class(true, now);
  if (!frame) frame = next_of_class(false, now);
  if (!frame) return false;
  outgoing.frame.hold(std::move(*frame));
  return true;
}

/// Posts the puts that are due, and returns a plain UDP packet if one is.
std::optional<Buffer> PortalsEndpoint::offer_due_messages(Time now) {
  if (!log_.is_posting) return std::nullopt;
  for (auto& offer : offers_) {
    auto& flow = log_.flows[offer.flow];
    offer.due = std::max(offer.due, now - longest_offer_delay);
    while (offer.due <= now) {
      offer.due += from_seconds(1 / flow.offered_rate);
      if (!flow.load.is_plain_udp()) {
        post(offer, now);
        continue;
      }
      const auto source_port = first_dynamic_port + flow.posted++ % plain_udp_flows;
      const UdpHeader udp{.source_port = static_cast<std::uint16_t>(source_port),
                          .destination_port = udp_streams.port};
      const Buffer payload(flow.load.message_size, static_cast<std::uint8_t>(offer.flow));
      return encode(flow.load, ipv4_address_of(*flow.load.to), udp, payload);
    }
  }
  return std::nullopt;
}

/// Posts a put on the next conversation that has room. If none has, the put is never posted.
void PortalsEndpoint::post(Offer& offer, Time now) {
  auto& flow = log_.flows[offer.flow];
  const auto size = flow.load.message_size;
  find_in_turn(ends_, offer.last_udp_port, [&](std::uint16_t /*udp_port*/, End& end) {
    if (end.flow != offer.flow || end.open_puts.size() == most_open_puts) return false;
    const auto message = end.messages++;
    end.conversation.request(
        {.table = portal_table_index, .length = size, .header_data = message, .ack = PtlAck::full},
        memory_pattern(message + 1, size));
    end.open_puts.push_back(now);
    ++flow.posted;
    return true;
  });
}

std::optional<Buffer> PortalsEndpoint::next_of_class(bool is_urgent, Time now) {
  std::optional<Buffer> outgoing;
  auto served = last_served_;
  find_in_turn(ends_, served, [&](std::uint16_t udp_port, End& end) {
    const auto& load = log_.flows[end.flow].load;
    if ((load.dscp != 0) != is_urgent) return false;
    const auto payload = end.conversation.link.next(now);
    if (!payload) return false;
    if (const auto chunk = chunk_number(*payload, end.highest_sent)) {
      if (*chunk <= end.highest_sent) end.highest_resent = std::max(end.highest_resent, *chunk);
      end.highest_sent = std::max(end.highest_sent, *chunk);
    }
    const UdpHeader udp{.source_port = udp_port, .destination_port = udp_port};
    outgoing = encode(load, end.remote_address, udp, *payload);
    return true;
  });
  if (!is_urgent) last_served_ = served;
  return outgoing;
}

Buffer PortalsEndpoint::encode(const PortalsLoad& load, const IpAddress& destination,
                               const UdpHeader& udp, Bytes payload) const {
  const IpHeader ip{.source = address_, .destination = destination, .dscp = load.dscp};
  return encode_ethernet(ports_.link_to(0, destination), EtherType::ipv4,
                         encode_udp_packet(ip, udp, payload));
}

Time PortalsEndpoint::next_timer() const {
  auto time = never;
  for (const auto& [udp_port, end] : ends_) time = std::min(time, end.conversation.link.timer());
  if (!log_.is_posting) return time;
  for (const auto& offer : offers_) time = std::min(time, offer.due);
  return time;
}

}  // namespace wireproof
