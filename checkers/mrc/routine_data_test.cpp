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
  void add(EtherType type, Bytes bytes, bool snapped) {
    const NetworkPacket packet{.type = type, .payload = bytes, .snapped = snapped};
    const Time now(1us * ++frames_);
    if (const auto* view = decoder_.decode(type, bytes))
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
  const auto by_chance = [&, rarity = any_in(3U, 40U)] { return random() % rarity == 0; };
  const auto headers_size =
      ip_header_size(forward.version()) + udp_header_size + bth_size + meth_size + reth_size;
  const bool snapped = any_bool();
  TwinCheckers twins;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (by_chance()) std::swap(packets[i], packets[i + random() % (packets.size() - i)]);
    auto bytes = encode_mrc(packets[i]);
    if (by_chance()) {
      // Half of the wrong bits are where a shape does not see them.
      const auto span = random() % 2 == 0 ? headers_size : meth_size + reth_size;
      const bool keeps_icrc_right = span != headers_size || random() % 2 == 0;
      bytes[headers_size - 1 - random() % span] ^= static_cast<std::uint8_t>(1 << random() % 8);
      if (keeps_icrc_right && decode_mrc(ether_type(forward.version()), bytes))
        store_icrc(bytes, compute_icrc(bytes));
    }
    const bool is_cut = snapped && packets[i].is_data();
    if (is_cut) bytes.resize(128);
    for (int copies = by_chance() ? 2 * static_cast<int>(random() % 2) : 1; copies > 0; --copies)
      twins.add(ether_type(forward.version()), bytes, is_cut);
  }
  RC_ASSERT(account_of(twins.with_shapes) == account_of(twins.without_shapes));
}

}  // namespace
}  // namespace wireproof
