#include "checkers/roce/roce_checker.h"

#include "harness/base/test_support.h"
#include "harness/spec/roce.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

using enum Opcode;

/// A capture of one host's requests and the other's responses, `step` apart.
class Tap : public testing::Test {
 protected:
  void put(RocePacket packet, bool damaged = false) {
    const auto near = IpAddress::parse("198.18.0.1");
    const auto far = IpAddress::parse("198.18.0.2");
    const bool request = packet.kind().is_request();
    packet.bth.destination_qp = qp + (request ? 0 : 1000);
    auto frame =
        encode_roce_frame({{}, request ? IpHeader{near, far} : IpHeader{far, near}}, packet);
    if (damaged) frame.back() ^= 1;
    checker->add(++frames_, now += step, unwrap(LinkType::ethernet, frame).value());
  }
  static RocePacket data(Opcode opcode, int psn, std::uint32_t size = 8, std::uint32_t length = 8) {
    return {{.bth = {.opcode = opcode, .psn = Psn(psn)}, .reth = {4096, 1, length}}, Buffer(size)};
  }
  void write(std::initializer_list<int> psns) {
    for (const auto psn : psns) put(data(write_only, psn));
  }
  void read(int psn, std::uint32_t length, std::uint64_t offset = 0) {
    put({{.bth = {.opcode = read_request, .psn = Psn(psn)}, .reth = {4096 + offset, 1, length}}});
  }
  void ack(int psn, std::uint32_t msn, std::uint8_t syndrome = ack_without_credits) {
    put({{.bth = {.opcode = acknowledge, .psn = Psn(psn)}, .aeth = {syndrome, msn}}});
  }

  void nak(int psn) { ack(psn, 1, psn_sequence_error); }

  std::vector<std::string> breaches() {
    std::vector<std::string> all;
    for (const auto& [finding, surroundings] : checker->finish()) {
      if (finding.verdict <= Verdict::pass) continue;
      all.push_back(std::string(name(finding.verdict)) + " " + finding.requirement);
    }
    return all;
  }

  std::optional<RoceChecker> checker{std::in_place};
  std::uint32_t qp = 17;
  Time now;
  Duration step = 1ms;

 private:
  std::size_t frames_ = 0;
};

#define EXPECT_BREACH(text) EXPECT_THAT(breaches(), ElementsAre(text))

