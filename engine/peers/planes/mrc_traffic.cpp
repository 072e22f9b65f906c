#include "engine/peers/planes/mrc_traffic.h"

#include <fmt/core.h>

#include <utility>

#include "harness/base/count_text.h"

namespace wireproof {
namespace {

/// This many messages are under way, each in a slot of its own in the memory.
constexpr std::uint32_t message_slots = 32;
constexpr std::uint32_t packets_per_message = 32;
/// A message carries its number once in every stretch of this many bytes.
constexpr std::size_t stamp_spacing = 64;
constexpr std::uint32_t lowest_qp = 0x100;
constexpr std::uint32_t qp_choices = 0x7000;
/// NSCC's window may grow to this multiple of the bandwidth-delay product.
constexpr double window_in_bdps = 1.5;

EntropyMode mode_for(const Testbed& testbed, const PlaneSettings& settings) {
  const auto mode =
      settings.mode.value_or(has_usids(testbed) ? EntropyMode::srv6 : EntropyMode::ecmp);
  if (mode == EntropyMode::srv6 && !has_usids(testbed))
    throw Unsupported(
        "SRv6 needs a 'usid' on every switch, and on every endpoint's port with IPv6");
  return mode;
}

std::size_t overhead(EntropyMode mode, const PlayedHost& host) {
  const auto outer_header = mode == EntropyMode::srv6 ? ip_header_size(IpVersion::v6) : 0;
  return outer_header + ip_header_size(preferred_version(host)) + udp_header_size + bth_size +
         meth_size + reth_size + icrc_size;
}

}  // namespace

/// The MRC peer of one host, which logs the data packets that it sends and receives.
class MrcTraffic::MrcEndpoint final : public Endpoint {
 public:
  MrcEndpoint(MrcTraffic& traffic, HostIndex host, const MrcProfile& profile)
      : peer(profile),
        traffic_(traffic),
        totals_(traffic.attempt_.totals),
        host_(host),
        ports_(traffic.pool_.ports(host)),
        address_(traffic.address(host)),
        live_planes_(ports_.all_ports()) {}

  MrcPeer peer;

  void receive(std::size_t plane, const RxFrame& frame) override {
    const auto view = decode_mrc_frame(frame.bytes);
    if (!view || view->ip.destination != address_) return;
    view->lend(arrival_, plane, &peer.placement);
    const auto& packet = arrival_;
    ++totals_.frames;
    totals_.naks += packet.is(MrcOpcode::nack) ? 1 : 0;
    auto* transfer = packet.is_data() ? traffic_.transfer_of(packet.qp) : nullptr;
    const std::size_t entropy = packet.source_port - first_dynamic_port;
    if (transfer != nullptr && entropy < traffic_.settings_.entropy_values) {
      const bool is_first = transfer == &traffic_.transfers.front();
      if (is_first && traffic_.discards && traffic_.discards(entropy)) return;
      if (packet.intact || view->is_short)
        transfer->log.arrived(packet.psn.value(), entropy, view->is_short, frame.time);
    }
    peer.receive(packet, frame.time);
  }
  void end_burst() override { peer.placement.finish(); }

  void advance(Time now) override {
    now_ = now;
    if (now >= next_link_check_) check_links();
    traffic_.take_completions(host_, now);
    traffic_.sample_goodput(now);
  }

  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override {
    if (!peer.next(ready, now, departure_)) return false;
    const auto& packet = departure_.packet;
    if (packet.is_data()) {
      auto& log = traffic_.transfer_of(packet.qp)->log;
      log.sent(packet.psn.value(), packet.source_port - first_dynamic_port, now);
      totals_.retransmitted += packet.retransmit ? 1 : 0;
    }
    outgoing.plane = packet.plane;
    gather_mrc_frame(ports_.link(packet.plane), packet, outgoing.frame);
    return true;
  }

  Time next_timer() const override {
    const auto timer = peer.timer();
    return timer > now_ ? std::min(timer, next_link_check_) : next_link_check_;
  }

