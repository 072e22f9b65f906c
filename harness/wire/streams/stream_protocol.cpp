#include "harness/wire/streams/stream_protocol.h"

#include <algorithm>

#include "harness/wire/mrc/mrc.h"

namespace wireproof {
namespace {

void write_stream_bth(MutableBytes header, std::uint8_t opcode, unsigned flags,
                      const StreamNumbers& numbers) {
  store<4>(
      header, 0,
      std::uint32_t{opcode} << 24 | (flags | pad_for(numbers.payload_size) << 4) << 16 | 0xffff);
  store<4>(header, 4, numbers.queue_pair);
  store<4>(header, 8, Psn(numbers.first_psn + numbers.sequence).value());
  const auto reth = header.last(reth_size);
  store<8>(reth, 0, 0);
  store<8>(reth, 8, numbers.payload_size);
}

void write_roce_stream(MutableBytes header, const StreamNumbers& numbers) {
  constexpr unsigned mig_req = 0x40;
  write_stream_bth(header, static_cast<std::uint8_t>(Opcode::write_only), mig_req, numbers);
}

void write_mrc_stream(MutableBytes header, const StreamNumbers& numbers) {
  write_stream_bth(header, static_cast<std::uint8_t>(MrcOpcode::write_only), 0, numbers);
  store<4>(header, bth_size, (numbers.sequence + 1) & 0xffff);
}

}  // namespace

void VaryingField::write(MutableBytes header, const StreamNumbers& numbers) const {
  const std::uint64_t index = per_flow ? numbers.flow : numbers.sequence;
  auto value = first + step * (count == 0 ? index : index % count);
  for (auto end = first_bit + bits; end > first_bit;) {
    const auto shift = (8 - end % 8) % 8;
    const auto taken = std::min(8 - shift, end - first_bit);
    const auto mask = ((1U << taken) - 1) << shift;
    auto& byte = header[(end - 1) / 8];
    byte = static_cast<std::uint8_t>((byte & ~mask) | (value << shift & mask));
    value >>= taken;
    end -= taken;
  }
}

void StreamProtocol::write(MutableBytes header, const StreamNumbers& numbers) const {
  fixed.empty() ? void(std::ranges::fill(header, 0)) : copy_bytes(fixed, header.data());
  patch(header, numbers);
}

std::vector<std::size_t> StreamProtocol::varying_bytes() const {
  std::vector<std::size_t> offsets;
  for (std::size_t offset = 0; offset < header_size; ++offset) {
    const auto covers = [&](const VaryingField& field) {
      return field.first_bit < 8 * (offset + 1) && field.first_bit + field.bits > 8 * offset;
    };
    if (fixed.empty() || std::ranges::any_of(fields, covers)) offsets.push_back(offset);
  }
  return offsets;
}

const StreamProtocol roce_streams{"roce", roce_port, bth_size + reth_size, true, write_roce_stream};
const StreamProtocol mrc_streams{"mrc", roce_port, bth_size + meth_size + reth_size, true,
                                 write_mrc_stream};
const StreamProtocol udp_streams{"udp", 9, 0, false, [](MutableBytes, const StreamNumbers&) {}};

}  // namespace wireproof
