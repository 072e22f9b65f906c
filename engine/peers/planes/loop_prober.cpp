#include "engine/peers/planes/loop_prober.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {
namespace {

constexpr std::size_t probe_payload = 1024;
constexpr std::size_t probe_headers = 150;
/// The ports send at this share of their line rate, so that no queue on the way overflows.
constexpr double probe_load = 0.25;
/// A port may take this many times as long as its pace allows, before it is given up.
constexpr int sending_allowance = 4;
constexpr int neighbour_requests = 10;

Buffer payload_of(std::uint64_t loop) {
  return memory_pattern(static_cast<std::uint32_t>(loop + 1), probe_payload);
}

}  // namespace

/// Sends one port's probes, and does its neighbour discovery.
class LoopProber::ProbeEndpoint final : public Endpoint {
 public:
  ProbeEndpoint(LoopProber& prober, const PortConfig& port, HostIndex host)
      : prober_(prober),
        port_(port),
        host_(host),
        neighbour_(prober.attempt_.rig.neighbour(port)),
        gateway_(port.next_hop_mac) {}

  bool knows_gateway() const { return gateway_.has_value(); }

  void ask_for_gateway() {
    const auto& ip = port_.ip.at(IpVersion::v6);
    if (!ip.gateway)
      throw Unsupported("it needs routing, and the port " + port_.name + " has no gateway");
    neighbour_messages_.push_back(neighbour_.request(ip.address.address, *ip.gateway));
    prober_.pool_.wake(host_);
  }

  /// `loop` must stay in place until its probes have been sent.
  void send_probes(const ProbeLoop& loop, std::uint32_t number, std::uint32_t count) {
    batches_.push_back({.loop = &loop, .number = number, .left = count});
    prober_.pool_.wake(host_);
  }

  /// The RETH carries the loop's number as its address, and the round as its key.
  Buffer encode_probe(const ProbeLoop& loop, std::uint32_t number) const {
    const auto address = port_.ip.at(IpVersion::v6).address.address;
    auto usids = loop.switches;
    usids.insert(usids.end(), loop.switches.rbegin() + 1, loop.switches.rend());
    usids.push_back(port_.usid.value());
    MrcDatagram packet{
        {{.source = address, .destination = address, .dscp = prober_.settings_.data_dscp}},
        {.opcode = MrcOpcode::write_only, .reth = {number, prober_.round_, probe_payload}},
        payload_of(number)};
    packet.send_along(usid_containers(prober_.attempt_.rig.testbed.usid_block, usids),
                      SrhForm::reduced);
    const EthernetHeader link{
        .destination = gateway_.value_or(Mac()), .source = neighbour_.mac, .vlan = neighbour_.vlan};
    return encode_mrc_frame(link, packet);
  }

  void receive(std::size_t /*plane*/, const RxFrame& frame) override {
    if (!may_be_neighbour_message(frame.bytes)) {
      prober_.count_return(port_, frame);
      return;
    }
    if (auto reply = neighbour_.answer(frame.bytes))
      neighbour_messages_.push_back(std::move(*reply));
    const auto learned = neighbour_.learn(frame.bytes);
    if (learned && learned->address == port_.ip.at(IpVersion::v6).gateway) gateway_ = learned->mac;
  }

  bool next_frame(PlaneMask /*ready*/, Time /*now*/, Outgoing& outgoing) override {
    if (!neighbour_messages_.empty()) {
      outgoing.frame.hold(std::move(neighbour_messages_.back()));
      neighbour_messages_.pop_back();
      return true;
    }
    if (batches_.empty()) return false;
    auto& batch = batches_.front();
    if (probe_.empty()) probe_ = encode_probe(*batch.loop, batch.number);
    outgoing.frame.hold(probe_);
    --prober_.unsent_;
    ++prober_.under_way_;
    if (--batch.left == 0) {
      batches_.pop_front();
      probe_ = Buffer();
    }
    return true;
  }

  Time next_timer() const override { return never; }

 private:
  struct Batch {
    const ProbeLoop* loop = nullptr;
    std::uint32_t number = 0;
    std::uint32_t left = 0;
  };

