#include "engine/wire/roce/transfer_run.h"

#include <fmt/core.h>

#include <numeric>

#include "harness/spec/roce.h"

namespace wireproof {
namespace {

std::vector<ImpairmentRule> rules_for(const TransferScenario& scenario, TransferRun::Kind kind) {
  if (kind == TransferRun::Kind::clean) return {};
  return scenario.impairments;
}

}  // namespace

TransferRun::TransferRun(Attempt& attempt, const TransferScenario& scenario, const RoceNics& nics,
                         Kind kind)
    : attempt_(attempt),
      scenario_(scenario),
      nics_(nics),
      kind_(kind),
      rules_(rules_for(scenario, kind)),
      inspector_(nics.monitors, rules_, static_cast<std::uint32_t>(attempt.random())),
      wire_(
          attempt, {&nics.requester.port}, {&nics.responder.port},
          [this](auto frames) { inspector_.inspect(frames); }, nics.monitors.size()) {}

void TransferRun::connect(std::uint32_t transfer_number, std::uint32_t index) {
  const auto& transfer = scenario_.transfers[transfer_number];
  const auto& [requester, responder, monitors] = nics_;
  const bool has_v4 =
      requester.config.ip.contains(IpVersion::v4) && responder.config.ip.contains(IpVersion::v4);
  const auto version = transfer.ip.value_or(has_v4 ? IpVersion::v4 : IpVersion::v6);
  const auto& near = requester.address(version);
  const auto& far = responder.address(version);

  // Each connection moves other data, so that a mix-up between two of them shows.
  const PairMessages messages{.verb = transfer.verb,
                              .count = transfer.messages,
                              .size = transfer.size,
                              .receive_size = transfer.size,
                              .seed = static_cast<std::uint32_t>(connections_.size() + 1)};
  PairConnection queue_pairs(owned_, requester.host, responder.host, messages);
  const auto near_qp = queue_pairs.requester().number;
  const auto far_qp = queue_pairs.responder().number;
  const WatchedConnection::Plan plan{
      .transfer = transfer_number,
      .index = index,
      .requests = {near, far, far_qp},
      .requester_qp = near_qp,
      .pmtu = transfer.settings.pmtu,
      .first_psn = Psn(attempt_.random()),
      .psns = transfer.psns(),
      .timestamp_error = requester.port.timestamp_error + responder.port.timestamp_error};
  connections_.push_back({.queue_pairs = std::move(queue_pairs), .seen = inspector_.watch(plan)});

  auto settings = transfer.settings;
  settings.send_psn = plan.first_psn.value();
  settings.receive_psn = plan.first_psn.value();
  if (scenario_.needs_congestion_control)
    settings.traffic_class |= static_cast<unsigned>(Ecn::ect0);
  responder.host.connect(
      {.qp = far_qp, .remote_qp = near_qp, .address = far.text(), .remote_address = near.text()},
      settings);
  requester.host.connect(
      {.qp = near_qp, .remote_qp = far_qp, .address = near.text(), .remote_address = far.text()},
      settings);
}

void TransferRun::post_work() {
  std::vector<Work> requests;
  requests.reserve(connections_.size());
  std::map<Duration, std::vector<Work>> receives;  // The key is how late they are to be posted.
  for (const auto& connection : connections_) {
    const auto& transfer = transfer_of(connection);
    requests.push_back(connection.queue_pairs.requests());
    const auto after = kind_ == Kind::impaired ? transfer.receive_after : Duration();
    if (needs_receive(transfer.verb)) receives[after].push_back(connection.queue_pairs.receives());
  }
  if (const auto in_time = receives.extract(Duration()))
    nics_.responder.host.post(in_time.mapped());
  nics_.requester.host.post(requests);
  const auto posted = attempt_.loop.now();
  for (const auto& [after, work] : receives) {
    attempt_.loop.sleep_until(posted + after);
    nics_.responder.host.post(work);
  }
}

bool TransferRun::check_delivery() {
  for (const auto& connection : connections_) {
    const auto fault = connection.queue_pairs.fault();
    if (!fault) continue;
    const auto& seen = connection.seen;
    Finding finding{
        std::string(roce::delivers.id), Verdict::fail, whole_transfer,
        fmt::format("transfer {}, queue pair {}{}: {}", seen.plan.transfer, seen.plan.index,
                    kind_ == Kind::clean ? ", without impairments" : "", fault->text)};
    finding.frames = {seen.last_frame};
    inspector_.monitor_of(seen).add(std::move(finding), seen.ends, fault->basis);
    return false;
  }
  return true;
}

void TransferRun::require_hits() const {
  const auto counts = inspector_.counts();
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const auto& rule = rules_[index];
    if (counts.applied[index] != 0) continue;
    const bool chose_packets = counts.chosen[index] != 0;
    if (chose_packets && rule.action == Impairment::mark)
      throw Inconclusive("the packets to mark at " + rule.where + " are not ECN-capable");
    if (chose_packets && rule.action == Impairment::clear_mig_req)
      throw Unsupported("it needs a NIC that sets MigReq");
    throw Inconclusive("the impairment at " + rule.where + " hit no packet");
  }
}

