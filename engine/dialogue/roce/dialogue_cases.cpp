#include "engine/dialogue/roce/dialogue_cases.h"

#include <fmt/core.h>

#include "harness/run/runner.h"

namespace wireproof {
namespace {

constexpr unsigned attempts = 3;

}  // namespace

DialogueSettings read_dialogue_settings(const Settings& overrides) {
  const auto settings = dialogue_settings().overridden_by(overrides);
  const auto& values = settings.values();
  const auto count = [&](const char* name, std::uint32_t most) {
    return values.at(name).as([&](std::string_view text) { return parse_count(text, most); });
  };
  DialogueSettings read{values.at("reply-timeout").as(parse_duration),
                        values.at("quiet-time").as(parse_duration), count("timeout", 20)};
  if (read.timeout < 12) values.at("timeout").refuse("must be 12 to 20, for the tester to time it");
  for (const auto* name : {"reply-timeout", "quiet-time"}) {
    const auto time = values.at(name).as(parse_duration);
    if (time < 1ms || time > 10s) values.at(name).refuse("must be 1ms to 10s");
  }
  if (!values.at("max-rewind").text.empty()) read.max_rewind = count("max-rewind", 199);
  return read;
}

Settings dialogue_settings() {
  return Settings::from_options(
      {"reply-timeout=1s", "quiet-time=100ms", "timeout=16", "max-rewind="});
}

Case make_case(const DialogueCase& dialogue, const Settings& overrides) {
  const auto settings = dialogue_settings().overridden_by(overrides);
  Case made{.id = dialogue.id,
            .title = dialogue.title,
            .suite = dialogue.id,
            .settings = settings.texts()};
  for (const auto& rule : dialogue.rules) made.requirements.emplace_back(rule.requirement.id);
  made.run = [dialogue, read = read_dialogue_settings(overrides),
              listed = made.requirements](CaseContext& context) {
    const auto role =
        dialogue.choose_nic != nullptr ? dialogue.choose_nic(context.rig.testbed) : "nic";
    repeat_while_inconclusive(context, attempts,
                              [&] { Dialogue(context, read, role, listed).run(dialogue.script); });
  };
  return made;
}

void expect_read(Connection& qp, const Read& read, Rule rule, bool repeated) {
  const auto data = qp.first_memory(read.offset, read.size);
  for (const auto& due : responses_to(qp.packet(read), qp.pmtu(), 0, data)) {
    auto expected = packet_with(due.bth.opcode, due.psn());
    if (repeated) {
      expected.matches = [&](const RocePacket& heard) {
        return heard.kind().operation == Operation::read_response && heard.psn() == due.psn() &&
               heard.kind().ends == due.kind().ends;
      };
    }
    const auto heard = qp.expect(expected, rule);
    const auto size = heard.payload.size();
    const bool only_pad = size > due.payload.size() && size <= due.payload.size() + 3;
    qp.require(only_pad ? Rule(roce::lengths) : rule, heard.payload == due.payload,
               fmt::format("{} bytes of the memory that was read", due.payload.size()),
               fmt::format("{} bytes, {}", size,
                           heard.payload == due.payload ? "the same" : "which differ"));
  }
}

std::vector<Heard> expect_requests(Connection& qp, std::int64_t first, std::size_t count,
                                   Rule rule) {
  std::vector<Heard> heard;
  while (heard.size() < count) {
    const auto psn = qp.nic_psn(first + std::ssize(heard));
    const auto matches = [&](const RocePacket& packet) {
      return packet.kind().is_request() && packet.psn() == psn;
    };
    heard.push_back(qp.expect({fmt::format("a request with PSN {}", psn.value()), matches}, rule));
  }
  return heard;
}

void expect_memory(Connection& qp, std::uint32_t offset, const Buffer& wanted, const char* meaning,
                   Rule rule) {
  const bool same = qp.memory(offset, static_cast<std::uint32_t>(wanted.size())) == wanted;
  qp.require(rule, same, fmt::format("memory that shows {}", meaning),
             same ? "it does" : "the memory holds something else");
}

ConnectionOptions marked_options(IpVersion version) {
  ConnectionOptions options{.ip = version};
  options.settings.traffic_class = 26 << 2;
  options.settings.hop_limit = 17;
  return options;
}

void expect_marking(Dialogue& t, Connection& qp, const Heard& heard) {
  const bool on_link = t.nic().port.ip.at(heard.ip.version()).address.contains(heard.ip.source);
  // Some drivers, such as the E810's, report no hop limit.
  const bool known = qp.hop_limit() != 0;
  const bool hops =
      on_link ? heard.ip.hop_limit == qp.hop_limit() : heard.ip.hop_limit < qp.hop_limit();
  qp.require(roce::traffic_class, heard.ip.dscp == 26 && (hops || !known),
             known ? fmt::format("DSCP 26 and a hop limit of {}", qp.hop_limit()) : "DSCP 26",
             fmt::format("DSCP {} and a hop limit of {}", heard.ip.dscp, heard.ip.hop_limit));
}

}  // namespace wireproof
