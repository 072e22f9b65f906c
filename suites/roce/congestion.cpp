#include <fmt/core.h>

#include "engine/dialogue/roce/counter_watch.h"
#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

void need_congestion_control(Dialogue& t) {
  t.need(t.nic().config.congestion_control, "that declares congestion-control");
}

void send_write(Connection& qp, std::int64_t index, Ecn ecn) {
  auto path = qp.path();
  path.ip.ecn = ecn;
  qp.send_frame(
      encode_roce_frame(path, qp.packet(WriteOnly{.psn = qp.psn(index), .ack_req = false})));
}

void mark_draws_cnp(Dialogue& t) {
  need_congestion_control(t);
  auto& qp = t.connect_to_responder();
  send_write(qp, 0, Ecn::ce);
  const bool came =
      t.loop().run_for([&] { return !qp.cnps().empty(); }, t.settings().reply_timeout);
  qp.require(sends_cnps, came, "a CNP to the sender's queue pair", came ? "a CNP" : "none");
  const auto key = qp.cnps()[0].bth.p_key;
  qp.require(sends_cnps, key == 0xffff, "the marked packet's P_Key", fmt::format("{:#x}", key));
}

void cnps_are_paced(Dialogue& t) {
  need_congestion_control(t);
  constexpr int packets = 200;
  const auto gap = t.nic().config.cnp_gap;
  auto& qp = t.connect_to_responder();
  const CounterWatch counter(t, "cnps-sent");
  for (int i = 0; i < packets / 4; ++i) send_write(qp, i, Ecn::ect0);
  t.loop().sleep(t.settings().quiet_time);
  qp.require(cnp_pacing, qp.cnps().empty(), "no CNP without a mark",
             fmt::format("{} CNPs", qp.cnps().size()));

  // Marks come four times as often as CNPs may. If the tester is slower, fewer CNPs are due.
  const auto step = gap.value_or(50us) / 4;
  const auto start = t.loop().now();
  std::size_t least = 0;
  auto counted = start - 1s;
  for (int i = 0; i < packets; ++i) {
    t.loop().sleep_until(start + i * step);
    send_write(qp, packets / 4 + i, Ecn::ce);
    if (t.loop().now() < counted + 8 * step) continue;
    counted = t.loop().now();
    ++least;
  }
  const auto span = t.loop().now() - start + t.timestamp_error();
  t.loop().sleep(t.settings().quiet_time);
  const auto count = qp.cnps().size();
  t.measure("cnps", {static_cast<double>(count), "packets"});
  counter.expect_rise(qp, count, cnp_pacing);
  if (!gap) return;
  const auto most = static_cast<std::size_t>(span / *gap) + 2;
  qp.require(cnp_pacing, count >= least && count <= most,
             fmt::format("{} to {} CNPs, for a gap of {}", least, most, format_duration(*gap)),
             fmt::format("{} CNPs", count));
}

/// Two queue pairs that send a burst each at once, small enough for the tester's ring.
class TwoSenders {
 public:
  explicit TwoSenders(Dialogue& t) : t_(t), pairs_{&connect(), &connect()} {}

  Connection& first() { return *pairs_[0]; }

  /// The seconds that each one's burst takes. If `congested`, the first gets a CNP every 50 µs.
  std::array<Estimate, 2> send(bool congested) {
    for (auto* qp : pairs_) qp->mailbox().requests.clear();
    const Work burst{Verb::write, packets * pmtu};
    Cnps cnps(*this);
    const auto attended = congested ? t_.loop().attend(cnps) : nullptr;
    t_.nic().host.post({pairs_[0]->aimed(burst), pairs_[1]->aimed(burst)});
    std::array<Estimate, 2> times;
    for (std::size_t i = 0; i < 2; ++i) {
      pairs_[i]->expect_completion(Status::success, delivers, 10s);
      const auto& requests = pairs_[i]->mailbox().requests;
      if (requests.size() < packets) throw Inconclusive("the tester did not see a whole burst");
      const auto& from = requests.front().second;
      const auto& to = requests.back().second;
      const auto seen = to.time - from.time;
      times.at(i) = {to_seconds(seen), to_seconds(seen - to.slack), to_seconds(seen + from.slack)};
    }
    return times;
  }

  std::uint64_t cnps_sent = 0;

 private:
  static constexpr std::uint32_t packets = 512;
  static constexpr std::uint32_t pmtu = 1024;

