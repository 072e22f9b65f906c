#include "harness/wire/streams/stream_protocol.h"

#include <algorithm>
#include <array>

#include "harness/wire/mrc/mrc.h"

namespace wireproof {
namespace {

constexpr auto bth_queue_pair = queue_pair_field(5, 3);
constexpr auto bth_psn = psn_field(9, 3);
constexpr std::array roce_stream_fields{bth_queue_pair, bth_psn};
constexpr std::array mrc_stream_fields{bth_queue_pair, bth_psn, message_field(bth_size + 2, 2, 1)};

void write_stream_bth(MutableBytes header, std::uint8_t opcode, unsigned flags,
                      std::uint32_t payload_size) {
  store<4>(header, 0,
           std::uint32_t{opcode} << 24 | (flags | pad_for(payload_size) << 4) << 16 | 0xffff);
  store<8>(header.last(reth_size), 8, payload_size);
}

void write_roce_stream(MutableBytes header, std::uint32_t payload_size) {
  constexpr unsigned mig_req = 0x40;
  write_stream_bth(header, static_cast<std::uint8_t>(Opcode::write_only), mig_req, payload_size);
}

void write_mrc_stream(MutableBytes header, std::uint32_t payload_size) {
  write_stream_bth(header, static_cast<std::uint8_t>(MrcOpcode::write_only), 0, payload_size);
}

}  // namespace

void VaryingField::write(MutableBytes header, const StreamNumbers& numbers) const {
  auto rest = value(per_flow ? numbers.flow : numbers.sequence, numbers.first_psn);
  for (auto end = first_bit + bits; end > first_bit;) {
    const auto shift = (8 - end % 8) % 8;
    const auto taken = std::min(8 - shift, end - first_bit);
    const auto mask = ((1U << taken) - 1) << shift;
    auto& byte = header[(end - 1) / 8];
    byte = static_cast<std::uint8_t>((byte & ~mask) | (rest << shift & mask));
    rest >>= taken;
    end -= taken;
  }
}

void StreamProtocol::write(MutableBytes header, const StreamNumbers& numbers) const {
  fixed.empty() ? void(std::ranges::fill(header, 0)) : copy_bytes(fixed, header.data());
  write_common(header, numbers.payload_size);
  for (const auto& field : fields) field.write(header, numbers);
}

const StreamProtocol roce_streams{"roce", roce_port,         bth_size + reth_size,
                                  true,   write_roce_stream, roce_stream_fields};
const StreamProtocol mrc_streams{"mrc", roce_port,        bth_size + meth_size + reth_size,
                                 true,  write_mrc_stream, mrc_stream_fields};
const StreamProtocol udp_streams{"udp", 9, 0, false, [](MutableBytes, std::uint32_t) {}};

}  // namespace wireproof
