#include <fmt/core.h>

#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

void expect_msn(Connection& qp, const Heard& heard, std::uint32_t count) {
  qp.require(msn, heard.aeth.msn == count, fmt::format("MSN {}", count),
             fmt::format("MSN {}", heard.aeth.msn));
}

void mixed_messages(Dialogue& t) {
  auto& qp = t.connect_to_responder();
  const auto pmtu = qp.pmtu();
  qp.post({.verb = Verb::receive, .size = 64, .count = 2, .offset = 8192});
  qp.send(WriteOnly{.psn = qp.psn(0)});
  expect_msn(qp, qp.expect(Ack{qp.psn(0)}, acknowledges), 1);
  qp.send(Request{Opcode::write_first, qp.psn(1), pmtu, 0, 2 * pmtu + 1, 1, false});
  qp.send(Request{.opcode = Opcode::write_middle, .psn = qp.psn(2), .size = pmtu, .fill = 1});
  expect_msn(qp, qp.expect(Ack{qp.psn(2)}, acknowledges), 1);
  qp.send(Request{.opcode = Opcode::write_last, .psn = qp.psn(3), .size = 1, .fill = 1});
  expect_msn(qp, qp.expect(Ack{qp.psn(3)}, acknowledges), 2);
  expect_memory(qp, 0, Buffer(2 * pmtu + 1, 1), "the WRITE", acknowledges);
  qp.send(WriteOnly{.psn = qp.psn(0)});
  for (const auto opcode : {Opcode::send_only_immediate, Opcode::write_only_immediate}) {
    const std::uint32_t index = opcode == Opcode::send_only_immediate ? 4 : 5;
    auto packet = qp.packet(Request{.opcode = opcode, .psn = qp.psn(index), .size = 13});
    packet.immediate = 0x01020304;
    qp.send(packet);
    expect_msn(qp, qp.expect(Ack{qp.psn(index)}, acknowledges), index - 1);
    const auto done = qp.expect_completion(Status::success, acknowledges);
    qp.require(acknowledges, done.size == 13 && done.immediate == packet.immediate,
               "13 bytes with the immediate 0x1020304",
               fmt::format("{} bytes with the immediate {:#x}", done.size, done.immediate));
  }
}

Connection& connect_for_gaps(Dialogue& t, std::optional<Psn> first = {}) {
  t.need(!t.nic().config.selective_repeat, "without selective repeat");
  return t.connect_to_responder({.first_psn = first});
}

void gap_draws_one_nak(Dialogue& t) {
  auto& qp = connect_for_gaps(t);
  qp.send(WriteOnly{.psn = qp.psn(1)});
  qp.expect(Nak{.code = psn_sequence_error, .psn = qp.psn(0)}, gap_nak);
  qp.send(WriteOnly{.psn = qp.psn(2)});
  qp.expect_silence(one_nak);
  expect_memory(qp, 0, qp.first_memory(0, 8), "that nothing past the gap was executed", one_nak);
}

void gap_across_wrap(Dialogue& t) {
  auto& qp = connect_for_gaps(t, Psn(0xfffffe));
  qp.send(WriteOnly{.psn = qp.psn(0)});
  qp.expect(Ack{qp.psn(0)}, acknowledges);
  qp.send(WriteOnly{.psn = qp.psn(3)});
  qp.expect(Nak{.psn = qp.psn(1)}, gap_nak);
}

void second_gap(Dialogue& t) {
  auto& qp = connect_for_gaps(t);
  qp.send(WriteOnly{.psn = qp.psn(1)});
  qp.expect(Nak{.psn = qp.psn(0)}, gap_nak);
  for (const auto index : {0, 1}) {
    qp.send(WriteOnly{.psn = qp.psn(index)});
    qp.expect(Ack{qp.psn(index)}, resumes);
  }
  qp.send(WriteOnly{.psn = qp.psn(3)});
  qp.expect(Nak{.psn = qp.psn(2)}, resumes);
}

void duplicate_data(Dialogue& t) {
  for (const auto opcode : {Opcode::write_only, Opcode::send_only}) {
    t.part(info(opcode).name, [&] {
      auto& qp = t.connect_to_responder();
      qp.post({.verb = Verb::receive, .size = 8, .count = 3});
      for (const std::uint32_t index : {0, 1}) {
        qp.send(Request{.opcode = opcode, .psn = qp.psn(index), .offset = 8 * index, .fill = 1});
        qp.expect(Ack{qp.psn(index)}, acknowledges);
      }
      qp.expect_silence(duplicate_write);  // so that the next ACK is the duplicate's
      qp.send(Request{.opcode = opcode, .psn = qp.psn(0), .fill = 2});
      const auto ack = qp.expect(Ack{qp.psn(1)}, duplicate_write);
      qp.require(duplicate_write, ack.aeth.msn == 2, "MSN 2", fmt::format("MSN {}", ack.aeth.msn));
      auto wanted = qp.first_memory(0, 24);
      std::fill_n(wanted.begin(), 16, 1);
      expect_memory(qp, 0, wanted, "that the duplicate was not executed", duplicate_write);
    });
  }
}

