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

bool leaves_gap(Impairment action) {
  return action == Impairment::drop || action == Impairment::corrupt ||
         action == Impairment::delay || action == Impairment::reorder;
}

}  // namespace

TransferRun::TransferRun(Attempt& attempt, const TransferScenario& scenario, const RoceNics& nics,
                         Kind kind)
    : attempt_(attempt),
      scenario_(scenario),
      nics_(nics),
      kind_(kind),
      impairments_(rules_for(scenario, kind), static_cast<std::uint32_t>(attempt.random())),
      applied_(impairments_.rules().size()),
      wire_(attempt, {&nics.requester.port}, {&nics.responder.port},
            [this](WireFrame& frame) { inspect(frame); }) {}

void TransferRun::connect(std::uint32_t transfer_number, std::uint32_t index) {
  const auto& transfer = scenario_.transfers[transfer_number];
  const auto& [requester, responder, monitor] = nics_;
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
  auto& connection = connections_.emplace_back(Connection{
      .queue_pairs = PairConnection(owned_, requester.host, responder.host, messages),
      .transfer = transfer_number,
      .index = index,
      .first_psn = Psn(attempt_.random()),
      .timer = LossTimer(requester.port.timestamp_error + responder.port.timestamp_error)});
  const auto near_qp = connection.queue_pairs.requester().number;
  const auto far_qp = connection.queue_pairs.responder().number;
  by_destination_[{WireSide::near, far_qp}] = &connection;
  by_destination_[{WireSide::far, near_qp}] = &connection;
  connection.ends = monitor.roce().declare({near, far, far_qp}, near_qp, transfer.settings.pmtu);

  auto settings = transfer.settings;
  settings.send_psn = connection.first_psn.value();
  settings.receive_psn = connection.first_psn.value();
  if (scenario_.needs_congestion_control)
    settings.traffic_class |= static_cast<unsigned>(Ecn::ect0);
  responder.host.connect(
      {.qp = far_qp, .remote_qp = near_qp, .address = far.text(), .remote_address = near.text()},
      settings);
  requester.host.connect(
      {.qp = near_qp, .remote_qp = far_qp, .address = near.text(), .remote_address = far.text()},
      settings);
}

void TransferRun::inspect(WireFrame& frame) {
  const auto view = decode_roce_frame(frame.arrived.bytes);
  if (!view) return;
  const auto& headers = view->headers;
  const auto found = by_destination_.find({frame.from, headers.bth.destination_qp});
  if (found == by_destination_.end()) return;
  auto& connection = *found->second;
  // The checker judges the sender, so it sees the frame as it arrived.
  connection.last_frame = nics_.monitor.record(frame.arrived.bytes, frame.arrived.time);

  const bool is_request = frame.from == WireSide::near && headers.kind().is_request();
  const bool is_response = frame.from == WireSide::far && headers.kind().is_response();
  if (!is_request && !is_response) return;
  frame.flow = headers.bth.destination_qp;
  impair(frame, headers, connection);

  const auto action = frame.treatment().action;
  const bool is_lost = action == Impairment::drop || action == Impairment::corrupt;
  connection.timer.add(headers, frame.arrived, is_lost);
  if (is_request) first_request_ = std::min(first_request_, frame.arrived.time);
  if (is_response && !is_lost) connection.last_response = frame.arrived.time;
}

