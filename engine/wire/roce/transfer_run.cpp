#include "engine/wire/roce/transfer_run.h"

#include <fmt/core.h>

#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr Duration poll_period = 2ms;

/// Each queue pair moves other data, so that a mix-up shows.
std::uint32_t seed_of(const WireConnection& connection) {
  return 1 + connection.transfer * 1024 + connection.index;
}

/// A wire that holds a frame for longer than this uses up the NIC's retries.
Duration patience_of(const Transfer& transfer) {
  const auto exponent = transfer.settings.timeout;
  return exponent == 0 ? Duration::max() : transport_timeout(exponent);
}

std::string fault_in(const std::vector<Completion>& done, const Transfer& transfer,
                     const char* queue) {
  for (std::uint32_t i = 0; i < done.size(); ++i) {
    const auto& each = done[i];
    if (each.status != Status::success)
      return fmt::format("{} {} ended with: {}", queue, i, name(each.status));
    if (each.index != i) return fmt::format("{} {} completed in place of {}", queue, each.index, i);
    const auto immediate = has_immediate(transfer.verb) ? i + 1 : 0;
    if (each.receive && (each.size != transfer.size || each.immediate != immediate)) {
      return fmt::format("receive {} has {} bytes and the immediate {}", i, each.size,
                         each.immediate);
    }
  }
  if (done.size() == transfer.messages) return "";
  return fmt::format("{} of {} {}s completed", done.size(), transfer.messages, queue);
}

}  // namespace

TransferRun::TransferRun(CaseContext& context, const TransferScenario& scenario,
                         const NicSite& from, const NicSite& to, Witness& witness, bool impaired)
    : context_(context),
      scenario_(scenario),
      from_(from),
      to_(to),
      witness_(witness),
      impaired_(impaired),
      wire_(context, from, to, witness,
            {impaired ? scenario.impairments : std::vector<ImpairmentRule>(),
             static_cast<std::uint32_t>(context.random())}),
      attended_(context.rig.loop->attend(wire_)) {}

void TransferRun::connect(std::uint32_t number, std::uint32_t index) {
  const auto& transfer = scenario_.transfers[number];
  const bool has_v4 =
      from_.config.ip.contains(IpVersion::v4) && to_.config.ip.contains(IpVersion::v4);
  const auto version = transfer.ip.value_or(has_v4 ? IpVersion::v4 : IpVersion::v6);
  const auto& near = from_.address(version);
  const auto& far = to_.address(version);
  auto& wire = pairs_
                   .emplace_back(Pair{
                       {.transfer = number,
                        .index = index,
                        .first_psn = Psn(context_.random()),
                        .psns = transfer.psns(),
                        .timer = LossTimer(from_.port.timestamp_error + to_.port.timestamp_error)}})
                   .wire;
  const bool reads = transfer.verb == Verb::read;
  const auto seed = is_atomic(transfer.verb) ? 0 : seed_of(wire);
  wire.requester =
      owned_.create(from_.host, {transfer.bytes(), reads ? 0 : seed, transfer.messages});
  wire.responder = owned_.create(to_.host, {transfer.bytes(), reads ? seed : 0, transfer.messages});
  wire_.add(wire);
  wire.ends = witness_.checker().declare({near, far, wire.responder.number}, wire.requester.number,
                                         transfer.settings.pmtu);
  auto settings = transfer.settings;
  settings.send_psn = settings.receive_psn = wire.first_psn.value();
  if (scenario_.needs_congestion_control)
    settings.traffic_class |= static_cast<unsigned>(Ecn::ect0);
  to_.host.connect({wire.responder.number, wire.requester.number, far.text(), near.text()},
                   settings);
  from_.host.connect({wire.requester.number, wire.responder.number, near.text(), far.text()},
                     settings);
}

void TransferRun::post_receives(Duration after) {
  std::vector<Work> receives;
  for (const auto& pair : pairs_) {
    const auto& transfer = transfer_of(pair);
    if (!needs_receive(transfer.verb) || (impaired_ ? transfer.receive_after : 0s) != after)
      continue;
    receives.push_back(
        {Verb::receive, transfer.size, transfer.messages, 0, pair.wire.responder.number});
  }
  if (!receives.empty()) to_.host.post(receives);
}

void TransferRun::start() {
  post_receives(0s);
  std::vector<Work> work;
  std::set<Duration> later;
  for (const auto& pair : pairs_) {
    const auto& transfer = transfer_of(pair);
    work.push_back({transfer.verb, transfer.size, transfer.messages, 0, pair.wire.requester.number,
                    pair.wire.responder.address, pair.wire.responder.r_key});
    if (impaired_ && transfer.receive_after > 0s) later.insert(transfer.receive_after);
  }
  from_.host.post(work);
  const auto posted = context_.rig.loop->now();
  for (const auto after : later) {
    context_.rig.loop->sleep_until(posted + after);
    post_receives(after);
  }
}

bool TransferRun::finished(Pair& pair) const {
  const auto& transfer = transfer_of(pair);
  const auto gather = [&](Nic& host, std::uint32_t qp, std::vector<Completion>& done) {
    if (done.size() >= transfer.messages) return true;
    for (const auto& each : host.poll(qp)) done.push_back(each);
    return done.size() >= transfer.messages;
  };
  if (!gather(from_.host, pair.wire.requester.number, pair.sent)) return false;
  const bool failed = pair.sent.back().status != Status::success;
  return failed || !needs_receive(transfer.verb) ||
         gather(to_.host, pair.wire.responder.number, pair.received);
}