std::uint64_t TransferRun::pauses_in_port_counters() const {
  return attempt_.rig.port(nics_.requester.port).pause_counts().frames +
         attempt_.rig.port(nics_.responder.port).pause_counts().frames;
}

bool TransferRun::run() {
  const auto pauses_before = pauses_in_port_counters();
  for (std::uint32_t number = 0; number < scenario_.transfers.size(); ++number) {
    const auto& transfer = scenario_.transfers[number];
    if (kind_ == Kind::clean && scenario_.bystanders_alone && !transfer.bystander) continue;
    for (std::uint32_t index = 0; index < transfer.queue_pairs; ++index) connect(number, index);
  }
  std::vector<PairConnection*> awaited;
  awaited.reserve(connections_.size());
  for (auto& connection : connections_) awaited.push_back(&connection.queue_pairs);

  const auto before = attempt_.watch.budget();
  wire_.spread_during([&] {
    post_work();
    await_transfers(attempt_, awaited, scenario_.deadline);
  });
  budget_ = attempt_.watch.since(before);
  counted_pauses_ = pauses_in_port_counters() - pauses_before;
  // Go-back-N wastes all that is sent in one round trip after each gap, and the tester's delay in
  // both directions makes that round trip longer.
  budget_.lost_time += 2 * budget_.longest_delay * inspector_.counts().gaps;

  if (inspector_.counts().first_request == never)
    throw Inconclusive("no request crossed the wire: check the cabling, VLAN and addresses");
  if (!check_delivery()) return false;
  require_hits();
  owned_.destroy_all();
  return true;
}

std::string TransferRun::summary() const {
  const auto applied = inspector_.counts().applied;
  std::uint64_t messages = 0;
  for (const auto& connection : connections_) messages += transfer_of(connection).messages;
  return fmt::format(
      "{} messages on {} queue pairs completed with the right data, with {} packets impaired",
      messages, connections_.size(), std::reduce(applied.begin(), applied.end()));
}

LossTimes TransferRun::loss_times() const {
  LossTimes times;
  for (const auto& connection : connections_) times.merge(connection.seen.timer.times());
  return times;
}

const TransferRun::Connection* TransferRun::slowest(TransferGroup group) const {
  const Connection* last = nullptr;
  for (const auto& connection : connections_) {
    if (transfer_of(connection).bystander != (group == TransferGroup::bystanders)) continue;
    if (last == nullptr || connection.seen.last_response > last->seen.last_response)
      last = &connection;
  }
  return last;
}

Estimate TransferRun::duration(TransferGroup group) const {
  const auto* last = slowest(group);
  if (last == nullptr || last->seen.last_response == Time::min()) return {};
  const auto seconds = to_seconds(last->seen.last_response - inspector_.counts().first_request);
  // The tester may have seen the first request late, which makes the time seem shorter.
  return {.value = seconds, .low = seconds, .high = seconds + to_seconds(budget_.longest_delay)};
}

WireCitation TransferRun::cite_slowest(TransferGroup group) const {
  const auto* last = slowest(group);
  if (last == nullptr) return {};
  const auto& seen = last->seen;
  auto& trail = inspector_.monitor_of(seen).roce().trail();
  return {seen.last_frame, trail.around(seen.last_frame, seen.ends)};
}

}  // namespace wireproof
