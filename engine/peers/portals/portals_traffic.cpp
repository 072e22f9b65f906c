#include "engine/peers/portals/portals_traffic.h"

#include <fmt/core.h>

#include "harness/wire/streams/stream_protocol.h"

namespace wireproof {
namespace {

constexpr std::size_t most_open_puts = 8;
constexpr std::size_t portals_frame_overhead = 18 + 20 + udp_header_size + portals_header_size;
constexpr std::size_t usual_portals_mtu = 1500;

IpAddress ipv4_of(const PortConfig& port) {
  if (!port.ip.contains(IpVersion::v4))
    throw Unsupported("the port " + port.name + " has no IPv4 address");
  return port.ip.at(IpVersion::v4).address.address;
}

std::size_t mtu_for(const PortalsLoad& load) {
  return std::min<std::size_t>({usual_portals_mtu, load.from->mtu, load.to->mtu});
}

}  // namespace

/// One end of a conversation.
struct PortalsTalk {
  PortalsTalk(std::size_t number, const PortalsLoad& load, bool sends, std::uint16_t first_sequence)
      : load_number(number),
        is_sender(sends),
        conversation(target, {first_sequence, mtu_for(load)}) {
    target.memory.resize(load.size);
    target.append({.length = load.size, .options = PtlLine::op_put});
    target.events.clear();
  }

  std::size_t load_number;
  bool is_sender;
  PortalsTarget target;
  PortalsConversation conversation;
  std::uint32_t count = 0;  ///< of the messages that it has posted, or taken
  std::deque<Time> open;
  std::optional<std::uint16_t> highest;
  const PortalsTalk* other_end = nullptr;
};

class PortalsTraffic::Host final : public Speaker {
 public:
  Host(PortalsTraffic& traffic, std::size_t number, const IpAddress& address)
      : traffic_(traffic), number_(number), address_(address) {}

  std::map<std::uint16_t, PortalsTalk> talks;  ///< by UDP port, which is the same at both ends
  std::map<std::size_t, Time> due;             ///< of the next message of each load that it sends

  void take(std::size_t /*plane*/, const RxFrame& frame) override {
    const auto packet = decode_checked_udp(frame.bytes);
    if (!packet || packet->first.destination != address_) return;
    const auto* udp = &packet->second;
    if (udp->header.destination_port == udp_streams.port && udp->payload.size() > 1 &&
        udp->payload[0] < traffic_.tallies.size()) {
      ++traffic_.tallies[udp->payload[0]].completed;
    }
    const auto talk = talks.find(udp->header.destination_port);
    if (talk == talks.end() || std::bernoulli_distribution(traffic_.loss)(traffic_.context_.random))
      return;
    ++traffic_.context_.totals.frames;
    watch_order(talk->second, udp->payload, frame);
    talk->second.conversation.receive(udp->payload, frame.time);
    account(talk->second, frame);
  }

  std::optional<Outgoing> next(unsigned /*ready*/, Time now) override {
    for (auto& [number, time] : due) {
      for (time = std::max(time, now - 2ms); traffic_.posting_ && time <= now;) {
        time += from_seconds(1 / traffic_.offered_rate(number));
        if (traffic_.loads_[number].conversations == 0) return plain_packet(number);
        post(number, now);
      }
    }
    // The highest class goes first, so that the tester's own port does not hold it up.
    for (const bool urgent : {true, false}) {
      auto turn = talks.upper_bound(last_served_);
      for (std::size_t i = 0; i < talks.size(); ++i, ++turn) {
        if (turn == talks.end()) turn = talks.begin();
        auto& [port, talk] = *turn;
        const auto& load = traffic_.loads_[talk.load_number];
        const auto payload =
            (load.dscp != 0) == urgent ? talk.conversation.link.next(now) : std::nullopt;
        if (!payload) continue;
        if (!urgent) last_served_ = port;
        return framed(load, *(talk.is_sender ? load.to : load.from), {port, port}, *payload);
      }
    }
    return std::nullopt;
  }

  Time timer() const override {
    auto time = never;
    for (const auto& entry : due) time = traffic_.posting_ ? std::min(time, entry.second) : time;
    for (const auto& entry : talks) time = std::min(time, entry.second.conversation.link.timer());
    return time;
  }

 private:
  Outgoing framed(const PortalsLoad& load, const PortConfig& to, const UdpHeader& udp,
                  Bytes payload) const {
    const IpHeader ip{.source = address_, .destination = ipv4_of(to), .dscp = load.dscp};
    return {0, encode_ethernet(traffic_.board_.ports(number_).link(0), EtherType::ipv4,
                               encode_udp_packet(ip, udp, payload))};
  }

  Outgoing plain_packet(std::size_t number) {
    const auto& load = traffic_.loads_[number];
    const auto flow = static_cast<std::uint16_t>(0xc000 + traffic_.tallies[number].posted++ % 16);
    return framed(load, *load.to, {flow, udp_streams.port},
                  Buffer(load.size, static_cast<std::uint8_t>(number)));
  }

