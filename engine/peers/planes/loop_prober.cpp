#include "engine/peers/planes/loop_prober.h"

#include <fmt/core.h>

#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {
namespace {

constexpr std::size_t probe_payload = 1024;
constexpr std::size_t probes_per_turn = 8;

IpAddress own_ipv6(const PortConfig& port) { return port.ip.at(IpVersion::v6).address.address; }

}  // namespace

LoopProber::LoopProber(CaseContext& context, const PlaneSettings& settings,
                       const std::vector<const PortConfig*>& ports)
    : context_(context),
      settings_(settings),
      loop_(*context.rig.loop),
      round_(static_cast<std::uint32_t>(context.random())) {
  const auto& rig = context.rig;
  for (const auto* config : ports) {
    rig.await_link(*config);
    auto& port = rig.port(*config);
    stations_.emplace(
        config, Station{&port, rig.neighbour(*config), config->next_hop_mac, port.settle().unread});
    // At a quarter of the line rate, so that no queue on the way overflows.
    turn_time_ =
        std::max(turn_time_, from_seconds(4.0 * probes_per_turn * wire_bits(probe_payload + 150) /
                                          rig.line_rate(*config).bps));
  }
  resolve_gateways();
}

void LoopProber::resolve_gateways() {
  const auto is_unresolved = [](const auto& entry) { return !entry.second.gateway; };
  const auto ask = [&] {
    for (auto& [config, station] : stations_) {
      const auto& gateway = config->ip.at(IpVersion::v6).gateway;
      if (!station.gateway && !gateway)
        throw InputError(fmt::format("{}: port {} needs a gateway", config->where, config->name));
      if (!station.gateway)
        station.port->queue(0).send(station.neighbour.request(own_ipv6(*config), *gateway));
    }
    loop_.sleep(settings_.quiet_time);
    for (auto& [config, station] : stations_) read(*config, station);
    return std::ranges::none_of(stations_, is_unresolved);
  };
  // A port that stays unresolved sends nothing, so its own link is found to drop everything.
  if (!loop_.ask_until(ask, 10 * settings_.quiet_time, 0s) &&
      std::ranges::all_of(stations_, is_unresolved)) {
    throw Inconclusive(
        "no gateway answered neighbour discovery: check the cabling, VLANs and addresses");
  }
}

Buffer LoopProber::frame_for(const ProbeLoop& loop, std::uint32_t number) const {
  const auto& station = stations_.at(loop.port);
  auto usids = loop.switches;
  usids.insert(usids.end(), loop.switches.rbegin() + 1, loop.switches.rend());
  usids.push_back(loop.port->usid.value());
  MrcDatagram packet{{{.source = own_ipv6(*loop.port),
                       .destination = own_ipv6(*loop.port),
                       .dscp = settings_.data_dscp}},
                     {.opcode = MrcOpcode::write_only, .reth = {number, round_, probe_payload}},
                     memory_pattern(number + 1, probe_payload)};
  packet.send_along(usid_containers(context_.rig.testbed.usid_block, usids), SrhForm::reduced);
  return encode_mrc_frame(
      {station.gateway.value_or(Mac()), station.neighbour.mac, station.neighbour.vlan}, packet);
}

EvidenceFrame LoopProber::sample(const ProbeLoop& loop) const {
  const auto frame = frame_for(loop, 0);
  return {loop.port->name, loop_.now(), frame, frame.size(), "a probe as it is sent"};
}

void LoopProber::read(const PortConfig& config, Station& station) {
  for (std::size_t index = 0; index < config.queues; ++index) {
    auto& queue = station.port->queue(index);
    for (auto frames = queue.receive(); !frames.empty(); frames = queue.receive()) {
      for (const auto& frame : frames) {
        if (const auto reply = station.neighbour.answer(frame.bytes)) queue.send(*reply);
        if (const auto found = station.neighbour.learn(frame.bytes);
            found && found->address == config.ip.at(IpVersion::v6).gateway)
          station.gateway = found->mac;
        const auto view = decode_mrc_frame(frame.bytes);
        if (!view || view->reth.r_key != round_ || view->reth.virtual_address >= tallies_.size())
          continue;
        auto& tally = tallies_[view->reth.virtual_address];
        const bool intact =
            view->icrc_ok() &&
            std::ranges::equal(
                view->payload,
                memory_pattern(static_cast<std::uint32_t>(view->reth.virtual_address + 1),
                               probe_payload));
        ++(intact ? tally.intact : tally.damaged);
        on_their_way_ -= on_their_way_ != 0 ? 1 : 0;
        ++context_.totals.frames;
        if (!intact && tally.frames.empty())
          tally.frames.push_back({config.name,
                                  frame.time,
                                  {frame.bytes.begin(), frame.bytes.end()},
                                  frame.bytes.size(),
                                  "a probe as it came back"});
      }
    }
  }
}

bool LoopProber::send_turn(const std::vector<ProbeLoop>& loops) {
  bool more = false;
  for (auto& [config, station] : stations_) {
    for (std::size_t sent = 0; sent < probes_per_turn && !station.work.empty();) {
      auto& [number, left] = station.work.front();
      const auto frame = frame_for(loops[number], number);
      for (; sent < probes_per_turn && left != 0; ++sent) {
        const bool is_dead = !station.gateway || !station.port->link_up();
        if (!is_dead && !station.port->queue(0).send(frame)) continue;
        --left;
        ++tallies_[number].sent;
        ++on_their_way_;
      }
      if (left == 0) station.work.pop_front();
    }
    more = more || !station.work.empty();
  }
  return more;
}

std::vector<LoopTally> LoopProber::probe(const std::vector<ProbeLoop>& loops, std::uint32_t count) {
  ++round_;
  on_their_way_ = 0;
  tallies_.assign(loops.size(), {});
  for (std::uint32_t number = 0; number < loops.size(); ++number)
    stations_.at(loops[number].port).work.emplace_back(number, count);
  const auto read_all = [&] {
    for (auto& [config, station] : stations_) read(*config, station);
    return on_their_way_ == 0;
  };
  const auto deadline = loop_.now() + settings_.recovery_timeout +
                        4 * turn_time_ * loops.size() * count / probes_per_turn;
  for (bool more = true; more; read_all()) {
    more = send_turn(loops);
    loop_.sleep(turn_time_);
    if (loop_.now() > deadline) throw Inconclusive("a tester port takes no frames");
  }
  loop_.ask_until(read_all, settings_.quiet_time, settings_.quiet_time / 4);
  for (auto& [config, station] : stations_) {
    if (station.port->settle().unread != station.losses)
      throw Inconclusive("the tester port " + config->name + " lost frames itself");
  }
  return std::move(tallies_);
}

}  // namespace wireproof
