#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/base/errors.h"

namespace wireproof {

/// A piece of a user's file that remembers where it came from.
struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key;    ///< in its map; an item of a list has the list's key
  std::string text;   ///< of a scalar
  std::string where;  ///< "FILE:LINE", or the option that gave it
  std::vector<Node> children;

  const Node* find(std::string_view name) const;
  /// For a key that the schema makes mandatory or gives a default.
  const Node& operator[](std::string_view name) const;
  /// The items of a list or the entries of a map; none if the key is absent.
  const std::vector<Node>& items(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;

  /// Throws InputError: "FILE:LINE: KEY: problem".
  [[noreturn]] void refuse(const std::string& problem) const;

  /// Applies a parser, and puts this node's place on its error.
  template <class Parser>
  auto as(Parser parse) const {
    try {
      return parse(text);
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

  template <class Parser>
  auto maybe(std::string_view name, Parser parse) const {
    const auto* child = find(name);
    return child != nullptr ? std::optional(child->as(parse)) : std::nullopt;
  }

  std::string text_or(std::string_view name, const std::string& otherwise) const;
  /// For a value that the schema has checked to be a number of this type.
  template <class T = std::uint32_t>
  T number() const {
    return static_cast<T>(std::stoull(text));
  }
};

}  // namespace wireproof