  /// On the next conversation that has room. If none has, the message is never posted.
  void post(std::size_t number, Time now) {
    const auto& load = traffic_.loads_[number];
    auto turn = talks.upper_bound(last_posted_[number]);
    for (std::size_t i = 0; i < talks.size(); ++i, ++turn) {
      if (turn == talks.end()) turn = talks.begin();
      auto& talk = turn->second;
      if (talk.load_number != number || talk.open.size() == most_open_puts) continue;
      talk.conversation.request(
          {.table = 5, .length = load.size, .header_data = talk.count, .ack = PtlAck::full},
          memory_pattern(talk.count + 1, load.size));
      ++talk.count;
      talk.open.push_back(now);
      ++traffic_.tallies[number].posted;
      last_posted_[number] = turn->first;
      return;
    }
  }

  void keep(const RxFrame& frame, const std::string& comment) {
    if (!traffic_.exhibits.empty()) return;
    const auto& port = traffic_.board_.ports(number_).config(0).name;
    traffic_.exhibits.push_back(
        {port, frame.time, {frame.bytes.begin(), frame.bytes.end()}, frame.bytes.size(), comment});
  }

  /// Until its sender has resent anything, a chunk with a lower number was overtaken.
  void watch_order(PortalsTalk& talk, Bytes payload, const RxFrame& frame) {
    const auto header = decode_portals_packet(payload);
    if (!header || payload.size() == portals_header_size) return;
    if (!talk.highest || static_cast<std::int16_t>(header->sequence - *talk.highest) > 0)
      talk.highest = header->sequence;
    if (header->sequence == talk.highest || talk.other_end->conversation.link.resent() != 0) return;
    ++traffic_.overtaken;
    keep(frame, fmt::format("chunk {}, after chunk {}", header->sequence, *talk.highest));
  }

  void account(PortalsTalk& talk, const RxFrame& frame) {
    auto& tally = traffic_.tallies[talk.load_number];
    for (auto answers = std::exchange(talk.conversation.answers, {}).size(); answers != 0;
         --answers, talk.open.pop_front()) {
      ++tally.completed;
      tally.latency.add(frame.time - talk.open.front());
    }
    for (const auto& event : std::exchange(talk.target.events, {})) {
      const auto expected = talk.count++;
      const auto good = agreeing_bytes(talk.target.memory, expected + 1);
      if (!traffic_.fault.empty() ||
          (event.header_data == expected && good == talk.target.memory.size()))
        continue;
      traffic_.fault =
          event.header_data != expected
              ? fmt::format("message {} came in the place of {}", event.header_data, expected)
              : fmt::format("byte {} of message {} is wrong, though every checksum was right", good,
                            expected);
      keep(frame, "the last chunk of that message");
    }
  }

  PortalsTraffic& traffic_;
  std::size_t number_;
  IpAddress address_;
  std::uint16_t last_served_ = 0;
  std::map<std::size_t, std::uint16_t> last_posted_;

  friend PortalsTraffic;
};

PortalsTraffic::PortalsTraffic(CaseContext& context, const std::vector<PortalsLoad>& loads)
    : tallies(loads.size()), context_(context), loads_(loads), board_(context) {
  auto port = static_cast<std::uint16_t>(portals_base_port + context.random() % 3000);
  for (std::size_t number = 0; number < loads_.size(); ++number) {
    const auto& load = loads_[number];
    auto& sender = host_at(load.from, load.to);
    auto& receiver = host_at(load.to, load.from);
    sender.due[number] = {};
    for (std::size_t i = 0; i < load.conversations; ++i) {
      const auto first = static_cast<std::uint16_t>(context.random());
      auto& there = sender.talks.try_emplace(++port, number, load, true, first).first->second;
      auto& back = receiver.talks.try_emplace(port, number, load, false, first).first->second;
      there.other_end = &back;
      back.other_end = &there;
    }
  }
  for (const auto& [config, host] : hosts_) board_.connect(host->number_, *host);
  running_ = context.rig.loop->attend(board_);
}

PortalsTraffic::~PortalsTraffic() = default;

PortalsTraffic::Host& PortalsTraffic::host_at(const PortConfig* port, const PortConfig* peer) {
  auto& host = hosts_[port];
  if (!host)
    host = std::make_unique<Host>(*this, board_.add({port}, ipv4_of(*peer), 1), ipv4_of(*port));
  return *host;
}

double PortalsTraffic::offered_rate(std::size_t number) const {
  const auto& load = loads_[number];
  const auto size = load.size + PtlRequest().header_size();
  // Each put also costs its sender an acknowledgement of the response, unless data carries that.
  const auto chunks =
      load.conversations == 0 ? 1 : (size - 1) / (mtu_for(load) - portals_mtu_margin) + 2;
  const auto bits = 8.0 * static_cast<double>(size) +
                    static_cast<double>(chunks) * wire_bits(portals_frame_overhead);
  return load.share * context_.rig.line_rate(*load.from).bps / bits;
}

std::uint64_t PortalsTraffic::resent() const {
  std::uint64_t count = 0;
  for (const auto& host : hosts_) {
    for (const auto& talk : host.second->talks) count += talk.second.conversation.link.resent();
  }
  return count;
}

std::uint64_t PortalsTraffic::drain(Duration timeout) {
  posting_ = false;
  const auto open = [&] {
    std::uint64_t count = 0;
    for (std::size_t i = 0; i < loads_.size(); ++i)
      count += loads_[i].conversations != 0 ? tallies[i].posted - tallies[i].completed : 0;
    return count;
  };
  context_.rig.loop->run_for([&] { return open() == 0; }, timeout);
  context_.rig.loop->sleep(50ms);
  running_.reset();
  context_.totals.retransmitted += resent();
  return open();
}

}  // namespace wireproof
