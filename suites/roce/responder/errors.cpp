#include <fmt/core.h>

#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

/// A fatal NAK ends its queue pair, so each request gets a new one.
void expect_refused(Dialogue& t, const char* label, Rule rule, std::uint8_t code,
                    const std::function<RocePacket(Connection&)>& request,
                    const ConnectionOptions& options = {}) {
  t.part(label, [&] {
    auto& qp = t.connect_to_responder(options);
    qp.send(request(qp));
    qp.expect(Nak{code, qp.psn(0)}, rule);
    if (code != remote_access_error) return;
    expect_memory(qp, 0, qp.first_memory(0, 8), "that it was not executed", rule);
  });
}

void receiver_not_ready(Dialogue& t) {
  for (const unsigned code : {14, 1}) {
    t.part(fmt::format("RNR timer {}", code), [&] {
      ConnectionOptions options;
      options.settings.rnr_timer = code;
      auto& qp = t.connect_to_responder(options);
      qp.send(SendOnly{.psn = qp.psn(0)});
      qp.expect(Nak{static_cast<std::uint8_t>(rnr_nak | code), qp.psn(0)}, not_ready);
      qp.post({.verb = Verb::receive});
      qp.send(SendOnly{.psn = qp.psn(0)});
      qp.expect(Ack{qp.psn(0)}, not_ready);
    });
  }
}

void forbidden_access(Dialogue& t) {
  for (const auto opcode : {Opcode::write_only, Opcode::read_request}) {
    const std::string verb = info(opcode).name;
    expect_refused(t, (verb + " with a wrong R_Key").c_str(), access_errors, remote_access_error,
                   [&](Connection& qp) {
                     auto packet = qp.packet(Request{opcode, qp.psn(0)});
                     packet.reth.r_key ^= 0x55;
                     return packet;
                   });
    expect_refused(t, (verb + " past the end").c_str(), access_errors, remote_access_error,
                   [&](Connection& qp) {
                     return qp.packet(Request{opcode, qp.psn(0), 8, QpShape().memory - 4});
                   });
  }
  expect_refused(t, "a WRITE without permission", access_errors, remote_access_error,
                 [](Connection& qp) { return qp.packet(WriteOnly{.psn = qp.psn(0)}); },
                 {.shape = {.seed = 1, .remote_write = false}});
}

void no_bytes(Dialogue& t) {
  for (const auto opcode : {Opcode::write_only, Opcode::read_request}) {
    t.part(info(opcode).name, [&] {
      auto& qp = t.connect_to_responder();
      auto packet = qp.packet(Request{opcode, qp.psn(0), 0});
      packet.reth = {.r_key = 0xdead};
      qp.send(packet);
      qp.expect(opcode == Opcode::write_only ? Ack{qp.psn(0)}
                                             : packet_with(Opcode::read_response_only, qp.psn(0)),
                zero_length);
    });
  }
}

void bad_opcodes(Dialogue& t) {
  expect_refused(t, "a Middle without a First", invalid_opcodes, invalid_request,
                 [](Connection& qp) {
                   return qp.packet(Request{Opcode::write_middle, qp.psn(0), qp.pmtu()});
                 });
  expect_refused(t, "the reserved opcode 0x15", invalid_opcodes, invalid_request,
                 [](Connection& qp) {
                   return qp.packet(Request{Opcode::reserved, qp.psn(0)});
                 });
  expect_refused(t, "a padded First", invalid_opcodes, invalid_request, [](Connection& qp) {
    return qp.packet(Request{Opcode::write_first, qp.psn(0), qp.pmtu() - 1, 0, 2 * qp.pmtu()});
  });
}

void bad_lengths(Dialogue& t) {
  expect_refused(t, "a short First", invalid_lengths, invalid_request, [](Connection& qp) {
    return qp.packet(Request{Opcode::write_first, qp.psn(0), qp.pmtu() / 2, 0, 2 * qp.pmtu()});
  });
  expect_refused(t, "a SEND above the buffer", invalid_lengths, invalid_request,
                 [](Connection& qp) {
                   qp.post({.verb = Verb::receive, .size = 64});
                   return qp.packet(SendOnly{.psn = qp.psn(0), .size = 128});
                 });
  t.part("a READ above 2^31 bytes", [&] {
    auto& qp = t.connect_to_responder();
    qp.send(Read{.psn = qp.psn(0), .size = (1U << 31) + 4});
    const Expected invalid = Nak{invalid_request, qp.psn(0)};
    const Expected outside = Nak{remote_access_error, qp.psn(0)};
    qp.expect(
        {invalid.text + ", or 0x62",
         [&](const RocePacket& heard) { return invalid.matches(heard) || outside.matches(heard); }},
        invalid_lengths);
  });
}

void bad_atomics_and_reads(Dialogue& t) {
  if (t.nic().host.info().atomics) {
    expect_refused(t, "a misaligned atomic", invalid_atomics, invalid_request, [](Connection& qp) {
      return qp.packet(FetchAdd{.psn = qp.psn(0), .offset = 4});
    });
  }
  t.part("more READs than agreed", [&] {
    constexpr int reads = 16;
    ConnectionOptions options;
    options.settings.read_depth = 1;
    auto& qp = t.connect_to_responder(options);
    for (int i = 0; i < reads; ++i) qp.send(Read{.psn = qp.psn(i)});
    // It may hold more than it agreed to. The NAK may overtake READs that it then drops.
    for (int i = 0; i < reads; ++i) {
      const auto answer = packet_with(Opcode::read_response_only, qp.psn(i));
      const auto is_right = [&](const RocePacket& heard) {
        return answer.matches(heard) || (heard.is_nak() && heard.aeth.syndrome == invalid_request);
      };
      if (qp.expect({answer.text + ", or NAK 0x61", is_right}, invalid_atomics).is_nak()) return;
    }
  });
}

}  // namespace

DialogueCases responder_error_cases() {
  return {{"roce/responder/not-ready",
           "A SEND that finds no receive buffer",
           {not_ready},
           receiver_not_ready},
          {"roce/responder/access-errors",
           "A wrong key, range or permission",
           {access_errors},
           forbidden_access},
          {"roce/responder/zero-length", "No bytes, with any key", {zero_length}, no_bytes},
          {"roce/responder/invalid-opcodes",
           "Opcodes that are reserved or out of place",
           {invalid_opcodes},
           bad_opcodes},
          {"roce/responder/invalid-lengths",
           "Requests that are too short or too long",
           {invalid_lengths},
           bad_lengths},
          {"roce/responder/invalid-atomics",
           "A misaligned atomic, and too many READs",
           {invalid_atomics},
           bad_atomics_and_reads}};
}

}  // namespace wireproof
