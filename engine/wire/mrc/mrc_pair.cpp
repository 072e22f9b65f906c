#include "engine/wire/mrc/mrc_pair.h"

#include <fmt/core.h>

#include <utility>

#include "engine/wire/mrc/false_sacks.h"

namespace wireproof {
namespace {

constexpr const char* requester_role = "mrc-nic";
constexpr const char* responder_role = "mrc-peer-nic";

constexpr std::uint32_t most_queue_pairs = 64;
constexpr std::uint32_t linear_retries = 7;
constexpr std::uint32_t exponential_retries = 4;
/// A transfer gets this many timeouts beyond the recovery timeout, which covers all its retries.
constexpr int timeouts_for_retries = 64;
/// The wire's delays are this many times shorter than the timeout, so they cause no timeout.
constexpr int delays_per_timeout = 64;
/// A packet and its SACK both cross the wire, and the two together must stay well within a timeout.
constexpr int patiences_per_timeout = 4;

NicSite mrc_nic(const Rig& rig, const char* role) {
  NicSite nic(rig, role);
  if (!nic.config.mrc || nic.config.mrc->fixed)
    throw Unsupported("it needs two MRC NICs with agents");
  return nic;
}

/// A lane needs a queue on every port, and a connection to work on.
std::size_t lanes_for(const NicSite& requester, const NicSite& responder, std::size_t connections) {
  auto lanes = connections;
  for (const auto* nic : {&requester, &responder}) {
    for (const auto* port : nic->ports) lanes = std::min<std::size_t>(lanes, port->queues);
  }
  return lanes;
}

MonitorSetup monitor_setup(Attempt& attempt, const NicSite& requester, const NicSite& responder) {
  auto setup = put_pair_under_test(attempt, requester, responder);
  setup.mrc_pmtu = MrcPair::pmtu;
  return setup;
}

/// Only a case that needs trimming trims, and its responder declares the DSCP for that.
MrcInspector inspector_for(std::deque<WireMonitor>& monitors, const NicSite& responder) {
  const auto& declared = responder.config.mrc.value();
  const auto trimmed = declared.dscp.find("trimmed");
  return {monitors, declared.port.value_or(roce_port),
          trimmed != declared.dscp.end() ? trimmed->second : std::uint8_t{0}};
}

}  // namespace

MrcPair::Settings MrcPair::read_settings(SettingsTable& table) {
  return {read_mrc_settings(table), table.count("mrc-queue-pairs", "1", 1, most_queue_pairs)};
}

CasePlan MrcPair::plan(const Rig& rig, const Settings& /*settings*/, const Needs& needs) {
  const auto requester = mrc_nic(rig, requester_role);
  const auto responder = mrc_nic(rig, responder_role);
  const auto& declared = responder.config.mrc.value();
  const bool takes_trims =
      declared.capabilities.contains("trim-nack") && declared.dscp.contains("trimmed");
  if (needs.trimming && !takes_trims)
    throw Unsupported("it needs a responder that declares trim-nack and the DSCP 'trimmed'");
  if (needs.two_planes && requester.ports.size() < 2)
    throw Unsupported("it needs NICs with two planes");
  return {.traffic = "makes queue pairs through the agents, exchanges packets, and frees them",
          .devices = {requester.device.name, responder.device.name}};
}

MrcPair::MrcPair(Attempt& attempt, const Settings& given, const Needs& /*needs*/)
    : findings(attempt.findings),
      settings(given),
      attempt_(attempt),
      requester_(mrc_nic(attempt.rig, requester_role)),
      responder_(mrc_nic(attempt.rig, responder_role)),
      monitors_(monitors_for_lanes(attempt, monitor_setup(attempt, requester_, responder_),
                                   lanes_for(requester_, responder_, settings.queue_pairs))),
      inspector_(inspector_for(monitors_, responder_)),
      wire_(
          attempt, requester_.ports, responder_.ports,
          [this](auto frames) { inspector_.inspect(frames); }, monitors_.size()) {
  attempt.watch.patience = mrc_timeout(settings.timeout) / patiences_per_timeout;
  attempt.watch.cost_of_lost_frame = mrc_timeout(settings.timeout);
  attempt.note(requester_.description());
  attempt.note(responder_.description());
}

void MrcPair::warm_up() {
  connect({});
  run_transfer(nullptr);
  for (const auto& connection : connections_) {
    if (!connection.fault) continue;
    // The checker may have seen why the transfer failed. What it passed so far was not provoked.
    findings.raise_doubt("the case could not begin");
    conclude();
    throw Inconclusive("even with nothing impaired, " + connection.fault->text);
  }
}

void MrcPair::conclude() {
  MrcReadings shown;
  for (auto& monitor : monitors_) shown.adopt(monitor.mrc().readings());
  attempt_.note("On the points that MRC leaves ambiguous, the NICs show " + shown.text() + ".");
  for (auto& monitor : monitors_) monitor.conclude();
}

void MrcPair::connect_end(const NicSite& nic, const QpRoute& route, Psn first_psn) {
  const auto& declared = nic.config.mrc.value();
  const auto limits = common_limits(requester_.traits().mrc, responder_.traits().mrc);
  const auto mpr = allowed_mpr(MrcSettings().mpr, limits);
  const auto immediates = std::min(MrcSettings().immediates, limits.max_immediates);
  const MrcSettings queue_pair{.pmtu = pmtu,
                               .send_psn = first_psn.value(),
                               .receive_psn = first_psn.value(),
                               .timeout = settings.timeout,
                               .linear_retries = linear_retries,
                               .exponential_retries = exponential_retries,
                               .mpr = mpr,
                               .peer_mpr = mpr,
                               .immediates = immediates,
                               .peer_immediates = immediates,
                               .ev_profile = declared.ev_profile,
                               .cc_profile = declared.cc_profile};
  nic.host.connect_mrc(route, queue_pair, /*will_send=*/&nic == &requester_);
}

void MrcPair::connect(const ConnectOptions& options) {
  owned_.destroy_all();
  inspector_.dead_plane.reset();
  connections_.clear();
  while (connections_.size() < settings.queue_pairs) add_connection(options);
}

void MrcPair::add_connection(const ConnectOptions& options) {
  const auto first_psn = options.first_psn.value_or(Psn(attempt_.random()));
  // Each connection moves other data, so that a mix-up between two of them shows.
  PairConnection queue_pairs(owned_, requester_.host, responder_.host,
                             {.verb = Verb::write_immediate,
                              .count = messages,
                              .size = (packets_per_message - 1) * pmtu + options.last_packet_size,
                              .seed = static_cast<std::uint32_t>(connections_.size() + 1),
                              .most_transfers = options.most_transfers});
  const bool has_v6 =
      requester_.config.ip.contains(IpVersion::v6) && responder_.config.ip.contains(IpVersion::v6);
  const auto version = has_v6 ? IpVersion::v6 : IpVersion::v4;
  const auto& near = requester_.address(version);
  const auto& far = responder_.address(version);
  const auto near_qp = queue_pairs.requester().number;
  const auto far_qp = queue_pairs.responder().number;
  auto& seen = inspector_.watch({.requester = near_qp, .responder = far_qp});
  seen.log = {.connection = connections_.size(),
              .first_psn = first_psn,
              .delay = mrc_timeout(settings.timeout) / delays_per_timeout};
  seen.log.reserve(messages * packets_per_message);
  connections_.push_back({.queue_pairs = std::move(queue_pairs),
                          .seen = seen,
                          .ends = {mrc_end_of(near, near_qp), mrc_end_of(far, far_qp)}});
  connect_end(
      responder_,
      {.qp = far_qp, .remote_qp = near_qp, .address = far.text(), .remote_address = near.text()},
      first_psn);
  connect_end(
      requester_,
      {.qp = near_qp, .remote_qp = far_qp, .address = near.text(), .remote_address = far.text()},
      first_psn);
}

void MrcPair::run_transfer(Rule rule) {
  std::vector<Work> receives;
  std::vector<Work> requests;
  std::vector<PairConnection*> awaited;
  for (auto& [queue_pairs, seen, ends, fault] : connections_) {
    seen.log.clear();
    seen.log.first_index =
        static_cast<std::int32_t>(queue_pairs.first_message()) * packets_per_message;
    receives.push_back(queue_pairs.receives());
    requests.push_back(queue_pairs.requests());
    awaited.push_back(&queue_pairs);
  }
  const auto timeout = mrc_timeout(settings.timeout);
  inspector_.rule = rule;
  wire_.spread_during([&] {
    responder_.host.post(receives);
    requester_.host.post(requests);
    await_transfers(attempt_, awaited, settings.recovery_timeout + timeouts_for_retries * timeout);
  });
  inspector_.rule = nullptr;
  for (auto& connection : connections_) {
    connection.fault = connection.queue_pairs.fault();
    connection.queue_pairs.next_transfer();
  }
}

void MrcPair::require_true_sacks() {
  for (const auto& connection : connections_) {
    const auto& log = connection.seen.log;
    const auto false_sacks = find_false_sacks(log);
    for (const auto& finding : false_sacks)
      add(finding, log, finding.frames.front(), Basis::certain);
    if (!false_sacks.empty()) throw Abandoned();
  }
}

MrcPair::Logs MrcPair::transfer(const Requirement& at_stake, Rule rule) {
  run_transfer(rule);
  // A false SACK makes the requester go wrong too, so it is the one to report.
  require_true_sacks();
  Logs logs;
  logs.reserve(connections_.size());
  for (const auto& [queue_pairs, seen, ends, fault] : connections_) {
    logs.push_back(seen.log);
    if (!fault) continue;
    add({std::string(at_stake.id), breach_of(at_stake), whole_transfer, fault->text}, seen.log,
        seen.last_frame, fault->basis);
    throw Abandoned();
  }
  const auto is_unimpaired = [](const MrcWireLog& log) {
    return log.count(Impairment::none) == log.data.size();
  };
  if (rule != nullptr && std::ranges::all_of(logs, is_unimpaired))
    throw Inconclusive("the wire found no packet to impair");
  return logs;
}

void MrcPair::add(Finding finding, const MrcWireLog& log, std::size_t frame, Basis basis) {
  const auto& connection = connections_.at(log.connection);
  finding.frames = {frame};
  if (connections_.size() > 1)
    finding.observed = fmt::format("queue pair {}: {}", log.connection, finding.observed);
  monitors_.at(connection.seen.lane).add(std::move(finding), connection.ends, basis);
}

}  // namespace wireproof
