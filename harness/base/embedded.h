#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace wireproof {

/// A data file that the build compiled in, so that the program runs from any folder.
struct EmbeddedFile {
  std::string_view path;  ///< from the root of the source tree
  std::string_view text;
};

using EmbeddedFiles = std::span<const EmbeddedFile>;

inline std::string embedded_text(EmbeddedFiles files, std::string_view path) {
  for (const auto& file : files) {
    if (file.path == path) return std::string(file.text);
  }
  throw std::logic_error("the build left out " + std::string(path));
}

}  // namespace wireproof
