#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/common.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

// Every tester host runs the same build, so a message needs no names and no version.

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Lets a struct travel between tester hosts. It must list every field, in order. So a field that
/// is added to the struct stops the build here, and cannot be left behind unnoticed.
#define WIREPROOF_SEND_FIELDS(Type, ...)          \
  template <class Archive>                        \
  void serialize(Archive& archive, Type& whole) { \
    auto& [__VA_ARGS__] = whole;                  \
    archive(__VA_ARGS__);                         \
  }

/// Does the same for a type that holds no pointer, and is all in its own bytes.
#define WIREPROOF_SEND_BYTES(Type)                       \
  template <class Archive>                               \
  void serialize(Archive& archive, Type& whole) {        \
    static_assert(std::is_trivially_copyable_v<Type>);   \
    archive(cereal::binary_data(&whole, sizeof(whole))); \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace wireproof {

template <class Value>
std::string to_message(const Value& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive archive(bytes);
  archive(value);
  return std::move(bytes).str();
}

template <class Value>
Value from_message(std::string message) {
  std::istringstream bytes(std::move(message));
  cereal::BinaryInputArchive archive(bytes);
  Value value{};
  archive(value);
  return value;
}

}  // namespace wireproof
