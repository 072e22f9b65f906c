#include "harness/wire/mrc/mrc.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t longest_mrc_headers = 48;
constexpr std::size_t word_size = 4;

// The layouts are written once, for a reader and a writer. A field is `Width` bits, `Shift` above
// the low end of `Size` bytes.

struct FieldReader {
  Bytes bytes;
  template <std::size_t Size, unsigned Shift = 0, unsigned Width = 8 * Size, class T>
  void field(std::size_t offset, T& value) const {
    // A CPU has no load of three bytes, and no such field is the first of its header.
    constexpr std::size_t loaded = Size == 3 ? 4 : Size;
    const auto bits = load<std::uint64_t, loaded>(bytes, offset + Size - loaded);
    value = static_cast<T>(bits >> Shift & ~0ULL >> (64 - Width));
  }
};

/// Collects the fields in 32-bit words, which the compiler can keep in registers. No field lies
/// across the end of a word, unless it fills two.
struct FieldWriter {
  std::span<std::uint32_t> words;
  static std::uint64_t bits(Psn psn) { return psn.value(); }
  template <class T>
  static std::uint64_t bits(T value) {
    return static_cast<std::uint64_t>(value);
  }
  template <std::size_t Size, unsigned Shift = 0, unsigned Width = 8 * Size, class T>
  void field(std::size_t offset, const T& value) const {
    const auto end = offset + Size;
    const auto bits_after = 8 * (-end % word_size) + Shift;
    const auto placed = (bits(value) & ~0ULL >> (64 - Width)) << bits_after;
    words[(end - 1) / word_size] |= static_cast<std::uint32_t>(placed);
    if (Size > word_size) words[offset / word_size] = static_cast<std::uint32_t>(placed >> 32);
  }
};

/// This is the part of the BTH that changes from one packet to the next.
void lay_psn(auto io, auto& h) {
  io.template field<1, 7, 1>(8, h.ack_request);
  io.template field<3>(9, h.psn);
}

void lay_bth(auto io, auto& h) {
  io.template field<1>(0, h.opcode);
  io.template field<1, 7, 1>(1, h.solicited);
  io.template field<1, 6, 1>(1, h.mig_req);
  io.template field<1, 4, 2>(1, h.pad_count);
  io.template field<1, 0, 4>(1, h.version);
  io.template field<2>(2, h.p_key);
  io.template field<1>(4, h.reserved_byte);
  io.template field<3>(5, h.qp);
  io.template field<1, 5, 1>(8, h.retransmit);
  io.template field<1, 4, 1>(8, h.has_timestamp);
  io.template field<1, 0, 4>(8, h.reserved_bits);
  lay_psn(io, h);
}

void lay_timestamp(auto io, auto& h, std::size_t at) {
  io.template field<2>(at, h.timestamp);
  io.template field<1, 7, 1>(at + 2, h.private_unit);
  io.template field<1, 0, 4>(at + 3, h.timestamp_type);
}

void lay_ids(auto io, auto& h) {
  io.template field<2>(8, h.source_id);
  io.template field<2>(10, h.destination_id);
}

void lay_reth(auto io, auto& h, std::size_t at) {
  io.template field<8>(at, h.reth.virtual_address);
  io.template field<4>(at + 8, h.reth.r_key);
  io.template field<4>(at + 12, h.reth.length);
  if (h.has_immediate()) io.template field<4>(at + reth_size, h.immediate);
}

void lay_data(auto io, auto& h) {
  io.template field<2>(0, h.rqmsn);
  io.template field<2>(2, h.msn);
  if (!h.has_timestamp) return lay_reth(io, h, meth_size);
  lay_timestamp(io, h, meth_size);
  lay_reth(io, h, meth_size + tseth_size);
}

void lay_sack(auto io, auto& h) {
  io.template field<1, 5, 2>(1, h.mark);
  io.template field<1, 1, 1>(1, h.answers_probe);
  io.template field<2>(2, h.trigger_offset);
  io.template field<4>(4, h.entropy);
  lay_ids(io, h);
  io.template field<3>(13, h.cack);
  io.template field<1, 4, 4>(16, h.cc_type);
  io.template field<1>(17, h.mpr);
  io.template field<2>(18, h.bitmap_offset);
  io.template field<8>(20, h.bitmap);
  io.template field<2>(28, h.timestamp);
  io.template field<2, 0, 15>(30, h.out_of_order);
  io.template field<1, 7, 1>(32, h.restore_window);
  io.template field<1, 0, 7>(32, h.window_penalty);
  io.template field<3>(33, h.received_bytes);
}

void lay_nack(auto io, auto& h) {
  io.template field<1>(2, h.reason);
  io.template field<1>(3, h.vendor_info);
  io.template field<4>(4, h.entropy);
  lay_ids(io, h);
  io.template field<3>(13, h.nack_psn);
  io.template field<1, 4, 4>(16, h.cc_type);
  io.template field<2>(18, h.timestamp);
}

