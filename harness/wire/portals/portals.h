#pragma once

#include <optional>
#include <string>

#include "harness/wire/bytes.h"

// Portals 4 over UDP, in the format of Bull's Portails4 library at commit e700c9c on x86-64. It is
// little-endian. Nothing shows that BXI hardware sends these bytes.
namespace wireproof {

inline constexpr std::uint32_t portals_magic = 0x82d6a19f;
inline constexpr std::uint16_t portals_base_port = 8000;  ///< plus the PID
inline constexpr std::size_t portals_header_size = 16;
inline constexpr std::size_t portals_window = 10;
/// A message is cut into chunks of the MTU less this.
inline constexpr std::size_t portals_mtu_margin = 84;

enum class PtlCommand : std::uint8_t { put, get, atomic, fetch_atomic, swap };
enum class PtlAck : std::uint8_t { none, counting, completed, full };
enum class PtlList : std::uint8_t { priority, overflow };

enum class PtlFail : std::uint8_t {
  ok = 0,
  undeliverable = 6,
  pt_disabled,
  dropped,
  perm_violation,
  op_violation,
  segv,
  no_match,
  other = 255,
};

enum class PtlOp : std::uint8_t {
  min,
  max,
  sum,
  prod,
  logical_or,
  logical_and,
  logical_xor,
  bit_or = 8,
  bit_and,
  bit_xor,
  swap = 12,
  cswap_gt = 16,
  cswap_lt,
  cswap_ge,
  cswap_le,
  cswap,
  cswap_ne,
  mswap = 24,
};

enum class PtlType : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f32 = 10, f64 = 12 };

template <std::size_t Size>
constexpr std::uint64_t load_little(Bytes bytes, std::size_t offset) {
  return __builtin_bswap64(load<std::uint64_t, Size>(bytes, offset)) >> (64 - 8 * Size);
}

template <std::size_t Size>
void store_little(MutableBytes bytes, std::size_t offset, std::uint64_t value) {
  store<Size>(bytes, offset, __builtin_bswap64(value) >> (64 - 8 * Size));
}

/// What starts every datagram. With nothing after it, the datagram only acknowledges.
struct PtlPacketHeader {
  enum Flag : std::uint8_t { syn = 1, syn_ack = 2, nack_reset = 4 };

  std::uint16_t sequence = 0;  ///< in an acknowledgement alone, the next to be sent
  std::uint16_t expected = 0;
  std::uint16_t channel = 3;  ///< bit 0 for a physical interface, bit 1 for a matching one
  std::uint8_t flags = 0;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool operator==(const PtlPacketHeader&) const = default;
};

struct PtlRequest {
  PtlCommand command{};
  std::uint8_t table = 0;
  std::uint64_t bits = 0;
  std::uint64_t offset = 0;
  std::uint32_t length = 0;
  std::uint64_t header_data = 0;
  PtlAck ack{};
  PtlOp op{};
  PtlType type{};
  std::uint64_t operand = 0;  ///< of a swap: the first 8 of its 32 bytes
  std::uint32_t serial = 0;
  std::uint32_t cookie = 0;

  std::size_t header_size() const { return command == PtlCommand::swap ? 88 : 49; }
  std::size_t data_size() const { return command == PtlCommand::get ? 0 : length; }
  bool fetches() const { return command != PtlCommand::put && command != PtlCommand::atomic; }
  bool wants_response() const { return fetches() || ack != PtlAck::none; }
  bool operator==(const PtlRequest&) const = default;
};

/// Data follows it only if its request fetches.
struct PtlResponse {
  std::uint64_t offset = 0;
  std::uint32_t length = 0;
  std::uint32_t serial = 0;
  std::uint32_t cookie = 0;
  PtlList list{};
  PtlFail fail{};
  PtlAck ack{};

  static constexpr std::size_t header_size = 32;
  std::size_t data_size(const PtlRequest& request) const {
    return request.fetches() && fail == PtlFail::ok ? length : 0;
  }
  bool operator==(const PtlResponse&) const = default;
};

/// A UDP payload.
Buffer encode_portals_packet(const PtlPacketHeader& header, Bytes chunk);
/// Nothing unless it has the magic number and a whole header.
std::optional<PtlPacketHeader> decode_portals_packet(Bytes payload);

Buffer encode_portals_message(const PtlRequest& request, Bytes data);
Buffer encode_portals_message(const PtlResponse& response, Bytes data);
// Each takes the first chunk of a message, and gives nothing if it is of the other kind or short.
std::optional<PtlRequest> decode_portals_request(Bytes chunk);
std::optional<PtlResponse> decode_portals_response(Bytes chunk);

std::string describe(const PtlPacketHeader& header);
std::string describe(const PtlRequest& request);
std::string describe(const PtlResponse& response);

std::size_t size_of(PtlType type);
/// Applies an atomic to each whole element of `target`. An unknown type changes nothing.
void apply_atomic(const PtlRequest& request, MutableBytes target, Bytes values);

}  // namespace wireproof
