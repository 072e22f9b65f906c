#include "engine/dialogue/roce/common_steps.h"

#include <fmt/core.h>

#include "engine/dialogue/memory_difference.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr std::uint32_t marked_dscp = 26;
constexpr std::uint32_t marked_hop_limit = 17;
/// RFC 3168 §5: the ECN field takes the two bits below the DSCP.
constexpr unsigned ecn_bits = 2;

}  // namespace

void need_go_back_n(const RoceDialogue& dialogue) {
  dialogue.need(!dialogue.nic.traits().selective_repeat, "without selective repeat");
}

void need_congestion_control(const RoceDialogue& dialogue) {
  dialogue.need(dialogue.nic.traits().congestion_control == true,
                "that has or declares congestion-control");
}

std::vector<std::uint32_t> telling_sizes(std::uint32_t pmtu) {
  // A failure ends the connection, so the sizes that most designs get right come first.
  return {4, pmtu, 1, 2, 3, 5, pmtu - 1, pmtu + 1, 3 * pmtu + 1, 0};
}

void for_each_ip_version(RoceDialogue& dialogue, const std::string& label,
                         const std::function<void(IpVersion)>& script) {
  for (const auto version : dialogue.versions()) {
    const auto name = fmt::format("IPv{}", static_cast<unsigned>(version));
    dialogue.part(label.empty() ? name : fmt::format("{} over {}", label, name),
                  [&] { script(version); });
  }
}

ReceivedPacket expect_request(RoceConnection& qp, std::int64_t index, const StepRule& rule) {
  const auto psn = qp.nic_psn(index);
  const auto matches = [&](const RocePacket& packet) {
    return packet.kind().is_request() && packet.psn() == psn;
  };
  return qp.expect({.text = fmt::format("a request with PSN {}", psn.value()), .matches = matches},
                   rule);
}

std::vector<ReceivedPacket> expect_requests(RoceConnection& qp, std::int64_t first,
                                            std::size_t count, const StepRule& rule) {
  std::vector<ReceivedPacket> requests;
  requests.reserve(count);
  while (requests.size() < count)
    requests.push_back(expect_request(qp, first + std::ssize(requests), rule));
  return requests;
}

std::vector<ReceivedPacket> expect_go_back(RoceConnection& qp, const Nak& nak,
                                           std::int64_t first_index, std::int64_t end_index) {
  const auto index_of = [&](const RocePacket& packet) { return packet.psn() - qp.nic_psn(0); };
  const auto is_from_the_gap = [&](const RocePacket& packet) {
    return index_of(packet) >= first_index && packet.psn() - nak.psn <= 0;
  };
  const auto lull_end = qp.await_lull();
  qp.send(nak);
  std::vector resends{
      qp.expect({.text = fmt::format("a resend from PSN {} or before", nak.psn.value()),
                 .matches = is_from_the_gap},
                leading_up_to(roce::go_back_n))};
  if (resends.front().timestamp.time > lull_end) {
    throw Inconclusive(
        "the resend came so long after the NAK that the NIC's own timer may have sent it");
  }
  while (index_of(resends.back()) + 1 < end_index) {
    // A NIC that restarts slowly asks for an ACK on the way, and waits for it.
    if (resends.back().bth.ack_req) qp.send(Ack{.psn = resends.back().psn(), .msn = nak.msn});
    resends.push_back(
        expect_request(qp, index_of(resends.back()) + 1, leading_up_to(roce::go_back_n)));
  }
  return resends;
}

void expect_payload(RoceConnection& qp, const RocePacket& packet, Bytes wanted, const char* source,
                    const StepRule& rule) {
  const auto difference = first_difference(wanted, packet.payload);
  qp.require(
      rule, !difference, fmt::format("the {} bytes that were {}", wanted.size(), source),
      fmt::format("{}, in which {}", describe(packet), difference.value_or("every byte is right")),
      Basis::certain);
}

