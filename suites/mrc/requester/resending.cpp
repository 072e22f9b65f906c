#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_requester.h"

namespace wireproof {
namespace {

constexpr std::int64_t lost_index = 5;

Duration gap_between(const MrcHeard& first, const MrcHeard& second) {
  return second.moment.time - first.moment.time;
}

/// The most by which such a gap may be off.
Duration gap_error(const ToRequester& qp, const MrcHeard& first, const MrcHeard& second) {
  return first.moment.slack + second.moment.slack + 2 * qp.t.site.port.timestamp_error;
}

std::size_t resends_in(const ToRequester& qp) {
  return std::ranges::count(qp.box.data, true, &MrcHeaders::retransmit);
}

void loss_is_resent_early(MrcDialogue& t) {
  ToRequester qp(t, timed(t));
  const auto timeout = mrc_timeout(qp.settings.timeout);
  qp.box.passes_in = [&](MrcDatagram& packet) {
    return !qp.is_packet(packet, lost_index) || qp.copies(lost_index).size() > 1;
  };
  qp.post_packets(96);
  const auto* again = qp.await_copy(lost_index, 2, 4 * timeout);
  qp.require(mrc::resend_is_marked, again != nullptr && again->retransmit, "a resend with rtx",
             again != nullptr ? describe(*again) : "no resend", again);
  qp.expect_done(mrc::resend_is_marked);
  const auto& first = *qp.copies(lost_index).front();
  const auto gap = gap_between(first, *again);
  t.context.result.metrics["loss-to-resend"] = {to_seconds(gap), "s",
                                                to_seconds(gap_error(qp, first, *again))};
  t.context.result.main_metrics = {"loss-to-resend"};
  qp.require(mrc::resends_early, gap - gap_error(qp, first, *again) < timeout * 3 / 4,
             "a resend well within the timeout of " + format_duration(timeout),
             "a resend after " + format_duration(gap), again);
}

void hole_is_resent_once(MrcDialogue& t) {
  ToRequester qp(t, timed(t));
  const auto timeout = mrc_timeout(qp.settings.timeout);
  std::optional<MrcDatagram> latest;
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (packet.is_data() && qp.index_of(packet) > lost_index) latest = packet;
    return !qp.is_packet(packet, lost_index);
  };
  qp.post_packets(96);
  const auto end = qp.await_copy(lost_index, 1)->moment.time + timeout * 3 / 4;
  for (; t.loop.now() < end; t.loop.sleep(timeout / 32)) {
    if (latest) qp.deliver(*latest);  // a duplicate draws the same SACK again
  }
  const auto copies = qp.copies(lost_index);
  const auto early =
      std::ranges::count_if(copies, [&](const MrcHeard* copy) { return copy->moment.time < end; }) -
      1;
  if (early == 0) throw Inconclusive("the SACKs drew no resend at all");
  qp.require(mrc::resends_once, early == 1, "one resend before the timeout",
             fmt::format("{} resends", early), copies.back());
}

void reordering_is_borne(MrcDialogue& t) {
  ToRequester qp(t, timed(t));
  std::optional<MrcDatagram> held;
  // Every eighth packet is overtaken by the next two, and each draws a SACK.
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (!packet.is_data()) return true;
    const bool is_awaited = std::exchange(packet.ack_request, true);
    if (!held && !is_awaited && qp.index_of(packet) % 8 == 0) {
      held = packet;
      return false;
    }
    if (held && (is_awaited || packet.psn - held->psn > 2))
      qp.deliver(std::exchange(held, {}).value());
    return true;
  };
  qp.post_packets(256);
  qp.finish(4 * mrc_timeout(qp.settings.timeout));
  const auto share =
      static_cast<double>(resends_in(qp)) / static_cast<double>(qp.highest_index() + 1);
  const auto observed = format_quantity(100 * share, "%") + " of the packets were resent";
  t.context.result.metrics["needless-resends"] = {static_cast<double>(resends_in(qp)), "packets"};
  const auto& limit = t.settings.max_needless_resends;
  if (!limit) return qp.add(mrc::bears_reordering, Verdict::skip, no_limit, observed);
  qp.require(mrc::bears_reordering, share <= *limit,
             "at most " + format_quantity(100 * *limit, "%"), observed);
}

