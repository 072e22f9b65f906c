#include "generators/portals/portals_process.h"

#include <algorithm>
#include <utility>

namespace wireproof {
namespace {

constexpr std::uint16_t own_pid = 1;
// The sequence numbers start just before they wrap: as signed numbers on one side, and as unsigned
// ones on the other.
constexpr std::uint16_t target_first_sequence = 32760;
constexpr std::uint16_t initiator_first_sequence = 65530;
// A packet's channel says which kind of interface it is for.
constexpr std::uint16_t non_matching_channel = 1;
constexpr std::uint16_t matching_channel = 3;

std::uint32_t host_mask(const Prefix& address) {
  return static_cast<std::uint32_t>(0xffffffffULL >> address.length);
}

}  // namespace

PortalsProcess::PortalsProcess(const PtlLine& open, const Prefix& address, std::size_t mtu)
    : side_(open.side),
      address_(address),
      conversation_(
          target_, {side_ == PtlSide::target ? target_first_sequence : initiator_first_sequence,
                    mtu, open.has(PtlLine::no_matching) ? non_matching_channel : matching_channel}),
      source_(portals_memory(PtlSide::initiator, open.seed)) {
  target_.memory = portals_memory(PtlSide::target, open.seed);
  target_.matching = !open.has(PtlLine::no_matching);
  reported_ = side_ == PtlSide::target ? target_.memory : fetched_;
  said_.push_back({.side = side_,
                   .verb = PtlVerb::id,
                   .nid = load<std::uint32_t>(address.address.bytes(), 0) & host_mask(address),
                   .pid = own_pid});
}

void PortalsProcess::start(const PtlLine& operation) {
  auto request = operation.request();
  request.cookie = static_cast<std::uint32_t>(started_.size());
  started_.push_back(operation);
  Buffer data;
  append(data, Bytes(source_).subspan(operation.local_offset, request.data_size()));
  for (std::size_t i = 0; i < data.size() && request.command >= PtlCommand::atomic; ++i) {
    data[i] = static_cast<std::uint8_t>(operation.value >> i % 8 * 8);
  }
  conversation_.request(request, data);
  if (request.command != PtlCommand::get)
    said_.push_back({.verb = PtlVerb::event, .user = operation.user, .event = PtlEvent::send});
}

void PortalsProcess::fire_triggers() {
  while (!waiting_.empty() && waiting_.begin()->first <= trigger_count_) {
    const auto line = waiting_.extract(waiting_.begin()).mapped();
    if (line.verb == PtlVerb::operation) {
      start(line);
    } else {
      acks_.success += line.value;
    }
  }
}

void PortalsProcess::call(const PtlLine& line) {
  if (line.triggered || line.verb == PtlVerb::triggered_increment) {
    waiting_.emplace(line.threshold, line);
  } else if (line.verb == PtlVerb::operation) {
    start(line);
  } else if (line.verb == PtlVerb::connect) {
    Buffer peer;
    const auto mask = host_mask(address_);
    append<4>(peer, (load<std::uint32_t>(address_.address.bytes(), 0) & ~mask) | (line.nid & mask));
    peer_ = IpAddress(peer);
    peer_port_ = static_cast<std::uint16_t>(portals_base_port + line.pid);
  }
  if (line.verb == PtlVerb::table) target_.allocate(line);
  if (line.verb == PtlVerb::append) target_.append(line);
  if (line.verb == PtlVerb::enable) target_.enable(line.table);
  if (line.verb == PtlVerb::trigger_counter) trigger_count_ += line.value;
  if (line.verb == PtlVerb::store) {
    std::ranges::copy(line.bytes,
                      (side_ == PtlSide::target ? target_.memory : source_).data() + line.offset);
  }
  fire_triggers();
}

void PortalsProcess::take_answers() {
  for (const auto& [request, response, data] : std::exchange(conversation_.answers, {})) {
    const auto& operation = started_[request.cookie];
    std::copy_n(data.begin(), std::min<std::size_t>(data.size(), request.length),
                fetched_.data() + operation.local_offset);
    auto& outcomes = response.fail == PtlFail::ok ? acks_.success : acks_.failure;
    if (!request.fetches()) ++outcomes;
    if (!request.fetches() && request.ack != PtlAck::full) continue;
    said_.push_back({.verb = PtlVerb::event,
                     .user = operation.user,
                     .list = response.list,
                     .event = request.fetches() ? PtlEvent::reply : PtlEvent::ack,
                     .fail = response.fail,
                     .moved = response.length,
                     .offset = response.offset});
  }
}

PtlLines PortalsProcess::report() {
  take_answers();
  auto lines = std::exchange(said_, {});
  const bool is_target = side_ == PtlSide::target;
  for (auto& event : std::exchange(target_.events, {})) lines.push_back(event);
  lines.push_back(is_target
                      ? PtlLine{.side = side_, .verb = PtlVerb::counter, .success = target_.counted}
                      : acks_);
  if (is_target) lines.push_back(target_.status);
  const auto& memory = is_target ? target_.memory : fetched_;
  if (memory == reported_) return lines;
  const auto first = std::ranges::mismatch(memory, reported_).in1;
  const auto end = std::mismatch(memory.rbegin(), memory.rend(), reported_.rbegin()).first.base();
  lines.push_back({.side = side_,
                   .verb = PtlVerb::memory,
                   .offset = static_cast<std::uint64_t>(first - memory.begin()),
                   .bytes = {first, end}});
  reported_ = memory;
  return lines;
}

void PortalsProcess::receive(const IpPacket& packet, Time now) {
  const auto datagram = decode_udp(packet);
  if (!datagram || packet.header.source != peer_ || datagram->header.source_port != peer_port_ ||
      datagram->header.destination_port != portals_base_port + own_pid) {
    return;
  }
  conversation_.receive(datagram->payload, now);
}

std::optional<Buffer> PortalsProcess::next(Time now) {
  const auto payload = conversation_.link.next(now);
  if (!payload) return std::nullopt;
  return encode_udp_packet({address_.address, peer_}, {portals_base_port + own_pid, peer_port_},
                           *payload);
}

}  // namespace wireproof
