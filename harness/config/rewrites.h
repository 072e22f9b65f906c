#pragma once

#include <vector>

#include "harness/wire/streams/header_fields.h"

namespace wireproof {

struct Node;
struct Testbed;

/// A change to a header field that the fabric is meant to make.
struct Rewrite {
  HeaderField field{};
  std::vector<std::string> from;         ///< These are names of ports. None stands for all.
  std::vector<std::string> to;           ///< These are names of ports. None stands for all.
  std::optional<std::uint64_t> sent;     ///< Without it, the rewrite holds for every value.
  std::optional<std::uint64_t> arrives;  ///< Without it, any value may arrive.

  bool applies_to(const std::string& sender, const std::string& receiver,
                  const HeaderValues& sent_values) const;
};

/// Reads not-ect, ect1, ect0 or ce. Throws InputError.
Ecn parse_ecn(std::string_view text);

/// Reads one entry of a testbed's `rewrites`. Throws InputError.
Rewrite read_rewrite(const Node& node, const Testbed& testbed);

}  // namespace wireproof
