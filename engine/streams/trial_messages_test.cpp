#include "engine/streams/trial_messages.h"

#include "checkers/transports.h"
#include "harness/base/test_property.h"
#include "harness/results/stream_frame.h"
#include "harness/results/test_plan.h"
#include "harness/wire/ip/udp.h"
#include "harness/wire/roce/roce_packet.h"
#include "harness/wire/streams/stream_template.h"

namespace wireproof {
namespace {

template <class Value>
Value at_other_host(const Value& value) {
  return from_message<Value>(to_message(value));
}

RC_GTEST_PROP(TrialMessages, APlanMakesTheSameFramesOnAnotherHost, ()) {
  const auto protocols = stream_protocols();
  auto plan = test_plan(4, {.protocol = protocols[any_in(0UL, protocols.size() - 1)],
                            .ip = any_bool() ? IpVersion::v4 : IpVersion::v6,
                            .tagged = any_bool(),
                            .payload_size = any_in(100UL, 1000UL)});
  if (any_bool()) {
    const std::vector path{IpAddress::parse("2001:2::8"), IpAddress::parse("2001:2::9")};
    plan.tunnel =
        encapsulate(IpAddress::parse("2001:2::1"), path, SrhForm::full, encode_ip(plan.ip, {}));
    plan.tunnel->payload.clear();
    plan.format.outer_size = ip_header_size(IpVersion::v6) + plan.tunnel->srh.value().size();
  }
  if (any_bool()) plan.sizes = SizeCycle(plan.format, {tag_size, plan.format.payload_size, 64});

  const auto theirs = at_other_host(plan);
  const Tag tag{plan.id, any_in<std::uint16_t>(0, 3), 1, any_in(0UL, 99UL)};
  RC_ASSERT(encode_stream_frame(theirs, tag) == encode_stream_frame(plan, tag));
  RC_ASSERT(theirs.format.protocol == plan.format.protocol);
  RC_ASSERT(theirs.rate().bps == plan.rate().bps);
}

RC_GTEST_PROP(TrialMessages, ATemplateKeepsItsHeaderAndItsVaryingField, ()) {
  const auto ip = test_plan().ip;
  const Buffer body(any_in(40U, 300U), 0xa5);
  StreamTemplate pattern(any_bool() ? encode_udp_packet(ip, {1, 4789}, body)
                                    : encode_roce_packet(ip, 1, {Opcode::send_only}, body));
  pattern.vary({.first_bit = any_in(96U, 130U), .bits = 16, .per_flow = any_bool()});
  const auto plan = test_plan(4, pattern.format());
  const Tag tag{plan.id, any_in<std::uint16_t>(0, 3), 1, any_in(0UL, 99UL)};
  RC_ASSERT(encode_stream_frame(at_other_host(plan), tag) == encode_stream_frame(plan, tag));
}

TEST(TrialMessages, ALogKeepsItsFiguresAndItsEvidence) {
  const auto plan = test_plan(2);
  ReceiveLog log(plan);
  log.phases[1].flows[1].arrived = 7;
  log.latency_at_most.add(1234us);
  log.delivered.add(plan.start + 10s, 800);
  log.excerpts.push_back({.note = {.kind = Anomaly::corrupted, .damage = "a bad iCRC"},
                          .frames = {{.bytes = {1, 2, 3}}}});

  const auto report = at_other_host(PortReport{.received = {{plan.id, log}}});
  const auto& theirs = report.received.at(0).log;
  EXPECT_EQ(theirs.phases.at(1).flows.at(1).arrived, 7);
  EXPECT_EQ(theirs.latency_at_most.quantile(1).high, log.latency_at_most.quantile(1).high);
  EXPECT_EQ(theirs.delivered.rate(plan.start, plan.start + 20s),
            log.delivered.rate(plan.start, plan.start + 20s));
  EXPECT_STREQ(theirs.excerpts.at(0).note.damage, "a bad iCRC");
  EXPECT_EQ(theirs.excerpts.at(0).frames.at(0).bytes, (Buffer{1, 2, 3}));
}

}  // namespace
}  // namespace wireproof
