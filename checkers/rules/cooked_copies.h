#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "harness/base/time.h"
#include "harness/wire/bytes.h"

namespace wireproof {

/// `tcpdump -i any` shows a packet again on each interface that it crosses. A retransmission shows
/// in a place where the packet has already been.
class CookedCopies {
 public:
  /// Returns whether the packet was lately seen in another `place`. No hop may change `transport`
  /// or `salt`.
  bool is_copy(Bytes transport, std::size_t salt, std::uint32_t place, Time time) {
    const std::string_view start(reinterpret_cast<const char*>(transport.data()),
                                 std::min<std::size_t>(transport.size(), digested_bytes));
    const auto digest = std::hash<std::string_view>()(start) + salt;
    recent_.resize(remembered);
    auto& recent = recent_[digest % remembered];
    const auto bit = std::uint64_t{1} << place % place_buckets;
    const bool copy = recent.digest == digest && time - recent.time < longest_forwarding &&
                      (recent.places & bit) == 0;
    recent = {digest, time, copy ? recent.places | bit : bit};
    return copy;
  }

 private:
  static constexpr std::size_t remembered = 16384;
  static constexpr std::size_t digested_bytes = 64;
  /// Each place maps to one bit of a word. This is the largest prime that fits.
  static constexpr std::uint32_t place_buckets = 61;
  static constexpr Duration longest_forwarding = 1s;

  struct Recent {
    std::size_t digest = 0;
    Time time;
    std::uint64_t places = 0;
  };
  std::vector<Recent> recent_;
};

}  // namespace wireproof
