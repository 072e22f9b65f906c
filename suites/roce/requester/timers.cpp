#include <fmt/core.h>

#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

Connection& connect_with(Dialogue& t, std::uint32_t exponent, std::uint32_t retries = 6,
                         std::uint32_t rnr_retries = 7) {
  ConnectionOptions options;
  options.settings.timeout = exponent;
  options.settings.retry_count = retries;
  options.settings.rnr_retry = rnr_retries;
  return t.connect_to_requester(options);
}

/// From a timer's start, which lay between `earliest` and `latest`, to the packet that it caused.
Estimate time_until(const Dialogue& t, const Heard& heard, Time earliest, Time latest) {
  const auto& [frame, seen, slack] = heard.moment;
  return {to_seconds(seen - latest), to_seconds(seen - slack - latest - t.timestamp_error()),
          to_seconds(seen - earliest)};
}

/// A timer fails only if it is outside its window by more than the uncertainty. Otherwise it
/// passes if that is under a tenth of the window, or it is inside whatever the uncertainty.
Verdict judge_timer(const Estimate& time, double least, double most) {
  if (time.high < least || time.low > most) return Verdict::fail;
  const bool certain = time.low >= least && time.high <= most;
  const auto window = std::isinf(most) ? least : most - least;
  return certain || time.uncertainty() < window / 10 ? Verdict::pass : Verdict::inconclusive;
}

