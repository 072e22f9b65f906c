#include "engine/peers/congestion/port_flows.h"

#include <algorithm>
#include <atomic>

#include "engine/peers/host_pools.h"
#include "engine/peers/tester_share.h"
#include "generators/roce/roce_peer.h"

namespace wireproof {
namespace {

/// The last packet of each message is acknowledged, which times a round trip.
constexpr std::uint32_t packets_in_message = 16;
/// These are more than the transport's window holds, so a flow never runs out of work.
constexpr std::uint32_t posted_messages = 20;
/// Each run draws its queue pair numbers from a block of this size, so that it can tell its own
/// packets from the stragglers of another.
constexpr std::uint32_t qp_block = 1 << 14;
constexpr std::uint32_t qp_blocks = 1000;

/// What all hosts of one run share. Nothing in it changes while they run.
struct FlowSetup {
  const FlowHosts& hosts;
  const RoceFlowPlan& plan;
  std::uint32_t first_qp = 0;  ///< A flow has the same number at both ends, counted from this.
  Time start;
};

/// One host's ends of its flows.
class alignas(cache_line_size) FlowEndpoint final : public Endpoint {
 public:
  FlowEndpoint(const FlowSetup& setup, HostIndex host, const PortGroup& ports)
      : setup_(setup),
        host_(host),
        ports_(ports),
        peer_(setup.hosts.rates[host], dcqcn_of(setup)),
        ends_(setup.plan.flows.size()) {
    peer_.lends_payloads = true;
    record.longest_delays.resize(setup.plan.bins);
  }

  SenderRecord record;
  std::uint64_t frames_read = 0;
  std::uint64_t frames_read_late = 0;
  // The case may read these two while the host runs on another thread.
  std::atomic<std::uint64_t> packets_sent = 0;
  std::atomic<std::uint64_t> packets_arrived = 0;

  /// Opens this host's end of a flow. `arrivals` is for the receiving end, and null otherwise.
  void open(std::uint32_t flow, std::uint16_t source_port, FlowArrivals* arrivals);

  void receive(std::size_t plane, const RxFrame& frame) override;
  void end_burst() override { peer_.placement.finish(); }
  void note_pause(const RxFrame& frame, Time until) override;
  void advance(Time now) override;
  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override;
  Time next_timer() const override;

 private:
  struct End {
    FlowArrivals* arrivals = nullptr;
    Psn expected;
    std::optional<Psn> timed;  ///< The sender waits for the ACK of this packet.
    Time timed_since;
  };
  struct Step {
    std::uint32_t flow = 0;
    bool is_start = false;
  };

  static CongestionSettings dcqcn_of(const FlowSetup& setup) {
    return setup.plan.uses_dcqcn ? setup.hosts.dcqcn : CongestionSettings();
  }
  std::uint32_t message_size() const { return packets_in_message * setup_.hosts.pmtu; }
  std::size_t bin_of(Time time) const { return (time - setup_.start) / setup_.plan.bin_width(); }
  void post_writes(std::uint32_t qp, std::size_t count);
  void count_arrival(End& end, const RoceArrival& arrival, Time time);
  void time_round_trip(End& end, const RocePacket& response, Time time);