void TransferRun::impair(WireFrame& frame, const RoceHeaders& headers,
                         const Connection& connection) {
  const auto psn = static_cast<std::uint32_t>(headers.psn() - connection.first_psn);
  if (psn >= transfer_of(connection).psns()) return;
  const auto hit = impairments_.choose({.transfer = connection.transfer,
                                        .queue_pair = connection.index,
                                        .response = frame.from == WireSide::far,
                                        .psn = psn});
  if (!hit) return;
  const auto& rule = impairments_.rules()[*hit];
  const bool duplicates = rule.action == Impairment::duplicate;
  const Treatment treatment{.action = rule.action,
                            .delay = duplicates ? Duration() : rule.delay,
                            .trailer_size = icrc_size + headers.bth.pad_count};
  if (!frame.impair(treatment)) return;
  ++applied_[*hit];
  if (leaves_gap(rule.action)) ++gaps_;
  nics_.monitor.remark(remark_for(rule.action));
  if (!duplicates) return;
  // The other NIC answers the copy too, so the checker must know of it.
  nics_.monitor.record(frame.arrived.bytes, frame.arrived.time);
  nics_.monitor.remark("the wire's copy");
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
    Finding finding{
        std::string(roce::delivers.id), Verdict::fail, whole_transfer,
        fmt::format("transfer {}, queue pair {}{}: {}", connection.transfer, connection.index,
                    kind_ == Kind::clean ? ", without impairments" : "", fault->text)};
    finding.frames = {connection.last_frame};
    nics_.monitor.add(std::move(finding), connection.ends, fault->basis);
    return false;
  }
  return true;
}

void TransferRun::require_hits() const {
  for (std::size_t index = 0; index < applied_.size(); ++index) {
    const auto& rule = impairments_.rules()[index];
    if (applied_[index] != 0) continue;
    const bool chose_packets = impairments_.hits()[index] != 0;
    if (chose_packets && rule.action == Impairment::mark)
      throw Inconclusive("the packets to mark at " + rule.where + " are not ECN-capable");
    if (chose_packets && rule.action == Impairment::clear_mig_req)
      throw Unsupported("it needs a NIC that sets MigReq");
    throw Inconclusive("the impairment at " + rule.where + " hit no packet");
  }
}

bool TransferRun::run() {
  for (std::uint32_t number = 0; number < scenario_.transfers.size(); ++number) {
    const auto& transfer = scenario_.transfers[number];
    if (kind_ == Kind::clean && scenario_.bystanders_alone && !transfer.bystander) continue;
    for (std::uint32_t index = 0; index < transfer.queue_pairs; ++index) connect(number, index);
  }
  std::vector<PairConnection*> awaited;
  awaited.reserve(connections_.size());
  for (auto& connection : connections_) awaited.push_back(&connection.queue_pairs);

  const auto before = attempt_.watch.budget();
  post_work();
  await_transfers(attempt_, awaited, scenario_.deadline);
  budget_ = attempt_.watch.since(before);
  // Go-back-N wastes all that is sent in one round trip after each gap, and the tester's delay in
  // both directions makes that round trip longer.
  budget_.lost_time += 2 * budget_.longest_delay * gaps_;

  if (first_request_ == never)
    throw Inconclusive("no request crossed the wire: check the cabling, VLAN and addresses");
  if (!check_delivery()) return false;
  require_hits();
  owned_.destroy_all();
  return true;
}

std::string TransferRun::summary() const {
  std::uint64_t messages = 0;
  for (const auto& connection : connections_) messages += transfer_of(connection).messages;
  return fmt::format(
      "{} messages on {} queue pairs completed with the right data, with {} packets impaired",
      messages, connections_.size(), std::reduce(applied_.begin(), applied_.end()));
}

LossTimes TransferRun::loss_times() const {
  LossTimes times;
  for (const auto& connection : connections_) times.merge(connection.timer.times());
  return times;
}

const TransferRun::Connection* TransferRun::slowest(TransferGroup group) const {
  const Connection* last = nullptr;
  for (const auto& connection : connections_) {
    if (transfer_of(connection).bystander != (group == TransferGroup::bystanders)) continue;
    if (last == nullptr || connection.last_response > last->last_response) last = &connection;
  }
  return last;
}

Estimate TransferRun::duration(TransferGroup group) const {
  const auto* last = slowest(group);
  if (last == nullptr || last->last_response == Time::min()) return {};
  const auto seconds = to_seconds(last->last_response - first_request_);
  // The tester may have seen the first request late, which makes the time seem shorter.
  return {.value = seconds, .low = seconds, .high = seconds + to_seconds(budget_.longest_delay)};
}

WireCitation TransferRun::cite_slowest(TransferGroup group) const {
  const auto* last = slowest(group);
  if (last == nullptr) return {};
  return {last->last_frame, nics_.monitor.roce().trail().around(last->last_frame, last->ends)};
}

}  // namespace wireproof