void sacked_packets_stay_sent(MrcDialogue& t) {
  constexpr std::int64_t last = 31;
  ToRequester qp(t, timed(t));
  const auto timeout = mrc_timeout(qp.settings.timeout);
  qp.box.passes_in = [&](MrcDatagram& packet) {
    packet.ack_request = true;
    return !qp.is_packet(packet, lost_index);
  };
  qp.post_packets(last + 1);
  const auto sacked = qp.await_copy(last, 1)->moment.time + timeout / 2;
  t.loop.sleep(timeout * 5 / 2);
  const auto needless = std::ranges::find_if(qp.box.data, [&](const MrcHeard& packet) {
    return packet.moment.time > sacked && qp.index_of(packet) != lost_index &&
           qp.index_of(packet) != last;
  });
  const bool spared = needless == qp.box.data.end();
  qp.require(mrc::spares_sacked, spared, "resends of the missing packet alone",
             spared ? "so it was" : describe(*needless) + " came long after its SACK",
             spared ? nullptr : &*needless);
}

/// Each gap is like the one before it, until they begin to double, after the linear retries.
void judge_gaps(ToRequester& qp, const std::vector<const MrcHeard*>& copies) {
  std::vector<std::string> texts;
  bool doubling = false;
  bool right = true;
  for (std::size_t i = 1; i < copies.size(); ++i) {
    const auto gap = gap_between(*copies[i - 1], *copies[i]);
    texts.push_back(format_duration(gap));
    if (i == 1) continue;
    const auto ratio = to_seconds(gap) / to_seconds(gap_between(*copies[i - 2], *copies[i - 1]));
    right = right && (ratio < 1.45 ? ratio > 0.55 && !doubling
                                   : ratio < 3 && i > qp.settings.linear_retries);
    doubling = ratio >= 1.45;
  }
  if (right && qp.settings.exponential_retries > 1) qp.t.infer(Disputed::back_off, !doubling);
  qp.require(mrc::backs_off, right, "gaps that are flat, and then double",
             fmt::format("gaps of {}", fmt::join(texts, ", ")));
}

void silence_uses_up_the_retries(MrcDialogue& t) {
  ToRequester qp(t, t.has_host() ? with_retries(timed(t), 2, 3) : timed(t));
  const auto [linear, exponential] =
      std::pair(qp.settings.linear_retries, qp.settings.exponential_retries);
  t.need(linear + exponential > 0 && exponential <= 5,
         "with some retries, and at most 5 exponential ones");
  const auto timeout = mrc_timeout(qp.settings.timeout);
  qp.box.passes_in = [](MrcDatagram& packet) { return !packet.is_data(); };
  qp.post_packets(1);
  const auto* second = qp.await_copy(0, 2, 4 * timeout);
  qp.require(mrc::backs_off, second != nullptr, "a resend",
             "no resend within " + format_duration(4 * timeout));
  const auto gap = gap_between(qp.box.data.front(), *second);
  qp.require(mrc::waits_for_timeout, gap + gap_error(qp, qp.box.data.front(), *second) >= timeout,
             "at least " + format_duration(timeout), "a resend after " + format_duration(gap),
             second);
  const std::size_t due = 1 + linear + exponential;
  qp.await_copy(0, due + 1, 2 * gap * (linear + (4 << exponential)));
  const auto copies = qp.copies(0);
  qp.require(mrc::backs_off, copies.size() == due, fmt::format("{} transmissions", due),
             fmt::format("{} transmissions", copies.size()));
  judge_gaps(qp, copies);
  if (t.has_host()) qp.expect_completion(Status::retry_exceeded, mrc::backs_off);
}

/// With the shortest timeout, 25 doublings take about a minute.
void endless_retries_never_end(MrcDialogue& t) {
  constexpr std::size_t enough = endless_retries + 3;
  ToRequester qp(t, with_retries({.settings = {.timeout = 0}}, 0, endless_retries));
  qp.box.passes_in = [&](MrcDatagram& packet) {
    return !packet.is_data() || qp.box.data.size() >= enough;
  };
  qp.post_packets(1);
  t.loop.ask_until([&] { return qp.box.data.size() >= enough || !qp.completions().empty(); }, 10min,
                   100ms);
  qp.require(mrc::retries_for_ever, qp.box.data.size() >= enough,
             fmt::format("at least {} transmissions", enough),
             fmt::format("{} transmissions", qp.box.data.size()));
  qp.expect_done(mrc::retries_for_ever);
}

