#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_responder.h"

namespace wireproof {
namespace {

/// The first packet of a message, so that nothing but the change draws an answer.
void expect_sack_on(MrcDialogue& t, const Requirement& rule, const char* expected,
                    void (*change)(MrcDatagram&), bool (*is_right)(const MrcHeard&)) {
  ToResponder qp(t);
  auto packet = qp.message(0, 2, 0).front();
  change(packet);
  const auto replies = qp.exchange({packet});
  const auto* sack = replies.last(MrcOpcode::sack);
  qp.require(rule, sack != nullptr && is_right(*sack), expected, replies.text(), sack);
}

void mark_draws_a_sack(MrcDialogue& t) {
  expect_sack_on(
      t, mrc::sacks_marks, "a SACK with m = 1",
      [](MrcDatagram& packet) { packet.ip.ecn = Ecn::ce; },
      [](const MrcHeard& sack) { return sack.mark == PathMark::skip_once; });
}

void resend_draws_a_sack(MrcDialogue& t) {
  expect_sack_on(
      t, mrc::sacks_resends, "a SACK with rtx",
      [](MrcDatagram& packet) { packet.retransmit = true; },
      [](const MrcHeard& sack) { return sack.retransmit; });
}

void stream_draws_sacks(MrcDialogue& t) {
  ToResponder qp(t);
  auto packets = qp.message(0, std::min(101U, qp.shape.memory / qp.settings.pmtu), 0);
  packets.pop_back();
  const auto each = std::max(qp.settings.pmtu, 1024U);
  const std::size_t sacks =
      std::ranges::count(qp.offer(packets), MrcOpcode::sack, &MrcHeaders::opcode);
  const auto observed = fmt::format("{} packets drew {} SACKs", packets.size(), sacks);
  const auto due =
      t.config.sack_threshold ? packets.size() / (*t.config.sack_threshold / each + 1) : 0;
  if (due == 0 && sacks == 0)
    return qp.add(mrc::sacks_streams, Verdict::skip,
                  "a declared sack-threshold that the stream passes", observed);
  qp.require(mrc::sacks_streams, sacks + 1 >= due && sacks != 0,
             fmt::format("at least {} SACKs", std::max<std::size_t>(due, 2) - 1), observed);
}

void filled_hole_draws_a_sack(MrcDialogue& t) {
  ToResponder qp(t);
  qp.exchange({qp.write(1)});
  const auto replies = qp.exchange({without_ar(qp.write(0))});
  const auto* sack = replies.last(MrcOpcode::sack);
  qp.require(mrc::sacks_filled_hole, sack != nullptr && sack->cack == qp.psn(1),
             fmt::format("a SACK with cack {}", qp.psn(1).value()), replies.text());
}

void expect_state(ToResponder& qp, const MrcHeard& sack, std::int64_t cack,
                  const std::set<std::int64_t>& above) {
  qp.require(mrc::cack_stops_at_hole, sack.cack == qp.psn(cack),
             fmt::format("cack {}", qp.psn(cack).value()), describe(sack), &sack);
  const auto bits = qp.t.readings().bitmap(sack.bitmap);
  for (std::size_t bit = 0; bit < sack_bits; ++bit) {
    const std::int64_t index = sack.bitmap_base() + bit - qp.psn(0);
    const bool is_set = (bits >> bit & 1) != 0;
    if (index <= cack || is_set == above.contains(index)) continue;
    qp.require(
        mrc::true_bitmap, false,
        fmt::format("the bit of PSN {} to be {}", qp.psn(index).value(), is_set ? "clear" : "set"),
        describe(sack), &sack);
  }
  qp.require(mrc::true_bitmap, true, "a bit for each arrival, and no other", describe(sack));
  qp.require(mrc::counts_out_of_order, sack.out_of_order == above.size(),
             fmt::format("an ooo_count of {}", above.size()), describe(sack), &sack);
}

/// One packet at a time, since a NIC with several ports may take packets in any order.
void sacks_tell_the_truth(MrcDialogue& t) {
  ToResponder qp(t);
  std::int64_t cack = -1;
  std::set<std::int64_t> above;
  std::uint32_t bytes = 0;
  for (const std::int64_t index : {2, 0, 5, 6, 63, 70, 1, 4, 3}) {
    const auto packet = qp.write(index, index == 70 ? qp.settings.pmtu : 40 + 3 * (index % 8));
    const auto sack = qp.sack_for({packet});
    for (above.insert(index); above.contains(cack + 1);) above.erase(++cack);
    expect_state(qp, sack, cack, above);
    bytes += nominal_size(packet.true_udp_length());
    const auto units = (bytes + received_bytes_unit - 1) / received_bytes_unit;
    qp.require(mrc::counts_bytes, sack.received_bytes == units,
               fmt::format("a rcvd_bytes of {}", units),
               fmt::format("a rcvd_bytes of {}", sack.received_bytes), &sack);
  }
  auto duplicate = qp.write(70, qp.settings.pmtu);
  duplicate.retransmit = true;
  t.infer(
      Disputed::counts_duplicates,
      qp.sack_for({duplicate}).received_bytes * received_bytes_unit >= bytes + qp.settings.pmtu);
}

void entropy_is_echoed(MrcDialogue& t) {
  for (const auto version : t.versions()) {
    t.part(fmt::format("IPv{}", static_cast<unsigned>(version)), [&] {
      ToResponder qp(t, {.ip = version});
      for (const std::int64_t index : {0, 1, 2, 3}) {
        auto packet = qp.write(index);
        packet.source_port = static_cast<std::uint16_t>(0xc000 | t.context.random());
        if (version == IpVersion::v6) packet.ip.flow_label = (t.context.random() & 0xfffff) | 1;
        const auto sack = qp.sack_for({packet});
        const auto wanted = t.readings().entropy(packet.source_port, packet.ip.flow_label);
        qp.require(mrc::echoes_entropy, sack.entropy == wanted,
                   fmt::format("the entropy {:#010x}", wanted),
                   fmt::format("the entropy {:#010x}", sack.entropy), &sack);
      }
    });
  }
}

MrcDatagram stamped(MrcDatagram packet, std::uint16_t timestamp, bool private_unit) {
  packet.has_timestamp = true;
  packet.timestamp = timestamp;
  packet.private_unit = private_unit;
  packet.timestamp_type = 1;
  return packet;
}

void timestamp_is_echoed(MrcDialogue& t) {
  ToResponder qp(t);
  for (const std::int64_t index : {0, 1}) {
    const auto sack = qp.sack_for({stamped(qp.write(index), 0x4567, index == 1)});
    if (sack.timestamp == 0) throw Unsupported("the NIC sends no timestamps, which it may");
    qp.require(mrc::echoes_timestamp, sack.timestamp == 0x4567, "the timestamp 0x4567",
               fmt::format("the timestamp {:#x}", sack.timestamp), &sack);
  }
}

void service_time_is_reported(MrcDialogue& t) {
  t.need(t.offers("service-time"), "that declares service-time");
  ToResponder qp(t, {.settings = {.service_time = true}});
  const std::vector packets{stamped(qp.write(0), 0x4567, false), qp.write(1),
                            stamped(qp.write(2), 0x4567, true)};
  for (const auto& packet : packets) {
    const auto sent = t.loop.now();
    const auto sack = qp.sack_for({packet});
    const auto most = packet.private_unit ? 0 : (sack.moment.time - sent) / timestamp_unit + 1;
    if (most > INT16_MAX / 8)
      throw Inconclusive("the round trip is too long for a timestamp to show");
    const auto change = std::abs(static_cast<std::int16_t>(sack.timestamp - packet.timestamp));
    qp.require(mrc::reports_service_time, change <= most,
               fmt::format("a timestamp within {} of {:#x}", most, packet.timestamp),
               fmt::format("the timestamp {:#x}", sack.timestamp), &sack);
  }
}

void window_is_stated(MrcDialogue& t) {
  t.part("without dynamic MPR", [&] {
    ToResponder qp(t);
    const auto sack = qp.sack_for({qp.write(0)});
    t.infer(Disputed::static_mpr, sack.mpr != 0);
    qp.require(mrc::states_window, sack.mpr == 0 || sack.mpr == qp.settings.mpr,
               "an mpr of 0, or the static one", fmt::format("an mpr of {}", sack.mpr), &sack);
  });
  t.part("with dynamic MPR", [&] {
    t.need(t.offers("dynamic-mpr"), "that declares dynamic-mpr");
    ToResponder qp(t, {.settings = {.dynamic_mpr = true}});
    for (const auto& sack : {qp.sack_for({qp.write(0)}), qp.sack_for({qp.write(2)}), qp.state()}) {
      qp.require(mrc::states_window, sack.mpr != 0, "an mpr in every SACK",
                 fmt::format("an mpr of {}", sack.mpr), &sack);
    }
  });
}

void no_penalty_is_asked(MrcDialogue& t) {
  t.need(!t.offers("flow-control"), "whose flow control is off");
  ToResponder qp(t);
  auto packets = qp.message(0, std::min(100U, qp.shape.memory / qp.settings.pmtu), 0);
  packets.back().ack_request = true;
  const auto replies = qp.exchange(packets);
  if (replies.last(MrcOpcode::sack) == nullptr) throw Inconclusive("a burst drew no SACK");
  const auto& worst = *std::ranges::max_element(replies, {}, &MrcHeaders::window_penalty);
  qp.require(mrc::no_penalty, worst.window_penalty == 0, "a rcv_cwnd_pen of 0",
             fmt::format("a rcv_cwnd_pen of {}", worst.window_penalty), &worst);
}

}  // namespace

MrcCases mrc_sack_cases() {
  using namespace mrc;
  return {{"mrc/responder/sack-on-mark",
           "A CE mark draws a SACK that says so",
           {sacks_marks},
           mark_draws_a_sack},
          {"mrc/responder/sack-on-resend",
           "A resend draws a SACK that says so",
           {sacks_resends},
           resend_draws_a_sack},
          {"mrc/responder/sack-on-bytes",
           "A stream draws SACKs unasked",
           {sacks_streams},
           stream_draws_sacks},
          {"mrc/responder/sack-on-filled-hole",
           "AR is honoured again once all before it is in",
           {sacks_filled_hole},
           filled_hole_draws_a_sack},
          {"mrc/responder/sack-contents",
           "cack, the bitmap and the counts follow what has arrived",
           {cack_stops_at_hole, true_bitmap, counts_out_of_order, counts_bytes},
           sacks_tell_the_truth},
          {"mrc/responder/entropy",
           "A SACK echoes the entropy of its trigger",
           {echoes_entropy},
           entropy_is_echoed},
          {"mrc/responder/timestamp",
           "A SACK echoes a timestamp",
           {echoes_timestamp},
           timestamp_is_echoed},
          {"mrc/responder/service-time",
           "A SACK reports the service time",
           {reports_service_time},
           service_time_is_reported},
          {"mrc/responder/mpr",
           "A SACK states the window where that is dynamic",
           {states_window},
           window_is_stated},
          {"mrc/responder/no-flow-control",
           "Without flow control, no penalty is asked",
           {no_penalty},
           no_penalty_is_asked}};
}

}  // namespace wireproof
