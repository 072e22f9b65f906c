#pragma once

#include <bitset>
#include <string>
#include <string_view>
#include <vector>

namespace wireproof {

/// Finds a text however each of its characters is written: as it is, or escaped for JSON, C, a URL,
/// XML or a shell. The escapes may be mixed and nested, as in a JSON string inside another.
class Spellings {
 public:
  explicit Spellings(std::string_view wanted);

  /// Returns the length of the longest spelling with which `text` starts, or 0.
  std::size_t length_at(std::string_view text) const;

 private:
  struct Character {
    std::string plain;
    std::vector<std::string> escapes;  ///< in lower case, and matched in either
    bool may_be_quoted = false;        ///< quotes and backslashes may stand before it
  };

  std::vector<Character> characters_;
  std::bitset<256> first_bytes_;
};

/// Returns what the `echo` of a POSIX shell prints for `text`, whose backslashes it interprets.
std::string as_echoed(std::string_view text);

/// Replaces each %HH by its byte.
std::string percent_decoded(std::string_view text);

/// Returns the value of a digit of base64, or -1 if `digit` is none.
int base64_value(char digit);
/// `digits` holds only digits of base64, without the padding.
std::string base64_decoded(std::string_view digits);

}  // namespace wireproof