std::string TransferRun::fault_of(const Pair& pair) const {
  const auto& transfer = transfer_of(pair);
  if (auto fault = fault_in(pair.sent, transfer, "work request"); !fault.empty()) return fault;
  if (needs_receive(transfer.verb)) {
    if (auto fault = fault_in(pair.received, transfer, "receive"); !fault.empty()) return fault;
  }
  if (is_atomic(transfer.verb)) {  // NICs differ in the byte order of the word
    const auto word = load<std::uint64_t>(to_.host.read({pair.wire.responder.number, 0, 8}), 0);
    const auto count = std::min(word, __builtin_bswap64(word));
    if (word == transfer.messages || __builtin_bswap64(word) == transfer.messages) return "";
    return fmt::format("{} atomics counted the word up to {}", transfer.messages, count);
  }
  const bool reads = transfer.verb == Verb::read;
  const auto qp = reads ? pair.wire.requester.number : pair.wire.responder.number;
  const auto right =
      (reads ? from_ : to_).host.compare({qp, 0, transfer.bytes()}, seed_of(pair.wire));
  return right == transfer.bytes() ? "" : fmt::format("the data is wrong from byte {}", right);
}

void TransferRun::require_hits() const {
  const auto& hits = wire_.impairments().hits();
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const auto& place = scenario_.impairment_places[i];
    if (hits[i] == 0) throw Inconclusive("the impairment at " + place + " hit no packet");
    const auto action = scenario_.impairments[i].action;
    if (action == Impairment::mark && figures().altered == 0) {
      throw Inconclusive("the packets to mark at " + place + " are not ECN-capable");
    }
    if (action == Impairment::clear_mig_req && figures().altered == 0) {
      throw Unsupported("it needs a NIC that sets MigReq");
    }
  }
}

bool TransferRun::run() {
  for (std::uint32_t number = 0; number < scenario_.transfers.size(); ++number) {
    const auto& transfer = scenario_.transfers[number];
    if (!impaired_ && scenario_.bystanders_alone && !transfer.bystander) continue;
    for (std::uint32_t index = 0; index < transfer.queue_pairs; ++index) connect(number, index);
  }
  start();
  const auto all_finished = [&] {
    return std::ranges::all_of(pairs_, [&](Pair& pair) { return finished(pair); });
  };
  if (!context_.rig.loop->ask_until(all_finished, scenario_.deadline, poll_period)) {
    for (auto& pair : pairs_) finished(pair);
  }
  if (figures().first_request == never) {
    throw Inconclusive("no request crossed the wire: check the cabling, VLAN and addresses");
  }
  Finding finding{std::string(roce::delivers.id), Verdict::pass,
                  "every message complete once and in order, with its data",
                  fmt::format("all were, on {} queue pairs", pairs_.size())};
  for (const auto& pair : pairs_) {
    const auto fault = fault_of(pair);
    if (fault.empty()) continue;
    finding.verdict = Verdict::fail;
    finding.observed =
        fmt::format("transfer {}, queue pair {}{}: {}", pair.wire.transfer, pair.wire.index,
                    impaired_ ? "" : ", without impairments", fault);
    finding.frames = {pair.wire.last_frame};
    if (const auto held = figures().longest_delay; held > patience_of(transfer_of(pair))) {
      finding.leave_undecided("the tester held a frame for " + format_duration(held));
    }
    witness_.add(finding, pair.wire.ends);
    return false;
  }
  require_hits();
  witness_.add(finding);
  owned_.destroy_all();
  return true;
}

LossTimes TransferRun::loss_times() const {
  LossTimes times;
  for (const auto& pair : pairs_) times.merge(pair.wire.timer.times());
  // The packet that shows a loss and the NAK both cross the wire, whose delay is not the NIC's.
  for (auto* time : {&times.loss_to_nak, &times.nak_to_resend, &times.recovery}) {
    if (*time) (*time)->low = std::max((*time)->low - 2 * to_seconds(figures().longest_delay), 0.0);
  }
  return times;
}

const TransferRun::Pair* TransferRun::slowest(bool bystanders) const {
  const Pair* last = nullptr;
  for (const auto& pair : pairs_) {
    if (transfer_of(pair).bystander != bystanders) continue;
    if (last == nullptr || pair.wire.last_response > last->wire.last_response) last = &pair;
  }
  return last;
}

Estimate TransferRun::duration(bool bystanders) const {
  const auto* last = slowest(bystanders);
  if (last == nullptr || last->wire.last_response == Time::min()) return {};
  const auto seconds = to_seconds(last->wire.last_response - figures().first_request);
  return {seconds, std::max(seconds - to_seconds(figures().busy), 0.0),
          seconds + to_seconds(figures().longest_delay)};
}

void TransferRun::add(Finding finding, bool bystanders) {
  const auto* last = slowest(bystanders);
  if (last != nullptr && finding.verdict > Verdict::pass) finding.frames = {last->wire.last_frame};
  witness_.add(std::move(finding), last != nullptr ? last->wire.ends : Ends{});
}

}  // namespace wireproof