  class Cnps final : public Task {
   public:
    explicit Cnps(TwoSenders& senders) : senders_(senders) {}
    Time poll() override {
      const auto now = senders_.t_.loop().now();
      auto& qp = senders_.first();
      if (qp.mailbox().requests.size() >= packets) return never;
      if (now < next_) return next_;
      const RocePacket cnp{{.bth = {.opcode = Opcode::cnp}}, Buffer(cnp_body_size)};
      senders_.t_.link().queue(encode_roce_frame(qp.path(), qp.packet(cnp)));
      ++senders_.cnps_sent;
      return next_ = now + 50us;
    }

   private:
    TwoSenders& senders_;
    Time next_;
  };

  Connection& connect() {
    ConnectionOptions options{.shape = {.memory = packets * pmtu}};
    options.settings.traffic_class = 26 << 2 | 2;
    auto& qp = t_.connect_to_requester(options);
    qp.hand_to_peer();
    return qp;
  }

  Dialogue& t_;
  std::array<Connection*, 2> pairs_;
};

/// How many times as long a burst took as before.
Estimate ratio(const Estimate& time, const Estimate& before) {
  return {time.value / before.value, time.low / before.high,
          time.high / std::max(before.low, 1e-9)};
}

void judge_ratio(Connection& qp, const Requirement& rule, Verdict verdict,
                 const std::string& expected, const Estimate& times) {
  Finding finding{std::string(rule.id), verdict == Verdict::fail ? breach_of(rule) : verdict,
                  expected,
                  fmt::format("it took {:.2f} to {:.2f} times as long", times.low, times.high)};
  if (verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
  qp.add(finding);
}

void cnps_slow_one_queue_pair(Dialogue& t) {
  need_congestion_control(t);
  constexpr double slower = 1.5;
  TwoSenders senders(t);
  auto& qp = senders.first();
  const auto before = senders.send(false);
  const CounterWatch counter(t, "cnps-received");
  const auto during = senders.send(true);
  const auto slowed = ratio(during[0], before[0]);
  t.measure("rate-under-cnps", {100 / slowed.value, "%"});
  judge_ratio(qp, slows_down, slowed.at_least(slower),
              "a burst that takes 1.5 times as long, or more", slowed);
  if (ratio(during[1], before[1]).at_most(slower) == Verdict::fail) {
    qp.add({std::string(slows_down.id), Verdict::warn, "the other queue pair not slowed",
            "it slowed too"});
  }
  if (slowed.at_least(slower) != Verdict::pass) return;
  const auto stopped = t.loop().now();
  Estimate after;
  const auto recovered = [&] {
    after = ratio(senders.send(false)[0], before[0]);
    return after.at_most(slower) == Verdict::pass;
  };
  if (t.loop().ask_until(recovered, t.settings().reply_timeout, 10ms)) {
    t.measure("rate-recovery", {to_seconds(t.loop().now() - stopped), "s"});
  }
  judge_ratio(qp, speeds_up, after.at_most(slower),
              "the old rate within " + format_duration(t.settings().reply_timeout), after);
  counter.expect_rise(qp, senders.cnps_sent, counters);
}

std::string nic_without_congestion_control(const Testbed& testbed) {
  for (const auto& device : testbed.devices) {
    if (device.nic && !device.nic->congestion_control) return device.name;
  }
  throw Unsupported("it needs a NIC without congestion-control");
}

void sends_not_ect(Dialogue& t) {
  auto& qp = t.connect_to_requester(marked_options(t.path({}).ip.version()));
  qp.post({});
  const auto request = expect_requests(qp, 0, 1, psn_order)[0];
  qp.send(WriteOnly{.psn = qp.psn(0)});
  for (const auto& heard : {request, qp.expect(Ack{qp.psn(0)}, acknowledges)}) {
    qp.require(not_ect, heard.ip.ecn == Ecn::not_ect, "ECN 00",
               fmt::format("ECN {:02b}", static_cast<unsigned>(heard.ip.ecn)));
  }
}

}  // namespace

DialogueCases congestion_cases() {
  return {{"roce/responder/cnp", "A CE mark draws a CNP", {sends_cnps}, mark_draws_cnp},
          {"roce/responder/cnp-pacing",
           "CNPs without marks, and with marks on all",
           {cnp_pacing},
           cnps_are_paced},
          {"roce/requester/cnp-reaction",
           "CNPs for one of two queue pairs, and their end",
           {slows_down, speeds_up, counters},
           cnps_slow_one_queue_pair},
          {"roce/requester/not-ect",
           "The ECN bits of a NIC without congestion control",
           {not_ect},
           sends_not_ect,
           nic_without_congestion_control}};
}

}  // namespace wireproof