 private:
  void check_links() {
    next_link_check_ = now_ + service_period;
    PlaneMask live = 0;
    for (std::size_t plane = 0; plane < ports_.size(); ++plane) {
      if (ports_.port(plane).link_up()) live |= 1U << plane;
    }
    if (live != live_planes_) peer.set_ports(live, now_);
    live_planes_ = live;
  }

  MrcTraffic& traffic_;
  Totals& totals_;
  HostIndex host_;
  const PortGroup& ports_;
  IpAddress address_;
  PlaneMask live_planes_;
  Time now_;
  Time next_link_check_;
  MrcDatagram arrival_;
  MrcDeparture departure_;
};

MrcTraffic::MrcTraffic(Attempt& attempt, const PlaneSettings& settings,
                       const std::vector<Pairing>& pairings)
    : BulkTraffic(attempt, settings, pairings,
                  overhead(mode_for(attempt.rig.testbed, settings), *pairings.front().sender)),
      mode_(mode_for(attempt.rig.testbed, settings)),
      message_size_(packets_per_message * pmtu_),
      pattern_(memory_pattern(static_cast<std::uint32_t>(attempt.random() | 1), message_size_)),
      expected_(message_size_),
      first_qp_(static_cast<std::uint32_t>(lowest_qp + 2 * (attempt.random() % qp_choices))) {
  endpoints_.reserve(hosts_.size());
  for (HostIndex host = 0; host < hosts_.size(); ++host) {
    const auto line_bytes_per_second = pool_.paced_rate(host) / settings.load / 8;
    const MrcProfile profile{
        .planes = plane_count(),
        .data_dscp = settings.data_dscp,
        .retransmit_dscp = settings.data_dscp,
        .control_dscp = settings.control_dscp,
        .trimmed_dscp = settings.trimmed_dscp,
        .last_hop_dscp = settings.last_hop_dscp,
        .base_rtt = settings.base_rtt,
        .max_window = window_in_bdps * line_bytes_per_second * to_seconds(settings.base_rtt),
        .lends_payloads = true};
    endpoints_.push_back(std::make_unique<MrcEndpoint>(*this, host, profile));
    pool_.attach(host, *endpoints_.back());
  }
  for (std::size_t number = 0; number < pairs_.size(); ++number) connect(number);
  pool_.start();
}

MrcTraffic::~MrcTraffic() = default;

void MrcTraffic::connect(std::size_t number) {
  const auto [from, to] = pairs_[number];
  const auto plan = plan_entropies(attempt_.rig.testbed, *hosts_[from], *hosts_[to], mode_,
                                   settings_.entropy_values);
  const auto sender_qp = static_cast<std::uint32_t>(first_qp_ + 2 * number);
  const auto receiver_qp = sender_qp + 1;
  const auto psn = Psn(attempt_.random()).value();
  const auto seed = static_cast<std::uint32_t>(attempt_.random());
  const MrcSettings connection{.pmtu = pmtu_,
                               .send_psn = psn,
                               .receive_psn = psn,
                               .timeout = settings_.timeout_exponent,
                               .linear_retries = 7,
                               .exponential_retries = endless_retries,
                               .mpr = 8,
                               .peer_mpr = 8,
                               .immediates = message_slots,
                               .peer_immediates = message_slots};
  const MrcRoute there{.ip = {.source = address(from), .destination = address(to)},
                       .remote_qp = receiver_qp,
                       .entropies = plan.there,
                       .seed = seed};
  const MrcRoute back{.ip = {.source = address(to), .destination = address(from)},
                      .remote_qp = sender_qp,
                      .entropies = plan.back,
                      .seed = seed};
  auto& sender = endpoints_[from]->peer;
  auto& receiver = endpoints_[to]->peer;
  sender.create(sender_qp, {.memory = message_slots * message_size_});
  receiver.create(receiver_qp, {.memory = message_slots * message_size_});
  transfers.push_back({.sender = &sender.connect(sender_qp, there, connection),
                       .receiver = &receiver.connect(receiver_qp, back, connection),
                       .log = PathLog(plan.plot_keys, attempt_.loop.now(), loss_timeout())});
  while (transfers.back().posted < message_slots) post(transfers.back());
}

/// Makes a message that differs throughout from the one that had its slot before.
void MrcTraffic::fill(MutableBytes slot, std::uint32_t message) const {
  copy_bytes(pattern_, slot.data());
  for (std::size_t at = 0; at < slot.size(); at += stamp_spacing) store<4>(slot, at, message + 1);
}

void MrcTraffic::post(Transfer& transfer) {
  const auto message = transfer.posted++;
  const auto offset = message % message_slots * message_size_;
  fill(MutableBytes(transfer.sender->state.memory).subspan(offset, message_size_), message);
  const auto& target = transfer.receiver->state.handle;
  transfer.receiver->responder->post_receive();
  transfer.sender->requester->post({.verb = Verb::write_immediate,
                                    .size = message_size_,
                                    .offset = offset,
                                    .remote_address = target.address + offset,
                                    .r_key = target.r_key,
                                    .operand = message});
}

void MrcTraffic::verify(Transfer& transfer, const Completion& done) {
  const auto message = transfer.verified++;
  if (!transfer.wrong_message.empty()) return;
  if (done.immediate != message) {
    transfer.wrong_message =
        fmt::format("message {} completed in the place of message {}", done.immediate, message);
    return;
  }
  const auto slot = Bytes(transfer.receiver->state.memory)
                        .subspan(message % message_slots * message_size_, message_size_);
  fill(expected_, message);
  if (std::ranges::equal(slot, expected_)) return;
  const auto [found, wanted] = std::ranges::mismatch(slot, expected_);
  transfer.wrong_message =
      fmt::format("byte {} of message {} is {:#04x} and not {:#04x}, though every iCRC was right",
                  found - slot.begin(), message, *found, *wanted);
}

/// A receiver verifies a message before its acknowledgement leaves and the slot is used again.
void MrcTraffic::take_completions(HostIndex host, Time now) {
  for (std::size_t number = 0; number < transfers.size(); ++number) {
    auto& transfer = transfers[number];
    if (pairs_[number].receiver == host) {
      transfer.log.expire(now);
      for (const auto& done : std::exchange(transfer.receiver->state.completions, {}))
        verify(transfer, done);
    }
    if (pairs_[number].sender != host) continue;
    for (const auto& done : std::exchange(transfer.sender->state.completions, {})) {
      if (done.status == Status::success) {
        post(transfer);
      } else if (transfer.connection_error.empty()) {
        transfer.connection_error = fmt::format("the connection ended with: {}", name(done.status));
      }
    }
  }
}

MrcTraffic::Transfer* MrcTraffic::transfer_of(std::uint32_t qp) {
  const auto number = (qp - first_qp_) / 2;
  return number < transfers.size() ? &transfers[number] : nullptr;
}

std::uint64_t MrcTraffic::verified_bytes() const {
  std::uint64_t messages = 0;
  for (const auto& transfer : transfers) messages += transfer.verified;
  return messages * message_size_;
}

Duration MrcTraffic::rotation_time() const {
  const auto bits = 8.0 * pmtu_ * static_cast<double>(settings_.entropy_values);
  return from_seconds(bits / pool_.paced_rate(0));
}

std::string MrcTraffic::description() const {
  constexpr std::array modes{"ECMP", "structured", "SRv6"};
  return fmt::format(
      "The tester's own MRC peers send {} on {}, over {} in {} mode, with a PMTU of {} and a "
      "timeout of {}.",
      format_quantity(pool_.paced_rate(0), "b/s"), count_text(plane_count(), "plane"),
      count_text(settings_.entropy_values, "entropy value"),
      modes.at(static_cast<std::size_t>(mode_)), pmtu_,
      format_duration(mrc_timeout(settings_.timeout_exponent)));
}

}  // namespace wireproof
