#include <algorithm>
#include <set>

#include "generators/streams/stream_sender.h"
#include "harness/results/stream_frame.h"
#include "harness/results/test_any_plan.h"

namespace wireproof {
namespace {

/// Polls a lane once, as a port that takes everything would, and returns the tags that it sent.
std::vector<Tag> poll(StreamLane& lane, Time now) {
  const auto format = test_plan().format;
  std::vector buffers(lane.due(now), Buffer(format.frame_size()));
  std::vector<std::uint64_t> marks(buffers.size());
  std::vector<TxSlot> slots(buffers.size());
  for (std::size_t i = 0; i < slots.size(); ++i) slots[i] = {buffers[i], 0, &marks[i]};
  lane.fill(slots, now);
  if (!slots.empty()) lane.sent(slots.size(), now);
  std::vector<Tag> tags(slots.size());
  std::ranges::transform(buffers, tags.begin(), [&](Bytes frame) {
    return decode_tag(frame.subspan(14 + 20 + 8 + format.transport_size()), now).value();
  });
  return tags;
}

RC_GTEST_PROP(StreamWriter, WritesWhatThePlainEncoderDoes, ()) {
  AnyPlan any(any_in(0, 50) == 0 ? 65536 : any_in(1U, 9U), largest_pmtu);
  auto& plan = any.plan;
  if (any_bool()) {
    plan.tunnel = encapsulate(IpAddress::parse("2001:2::1"), {IpAddress::parse("2001:2::9")},
                              SrhForm::reduced, encode_ip(plan.ip, {}));
    plan.tunnel->payload.clear();
    plan.format.outer_size = 40;
  }
  if (!any.is_template() && any_in(0, 3) == 0) {
    const auto largest = plan.format.payload_size;
    plan.sizes = SizeCycle(plan.format, {any_in(tag_size, largest), largest, tag_size});
  }
  StreamWriter writer(plan);
  std::vector buffers(2, Buffer(plan.format.frame_size(), 0xee));
  std::array<std::uint64_t, 2> marks{};
  for (int reuse = 0; reuse < 3; ++reuse) {
    auto tag = any.any_tag(plan.flows);
    std::array slots{TxSlot{buffers[0], 0, marks.data()}, TxSlot{buffers[1], 0, &marks[1]}};
    writer.write(slots, tag, 3);
    for (const auto& slot : slots) {
      RC_ASSERT(slot.size + fcs_size == plan.format_of(tag).frame_size());
      RC_ASSERT(std::ranges::equal(slot.buffer.first(slot.size), encode_stream_frame(plan, tag)));
      const bool is_last = tag.flow + 3U >= plan.flows;
      tag.flow = static_cast<std::uint16_t>(is_last ? tag.flow % 3 : tag.flow + 3);
      if (is_last) ++tag.sequence;
    }
  }
}

RC_GTEST_PROP(StreamWriter, VariesATemplatesFieldsAndNothingElse, ()) {
  const auto ip = test_plan(1, {.ip = any_bool() ? IpVersion::v4 : IpVersion::v6}).ip;
  const Buffer body(any_in(40U, 3000U), 0xa5);
  StreamTemplate pattern(any_bool() ? encode_udp_packet(ip, {1, 4789}, body)
                                    : encode_roce_packet(ip, 1, {Opcode::send_only}, body));
  const VaryingField field{any_in(96U, 130U), any_in(1U, 64U), 0, 1, any_in(1U, 2U), any_bool()};
  const auto before = pattern.value_at(field.first_bit - 8, 8);
  pattern.vary(field);
  const auto plan = test_plan(4, pattern.format());
  const Tag tag{plan.id, any_in<std::uint16_t>(0, 3), 1, any_in(0UL, 99UL)};
  Buffer frame(plan.format.frame_size() - fcs_size);
  std::uint64_t mark = 0;
  std::array slots{TxSlot{frame, 0, &mark}};
  StreamWriter(plan).write(slots, tag, 1);
  RC_ASSERT(frame == encode_stream_frame(plan, tag));
  const StreamTemplate sent(Bytes(frame).subspan(14));
  RC_ASSERT(sent.value_at(field.first_bit, field.bits) ==
            (field.per_flow ? tag.flow : tag.sequence) % field.count);
  RC_ASSERT(sent.value_at(field.first_bit - 8, 8) == before);
}

TEST(StreamProtocol, PutsItsNumbersWhereTheDecodersFindThem) {
  const auto header_of = [](const StreamProtocol& protocol) {
    Buffer header(protocol.header_size);
    protocol.write(header,
                   {.first_psn = 0xffffff, .sequence = 0x1ffff, .payload_size = 64, .flow = 5});
    return header;
  };
  const auto uet = load_uet(header_of(uet_streams));
  EXPECT_EQ(uet.psn, 0x101fffe);
  EXPECT_EQ(uet.source_id, 0x105);
  EXPECT_EQ(uet.destination_id, 0x105);
  EXPECT_EQ(uet.message, 2);  // The ids go from 0xffff to 1.
  const auto veroce = load_veroce(header_of(veroce_streams));
  EXPECT_EQ(veroce.psn, 0x1fffe);
  EXPECT_EQ(veroce.qp, 0x105);
  EXPECT_EQ(veroce.message, 0x20000);
  const auto ub = load_ub(header_of(ub_streams));
  EXPECT_EQ(ub.psn, 0x1fffe);
  EXPECT_EQ(ub.source, 0x105);
  EXPECT_EQ(ub.destination, 0x105);
  EXPECT_EQ(ub.message, 0x1ffff);
}

RC_GTEST_PROP(SizeCycle, AnyRunOfPacketsAndEachFlowHaveEverySize, ()) {
  const auto length = any_in(2UL, 24UL);
  const auto flows = any_in(1U, 32U);
  const SizeCycle cycle({}, std::vector(length, tag_size));
  std::set<std::size_t> in_a_run;
  const auto first = any_in(0UL, 10'000UL);
  for (auto packet = first; packet <= first + length; ++packet)
    in_a_run.insert(
        cycle.place_of(flows, static_cast<std::uint16_t>(packet % flows), packet / flows));
  RC_ASSERT(in_a_run.size() == length);
  std::set<std::size_t> in_a_flow;
  for (std::uint64_t sequence = 0; sequence < length * length; ++sequence)
    in_a_flow.insert(cycle.place_of(flows, 0, sequence));
  RC_ASSERT(in_a_flow.size() == length);
}

RC_GTEST_PROP(Pacer, APacketIsDueAtItsTimeAndNotBefore, ()) {
  const auto burst = any_in(1U, 100U);
  const Pacer pacer(Time(1s), any_in(1, 500'000'000), burst);
  const auto index = burst * any_in(0UL, 1000UL);
  RC_ASSERT(pacer.due_by(pacer.time_of(index)) == index + burst);
  RC_ASSERT(pacer.due_by(pacer.time_of(index) - 2ns) <= index);
}

RC_GTEST_PROP(Pacer, ADutyCycleSendsItsBurstsAtTheRateAndNothingInItsRests, ()) {
  const Duration gap(any_in(2, 100'000));
  const auto length = any_in(1L, 200L);
  const DutyCycle duty{.on = length * gap, .off = Duration(any_in(1, 10'000'000))};
  const Pacer pacer(Time(1s), 1 / to_seconds(gap), 1, duty);
  const auto cycle = any_in(0L, 50L);
  const auto place = any_in(0L, length - 1);
  const auto index = static_cast<std::uint64_t>(cycle * length + place);
  const auto began = Time(1s) + cycle * (duty.on + duty.off);
  RC_ASSERT(pacer.time_of(index) == began + place * gap);
  RC_ASSERT(pacer.due_by(pacer.time_of(index)) == index + 1);
  RC_ASSERT(pacer.due_by(began + duty.on + duty.off - 1ns) == index - place + length);
}

RC_GTEST_PROP(StreamSender, LogsExactlyWhatEachFlowSentInEachPhase, ()) {
  auto plan = test_plan(any_in(1U, 9U));
  plan.burst = any_in(1U, 5U);
  StreamSender sender(plan, any_in(1U, 4U));
  std::vector counts(plan.phases, std::vector<std::uint64_t>(plan.flows));
  std::vector<std::uint64_t> next(plan.flows);
  auto now = plan.start;
  for (std::uint16_t phase = 0; phase < plan.phases; ++phase) {
    sender.request_phase(phase);
    for (int polls = any_in(0, 8); polls > 0; --polls, now += 700us) {
      for (const auto& lane : sender.lanes()) {
        for (const auto& tag : poll(*lane, now)) {
          RC_ASSERT(tag.sequence == next[tag.flow]++);
          ++counts[tag.phase][tag.flow];
        }
      }
    }
  }
  const auto log = sender.log();
  for (std::size_t phase = 0; phase < plan.phases; ++phase) {
    RC_ASSERT(log.phases[phase].packets == counts[phase]);
  }
}

TEST(StreamSender, OwnsUpToAStallAndToWhatItNeverSent) {
  const auto plan = test_plan();
  StreamSender sender(plan, 1);
  auto& lane = *sender.lanes()[0];
  poll(lane, plan.start);
  while (!poll(lane, plan.start + 500ms).empty()) {
  }
  sender.end_at(plan.start + 600ms);
  const auto log = sender.log();
  EXPECT_EQ(log.phases[0].lateness, 499ms);
  EXPECT_EQ(log.phases[0].catch_up, 500);
  EXPECT_EQ(log.unsent, 99);
}

}  // namespace
}  // namespace wireproof