void judge_timeout(Dialogue& t, Connection& qp, const Estimate& time, Duration least) {
  t.measure("timeout", metric(time, "s"));
  // A NIC's timer may tick coarsely, and start a little before its packet leaves.
  const auto early = to_seconds(least - std::min(t.timestamp_error(), least / 10));
  Finding finding{
      std::string(timeout.id), judge_timer(time, early, 4 * to_seconds(least)),
      fmt::format("a resend after {} to {}", format_duration(least), format_duration(4 * least)),
      "a resend after " + metric(time, "s").text()};
  if (finding.verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
  qp.add(finding);
}

void resends_on_timeout(Dialogue& t) {
  t.need(!t.nic().config.adaptive_retransmission, "without adaptive retransmission");
  const auto exponent = t.settings().timeout;
  const auto least = transport_timeout(t.nic().timeout(exponent));
  t.part("no response at all", [&] {
    auto& qp = connect_with(t, exponent);
    const auto posted = qp.post({});
    const auto first = expect_requests(qp, 0, 1, psn_order)[0];
    const auto again = qp.expect(packet_with(first.bth.opcode, first.psn()), timeout, 4 * least);
    judge_timeout(t, qp, time_until(t, again, posted, first.moment.time), least);
  });
  t.part("the last packet is lost", [&] {
    auto& qp = connect_with(t, exponent);
    const auto posted = qp.post({.count = 2});
    expect_requests(qp, 0, 2, psn_order);
    t.loop().sleep_until(posted + least / 3);  // so that a timer which is not restarted shows
    const auto ack = qp.send(Ack{qp.nic_psn(0), 1});
    if (t.loop().now() > posted + 2 * least / 3) throw Inconclusive("the tester's ACK was late");
    const auto again =
        qp.expect(packet_with(Opcode::write_only, qp.nic_psn(1)), timeout, 4 * least);
    judge_timeout(t, qp, time_until(t, again, ack.time, ack.time), least);
  });
  t.part("the timer is off", [&] {
    auto& qp = connect_with(t, 0);
    qp.post({});
    expect_requests(qp, 0, 1, psn_order);
    qp.expect_silence(timeout, 5 * least);
  });
}

void gives_up(Dialogue& t) {
  t.need(!t.nic().config.adaptive_retransmission, "without adaptive retransmission");
  const auto exponent = t.settings().timeout - 2;
  const auto longest = 4 * transport_timeout(t.nic().timeout(exponent));
  for (const std::uint32_t retries : {2, 7}) {
    t.part(fmt::format("retry count {}", retries), [&] {
      auto& qp = connect_with(t, exponent, retries);
      qp.post({});
      expect_requests(qp, 0, 1, psn_order);
      std::uint32_t sent = 1;
      while (sent <= retries + 1 && qp.receive(longest + t.settings().reply_timeout)) ++sent;
      // The wording allows one transmission fewer.
      qp.require(retry_limit, sent >= retries && sent <= retries + 1,
                 fmt::format("{} or {} transmissions", retries, retries + 1),
                 fmt::format("{}{} transmissions", sent > retries + 1 ? "at least " : "", sent));
      qp.expect_completion(Status::retry_exceeded, retry_limit);
    });
  }
}

void waits_after_rnr(Dialogue& t, unsigned code, std::uint32_t exponent) {
  const auto wait = rnr_wait(code);
  auto& qp = connect_with(t, exponent);
  const auto posted = qp.post({Verb::send});
  const auto first = expect_requests(qp, 0, 1, psn_order)[0];
  const auto nak = qp.send(Nak{static_cast<std::uint8_t>(rnr_nak | code), first.psn()});
  if (t.loop().now() > posted + transport_timeout(exponent) / 2) {
    throw Inconclusive("the tester's RNR NAK was late");
  }
  const auto again = qp.expect(packet_with(first.bth.opcode, first.psn()), rnr_waits, 4 * wait);
  const auto time = time_until(t, again, nak.time, nak.time);
  const auto verdict = judge_timer(time, to_seconds(wait), INFINITY);
  // A wait that is too short to time here says nothing, and the longer ones are judged.
  if (verdict == Verdict::inconclusive && wait < 20 * t.timestamp_error() + 1ms) return;
  t.measure(fmt::format("rnr-wait-{}", code), metric(time, "s"));
  Finding finding{std::string(rnr_waits.id), verdict,
                  "a resend after at least " + format_duration(wait),
                  "a resend after " + metric(time, "s").text()};
  if (verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
  qp.add(finding);
}

void rnr_wait_codes(Dialogue& t) {
  for (const unsigned code : {0, 25, 14, 1}) {
    t.part(fmt::format("wait code {}", code), [&] { waits_after_rnr(t, code, 22); });
  }
  t.part("a wait longer than the timeout", [&] { waits_after_rnr(t, 0, 16); });
}

void gives_up_after_rnr(Dialogue& t) {
  constexpr std::uint32_t many = 12;
  for (const std::uint32_t retries : {2, 7}) {
    t.part(fmt::format("RNR retry count {}", retries), [&] {
      auto& qp = connect_with(t, 22, 6, retries);
      qp.post({Verb::send});
      std::uint32_t sent = 0;
      while (sent < many && qp.receive(t.settings().reply_timeout)) {
        ++sent < many ? qp.send(Nak{rnr_nak | 14, qp.nic_psn(0)}) : qp.send(Ack{qp.nic_psn(0), 1});
      }
      const bool endless = retries == 7;
      qp.require(rnr_limit, endless ? sent == many : sent >= retries && sent <= retries + 1,
                 endless ? "no end to the retries"
                         : fmt::format("{} or {} transmissions", retries, retries + 1),
                 fmt::format("{}{} transmissions", sent == many ? "at least " : "", sent));
      qp.expect_completion(endless ? Status::success : Status::rnr_retry_exceeded, rnr_limit);
    });
  }
}

}  // namespace

DialogueCases requester_timer_cases() {
  return {{"roce/requester/timeout", "The transport timer", {timeout}, resends_on_timeout},
          {"roce/requester/retry-limit", "Everything is lost", {retry_limit}, gives_up},
          {"roce/requester/rnr-wait", "The wait after an RNR NAK", {rnr_waits}, rnr_wait_codes},
          {"roce/requester/rnr-limit", "RNR NAKs without end", {rnr_limit}, gives_up_after_rnr}};
}

}  // namespace wireproof