/// What follows the BTH.
void lay_body(auto io, auto& h) {
  using enum MrcOpcode;
  if (h.is_data()) return lay_data(io, h);
  if (h.is(sack)) return lay_sack(io, h);
  if (h.is(nack)) return lay_nack(io, h);
  if (h.is(ack)) {
    io.template field<1>(0, h.aeth.syndrome);
    io.template field<3>(1, h.aeth.msn);
  } else if (h.is(probe)) {
    io.template field<1>(3, h.vendor_info);
    io.template field<2>(4, h.probe_id);
    lay_ids(io, h);
    lay_timestamp(io, h, 12);
  } else if (h.is(endpoint_request)) {
    io.template field<1, 0, 2>(1, h.op);
    io.template field<1>(3, h.vendor_info);
    io.template field<4>(4, h.port_mask);
    lay_timestamp(io, h, 12);
  } else if (h.is(endpoint_response)) {
    io.template field<1, 2, 2>(1, h.op);
    io.template field<2>(28, h.timestamp);
  }
}

std::string describe_sack(const MrcHeaders& sack) {
  auto text = fmt::format("SACK, cack {}", sack.cack.value());
  text += sack.answers_probe
              ? fmt::format(", to probe {}", static_cast<std::uint16_t>(sack.trigger_offset))
              : fmt::format(", for PSN {}", sack.trigger().value());
  if (sack.out_of_order != 0)
    text += fmt::format(", {} out of order, bitmap {:#x} from {}", sack.out_of_order, sack.bitmap,
                        sack.bitmap_base().value());
  if (sack.mark != PathMark::none) text += fmt::format(", m {}", static_cast<unsigned>(sack.mark));
  return text;
}

std::string describe_kind(const MrcHeaders& h) {
  using enum MrcOpcode;
  constexpr std::array writes{
      "First", "Middle", "Last", "Last with Immediate", "Only", "Only with Immediate"};
  const auto code = static_cast<unsigned>(h.opcode);
  const auto psn = h.psn.value();
  const auto* op = h.op == EndpointOp::ev_probe ? "EV probe" : "port status";
  if (h.is_data())
    return fmt::format("WRITE {}, PSN {}", writes.at(code - static_cast<unsigned>(write_first)),
                       psn);
  if (h.is(sack)) return describe_sack(h);
  if (h.is_nak()) return fmt::format("NAK {:#04x}, PSN {}", h.aeth.syndrome, psn);
  if (h.is(ack)) return fmt::format("ACK, PSN {}, MSN {}", psn, h.aeth.msn);
  if (h.is(nack))
    return fmt::format("NACK {:#04x}, PSN {}", static_cast<unsigned>(h.reason), h.nack_psn.value());
  if (h.is(probe)) return fmt::format("probe {}", h.probe_id);
  if (h.is(endpoint_request)) return fmt::format("{} {}", op, psn);
  if (h.is(endpoint_response)) return fmt::format("answer to {} {}", op, psn);
  return fmt::format("opcode {:#04x}, PSN {}", code, psn);
}

}  // namespace

const MrcHeaders blank_mrc_headers;

[[gnu::flatten]] void store_mrc_headers(MutableBytes bytes, const MrcHeaders& headers) {
  std::array<std::uint32_t, longest_mrc_headers / word_size> words{};
  lay_bth(FieldWriter{words}, headers);
  lay_body(FieldWriter{std::span(words).subspan(bth_size / word_size)}, headers);
  const auto size = headers.size();
#pragma GCC unroll 12
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i * word_size == size) break;
    store<word_size>(bytes, i * word_size, words[i]);
  }
}

void append(Buffer& buffer, const MrcHeaders& headers) {
  store_mrc_headers(extend(buffer, headers.size()), headers);
}

void load_mrc_headers(Bytes transport, MrcHeaders& headers) {
  // The compiler knows that no field of `headers` lies in this copy, so it reads each byte once.
  std::array<std::uint8_t, longest_mrc_headers> copy{};
  if (transport.size() >= copy.size()) [[likely]] {
    copy_bytes(transport.first<longest_mrc_headers>(), copy.data());
  } else {
    copy_bytes(transport, copy.data());
  }
  lay_bth(FieldReader{copy}, headers);
  lay_body(FieldReader{Bytes(copy).subspan(bth_size)}, headers);
}

[[gnu::flatten]] void reload_mrc_headers(Bytes transport, MrcHeaders& headers) {
  lay_psn(FieldReader{transport}, headers);
  lay_body(FieldReader{transport.subspan(bth_size)}, headers);
}

MrcHeaders load_mrc_headers(Bytes transport) {
  MrcHeaders headers;
  load_mrc_headers(transport, headers);
  return headers;
}

std::string describe(const MrcHeaders& headers) {
  return describe_kind(headers) + (headers.retransmit ? ", rtx" : "") +
         (headers.ack_request ? ", AR" : "");
}

}  // namespace wireproof