  LoopProber& prober_;
  const PortConfig& port_;
  HostIndex host_;
  NeighbourEndpoint neighbour_;
  std::optional<Mac> gateway_;
  std::vector<Buffer> neighbour_messages_;
  std::deque<Batch> batches_;
  Buffer probe_;  ///< It is the frame of the first batch, once that has been encoded.
};

LoopProber::LoopProber(Attempt& attempt, const PlaneSettings& settings,
                       const std::vector<const PortConfig*>& ports)
    : attempt_(attempt),
      settings_(settings),
      pool_(attempt),
      round_(static_cast<std::uint32_t>(attempt.random())) {
  for (const auto* port : ports) {
    const auto host = pool_.add({port}, probe_load, PortGroup::Role::transparent);
    endpoints_[port] = std::make_unique<ProbeEndpoint>(*this, *port, host);
    pool_.attach(host, *endpoints_[port]);
    const auto interval = wire_bits(probe_payload + probe_headers) / pool_.paced_rate(host);
    longest_probe_interval_ = std::max(longest_probe_interval_, from_seconds(interval));
  }
  pool_.start();
}

LoopProber::~LoopProber() = default;

void LoopProber::resolve_gateways() {
  const auto is_resolved = [](const auto& entry) { return entry.second->knows_gateway(); };
  for (int i = 0; i < neighbour_requests && !std::ranges::all_of(endpoints_, is_resolved); ++i) {
    for (const auto& [port, endpoint] : endpoints_) {
      if (!endpoint->knows_gateway()) endpoint->ask_for_gateway();
    }
    attempt_.loop.sleep(settings_.quiet_time);
  }
  if (std::ranges::none_of(endpoints_, is_resolved)) {
    throw Inconclusive(
        "no gateway answered neighbour discovery: check the cabling, VLANs and addresses");
  }
}

EvidenceFrame LoopProber::sample(const ProbeLoop& loop) const {
  const auto frame = endpoints_.at(loop.port)->encode_probe(loop, 0);
  return {.interface = loop.port->name,
          .time = attempt_.loop.now(),
          .bytes = frame,
          .length = frame.size(),
          .comment = "a probe as it is sent"};
}

void LoopProber::count_return(const PortConfig& port, const RxFrame& frame) {
  const auto view = decode_mrc_frame(frame.bytes);
  if (!view || view->reth.r_key != round_ || view->reth.virtual_address >= tallies_.size()) return;
  ++attempt_.totals.frames;
  if (under_way_ != 0) --under_way_;
  const auto number = view->reth.virtual_address;
  auto& tally = tallies_[number];
  if (view->icrc_ok() && std::ranges::equal(view->payload, payload_of(number))) {
    ++tally.intact;
    return;
  }
  ++tally.damaged;
  if (!tally.frames.empty()) return;
  tally.frames.push_back({.interface = port.name,
                          .time = frame.time,
                          .bytes = {frame.bytes.begin(), frame.bytes.end()},
                          .length = frame.bytes.size(),
                          .comment = "a probe as it came back"});
}

std::vector<LoopTally> LoopProber::probe(const std::vector<ProbeLoop>& loops, std::uint32_t count) {
  auto& loop = attempt_.loop;
  ++round_;
  under_way_ = 0;
  tallies_.assign(loops.size(), {.sent = count});
  for (std::uint32_t number = 0; number < loops.size(); ++number) {
    auto& endpoint = *endpoints_.at(loops[number].port);
    if (!endpoint.knows_gateway()) continue;
    endpoint.send_probes(loops[number], number, count);
    unsent_ += count;
  }
  const auto sending_time = longest_probe_interval_ * static_cast<std::int64_t>(unsent_);
  if (!loop.run_for([&] { return unsent_ == 0; },
                    settings_.recovery_timeout + sending_allowance * sending_time))
    throw Inconclusive("a tester port takes no frames");
  const auto all_are_back = [&] { return under_way_ == 0; };
  // The tester itself may hold a probe up, both on its way out and on its way in.
  if (!loop.run_for(all_are_back, settings_.quiet_time))
    loop.run_for(all_are_back, 2 * attempt_.watch.budget().longest_delay);
  return std::exchange(tallies_, {});
}

}  // namespace wireproof
