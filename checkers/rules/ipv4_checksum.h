#pragma once

#include <fmt/core.h>

#include "checkers/rules/rule_book.h"
#include "harness/spec/roce.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

template <class BreachWith>
[[gnu::cold, gnu::noinline]] void blame_ipv4_checksum(Bytes packet, std::size_t frame, bool live,
                                                      RuleBook& book, BreachWith breach_with) {
  // A host's own capture can show every packet before its NIC has filled the checksum in.
  const auto checksum = load<std::uint16_t>(packet, ipv4_checksum_offset);
  const auto verdict = live || checksum != 0 ? Verdict::fail : Verdict::warn;
  book.broken(roce::ipv4_checksum, verdict, frame, [&] {
    return breach_with(
        fmt::format("has the wrong IPv4 header checksum {:#06x} at a Total Length of {}", checksum,
                    load<std::uint16_t>(packet, ipv4_length_offset)));
  });
}

/// RFC 791 §3.1. The iCRC leaves this field out, so it says nothing of it. `packet` starts with an
/// IP header of either version. `breach_with` makes a Breach from words that complete "the packet
/// ...".
template <class BreachWith>
void check_ipv4_checksum(Bytes packet, std::size_t frame, bool live, RuleBook& book,
                         BreachWith breach_with) {
  if (!is_ipv4(packet)) return;
  if (ipv4_checksum_ok(packet)) {
    book.met(roce::ipv4_checksum);
  } else {
    blame_ipv4_checksum(packet, frame, live, book, breach_with);
  }
}

}  // namespace wireproof