void check_reth(RoceConnection& qp, const RocePacket& request, const Work& work) {
  // IBTA C9-88: the address and the key of an empty message mean nothing.
  if (!request.kind().has(OpcodeInfo::reth) || work.size == 0) return;
  const auto text = [](const Reth& reth) {
    return fmt::format("a RETH with the address {:#x}, the R_Key {:#x} and the length {}",
                       reth.virtual_address, reth.r_key, reth.length);
  };
  const auto posted = qp.aimed(work);
  const Reth due{
      .virtual_address = posted.remote_address, .r_key = posted.r_key, .length = work.size};
  qp.check(leading_up_to(roce::delivers), request.reth == due, text(due) + ", as posted",
           text(request.reth), Basis::certain);
}

void expect_read_responses(RoceConnection& qp, const Read& read, const StepRule& rule,
                           ReadKind kind) {
  const auto data = qp.first_memory(read.offset, read.size);
  for (const auto& due : responses_to(qp.packet(read), qp.pmtu(), 0, data)) {
    auto expected = packet_with(due.bth.opcode, due.psn());
    if (kind == ReadKind::duplicate) {
      expected = answer_to("the duplicate", expected);
      expected.matches = [&](const RocePacket& packet) {
        return packet.kind().operation == Operation::read_response && packet.psn() == due.psn() &&
               packet.kind().ends == due.kind().ends;
      };
    }
    const auto response = qp.expect(expected, rule);
    // A payload that is too long by no more than a pad shows a wrong PadCnt.
    const auto size = response.payload.size();
    const bool holds_pad = size > due.payload.size() && size <= due.payload.size() + longest_pad;
    expect_payload(qp, response, due.payload, "read", holds_pad ? StepRule(roce::lengths) : rule);
  }
}

std::vector<std::pair<const char*, Spoil>> misaddressings() {
  constexpr std::uint32_t top_bit_of_qp = 0x800000;
  constexpr std::uint16_t other_partition = 0x9234;
  const auto in_bth = [](void (*change)(Bth&)) -> Spoil {
    return [change](const RocePath& path, RocePacket packet) {
      change(packet.bth);
      return encode_roce_frame(path, packet);
    };
  };
  return {{"header version 1", in_bth([](Bth& bth) { bth.version = 1; })},
          {"an unknown queue pair", in_bth([](Bth& bth) { bth.destination_qp ^= top_bit_of_qp; })},
          {"a wrong P_Key", in_bth([](Bth& bth) { bth.p_key = other_partition; })},
          {"queue pair 0", in_bth([](Bth& bth) { bth.destination_qp = 0; })}};
}

Spoil with_bad_icrc(const RoceDialogue& dialogue) {
  dialogue.need(!dialogue.nic.has_made_up("icrc"), "that checks the iCRC itself");
  return [](const RocePath& path, const RocePacket& packet) {
    auto frame = encode_roce_frame(path, packet);
    frame.back() ^= 1;
    return frame;
  };
}

ConnectionOptions marked_options(std::optional<IpVersion> version) {
  ConnectionOptions options{.ip = version};
  options.settings.traffic_class = marked_dscp << ecn_bits;
  options.settings.hop_limit = marked_hop_limit;
  return options;
}

void expect_marking(const RoceDialogue& dialogue, RoceConnection& qp,
                    const ReceivedPacket& packet) {
  const auto& ip = packet.ip;
  const auto& traits = dialogue.nic.traits();
  auto due = traits.forced_dscp;
  if (!due && traits.dscps_by_address.contains(ip.dscp)) due = ip.dscp;
  auto expected =
      fmt::format("{}DSCP {}", due ? "the host's forced " : "", due.value_or(marked_dscp));
  bool met = ip.dscp == due.value_or(marked_dscp);
  // Some drivers, such as the E810's, report no hop limit.
  if (qp.hop_limit() != 0) {
    const bool is_on_link = dialogue.nic.port.ip.at(ip.version()).address.contains(ip.source);
    expected += fmt::format(" and a hop limit {} {}", is_on_link ? "of" : "below", qp.hop_limit());
    met = met && (is_on_link ? ip.hop_limit == qp.hop_limit() : ip.hop_limit < qp.hop_limit());
  }
  qp.require(roce::traffic_class, met, expected,
             fmt::format("DSCP {} and a hop limit of {}", ip.dscp, ip.hop_limit), Basis::certain);
}

}  // namespace wireproof
