#include "engine/dialogue/roce/roce_dialogue.h"

#include <fmt/core.h>

#include "engine/core/default_limits.h"
#include "harness/spec/roce.h"
#include "harness/wire/roce/icrc.h"

namespace wireproof {
namespace {

/// The tester cannot time a transport timeout with a smaller exponent, which is 17 ms.
constexpr std::uint32_t least_timeout = 12;
/// One case asks for an exponent that is lower by two, and 0 would turn the timer off.
constexpr std::uint32_t least_simulated_timeout = 3;
constexpr std::uint32_t greatest_timeout = 20;
/// The case on long messages loses the 200th packet first, so it can show no longer rewind.
constexpr std::uint32_t greatest_rewind = 199;
constexpr int warm_up_tries = 3;
/// RoCE source ports lie in the dynamic range of RFC 6335 §6.
constexpr std::uint16_t dynamic_ports = 0xc000;

std::string role_for(const Rig& rig, const RoceDialogue::Needs& needs) {
  return needs.choose_nic != nullptr ? needs.choose_nic(rig.testbed) : "nic";
}

/// On a slow link, the gap between two packets of a simulated design must not count as silence,
/// and no timer may run out while a message is still being sent.
RoceDialogue::Settings fitted_settings(const Rig& rig, const std::string& role,
                                       RoceDialogue::Settings settings) {
  constexpr int frames_in_quiet_time = 3;
  constexpr int frames_in_timeout = 30;
  const NicSite nic(rig, role);
  if (!nic.is_simulated()) return settings;
  const auto frame_time =
      from_seconds(wire_bits(nic.pmtu_for(QpSettings().pmtu)) / rig.line_rate(nic.port).bps);
  auto& times = settings.times;
  times.quiet_time = std::max(times.quiet_time, frames_in_quiet_time * frame_time);
  times.reply_timeout = std::max(times.reply_timeout, frames_in_timeout * frame_time);
  while (transport_timeout(settings.timeout) < frames_in_timeout * frame_time) ++settings.timeout;
  return settings;
}

void require_mtu(const PortConfig& port, IpVersion version, std::uint32_t pmtu) {
  const auto size =
      ip_header_size(version) + udp_header_size + bth_size + reth_size + pmtu + icrc_size;
  if (size <= port.mtu) return;
  throw Unsupported(fmt::format("the port {} has an MTU of {}, and the packets need {}", port.name,
                                port.mtu, size));
}

}  // namespace

RoceDialogue::Settings RoceDialogue::read_settings(SettingsTable& table) {
  const bool is_simulated = table.is_for_simulation();
  const Duration least = is_simulated ? 100ns : 1ms;
  Settings read{.times = {.reply_timeout = table.time("reply-timeout",
                                                      is_simulated ? "200us" : "1s", least, 10s),
                          .quiet_time = table.time("quiet-time", is_simulated ? "20us" : "100ms",
                                                   least, 10s)},
                .timeout = table.count("timeout", is_simulated ? "5" : "16",
                                       is_simulated ? least_simulated_timeout : least_timeout,
                                       greatest_timeout),
                .max_rewind = {.setting = "max-rewind"}};
  if (table.node("max-rewind", default_limit::rewind).kind != Node::Kind::null)
    read.max_rewind.value = table.count("max-rewind", default_limit::rewind, 0, greatest_rewind);
  return read;
}

CasePlan RoceDialogue::plan(const Rig& rig, const Settings& /*settings*/, const Needs& needs) {
  const NicSite site(rig, role_for(rig, needs));
  return {.traffic = "makes queue pairs through the agents, exchanges packets, and frees them",
          .devices = {site.device.name},
          .link_watch = LinkWatch::around,
          // A simulation would go the same way again.
          .attempts = site.is_simulated() ? 1 : CasePlan().attempts};
}

RoceDialogue::RoceDialogue(Attempt& its_attempt, const Settings& its_settings, const Needs& needs)
    : RoceDialogue(
          its_attempt, role_for(its_attempt.rig, needs),
          fitted_settings(its_attempt.rig, role_for(its_attempt.rig, needs), its_settings)) {}

RoceDialogue::RoceDialogue(Attempt& its_attempt, const std::string& role,
                           const Settings& its_settings)
    : NicSession(its_attempt, role, its_settings.times),
      settings(its_settings),
      peer(ports.port(0).speed(), {}) {
  // A responder runs no timer. A connection lowers this when it starts a requester's.
  attempt.watch.patience = times.reply_timeout / 2;
}

/// Does what must draw a packet from the NIC.
void RoceDialogue::prompt(RoceConnection& qp) const {
  if (!nic.config.scope.is_responder) {
    const auto& verbs = nic.config.scope.verbs;
    qp.post({.verb = verbs.empty() ? Verb::write : *verbs.begin()});
    return;
  }
  std::int64_t index = 0;
  if (nic.has(Verb::write)) qp.send(WriteOnly{.psn = qp.psn(index++)});
  if (nic.has(Verb::read)) qp.send(Read{.psn = qp.psn(index++)});
  if (index == 0) qp.send(SendOnly{.psn = qp.psn(0)});
}

void RoceDialogue::warm_up() {
  auto& qp = connect({});
  for (int tries = 0; tries < warm_up_tries; ++tries) {
    const auto prompted = loop.now();
    prompt(qp);
    if (!qp.receive(times.reply_timeout)) continue;
    const auto taken = loop.now() - prompted;
    if (nic.is_simulated() && 2 * taken > times.quiet_time) {
      throw Inconclusive(
          fmt::format("{} takes {} to answer, so a quiet-time of {} is too short to count as "
                      "silence; set it to at least twice that",
                      nic.device.name, format_duration(taken), format_duration(times.quiet_time)));
    }
    if (!nic.config.scope.is_responder) qp.send(Ack{.psn = qp.nic_psn(tries), .msn = 1});
    qp.receive(times.quiet_time);
    destroy_queue_pairs();
    return;
  }
  if (stray_qp_) {
    throw Inconclusive(fmt::format("{} sends to the queue pair {:#x}, and the tester's is {:#x}",
                                   nic.device.name, *stray_qp_, qp.tester_qp()));
  }
  throw Inconclusive(
      nic.device.name +
      (nic.config.scope.is_responder ? " answers no RoCE request" : " sends no RoCE request") +
      (nic.is_simulated()
           ? " within the reply-timeout: check the test bench, and 'only' in the testbed"
           : ": check the cabling, VLAN and addresses"));
}

Duration RoceDialogue::time_for(std::uint32_t bytes, Duration usual) const {
  return nic.is_simulated() ? time_for_a_design(bytes, ports.port(0).speed()) : usual;
}

std::vector<IpVersion> RoceDialogue::versions() const {
  std::vector versions{IpVersion::v4, IpVersion::v6};
  std::erase_if(versions, [&](IpVersion version) { return !nic.has(version); });
  return versions;
}

RocePath RoceDialogue::path(std::optional<IpVersion> wanted) {
  const auto version = wanted.value_or(nic.has(IpVersion::v4) ? IpVersion::v4 : IpVersion::v6);
  const auto ip = route(version);
  return {.link = ethernet(0, version),
          .ip = ip,
          .source_port = static_cast<std::uint16_t>(dynamic_ports | attempt.random())};
}

RoceConnection& RoceDialogue::connect_to_responder(const ConnectionOptions& options) {
  nic.need(Side::responder);
  return connect(options);
}

RoceConnection& RoceDialogue::connect_to_requester(const ConnectionOptions& options) {
  nic.need(Side::requester);
  return connect(options);
}

RoceConnection& RoceDialogue::connect(ConnectionOptions options) {
  const auto default_pmtu = QpSettings().pmtu;
  if (options.settings.pmtu == default_pmtu) options.settings.pmtu = usual_pmtu();
  nic.need_pmtu(options.settings.pmtu);
  // The usual memory holds as many packets whatever their size.
  if (options.shape.memory == QpShape().memory && options.settings.pmtu > default_pmtu)
    options.shape.memory *= options.settings.pmtu / default_pmtu;
  const auto its_path = path(options.ip);
  require_mtu(nic.port, its_path.ip.version(), options.settings.pmtu);
  auto& connection = connections_.emplace_back(*this, options, its_path);
  by_tester_qp_[connection.tester_qp()] = &connection;
  return connection;
}

/// A frame for the RoCE port that is too short to hold a BTH reaches no checker.
void RoceDialogue::judge_undecodable(std::size_t plane, const RxFrame& frame) {
  constexpr std::size_t port_offset = 2;
  const auto link = decode_ethernet(frame.bytes);
  const auto ip = link ? decode_ip(*link) : std::nullopt;
  if (!ip || !is_from_nic(plane, frame, ip->header.source) ||
      ip->header.protocol != IpProtocol::udp ||
      ip->payload.size() < port_offset + sizeof roce_port ||
      load<std::uint16_t>(ip->payload, port_offset) != roce_port)
    return;
  if (std::exchange(has_sent_undecodable_, true)) return;
  findings.check(roce::lengths, false,
                 "an IP length that covers the UDP header, the BTH and the iCRC",
                 fmt::format("a frame of {} bytes to UDP port {}, with {} bytes of IP payload",
                             frame.bytes.size(), roce_port, ip->payload.size()),
                 {{.interface = nic.port.name,
                   .time = frame.time,
                   .bytes = {frame.bytes.begin(), frame.bytes.end()},
                   .length = frame.bytes.size()}},
                 Basis::certain);
}

void RoceDialogue::receive(std::size_t plane, const RxFrame& frame) {
  const auto view = decode_roce_frame(frame.bytes);
  if (!view) return judge_undecodable(plane, frame);
  if (!is_from_nic(plane, frame, view->ip.header.source)) return;
  const auto timestamp = record(frame);
  const auto& bth = view->headers.bth;
  // Vendors' own congestion control sends probes, which are no answer to anything.
  if (service_of(bth.opcode) == Service::vendor) return;
  const auto connection = by_tester_qp_.find(bth.destination_qp);
  if (connection == by_tester_qp_.end()) {
    if (service_of(bth.opcode) == Service::rc) stray_qp_ = bth.destination_qp;
    return;
  }
  connection->second->deliver(RoceArrival(*view), frame, timestamp);
}

Time RoceDialogue::transmit() {
  for (std::size_t sent = 0; sent < burst_size && ports.flush() == ports.all_ports(); ++sent) {
    const auto next = peer.next(loop.now());
    if (!next) return peer.next_due();
    const auto& drops = by_tester_qp_.at(next->qp)->drops;
    if (!drops || !drops(next->packet)) send(0, encode_roce_frame(next->path, next->packet));
  }
  return Time::min();
}

}  // namespace wireproof
