#pragma once

#include <map>
#include <string_view>

namespace wireproof {

/// Counts the packets that should have been judged and were not, by the reason. Any of them leaves
/// a capture undecided. A reason completes "3 packets ...".
using Unjudged = std::map<std::string_view, std::uint64_t>;

inline constexpr std::string_view headers_are_cut =
    "were cut within their headers; capture with a snap length of at least 256";
inline constexpr std::string_view past_most_connections =
    "belong to connections past the first million; split the capture by its hosts";

}  // namespace wireproof
