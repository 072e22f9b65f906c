#pragma once

#include <cstdint>

#include "harness/base/time.h"

namespace wireproof {

// AETH syndromes.
inline constexpr std::uint8_t ack_without_credits = 0x1f;
inline constexpr std::uint8_t rnr_nak = 0x20;  ///< plus the code of the wait
inline constexpr std::uint8_t psn_sequence_error = 0x60;
inline constexpr std::uint8_t invalid_request = 0x61;
inline constexpr std::uint8_t remote_access_error = 0x62;
inline constexpr std::uint8_t remote_operational_error = 0x63;

/// The scale that credits and RNR waits share: 0, 1, 2, 3, 4, 6, 8, 12 and so on.
constexpr std::uint32_t aeth_scale(unsigned code) {
  return code < 2 ? code : (2 + (code & 1)) << (code / 2 - 1);
}

/// The least that a requester waits after an RNR NAK. Code 0 is the longest.
constexpr Duration rnr_wait(unsigned code) { return 10us * aeth_scale(code == 0 ? 32 : code); }

/// Returns the transport timeout. The exponent 0 switches the timer off.
constexpr Duration transport_timeout(unsigned exponent) { return 4096ns * (1LL << exponent); }
/// IBTA C9-140: the timer may run out as late as this many transport timeouts.
inline constexpr int latest_expiry = 4;

/// ACK extended transport header.
struct Aeth {
  std::uint8_t syndrome = ack_without_credits;
  std::uint32_t msn = 0;

  bool is_ack() const { return syndrome <= ack_without_credits; }
  bool is_rnr() const { return (syndrome & 0xe0) == rnr_nak; }
  bool is_fatal() const {
    return syndrome >= invalid_request && syndrome <= remote_operational_error;
  }
  /// The credit code of an ACK, or the wait code of an RNR NAK.
  unsigned code() const { return syndrome & 0x1f; }
  bool operator==(const Aeth&) const = default;
};

}  // namespace wireproof
