#include "checkers/streams/stream_receiver.h"

#include "checkers/streams/integrity.h"

namespace wireproof {
namespace {

constexpr std::size_t most_errors_kept = 8;
constexpr std::size_t most_tag_offsets = 16;

/// RoCE and MRC share a port, and the stragglers of one may come among the other.
std::optional<Tag> tag_in(const UdpDatagram& datagram, const StreamProtocol* protocol, Time now) {
  if (protocol->port == roce_port && protocol->fixed.empty() && !datagram.payload.empty()) {
    protocol = load<MrcOpcode>(datagram.payload, 0) == MrcOpcode::write_only ? &mrc_streams
                                                                             : &roce_streams;
  }
  if (datagram.payload.size() < protocol->header_size) return std::nullopt;
  return decode_tag(datagram.payload.subspan(protocol->header_size), now);
}

bool has_addresses_of(const IpPacket& packet, const StreamPlan& plan) {
  return packet.header.source == plan.ip.source && packet.header.destination == plan.ip.destination;
}

/// Returns whether a value is new to a list that still has room for it.
template <class Value, class Projection = std::identity>
bool is_worth_adding(const auto& list, const Value& value, Projection projection = {}) {
  return list.size() < list.capacity() && std::ranges::count(list, value, projection) == 0;
}

}  // namespace

StreamReceiver::StreamReceiver(Mac mac, std::uint16_t vlan_id) : mac_(mac), vlan_id_(vlan_id) {
  tag_offsets_.reserve(most_tag_offsets);
  log_.errors.reserve(most_errors_kept);
}

StreamReceiver::Stream& StreamReceiver::add(const StreamPlan& plan) {
  if (streams_.empty()) first_id_ = plan.id;
  const std::size_t index = static_cast<std::uint16_t>(plan.id - first_id_);
  streams_.resize(std::max(streams_.size(), index + 1));
  if (std::ranges::count(protocols_, plan.format.protocol) == 0)
    protocols_.push_back(plan.format.protocol);
  streams_[index].plan = &plan;
  return streams_[index];
}

inline StreamReceiver::Stream* StreamReceiver::find(std::uint16_t id) {
  const std::size_t index = static_cast<std::uint16_t>(id - first_id_);
  return index < streams_.size() ? &streams_[index] : nullptr;
}

void StreamReceiver::expect(StreamTally& tally) {
  auto& stream = add(tally.plan());
  stream.tally = &tally;
  tallies_.push_back(&tally);
  if (!tally.plan().sizes.varies())
    stream.matcher = std::make_unique<StreamMatcher>(tally.plan(), tally.reads_payloads());
}

void StreamReceiver::listen_for(const StreamPlan& plan, const std::vector<bool>& steady) {
  add(plan).steady = &steady;
}

/// A tag starts with its stream's id, so one matcher is asked however many streams there are.
inline std::size_t StreamReceiver::take_known(std::span<const RxFrame> frames) {
  const auto first = frames.front().bytes;
  for (const auto offset : tag_offsets_) {
    if (first.size() < offset + tag_size) continue;
    const auto* stream = find(load<std::uint16_t>(first, offset));
    if (stream == nullptr || !stream->matcher || !stream->matcher->match(frames, run_)) continue;
    stream->tally->add(frames.first(run_.size), run_.tags, nullptr, run_.changes);
    return run_.size;
  }
  return 0;
}

void StreamReceiver::take(std::span<const RxFrame> frames) {
  const auto tag_end = (tag_offsets_.empty() ? 0 : tag_offsets_.front()) + tag_size;
  for (const auto& frame : frames) {
    __builtin_prefetch(frame.bytes.data() + 64);
    __builtin_prefetch(frame.bytes.data() + tag_end - 1);
  }
  while (!frames.empty()) {
    const auto known = take_known(frames);
    if (known == 0) decode(frames.front());
    frames = frames.subspan(std::max<std::size_t>(known, 1));
  }
}

void StreamReceiver::decode(const RxFrame& frame) {
  const auto link = decode_ethernet(frame.bytes);
  const auto outer = link ? decode_ip(*link) : std::nullopt;
  if (!outer) return;
  const auto protocol = outer->header.protocol;
  if (protocol == IpProtocol::icmp || protocol == IpProtocol::icmpv6) {
    if (link->header.destination == mac_) take_error(frame, *outer);
    return;
  }
  const auto inner = protocol == IpProtocol::udp ? std::nullopt : tunnelled_packet(*outer);
  const auto& packet = inner ? *inner : *outer;
  if (const auto datagram = decode_udp(packet))
    sort(frame, {link->header, outer->header, packet, *datagram});
}

void StreamReceiver::sort(const RxFrame& frame, const Layers& layers) {
  bool has_tag = false;
  for (const auto* protocol : protocols_) {
    if (layers.datagram.header.destination_port != protocol->port) continue;
    const auto tag = tag_in(layers.datagram, protocol, frame.time);
    if (!tag) continue;
    has_tag = true;
    auto* stream = find(tag->stream);
    if (stream == nullptr || stream->plan == nullptr) continue;
    if (stream->plan->format.protocol != protocol || !belongs_to(*tag, *stream->plan)) continue;
    if (stream->tally != nullptr) {
      take_own(*stream, frame, layers, *tag);
    } else if ((*stream->steady)[tag->phase]) {
      ++stream->strays;
      log_.first_stray.keep_first(frame);
    }
    return;
  }
  if (!has_tag) take_unreadable(frame, layers);
}

void StreamReceiver::take_own(Stream& stream, const RxFrame& frame, const Layers& layers,
                              const Tag& tag) {
  const auto& plan = *stream.plan;
  const auto& expected = stream.tally->expected_headers();
  const auto changes =
      expected.compare(expected.values_of(layers.link, layers.outer, layers.packet.header));
  const auto* damage = find_damage(plan, layers.packet, layers.datagram, tag);
  if (damage == nullptr && stream.matcher) {
    const std::size_t udp = layers.packet.payload.data() - frame.bytes.data();
    stream.matcher->learn(frame.bytes, udp, tag, changes);
    const auto offset = udp + udp_header_size + plan.format.transport_size();
    if (is_worth_adding(tag_offsets_, offset)) tag_offsets_.push_back(offset);
  }
  stream.tally->add(frame, tag, damage, changes);
}

void StreamReceiver::take_unreadable(const RxFrame& frame, const Layers& layers) {
  if (layers.link.destination != mac_ || layers.link.vlan_id() != vlan_id_) return;
  const auto addressed = std::ranges::find_if(tallies_, [&](const StreamTally* tally) {
    return layers.datagram.header.destination_port == tally->plan().format.destination_port() &&
           has_addresses_of(layers.packet, tally->plan());
  });
  if (addressed != tallies_.end()) (*addressed)->add_unreadable(frame);
}

void StreamReceiver::take_error(const RxFrame& frame, const IpPacket& packet) {
  const auto report = decode_icmp_report(packet);
  if (!report || !is_worth_adding(log_.errors, *report, &ReturnedError::report)) return;
  log_.errors.push_back({*report});
  log_.errors.back().first.keep_first(frame);
}

PortLog StreamReceiver::log() const {
  auto log = log_;
  for (const auto& stream : streams_) {
    if (stream.strays != 0) log.strays.push_back({stream.plan->id, stream.strays});
  }
  return log;
}

}  // namespace wireproof