void duplicate_reads(Dialogue& t) {
  auto& qp = t.connect_to_responder();
  const Read whole{.psn = qp.psn(0), .size = 2 * qp.pmtu() + 100};
  const Read tail{.psn = qp.psn(1), .size = qp.pmtu() + 100, .offset = qp.pmtu()};
  qp.send(whole);
  expect_read(qp, whole, read_responses);
  for (const auto& again : {whole, tail}) {
    qp.send(again);
    expect_read(qp, again, duplicate_read, true);
  }
}

void duplicate_fetch_add(Dialogue& t) {
  t.need(t.nic().host.info().atomics, "with atomics");
  auto& qp = t.connect_to_responder({.shape = {.seed = 0}});
  // The third shows how often the first was executed, whatever the byte order of the memory.
  for (const auto index : {0, 0, 1}) {
    qp.send(FetchAdd{.psn = qp.psn(index)});
    const auto heard =
        qp.expect(packet_with(Opcode::atomic_acknowledge, qp.psn(index)), duplicate_atomic);
    qp.require(duplicate_atomic, heard.original == static_cast<std::uint64_t>(index),
               fmt::format("the original value {}", index), fmt::format("{}", heard.original));
  }
}

void ack_follows_read(Dialogue& t) {
  auto& qp = t.connect_to_responder();
  const Read read{.psn = qp.psn(0), .size = 32 * qp.pmtu()};
  qp.send(read);
  qp.send(WriteOnly{.psn = qp.psn(32), .offset = read.size});
  expect_read(qp, read, response_order);
  qp.expect(Ack{qp.psn(32)}, response_order);
}

/// The tester's own requester sends every verb on many queue pairs, and loses some of it.
void many_lossy_queue_pairs(Dialogue& t) {
  constexpr std::uint32_t messages = 4;
  constexpr std::uint32_t size = 2500;
  std::vector<std::tuple<Connection*, RocePeer::QueuePair*, Verb>> all;
  for (const auto verb :
       {Verb::write, Verb::write_immediate, Verb::send, Verb::send_immediate, Verb::read}) {
    for (std::uint32_t i = 0; i < 2; ++i) {
      ConnectionOptions options{.shape = {.seed = verb == Verb::read ? 5U : 0U}};
      options.settings.timeout = t.settings().timeout;
      auto& qp = t.connect_to_responder(options);
      if (needs_receive(verb)) qp.post({.verb = Verb::receive, .size = size, .count = messages});
      all.emplace_back(&qp, &qp.hand_to_peer(verb == Verb::read ? 0 : 5), verb);
      qp.mailbox().loses = [count = 0, nth = 2 + 3 * i](const RocePacket& packet) mutable {
        return packet.kind().carries_data() && ++count == static_cast<int>(nth);
      };
    }
  }
  for (const auto& [qp, own, verb] : all) {
    t.link().peer().post({verb, size, messages, 0, own->state.handle.number, qp->handle().address,
                          qp->handle().r_key});
  }
  const auto patience = t.settings().reply_timeout + 8 * transport_timeout(t.settings().timeout);
  const auto wanted = memory_pattern(5, messages * size);
  for (const auto& [qp, own, verb] : all) {
    const auto& done = own->state.completions;
    t.loop().run_for([&] { return done.size() == messages; }, patience);
    const auto good = std::ranges::count(done, Status::success, &Completion::status);
    qp->require(delivers, good == messages, fmt::format("{} messages complete", messages),
                fmt::format("{} did", good));
    const bool right =
        verb == Verb::read
            ? std::equal(wanted.begin(), wanted.end(), own->state.memory.begin())
            : t.nic().host.compare({qp->handle().number, 0, messages * size}, 5) == wanted.size();
    qp->require(delivers, right, "the data that was sent", right ? "the same" : "other data");
  }
}

}  // namespace

DialogueCases responder_sequence_cases() {
  return {
      {"roce/responder/mixed-messages",
       "Messages are executed, acknowledged and counted",
       {acknowledges, msn},
       mixed_messages},
      {"roce/responder/gap-draws-one-nak",
       "A gap draws one NAK, and what follows is dropped",
       {gap_nak, one_nak},
       gap_draws_one_nak},
      {"roce/responder/gap-across-wrap", "A gap where the PSN wraps", {gap_nak}, gap_across_wrap},
      {"roce/responder/second-gap",
       "It resumes after a gap, and NAKs the next",
       {resumes},
       second_gap},
      {"roce/responder/duplicate-data",
       "A duplicate SEND or WRITE with changed data",
       {duplicate_write},
       duplicate_data},
      {"roce/responder/duplicate-read",
       "A duplicate READ, whole and in part",
       {duplicate_read},
       duplicate_reads},
      {"roce/responder/duplicate-atomic",
       "A duplicate FetchAdd",
       {duplicate_atomic},
       duplicate_fetch_add},
      {"roce/responder/ack-follows-read",
       "A WRITE's ACK waits for a long READ",
       {response_order},
       ack_follows_read},
      {"roce/responder/lossy-queue-pairs",
       "Ten queue pairs recover from loss, with every data verb",
       {delivers},
       many_lossy_queue_pairs}};
}

}  // namespace wireproof
