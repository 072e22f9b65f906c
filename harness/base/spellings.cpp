#include "harness/base/spellings.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <map>
#include <set>

namespace wireproof {
namespace {

constexpr std::string_view escape_letters = "abefnrtv\\";
constexpr std::string_view escaped_bytes = "\a\b\x1b\f\n\r\t\v\\";

bool is_alphanumeric(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

/// Returns the bytes of the first character, which is one byte unless it is valid UTF-8.
std::string_view first_character(std::string_view text) {
  const auto size = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  if (size < 2 || size > 4 || size > text.size()) return text.substr(0, 1);
  const auto continues = [](unsigned char byte) { return std::countl_one(byte) == 1; };
  return text.substr(0, std::ranges::all_of(text.substr(1, size - 1), continues) ? size : 1);
}

std::uint32_t code_point(std::string_view character) {
  std::uint32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return code;
  code &= 0x7fU >> character.size();
  for (const unsigned char byte : character.substr(1)) code = code << 6 | (byte & 0x3fU);
  return code;
}

/// RFC 8259 §7: a character beyond 16 bits is written as a pair of surrogates.
std::string json_escape(std::uint32_t code, std::string_view backslash) {
  if (code <= 0xffff) return fmt::format("{}u{:04x}", backslash, code);
  const auto rest = code - 0x10000;
  return json_escape(0xd800 + (rest >> 10), backslash) +
         json_escape(0xdc00 + (rest & 0x3ff), backslash);
}

std::vector<std::string> escapes_of(std::string_view character) {
  static const std::map<std::string_view, std::string> entities{
      {"\"", "quot"}, {"'", "apos"}, {"&", "amp"}, {"<", "lt"}, {">", "gt"}};
  const auto code = code_point(character);
  std::vector escapes{json_escape(code, "\\"), json_escape(code, "\\\\"), json_escape(code, "%5c"),
                      fmt::format("\\x{:02x}", code), fmt::format("\\u{:08x}", code)};
  for (const auto* form : {"%{:02x}", "%25{:02x}", "\\x{:02x}", "\\{:03o}"}) {
    auto& bytes = escapes.emplace_back();
    for (const unsigned char byte : character) bytes += fmt::format(fmt::runtime(form), byte);
  }
  for (const auto* start : {"&", "&amp;"}) {
    escapes.push_back(fmt::format("{}#{};", start, code));
    escapes.push_back(fmt::format("{}#{:03};", start, code));
    escapes.push_back(fmt::format("{}#x{:x};", start, code));
    if (entities.contains(character)) escapes.push_back(start + entities.at(character) + ";");
  }
  if (const auto index = escaped_bytes.find(character); index != std::string_view::npos) {
    escapes.push_back({'\\', escape_letters[index]});
  }
  if (character == " ") escapes.emplace_back("+");
  // A shell drops a backslash, and the terminal's text drops or replaces what it cannot show.
  if (character == "\\" || character == "\r") escapes.emplace_back();
  if (character.size() == 1 && (code < ' ' || code > '~')) escapes.emplace_back("\ufffd");
  return escapes;
}

bool starts_in_either_case(std::string_view text, std::string_view lower_case) {
  const auto same = [](unsigned char have, unsigned char want) {
    return std::tolower(have) == want;
  };
  return std::ranges::equal(text.substr(0, lower_case.size()), lower_case, same);
}

/// Adds the positions that follow the quotes and backslashes at each position.
void skip_quoting(std::set<std::size_t>& positions, std::string_view text) {
  constexpr std::size_t most = 64;
  for (auto at = positions.begin(); at != positions.end() && positions.size() < most; ++at) {
    for (const std::string_view mark : {"\\", "'", "\"", "%5c"}) {
      if (starts_in_either_case(text.substr(*at), mark)) positions.insert(*at + mark.size());
    }
  }
}

/// Takes up to `most` digits from the start of `text`. Returns -1 if there is none.
int take_number(std::string_view& text, int base, std::size_t most) {
  unsigned value = 0;
  const auto* start = text.data();
  const auto* end = std::from_chars(start, start + std::min(most, text.size()), value, base).ptr;
  text.remove_prefix(end - start);
  return end == start ? -1 : static_cast<int>(value);
}

}  // namespace

Spellings::Spellings(std::string_view wanted) {
  bool follows_symbol = false;
  while (!wanted.empty()) {
    const auto character = first_character(wanted);
    const bool is_symbol = !is_alphanumeric(character[0]);
    characters_.push_back({.plain = std::string(character),
                           .escapes = escapes_of(character),
                           .may_be_quoted = !characters_.empty() && (is_symbol || follows_symbol)});
    follows_symbol = is_symbol;
    wanted.remove_prefix(character.size());
  }
  if (characters_.empty()) return;
  first_bytes_.set(static_cast<unsigned char>(characters_[0].plain[0]));
  for (const auto& escape : characters_[0].escapes) {
    if (escape.empty()) first_bytes_.set();
    first_bytes_.set(static_cast<unsigned char>(escape[0]));
  }
}

std::size_t Spellings::length_at(std::string_view text) const {
  if (text.empty() || !first_bytes_[static_cast<unsigned char>(text[0])]) return 0;
  std::set<std::size_t> positions{0};
  for (const auto& character : characters_) {
    if (character.may_be_quoted) skip_quoting(positions, text);
    std::set<std::size_t> next;
    for (const auto at : positions) {
      const auto rest = text.substr(at);
      if (rest.starts_with(character.plain)) next.insert(at + character.plain.size());
      for (const auto& escape : character.escapes) {
        if (starts_in_either_case(rest, escape)) next.insert(at + escape.size());
      }
    }
    if (next.empty()) return 0;
    positions = std::move(next);
  }
  return *positions.rbegin();
}

std::string as_echoed(std::string_view text) {
  constexpr int octal = 8;
  std::string printed;
  while (!text.empty()) {
    const char first = text[0];
    text.remove_prefix(1);
    if (first != '\\' || text.empty()) {
      printed += first;
    } else if (text[0] == 'c') {
      break;
    } else if (const auto index = escape_letters.find(text[0]); index != std::string_view::npos) {
      printed += escaped_bytes[index];
      text.remove_prefix(1);
    } else {
      const int code = take_number(text, octal, text[0] == '0' ? 4 : 3);
      printed += code < 0 ? '\\' : static_cast<char>(code);
    }
  }
  return printed;
}

std::string percent_decoded(std::string_view text) {
  constexpr int hexadecimal = 16;
  std::string decoded;
  while (!text.empty()) {
    const char first = text[0];
    text.remove_prefix(1);
    const int code = first == '%' ? take_number(text, hexadecimal, 2) : -1;
    decoded += code < 0 ? first : static_cast<char>(code);
  }
  return decoded;
}

int base64_value(char digit) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  // RFC 4648 §5 has other signs for the last two digits.
  if (digit == '-') return base64_value('+');
  if (digit == '_') return base64_value('/');
  const auto index = alphabet.find(digit);
  return index == std::string_view::npos ? -1 : static_cast<int>(index);
}

std::string base64_decoded(std::string_view digits) {
  std::string bytes;
  unsigned bits = 0;
  int count = 0;
  for (const char digit : digits) {
    bits = bits << 6 | static_cast<unsigned>(base64_value(digit));
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes += static_cast<char>(bits >> count);
  }
  return bytes;
}

}  // namespace wireproof
