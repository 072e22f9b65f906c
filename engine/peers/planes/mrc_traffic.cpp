#include "engine/peers/planes/mrc_traffic.h"

#include <fmt/core.h>

#include <bit>
#include <utility>

namespace wireproof {
namespace {

/// So many messages are under way, each in a place of its own.
constexpr std::uint32_t message_slots = 32;
constexpr std::uint32_t packets_per_message = 32;
constexpr std::uint16_t first_source_port = 0xc000;

EntropyMode mode_for(const Testbed& testbed, const PlaneSettings& settings) {
  const auto mode =
      settings.mode.value_or(has_usids(testbed) ? EntropyMode::srv6 : EntropyMode::ecmp);
  if (mode == EntropyMode::srv6 && !has_usids(testbed))
    throw Unsupported(
        "SRv6 needs a 'usid' on every switch, and on every endpoint's port with IPv6");
  return mode;
}

std::size_t mrc_overhead(EntropyMode mode, const Endpoint& endpoint) {
  const auto version =
      endpoint.ports.front()->ip.contains(IpVersion::v6) ? IpVersion::v6 : IpVersion::v4;
  return (mode == EntropyMode::srv6 ? 40 : 0) + ip_header_size(version) + udp_header_size +
         bth_size + meth_size + reth_size + icrc_size;
}

}  // namespace

MrcTraffic::MrcTraffic(CaseContext& context, const PlaneSettings& settings,
                       const std::vector<Pairing>& pairings)
    : PlaneTraffic(context, settings, pairings,
                   mrc_overhead(mode_for(context.rig.testbed, settings), *pairings.front().first)),
      mode_(mode_for(context.rig.testbed, settings)),
      message_size_(packets_per_message * pmtu_),
      pattern_(memory_pattern(static_cast<std::uint32_t>(context.random() | 1), message_size_)),
      expected_(message_size_),
      first_qp_(static_cast<std::uint32_t>(0x100 + 2 * (context.random() % 0x7000))) {
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    peers_.emplace_back(MrcProfile{
        .planes = plane_count(),
        .data_dscp = settings.data_dscp,
        .retransmit_dscp = settings.data_dscp,
        .control_dscp = settings.control_dscp,
        .trimmed_dscp = settings.trimmed_dscp,
        .last_hop_dscp = settings.last_hop_dscp,
        .base_rtt = settings.base_rtt,
        .max_window = 1.5 * total_bps(host) / settings.load / 8 * to_seconds(settings.base_rtt),
        .lends_payloads = true});
  }
  for (std::size_t number = 0; number < pairs_.size(); ++number) connect(number);
}

void MrcTraffic::connect(std::size_t number) {
  const auto [from, to] = pairs_[number];
  auto plan = plan_entropies(context_.rig.testbed, *hosts_[from].endpoint, *hosts_[to].endpoint,
                             mode_, settings_.entropy_values);
  const auto sender = static_cast<std::uint32_t>(first_qp_ + 2 * number);
  const auto psn = Psn(context_.random()).value();
  const MrcSettings given{.pmtu = pmtu_,
                          .send_psn = psn,
                          .receive_psn = psn,
                          .timeout = settings_.timeout,
                          .linear_retries = 7,
                          .exponential_retries = endless_retries,
                          .mpr = 8,
                          .peer_mpr = 8,
                          .immediates = message_slots,
                          .peer_immediates = message_slots};
  peers_[from].create(sender, {.memory = message_slots * message_size_});
  peers_[to].create(sender + 1, {.memory = message_slots * message_size_});
  const auto seed = static_cast<std::uint32_t>(context_.random());
  transfers.push_back(
      {&peers_[from].connect(sender, {{address(from), address(to)}, sender + 1, plan.there, seed},
                             given),
       &peers_[to].connect(sender + 1, {{address(to), address(from)}, sender, plan.back, seed},
                           given),
       PathLog(plan.plot_keys, loop_.now(), patience())});
  while (transfers.back().posted < message_slots) post(number);
}

/// Each message differs from the one that had its place before, in every 64 bytes.
void MrcTraffic::fill(MutableBytes slot, std::uint32_t message) const {
  copy_bytes(pattern_, slot.data());
  for (std::size_t at = 0; at < slot.size(); at += 64) store<4>(slot, at, message + 1);
}

