#include "checkers/benchmarks/log_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace wireproof {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view no_break_space = "\xc2\xa0";

/// Returns the length of the terminal's escape sequence with which `text` begins (ECMA-48, 5.4).
std::size_t escape_length(std::string_view text) {
  const auto is_final = [](char letter) { return letter >= '@' && letter <= '~'; };
  if (text.starts_with("\x1b[")) {
    const auto* last = std::find_if(text.begin() + 2, text.end(), is_final);
    return std::min<std::size_t>(last - text.begin() + 1, text.size());
  }
  // The choice of a character set, which `tput sgr0` prints, has one byte more.
  return std::min<std::size_t>(text.starts_with("\x1b(") ? 3 : 2, text.size());
}

/// Returns the length of what separates two words at the start of `text`, or 0.
std::size_t separator_length(std::string_view text) {
  for (const auto mark : {byte_order_mark, no_break_space}) {
    if (text.starts_with(mark)) return mark.size();
  }
  const auto letter = static_cast<unsigned char>(text.front());
  return letter <= ' ' || letter == '|' || letter == '#' ? 1 : 0;
}

Words words_of_line(std::string_view rest) {
  Words words(1);
  const auto end_word = [&] {
    if (!words.back().empty()) words.emplace_back();
  };
  while (!rest.empty()) {
    if (rest.front() == '\x1b') {
      rest.remove_prefix(escape_length(rest));
    } else if (const auto length = separator_length(rest)) {
      rest.remove_prefix(length);
      end_word();
    } else {
      auto& word = words.back();
      word += rest.front();
      rest.remove_prefix(1);
      const bool ends_tag = word.ends_with(">:") || word.ends_with("]:");
      if (ends_tag || (word.ends_with(']') && rest.starts_with('['))) end_word();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

/// Returns a word without the digits and points of a number that ran into it.
std::string_view after_number(std::string_view word) {
  while (!word.empty() && (word[0] == '.' || (word[0] >= '0' && word[0] <= '9')))
    word.remove_prefix(1);
  return word;
}

bool begins_with_phrase(std::string_view word, std::span<const std::string> later_words,
                        std::string_view phrase) {
  if (word.starts_with(phrase)) return true;
  if (later_words.empty() || !phrase.starts_with(word) || phrase[word.size()] != ' ') return false;
  return begins_with_phrase(later_words[0], later_words.subspan(1), phrase.substr(word.size() + 1));
}

}  // namespace

std::span<const std::string> LogLine::from(std::string_view phrase) const {
  if (!initials.test(static_cast<unsigned char>(phrase.front()))) return {};
  std::span<const std::string> rest(words);
  while (!rest.empty() && !begins_with_phrase(after_number(rest[0]), rest.subspan(1), phrase))
    rest = rest.subspan(1);
  return rest;
}

LogLine::LogLine(std::size_t line_number, Words line_words)
    : number(line_number), words(std::move(line_words)) {
  words.shrink_to_fit();
  for (const auto& word : words) {
    const auto letters = after_number(word);
    if (!letters.empty()) initials.set(static_cast<unsigned char>(letters.front()));
  }
}

std::string LogLine::says(std::string_view phrase) const {
  return fmt::format("line {} says \"{}\"", number, phrase);
}

std::vector<LogLine> split_log(std::string_view text) {
  std::vector<LogLine> lines;
  const bool has_line_feeds = text.find('\n') != std::string_view::npos;
  for (std::size_t number = 1; !text.empty();) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    auto words = words_of_line(text.substr(0, end + 1));
    if (!words.empty()) lines.emplace_back(number, std::move(words));
    if (text[end] == '\n' || !has_line_feeds) ++number;
    text.remove_prefix(end + 1);
  }
  return lines;
}

std::optional<double> number_of(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc{} && end == word.end() && std::isfinite(value) ? std::optional(value)
                                                                           : std::nullopt;
}

std::string_view leading_figure(std::string_view word) {
  if (word.starts_with("N/A")) return word.substr(0, 3);
  double value = 0;
  return {word.begin(), std::from_chars(word.begin(), word.end(), value).ptr};
}

double rounding_of(std::string_view number) {
  const auto digits = number.substr(0, number.find_first_of("eE"));
  const auto point = digits.find('.');
  const auto decimals = point == std::string_view::npos ? 0 : digits.size() - point - 1;
  // This is 1 with the number's own exponent.
  const auto scale = number_of(fmt::format("1{}", number.substr(digits.size())));
  return scale.value_or(1) / std::pow(10.0, static_cast<double>(decimals)) / 2;
}

std::optional<double> wrong_elements_of(std::string_view figure) {
  if (figure.empty() || figure == "N/A") return std::nullopt;
  return std::abs(number_of(figure).value_or(1));
}

std::string in_lower_case(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return name;
}

}  // namespace wireproof
