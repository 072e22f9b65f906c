#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wireproof {

/// The tail of a message about an unknown name: "; the nearest is 'NAME'", or "" with no names.
std::string nearest_hint(std::string_view unknown, const std::vector<std::string>& names);

}  // namespace wireproof