void MrcTraffic::post(std::size_t number) {
  auto& transfer = transfers[number];
  const auto offset = transfer.posted % message_slots * message_size_;
  fill(MutableBytes(transfer.sender->state.memory).subspan(offset, message_size_), transfer.posted);
  const auto& target = transfer.receiver->state.handle;
  transfer.receiver->responder->post_receive();
  transfer.sender->requester->post({Verb::write_immediate, message_size_, 1, offset, 0,
                                    target.address + offset, target.r_key, transfer.posted++});
}

void MrcTraffic::verify(Transfer& transfer, const Completion& done) {
  const auto message = transfer.verified++;
  const auto slot = Bytes(transfer.receiver->state.memory)
                        .subspan(message % message_slots * message_size_, message_size_);
  fill(expected_, message);
  if (!transfer.fault.empty()) return;
  if (done.immediate != message)
    transfer.fault =
        fmt::format("message {} completed in the place of {}", done.immediate, message);
  if (std::ranges::equal(slot, expected_)) return;
  transfer.fault = fmt::format("byte {} of message {} is wrong, though every iCRC was right",
                               std::ranges::mismatch(slot, expected_).in1 - slot.begin(), message);
}

void MrcTraffic::tend(Time now) {
  for (std::size_t number = 0; number < transfers.size(); ++number) {
    auto& transfer = transfers[number];
    transfer.log.expire(now);
    for (const auto& done : std::exchange(transfer.receiver->state.completions, {}))
      verify(transfer, done);
    for (const auto& done : std::exchange(transfer.sender->state.completions, {})) {
      if (done.status == Status::success) post(number);
      if (done.status != Status::success && transfer.fault.empty())
        transfer.fault = fmt::format("the connection ended with: {}", name(done.status));
    }
  }
}

MrcTraffic::Transfer* MrcTraffic::transfer_of(std::uint32_t qp) {
  const auto number = (qp - first_qp_) / 2;
  return number < transfers.size() ? &transfers[number] : nullptr;
}

void MrcTraffic::take(std::size_t host, std::size_t plane, const RxFrame& frame) {
  const auto view = decode_mrc_frame(frame.bytes);
  if (!view || view->ip.destination != address(host)) return;
  const auto packet = view->lend(plane);
  ++context_.totals.frames;
  context_.totals.naks += packet.is(MrcOpcode::nack) ? 1 : 0;
  auto* transfer = packet.is_data() ? transfer_of(packet.qp) : nullptr;
  const std::size_t path = packet.source_port - first_source_port;
  if (transfer != nullptr && path < settings_.entropy_values) {
    if (transfer == &transfers.front() && loses && loses(path)) return;
    if (packet.intact || view->is_short)
      transfer->log.arrived(packet.psn.value(), path, view->is_short, frame.time);
  }
  peers_[host].receive(packet, frame.time);
}

std::optional<PlaneTraffic::Outgoing> MrcTraffic::next(std::size_t host, unsigned ready, Time now) {
  const auto departure = peers_[host].next(ready, now);
  if (!departure) return std::nullopt;
  const auto& packet = departure->packet;
  if (packet.is_data())
    transfer_of(packet.qp)->log.sent(packet.psn.value(), packet.source_port - first_source_port,
                                     now);
  context_.totals.retransmitted += packet.is_data() && packet.retransmit ? 1 : 0;
  return Outgoing{packet.plane, encode_mrc_frame(hosts_[host].ports.link(packet.plane), packet)};
}

Time MrcTraffic::timer() const {
  auto due = never;
  for (const auto& peer : peers_) due = std::min(due, peer.timer());
  return due;
}

Duration MrcTraffic::rotation_time() const {
  return from_seconds(8.0 * pmtu_ * static_cast<double>(settings_.entropy_values) / total_bps(0));
}

std::string MrcTraffic::description() const {
  constexpr std::array modes{"ECMP", "structured", "SRv6"};
  return fmt::format(
      "The tester's own MRC peers send {} on {} planes, over {} entropy values in {} mode, with a "
      "PMTU of {} and a timeout of {}.",
      format_quantity(total_bps(0), "b/s"), plane_count(), settings_.entropy_values,
      modes.at(static_cast<std::size_t>(mode_)), pmtu_,
      format_duration(mrc_timeout(settings_.timeout)));
}

}  // namespace wireproof