void nack_draws_a_resend(MrcDialogue& t) {
  using enum NackReason;
  for (const auto reason :
       {trimmed, trimmed_last_hop, no_bitmap, no_buffer, no_resource, beyond_window}) {
    t.part(fmt::format("NACK {:#04x}", static_cast<unsigned>(reason)), [&] {
      ToRequester qp(t);
      qp.box.passes_in = [&](MrcDatagram& packet) {
        const bool is_first = packet.is_data() && qp.box.data.size() == 1;
        if (is_first) qp.send_nack(packet, reason);
        return !is_first;
      };
      qp.post_packets(1);
      const auto* again = qp.await_copy(0, 2);
      const auto& first = qp.box.data.front();
      const bool is_prompt =
          again != nullptr && gap_between(first, *again) < mrc_timeout(qp.settings.timeout) * 3 / 4;
      const auto breach =
          reason == trimmed || reason == trimmed_last_hop ? Verdict::fail : Verdict::warn;
      qp.add(mrc::nack_draws_resend, is_prompt ? Verdict::pass : breach,
             "a resend before the timeout",
             is_prompt ? describe(*again) : "no resend before the timeout");
      if (!is_prompt || t.config.entropies.size() == 1) return;
      const bool elsewhere = again->source_port != first.source_port ||
                             again->ip.flow_label != first.ip.flow_label ||
                             again->plane != first.plane;
      qp.require(
          mrc::resends_elsewhere, elsewhere, "another entropy value",
          fmt::format("the source port {}, and then {}", first.source_port, again->source_port),
          again);
    });
  }
}

void nacks_use_up_the_retries(MrcDialogue& t) {
  constexpr std::size_t most_nacks = 64;
  t.need(t.has_host(), "with an agent");
  ToRequester qp(t, with_retries({}, 2, 1));
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (packet.is_data() && qp.box.data.size() < most_nacks)
      qp.send_nack(packet, NackReason::trimmed);
    return !packet.is_data();
  };
  qp.post_packets(1);
  if (qp.await_copy(0, 2) == nullptr) throw Inconclusive("a NACK drew no resend");
  t.pause();
  qp.require(mrc::nacks_use_retries, qp.box.data.size() == 4, "4 transmissions",
             fmt::format("{} transmissions", qp.box.data.size()));
  qp.expect_completion(Status::retry_exceeded, mrc::nacks_use_retries);
}

void nack_undoes_the_back_off(MrcDialogue& t) {
  ToRequester qp(t, with_retries(timed(t), 0, 6));
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (packet.is_data() && qp.box.data.size() == 3) qp.send_nack(packet, NackReason::trimmed);
    return !packet.is_data();
  };
  qp.post_packets(1);
  if (qp.await_copy(0, 5, 40 * mrc_timeout(qp.settings.timeout)) == nullptr)
    throw Inconclusive("the NIC did not send its packet five times");
  const auto& copies = qp.box.data;
  const auto [first, last] =
      std::pair(gap_between(copies[0], copies[1]), gap_between(copies[3], copies[4]));
  qp.require(mrc::nack_resets_timer, last - gap_error(qp, copies[3], copies[4]) < first * 3 / 2,
             "a gap like the first, of " + format_duration(first),
             "a gap of " + format_duration(last), &copies[4]);
}

}  // namespace

MrcCases mrc_resending_cases() {
  using namespace mrc;
  return {{"mrc/requester/loss",
           "A loss that SACKs show is resent early, as it was",
           {resend_is_marked, resends_early},
           loss_is_resent_early},
          {"mrc/requester/lasting-hole",
           "The same hole draws one resend",
           {resends_once},
           hole_is_resent_once},
          {"mrc/requester/reordering",
           "Slight reordering draws few resends",
           {bears_reordering},
           reordering_is_borne},
          {"mrc/requester/selective",
           "What was SACKed is not resent",
           {spares_sacked},
           sacked_packets_stay_sent},
          {"mrc/requester/silence",
           "In silence it waits, backs off, and gives up",
           {waits_for_timeout, backs_off},
           silence_uses_up_the_retries},
          {"mrc/requester/endless-retries",
           "With endless retries it outlasts a long silence",
           {retries_for_ever},
           endless_retries_never_end},
          {"mrc/requester/nacks",
           "Each retriable NACK draws a resend on another path",
           {nack_draws_resend, resends_elsewhere},
           nack_draws_a_resend},
          {"mrc/requester/nack-retries",
           "NACKs use up the retries",
           {nacks_use_retries},
           nacks_use_up_the_retries},
          {"mrc/requester/nack-timer",
           "After a NACK the timeout starts over",
           {nack_resets_timer},
           nack_undoes_the_back_off}};
}

}  // namespace wireproof
