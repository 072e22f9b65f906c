#include "engine/dialogue/roce/counter_watch.h"
#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

constexpr int events = 3;

void need_counter(Dialogue& t, std::initializer_list<const char*> wanted) {
  const auto named = [&](const char* event) { return t.nic().config.counters.contains(event); };
  t.need(std::ranges::any_of(wanted, named), "whose counters the testbed names");
  t.need(!t.nic().config.selective_repeat, "without selective repeat");
}

void responder_counters(Dialogue& t) {
  need_counter(t, {"sequence-naks-sent", "duplicates"});
  auto& qp = t.connect_to_responder();
  const CounterWatch naks(t, "sequence-naks-sent");
  const CounterWatch duplicates(t, "duplicates");
  for (int i = 0; i < events; ++i) {
    qp.send(WriteOnly{.psn = qp.psn(i + 1)});
    qp.expect(Nak{.psn = qp.psn(i)}, gap_nak);
    for (int copy = 0; copy < 2; ++copy) {
      qp.send(WriteOnly{.psn = qp.psn(i)});
      qp.expect(Ack{qp.psn(i)}, acknowledges);
    }
  }
  naks.expect_rise(qp, events, counters);
  duplicates.expect_rise(qp, events, counters);
}

void requester_counters(Dialogue& t) {
  need_counter(t, {"sequence-naks-received", "implied-naks"});
  t.part("sequence NAKs", [&] {
    auto& qp = t.connect_to_requester();
    const CounterWatch naks(t, "sequence-naks-received");
    for (std::uint32_t i = 0; i < events; ++i) {
      qp.post({Verb::write, 3 * qp.pmtu()});
      expect_requests(qp, 3 * i, 3, psn_order);
      qp.send(Nak{psn_sequence_error, qp.nic_psn(3 * i + 1), i});
      const auto last = qp.nic_psn(3 * i + 2);
      for (int left = 3; left > 0; --left) {
        const auto is_request = [](const RocePacket& heard) { return heard.kind().is_request(); };
        if (qp.expect({"a resend", is_request}, go_back_n).psn() == last) break;
      }
      qp.send(Ack{last, i + 1});
    }
    naks.expect_rise(qp, events, counters);
  });
  if (!t.nic().config.counters.contains("implied-naks")) return;
  t.part("implied NAKs", [&] {
    auto& qp = t.connect_to_requester();
    const CounterWatch implied(t, "implied-naks");
    t.nic().host.post({qp.aimed({Verb::read}), qp.aimed({})});
    expect_requests(qp, 0, 2, psn_order);
    qp.send(Ack{qp.nic_psn(1), 2});
    implied.expect_rise(qp, 1, counters);
  });
}

}  // namespace

DialogueCases counter_cases() {
  return {{"roce/responder/counters",
           "Counters of gaps and duplicates",
           {counters},
           responder_counters},
          {"roce/requester/counters", "Counters of NAKs", {counters}, requester_counters}};
}

}  // namespace wireproof
