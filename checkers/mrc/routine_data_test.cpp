#include <random>

#include "checkers/mrc/mrc_checker.h"
#include "harness/base/test_property.h"
#include "harness/wire/mrc/mrc_decoder.h"

namespace wireproof {
namespace {

constexpr std::uint32_t routine_pmtu = 256;

/// Shows the same packets to two checkers. Only one is told their shapes, and so has routine data.
class TwinCheckers {
 public:
  void add(const NetworkPacket& packet) {
    const Time now(1us * ++frames_);
    if (const auto* view = decoder_.decode(packet.type, packet.payload))
      with_shapes.add(frames_, now, packet, *view);
    without_shapes.add(frames_, now, packet);
  }

  std::array<Trail, 2> trails;
  MrcChecker with_shapes{trails[0], {.live = true}};
  MrcChecker without_shapes{trails[1], {.live = true}};

 private:
  MrcDecoder decoder_{roce_port, 1};
  std::size_t frames_ = 0;
};

/// Returns all that a checker has to say, with its counts of checks.
std::string account_of(MrcChecker& checker) {
  std::string account;
  for (const auto& [finding, surroundings] : checker.finish()) {
    account += fmt::format("{} {} {}\n", finding.requirement, static_cast<int>(finding.verdict),
                           finding.observed);
  }
  for (const auto& [name, metric] : checker.metrics())
    account += fmt::format("{} {}\n", name, metric.value);
  for (const auto& note : checker.notes()) account += note + "\n";
  return account;
}

/// Returns three WRITEs, and a SACK after every fourth packet.
std::vector<MrcDatagram> any_exchange(const IpHeader& forward) {
  const IpHeader back{forward.destination, forward.source};
  std::vector<MrcDatagram> packets;
  Psn psn(any_bool() ? 0xfffff8 : 1);
  std::uint32_t received = 0;
  for (std::uint16_t msn = 1; msn <= 3; ++msn) {
    const auto count = any_in(1U, 10U);
    for (std::uint32_t i = 0; i < count; ++i, psn = psn + 1) {
      const MrcHeaders write{.opcode = write_opcode(i == 0, i + 1 == count, false),
                             .qp = 11,
                             .psn = psn,
                             .msn = msn,
                             .reth = {std::uint64_t{i} * routine_pmtu, 5, count * routine_pmtu}};
      packets.push_back({{forward}, write, Buffer(routine_pmtu)});
      received += nominal_size(packets.back().true_udp_length());
      if (psn.value() % 4 != 0) continue;
      const MrcHeaders sack{.opcode = MrcOpcode::sack,
                            .qp = 10,
                            .psn = psn,
                            .entropy = packets.back().source_port,
                            .source_id = 10,
                            .destination_id = 11,
                            .cack = psn,
                            .mpr = 1,
                            .received_bytes = (received - 1) / received_bytes_unit + 1};
      packets.push_back({{back}, sack});
    }
  }
  return packets;
}

RC_GTEST_PROP(RoutineData, ChangesNoFindingAndNoCount, ()) {
  const auto address = [over_ipv4 = any_bool()](const std::string& host) {
    return IpAddress::parse((over_ipv4 ? "198.18.0." : "2001:2::") + host);
  };
  const IpHeader forward{address("1"), address("2")};
  auto packets = any_exchange(forward);
  std::minstd_rand random(any_in(1U, 1U << 30));
  const auto by_chance = [&, rarity = any_in(10U, 100U)] { return random() % rarity == 0; };
  const auto headers_size =
      ip_header_size(forward.version()) + udp_header_size + bth_size + meth_size + reth_size;
  const bool snapped = any_bool();
  const bool has_timestamps = any_bool();
  TwinCheckers twins;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (by_chance()) std::swap(packets[i], packets[i + random() % (packets.size() - i)]);
    auto& packet = packets[i];
    if (by_chance()) packet.ip.ecn = Ecn::ce;
    if (by_chance()) packet.retransmit = true;
    if (by_chance()) packet.port = other_mrc_port;
    if (by_chance()) ++packet.qp;
    packet.has_timestamp = has_timestamps && packet.is_data();
    auto bytes = encode_mrc(packet);
    if (by_chance()) {
      // Half of the wrong bits are where a shape does not see them.
      const auto span = random() % 2 == 0 ? headers_size : meth_size + reth_size;
      const bool keeps_icrc_right = span != headers_size || random() % 2 == 0;
      bytes[headers_size - 1 - random() % span] ^= static_cast<std::uint8_t>(1 << random() % 8);
      if (keeps_icrc_right && decode_mrc(ether_type(forward.version()), bytes))
        store_icrc(bytes, compute_icrc(bytes));
    }
    const bool is_snapped = snapped && packet.is_data();
    const bool is_trimmed = packet.is_data() && by_chance();
    if (is_snapped || is_trimmed) bytes.resize(128);
    for (int copies = by_chance() ? 2 * static_cast<int>(random() % 2) : 1; copies > 0; --copies) {
      twins.add({.type = ether_type(forward.version()),
                 .payload = bytes,
                 .most_cut = is_snapped && !is_trimmed ? unknown_cut : 0,
                 .is_sample = by_chance(),
                 .tenant = by_chance() ? std::uint16_t{1} : std::uint16_t{0}});
    }
  }
  RC_ASSERT(account_of(twins.with_shapes) == account_of(twins.without_shapes));
}

}  // namespace
}  // namespace wireproof