TEST_F(Tap, PacketsThatTheCaptureMissedAreNoFault) {
  put(data(write_first, 10, 256, 1024));
  put(data(write_last, 13, 256));
  put(data(write_middle, 15, 256));
  ack(13, 1);
  ack(20, 7);
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(Tap, ABadIcrcFails) {
  put(data(write_only, 1), true);
  ack(1, 1);
  EXPECT_BREACH("fail ROCE-PKT-03");
}

TEST_F(Tap, ABadIcrcThatIsRepairedWarns) {
  put(data(write_only, 1), true);
  write({1});
  EXPECT_BREACH("warn ROCE-PKT-03");
}

/// Returns what each rule observed in five packets of one shape. `spoil` may change each of them.
std::map<std::string, std::string> observe_alike(const std::function<void(Buffer&, int)>& spoil) {
  const IpHeader ip{IpAddress::parse("198.18.0.1"), IpAddress::parse("198.18.0.2")};
  RoceChecker checker;
  for (int psn = 1; psn <= 5; ++psn) {
    auto frame =
        encode_roce_frame({{}, ip}, {{.bth = {.opcode = send_only, .psn = Psn(psn)}}, Buffer(8)});
    spoil(frame, psn);
    checker.add(psn, Time(), unwrap(LinkType::ethernet, frame).value());
  }
  std::map<std::string, std::string> observed;
  for (const auto& [finding, surroundings] : checker.finish())
    observed[finding.requirement] = finding.observed;
  return observed;
}

TEST(PacketsOfOneShape, AreEachCounted) {
  auto observed = observe_alike([](Buffer&, int) {});
  for (const auto* rule : {"ROCE-PKT-01", "ROCE-PKT-02", "ROCE-PKT-03", "ROCE-PKT-05"})
    EXPECT_THAT(observed[rule], testing::EndsWith("in 5 checks"));
}

TEST(PacketsOfOneShape, EachHaveTheirOwnChecksums) {
  constexpr std::size_t ip_offset = 14;
  constexpr std::size_t udp_offset = 34;
  std::uint16_t first_sum = 0;
  auto observed = observe_alike([&](Buffer& frame, int psn) {
    const auto ip = decode_ip_packet(Bytes(frame).subspan(ip_offset)).value();
    if (psn == 1) first_sum = udp_checksum(transport_sum(ip.header, ip.payload));
    store<2>(frame, udp_offset + udp_checksum_offset, first_sum);
  });
  EXPECT_THAT(observed["ROCE-PKT-05"], testing::EndsWith("(4 of 5 checks)"));

  observed = observe_alike([](Buffer& frame, int psn) {
    if (psn == 3) frame[ip_offset + ipv4_checksum_offset] ^= 1;
    if (psn == 4) frame.back() ^= 1;
  });
  EXPECT_THAT(observed[std::string(roce::ipv4_checksum.id)], testing::EndsWith("(1 of 4 checks)"));
  EXPECT_THAT(observed["ROCE-PKT-03"], testing::EndsWith("(1 of 5 checks)"));
}

RC_GTEST_PROP(Lengths, FailIfAFrameWasShortBeforeTheTapCutIt, ()) {
  constexpr std::size_t snap_length = 128;
  constexpr int packets = 3;
  const IpHeader ip{IpAddress::parse("198.18.0.1"), IpAddress::parse("198.18.0.2")};
  RoceChecker checker({.live = any_bool()});
  const bool is_snapped = any_bool();
  const auto short_one = any_in(0, packets);
  for (int psn = 1; psn <= packets; ++psn) {
    auto frame =
        encode_roce_frame({{}, ip}, {{.bth = {.opcode = send_only, .psn = Psn(psn)}}, Buffer(256)});
    if (psn == short_one) frame.resize(frame.size() - any_in(1UL, 100UL));
    const auto kept = Bytes(frame).first(is_snapped ? snap_length : frame.size());
    checker.add(psn, Time(),
                open_link(LinkType::ethernet, kept, frame.size() - kept.size()).value());
  }
  const bool has_failed = std::ranges::any_of(checker.finish(), [](const CitedFinding& each) {
    return each.finding.requirement == roce::lengths.id && each.finding.verdict == Verdict::fail;
  });
  RC_ASSERT(has_failed == (short_one != 0));
}

TEST_F(Tap, AMiddleAfterAnOnlyFails) {
  write({1});
  put(data(write_middle, 2, 256));
  EXPECT_BREACH("fail ROCE-REQ-03");
}

TEST_F(Tap, AWriteThatIsShorterThanItsRethFails) {
  put(data(write_first, 1, 256, 600));
  put(data(write_last, 2, 256));
  EXPECT_BREACH("fail ROCE-REQ-03");
}

TEST_F(Tap, OneWrongSizeIsNotHeldAgainstTheRestOfItsMessage) {
  put(data(write_first, 1, 256, 1024));
  put(data(write_middle, 2, 128));
  put(data(write_middle, 3, 256));
  put(data(write_last, 4, 256));
  const auto findings = checker->finish();
  const auto sizes = std::ranges::find(findings, roce::segmentation.id,
                                       [](const auto& each) { return each.finding.requirement; });
  ASSERT_NE(sizes, findings.end());
  EXPECT_THAT(sizes->finding.frames, ElementsAre(2));
}

TEST_F(Tap, ARequestWithinAReadsPsnsFails) {
  read(1, 10000);
  write({2});
  EXPECT_BREACH("fail ROCE-REQ-02");
}

TEST_F(Tap, AnotherRequestUnderAnUnacknowledgedPsnFails) {
  write({1, 2});
  ack(1, 1);
  put(data(send_only, 2));
  EXPECT_BREACH("fail ROCE-REQ-05");
}

TEST_F(Tap, AQueuePairNumberThatIsUsedAgainIsANewConnection) {
  write({0, 1, 2});
  ack(2, 3);
  put(data(send_first, 0, 512));
  put(data(send_last, 1));
  ack(1, 1);
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(Tap, AReadRetryAtTheWrongAddressFails) {
  read(1, 1024);
  put(data(read_response_first, 1, 256));
  read(2, 768, 256);
  read(3, 512, 256);
  EXPECT_BREACH("fail ROCE-REQ-12");
}

TEST_F(Tap, AShortReadResponseFails) {
  read(1, 300);
  put(data(read_response_first, 1, 256));
  put(data(read_response_last, 2, 40));
  EXPECT_BREACH("fail ROCE-RSP-07");
}

TEST_F(Tap, AnMsnThatSkipsFails) {
  write({1, 2});
  ack(1, 1);
  ack(2, 3);
  EXPECT_BREACH("fail ROCE-RSP-02");
}

TEST_F(Tap, AmongAlikeQueuePairsItIsUndecided) {
  write({1});
  ack(1, 1);
  qp = 18;
  write({1, 2});
  ack(1, 1);
  ack(2, 3);
  EXPECT_BREACH("inconclusive ROCE-RSP-02");
}

TEST_F(Tap, ANakForWhatWasAcknowledgedFails) {
  write({1, 2, 4});
  ack(2, 2);
  ack(2, 2, psn_sequence_error);
  EXPECT_BREACH("fail ROCE-RSP-03");
}

/// The tap is the tester's own, and the packets follow each other as closely as a NIC's do.
class LiveTap : public Tap {
 protected:
  LiveTap() {
    checker.emplace(RoceFacts{.live = true});
    step = 2us;
  }
};

TEST_F(LiveTap, ASecondNakFailsHoweverSoonItComes) {
  write({1, 3});
  nak(2);
  write({4});
  nak(2);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(LiveTap, ANakThatIsSentTwiceInARowFails) {
  write({1, 3});
  nak(2);
  nak(2);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(LiveTap, ADuplicateThatCrossesTheFirstNakAllowsASecond) {
  write({1, 3, 1});
  nak(2);
  write({4});
  nak(2);
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(LiveTap, ADuplicateFromBeforeTheGapAllowsNoSecondNak) {
  write({1});
  ack(1, 1);
  write({1, 3});
  nak(2);
  write({4});
  nak(2);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(LiveTap, AResendPastTheGapAllowsNoSecondNak) {
  write({1, 3, 4});
  nak(2);
  write({3});
  nak(2);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(LiveTap, GoingBackAllowsOneNakAndNotOneForEachPacket) {
  write({1, 2, 3, 4});
  nak(2);
  write({2, 3});
  nak(2);
  EXPECT_THAT(breaches(), IsEmpty());
  write({4});
  nak(2);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(LiveTap, AnRnrNakAllowsAnotherSequenceNak) {
  write({1, 3});
  nak(2);
  ack(2, 1, rnr_nak);
  write({4});
  nak(2);
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(LiveTap, ALateNakForAnOlderGapDoesNotHideASecondNak) {
  write({1, 2, 4});
  nak(3);
  nak(1);
  write({5});
  nak(3);
  EXPECT_THAT(breaches(), testing::Contains("fail ROCE-RSP-04"));
}

TEST_F(Tap, OneSecondNakWarnsSinceTheCaptureMayHaveMissedADuplicate) {
  write({1, 3});
  nak(2);
  write({4});
  nak(2);
  EXPECT_BREACH("warn ROCE-RSP-04");
}

TEST_F(Tap, ASecondNakInEachGapFails) {
  write({1, 3});
  nak(2);
  write({4});
  nak(2);
  write({2, 3, 4});
  ack(4, 4);
  write({6});
  nak(5);
  write({7});
  nak(5);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(Tap, ANakForEachPacketOfABurstFails) {
  step = 2us;
  write({1, 3, 4, 5, 6, 7, 8});
  for (int i = 0; i < 6; ++i) nak(2);
  EXPECT_BREACH("fail ROCE-RSP-04");
}

TEST_F(Tap, NaksAfterResendsWhoseStartWasMissedOnlyWarn) {
  write({1, 3});
  nak(2);
  for (int i = 0; i < 4; ++i) {
    write({3});
    nak(2);
  }
  EXPECT_BREACH("warn ROCE-RSP-04");
}

TEST_F(Tap, NaksWhoseRequestsWereAllMissedOnlyWarn) {
  write({1, 3});
  for (int i = 0; i < 4; ++i) nak(2);
  EXPECT_BREACH("warn ROCE-RSP-04");
}

TEST_F(Tap, AMirrorMayCopyEachLegalNak) {
  step = 2us;
  write({1, 1, 3, 3});
  nak(2);
  nak(2);
  write({1, 1, 4, 4});
  nak(2);
  nak(2);
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(Tap, APassGivesItsOwnRequirementsEvidence) {
  write({1, 2});
  const auto findings = checker->finish();
  const auto icrc = std::ranges::find(
      findings, "ROCE-PKT-03", [](const CitedFinding& cited) { return cited.finding.requirement; });
  ASSERT_NE(icrc, findings.end());
  EXPECT_EQ(icrc->finding.observed, "the iCRC was valid in 2 checks");
}

TEST_F(Tap, ADuplicateMayAllowASecondNak) {
  write({1, 3});
  ack(2, 1, psn_sequence_error);
  write({1, 4});
  ack(2, 1, psn_sequence_error);
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(Tap, ADuplicateAckedWithItsOwnPsnFails) {
  write({1, 2});
  ack(2, 2);
  write({1});
  ack(1, 2);
  EXPECT_BREACH("fail ROCE-RSP-06");
}

TEST_F(Tap, AnAtomicThatIsExecutedTwiceFails) {
  for (const std::uint64_t original : {0, 1}) {
    put(data(fetch_add, 1, 0));
    put({{.bth = {.opcode = atomic_acknowledge, .psn = Psn(1)}, .original = original}});
  }
  EXPECT_BREACH("fail ROCE-RSP-09");
}

TEST_F(Tap, AnEarlyRnrRetryFails) {
  put(data(send_only, 1));
  ack(1, 0, rnr_nak | 24);
  put(data(send_only, 1));
  EXPECT_BREACH("fail ROCE-REQ-09");
}

TEST_F(Tap, OneEarlyRnrRetryThatATimerCanExplainOnlyWarns) {
  put(data(send_only, 1));
  ack(1, 0, rnr_nak);
  now += 67ms;
  put(data(send_only, 1));
  EXPECT_BREACH("warn ROCE-REQ-09");
}

TEST_F(Tap, APacketThatIsBadTwiceFailsThoughItWasNaked) {
  put(data(write_only, 1), true);
  ack(1, 0, psn_sequence_error);
  put(data(write_only, 1), true);
  EXPECT_BREACH("fail ROCE-PKT-03");
}

TEST_F(Tap, ARethInEveryPacketIsLegalButAnyOtherExcessIsNot) {
  put(data(write_first, 1, 1024, 2048));
  put(data(write_last, 2, 1040));
  EXPECT_THAT(breaches(), IsEmpty());
  ++qp;
  put(data(write_first, 1, 1024, 4096));
  put(data(write_middle, 2, 528));
  EXPECT_BREACH("fail ROCE-REQ-03");
}

TEST_F(Tap, ALaterConnectionMayHaveAnotherPmtu) {
  for (const std::uint32_t pmtu : {1024, 4096}) {
    read(1, pmtu + 8);
    put(data(read_response_first, 1, pmtu));
    put(data(read_response_last, 2));
    now += 10s;
  }
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(Tap, AResponseOfTheWrongKindFails) {
  write({1});
  put(data(read_response_only, 1));
  EXPECT_BREACH("fail ROCE-RSP-07");
}

TEST_F(Tap, ANinthTransmissionFailsWithNoSettings) {
  write({1, 1, 1, 1, 1, 1, 1, 1});
  EXPECT_THAT(breaches(), IsEmpty());
  write({1});
  EXPECT_BREACH("fail ROCE-REQ-08");
}

TEST_F(Tap, RetriesThatBackOffAreAdaptive) {
  for (int i = 0; i < 12; ++i) {
    now += 1ms * (1 << i) / 4;
    write({1});
  }
  EXPECT_THAT(breaches(), IsEmpty());
}

TEST_F(Tap, SettingsLetItJudgeTimersAndCounts) {
  checker.emplace(RoceFacts{.timeout = 14, .retry_count = 1});
  write({1, 1, 1});
  EXPECT_THAT(breaches(), testing::UnorderedElementsAre("warn ROCE-REQ-07", "fail ROCE-REQ-08"));
}

TEST_F(Tap, ManyConnectionsDoNotHideABreach) {
  checker.emplace(RoceFacts{.most_flows = 8192});
  for (qp = 2000; qp < 12000; ++qp) write({static_cast<int>(qp) * 1000});
  qp = 2000;
  put(data(write_only, 2000 * 1000 + 1, 8, 9));
  EXPECT_BREACH("fail ROCE-REQ-03");
  EXPECT_EQ(checker->unjudged().at(past_most_connections), 10000U - 8192);
}

}  // namespace
}  // namespace wireproof