  const FlowSetup& setup_;
  HostIndex host_;
  const PortGroup& ports_;
  RocePeer peer_;
  std::vector<End> ends_;  ///< There is one for each flow of the plan.
  std::multimap<Duration, Step> steps_;
  std::uint64_t arrived_ = 0;
};

void FlowEndpoint::open(std::uint32_t flow, std::uint16_t source_port, FlowArrivals* arrivals) {
  const auto& hosts = setup_.hosts;
  const auto& planned = setup_.plan.flows[flow];
  const auto address_of = [&](HostIndex host) {
    return hosts.port(host).ip.at(hosts.version).address.address;
  };
  const IpHeader ip{.source = address_of(host_),
                    .destination = address_of(arrivals != nullptr ? planned.from : planned.to)};
  const auto qp = setup_.first_qp + flow;
  peer_.create(qp, {.memory = message_size()});
  peer_.connect(qp, qp,
                {.link = ports_.link_to(0, ip.destination), .ip = ip, .source_port = source_port},
                {.pmtu = hosts.pmtu,
                 .timeout = timeout_exponent(setup_.plan.timeout, transport_timeout),
                 .retry_count = UINT32_MAX,
                 .traffic_class = hosts.dscp * 4U});
  ends_[flow].arrivals = arrivals;
  if (arrivals != nullptr) return;
  steps_.insert({planned.start, {.flow = flow, .is_start = true}});
  steps_.insert({planned.stop.value_or(setup_.plan.length), {.flow = flow}});
}

void FlowEndpoint::post_writes(std::uint32_t qp, std::size_t count) {
  const auto remote = RocePeer::handle_for(qp);
  for (std::size_t i = 0; i < count; ++i) {
    peer_.post({.verb = Verb::write,
                .size = message_size(),
                .qp = qp,
                .remote_address = remote.address,
                .r_key = remote.r_key});
  }
}

void FlowEndpoint::advance(Time now) {
  while (!steps_.empty() && setup_.start + steps_.begin()->first <= now) {
    const auto step = steps_.extract(steps_.begin()).mapped();
    if (step.is_start) {
      post_writes(setup_.first_qp + step.flow, posted_messages);
    } else {
      peer_.destroy(setup_.first_qp + step.flow);
    }
  }
}

Time FlowEndpoint::next_timer() const {
  const auto next_step = steps_.empty() ? never : setup_.start + steps_.begin()->first;
  return std::min(next_step, peer_.next_due());
}

void FlowEndpoint::count_arrival(End& end, const RoceArrival& arrival, Time time) {
  auto& arrivals = *end.arrivals;
  const auto ahead = arrival.packet.psn() - end.expected;
  if (ahead == 0) end.expected = end.expected + 1;
  if (ahead > 0) ++arrivals.ahead_of_turn;
  ++arrivals.total;
  packets_arrived.store(++arrived_, std::memory_order_relaxed);
  const auto bin = bin_of(time);
  if (bin >= setup_.plan.bins) return;
  ++arrivals.arrived[bin];
  if (arrival.ip.ecn == Ecn::ce) ++arrivals.marked[bin];
  if (ahead == 0) ++arrivals.delivered[bin];
}

void FlowEndpoint::time_round_trip(End& end, const RocePacket& response, Time time) {
  if (!end.timed || !response.is_ack() || response.psn() - *end.timed < 0) return;
  const bool is_its_own_ack = response.psn() == *end.timed;
  end.timed.reset();
  if (!is_its_own_ack) return;
  const auto round_trip = time - end.timed_since;
  record.quickest_round_trip = std::min(record.quickest_round_trip, round_trip);
  const auto& idle = setup_.hosts.idle_round_trips;
  const auto bin = bin_of(time);
  if (idle.empty() || bin >= setup_.plan.bins) return;
  const auto delay = round_trip - idle[host_];
  record.longest_delays[bin] = std::max(record.longest_delays[bin], delay);
  if (bin >= setup_.plan.steady_bin) record.steady_delays.add(delay);
}

void FlowEndpoint::receive(std::size_t /*plane*/, const RxFrame& frame) {
  ++frames_read;
  if (frame.slack > setup_.hosts.prompt_time()) ++frames_read_late;
  const auto view = decode_roce_frame(frame.bytes);
  if (!view) return;
  RoceArrival arrival;
  arrival.lend(*view, peer_.placement);
  const auto qp = arrival.packet.bth.destination_qp;
  if (!arrival.well_formed || qp - setup_.first_qp >= ends_.size()) return;
  peer_.receive(arrival, frame.time);
  auto& end = ends_[qp - setup_.first_qp];
  if (end.arrivals != nullptr) {
    count_arrival(end, arrival, frame.time);
    return;
  }
  time_round_trip(end, arrival.packet, frame.time);
  if (auto* pair = peer_.find(qp)) {
    post_writes(qp, pair->state.completions.size());
    pair->state.completions.clear();
  }
}

void FlowEndpoint::note_pause(const RxFrame& frame, Time until) {
  record.slowest_reaction = std::max(record.slowest_reaction, frame.slack);
  const SenderRecord::Pause pause{frame.time - setup_.start, until - setup_.start};
  if (!record.pauses.empty() && record.pauses.back().until >= pause.from) {
    record.pauses.back().until = pause.until;
  } else if (pause.until > pause.from) {
    record.pauses.push_back(pause);
  }
}

bool FlowEndpoint::next_frame(PlaneMask /*ready*/, Time now, Outgoing& outgoing) {
  auto departure = peer_.next(now);
  if (!departure) return false;
  const auto& packet = departure->packet;
  // As a NIC does, it sends CNPs in a class that does not wait behind the data.
  if (packet.bth.opcode == Opcode::cnp) departure->path.ip.dscp = setup_.hosts.cnp_dscp;
  departure->gather(outgoing.frame);
  if (!packet.kind().is_request()) return true;
  packets_sent.store(++record.sent, std::memory_order_relaxed);
  auto& end = ends_[departure->qp - setup_.first_qp];
  // The ACK of a packet that went twice may answer either copy, so it times nothing.
  if (std::exchange(record.resent, peer_.events().resent) != peer_.events().resent) {
    end.timed.reset();
  } else if (packet.bth.ack_req && !end.timed) {
    end.timed = packet.psn();
    end.timed_since = now;
  }
  return true;
}

using FlowEndpoints = std::map<HostIndex, FlowEndpoint>;

/// Adds each host that has a flow to a pool.
void add_flow_hosts(const Rig& rig, const FlowSetup& setup, HostPools& pools,
                    FlowEndpoints& endpoints) {
  const auto& hosts = setup.hosts;
  std::map<HostIndex, std::vector<IpAddress>> peers;
  for (const auto& flow : setup.plan.flows) {
    peers[flow.from].push_back(hosts.port(flow.to).ip.at(hosts.version).address.address);
    peers[flow.to].push_back(hosts.port(flow.from).ip.at(hosts.version).address.address);
  }
  for (const auto& [host, addresses] : peers) {
    auto& pool = pools.next_pool();
    const auto load = setup.plan.loads.contains(host) ? setup.plan.loads.at(host) : 1.0;
    const auto share_of_port = hosts.rates[host].bps / rig.line_rate(hosts.port(host)).bps;
    const auto in_pool = pool.add({&hosts.port(host)}, load * share_of_port);
    pool.ports(in_pool).resolve_paths(hosts.version, addresses);
    pool.attach(in_pool,
                endpoints.try_emplace(host, setup, host, pool.ports(in_pool)).first->second);
    pool.obey_pauses(in_pool, hosts.priority);
  }
}

bool have_all_arrived(const FlowEndpoints& endpoints) {
  std::uint64_t sent = 0;
  std::uint64_t arrived = 0;
  for (const auto& [host, endpoint] : endpoints) {
    sent += endpoint.packets_sent;
    arrived += endpoint.packets_arrived;
  }
  return arrived >= sent;
}

}  // namespace

double bits_of_write_packet(IpVersion version, std::uint32_t pmtu) {
  const auto headers = EthernetHeader().size() + ip_header_size(version) + udp_header_size;
  return wire_bits(headers + bth_size + pmtu + icrc_size + fcs_size);
}

FlowRun run_flows(Attempt& attempt, const FlowHosts& hosts, RoceFlowPlan plan) {
  FlowRun run{.plan = std::move(plan),
              .bits_per_packet = bits_of_write_packet(hosts.version, hosts.pmtu)};
  const std::vector<std::uint64_t> empty_bins(run.plan.bins);
  run.flows.assign(run.plan.flows.size(), {empty_bins, empty_bins, empty_bins});
  const auto block = static_cast<std::uint32_t>(1 + attempt.random() % qp_blocks);
  FlowSetup setup{.hosts = hosts, .plan = run.plan, .first_qp = block * qp_block};
  FlowEndpoints endpoints;
  {
    HostPools pools(attempt);
    add_flow_hosts(attempt.rig, setup, pools, endpoints);
    for (std::uint32_t flow = 0; flow < run.flows.size(); ++flow) {
      const auto source_port = static_cast<std::uint16_t>(first_dynamic_port | attempt.random());
      endpoints.at(run.plan.flows[flow].from).open(flow, source_port, nullptr);
      endpoints.at(run.plan.flows[flow].to).open(flow, source_port, &run.flows[flow]);
    }
    setup.start = attempt.loop.now();
    pools.start();
    attempt.loop.sleep_until(setup.start + run.plan.length + run.plan.bin_width());
    attempt.loop.run_for([&] { return have_all_arrived(endpoints); }, run.plan.drain_time);
    pools.finish();
  }
  for (const auto& flow : run.plan.flows)
    run.senders.try_emplace(flow.from, endpoints.at(flow.from).record);
  constexpr int tolerated_parts = 10;
  for (const auto& [host, endpoint] : endpoints) {
    if (endpoint.frames_read_late > endpoint.frames_read / tolerated_parts)
      run.was_often_late = true;
  }
  for (const auto& flow : run.flows) attempt.totals.frames += flow.total;
  return run;
}

}  // namespace wireproof
