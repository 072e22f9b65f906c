#include <fmt/core.h>

#include <utility>

#include "checkers/roce/rule_context.h"
#include "harness/base/count_text.h"
#include "harness/base/units.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr Duration shortest_usual_timeout = 30ms;
constexpr unsigned largest_retry_count = 7;
/// IBTA C9-132: this rnr_retry means that the requester never gives up.
constexpr unsigned endless_rnr_retry = 7;
/// A resend within this time of a sequence NAK may be the answer to it.
constexpr Duration time_to_resend = 1s;

/// Returns by how much a capture's timestamps may misstate an interval.
Duration tolerance(Duration interval) { return interval / 20 + 20us; }

/// IBTA C9-128, -130, -132: the requester waits as long as an RNR NAK asks, and retries at most
/// rnr_retry times. `interval` is the time since the request was last sent.
void check_rnr_retry(RuleContext& context, const ObservedRocePacket& packet,
                     const Exchange::Nak& nak, Duration interval) {
  auto& exchange = *packet.flow.exchange;
  const auto wait = rnr_wait(nak.aeth.code());
  const auto waited = packet.time - nak.time;
  const bool early = waited < wait - tolerance(wait) - context.facts.clock_error;
  // One early resend may be the timer's, for a NAK lost past the tap, or answer a sequence NAK.
  const bool other_cause =
      interval > shortest_usual_timeout ||
      (exchange.last_sequence_nak && packet.time - *exchange.last_sequence_nak < time_to_resend);
  const bool certain = std::exchange(exchange.rnr_retry_was_early, early) || !other_cause;
  if (waited >= wait || wait > 10 * tolerance(wait)) {
    packet.check(roce::rnr_waits, !early, [&] {
      return RoceFault{.what = fmt::format("came {} after an RNR NAK that asked for {}",
                                           format_duration(waited), format_duration(wait)),
                       .earlier_frame = nak.frame,
                       .certain = certain};
    });
  }
  const auto limit = context.facts.rnr_retry;
  if (!limit) {
    context.book.skip(roce::rnr_limit, "judging this rule needs the setting 'rnr-retry'");
    return;
  }
  if (*limit == endless_rnr_retry) {
    context.book.skip(roce::rnr_limit, "an rnr-retry of 7 has no limit");
    return;
  }
  const auto count = packet.flow.exchange->rnr_naks;
  packet.check(roce::rnr_limit, count <= *limit, [&] {
    return RoceFault{
        fmt::format("follows {}, with an rnr_retry of {}", count_text(count, "RNR NAK"), *limit)};
  });
}

/// IBTA C9-139 to -141: an unanswered request is resent after one to four timeouts.
void check_timer(RuleContext& context, const ObservedRocePacket& packet, Duration interval) {
  const auto exponent = context.facts.timeout;
  if (!exponent) {
    context.book.skip(roce::timeout, "judging this rule needs the setting 'timeout'");
    return;
  }
  const auto least = transport_timeout(*exponent);
  const bool within = *exponent != 0 && interval >= least - tolerance(least) &&
                      interval <= latest_expiry * least + tolerance(least);
  packet.check(roce::timeout, within, [&] {
    // A NAK or a resend that the capture missed, or a NIC's own floor, would look the same.
    return RoceFault{
        .what = fmt::format("was resent after {}, with a timeout of {}", format_duration(interval),
                            *exponent == 0 ? "never" : format_duration(least)),
        .certain = false};
  });
}

/// IBTA C9-142, -143: an unanswered request is resent at most retry_cnt times.
void check_attempts(RuleContext& context, const ObservedRocePacket& packet, Duration interval) {
  const auto& flow = packet.flow;
  const auto& attempts = flow.exchange->attempts;
  const char* why_not = nullptr;
  if (flow.exchange->may_meet_rnr && flow.peer == nullptr) {
    why_not = "the responses, which may be RNR NAKs, are not in the capture";
  } else if (context.facts.adaptive_retransmission || attempts.longest / 4 > attempts.shortest) {
    why_not = "the retransmission is adaptive";
  }
  if (why_not != nullptr) {
    context.book.skip(roce::timeout, why_not);
    context.book.skip(roce::retry_limit, why_not);
    return;
  }
  // Only from the second resend on is it known that the timer ran from the transmission before.
  if (attempts.count > 2) check_timer(context, packet, interval);
  const auto limit = context.facts.retry_count.value_or(largest_retry_count);
  if (!context.facts.retry_count && attempts.count <= limit + 1) {
    context.book.skip(roce::retry_limit, "judging this rule needs the setting 'retry-count'");
    return;
  }
  packet.check(roce::retry_limit, attempts.count <= limit + 1, [&] {
    return RoceFault{
        .what = fmt::format("was sent {} times without an answer, where a retry_cnt of {} "
                            "allows {}",
                            attempts.count, limit, limit + 1),
        .certain = !flow.exchange->may_meet_rnr};
  });
}

}  // namespace

void check_rewind(RuleContext& context, const ObservedRocePacket& packet,
                  const SeenRequest* first) {
  auto& exchange = *packet.flow.exchange;
  auto& attempts = exchange.attempts;
  const bool again = attempts.count != 0 && attempts.psn == packet.psn();
  if (!again && first == nullptr) return;  // It may only have been overtaken.
  const auto interval = packet.time - (again ? attempts.last : first->time);
  auto& nak = exchange.nak;
  const bool waiting = nak && !nak->answered && nak->aeth.is_rnr();
  if (waiting && packet.psn() != nak->psn) return;
  const bool asked = nak && !nak->answered && packet.psn() - nak->psn <= 0;
  if (interval < mirror_window && (!asked || (waiting && rnr_wait(nak->aeth.code()) > copy_window)))
    return;
  if (!exchange.recovering && first != nullptr) exchange.recovering = {packet.psn(), first->time};
  if (!again) attempts = {.psn = packet.psn(), .count = 1};
  ++attempts.count;
  attempts.last = packet.time;
  if (asked) {
    nak->answered = true;
    ++context.recovery.resends_after_nak;
    if (waiting && !context.facts.live) check_rnr_retry(context, packet, *nak, interval);
    if (waiting) return;
    auto& longest = context.recovery.longest_nak_to_resend;
    longest = std::max(longest.value_or(0s), packet.time - nak->time);
    return;
  }
  ++context.recovery.resends_unasked;
  if (again) {
    attempts.shortest = std::min(attempts.shortest, interval);
    attempts.longest = std::max(attempts.longest, interval);
  }
  if (!context.facts.live) check_attempts(context, packet, interval);
}

}  // namespace wireproof
