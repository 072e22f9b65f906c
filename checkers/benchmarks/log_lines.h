#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wireproof {

using Words = std::vector<std::string>;

/// Holds one line of a log, without its colours.
struct LogLine {
  std::size_t number = 0;
  Words words;
  std::bitset<256> initials;  ///< It has each word's first letter, which spares most searches.

  LogLine(std::size_t line_number, Words line_words);

  /// Returns the words from the start of `phrase` on, or none if the line lacks it. Since
  /// messages get glued together, a number may run into the phrase, and its last word may go on
  /// unless a space ends the phrase.
  std::span<const std::string> from(std::string_view phrase) const;
  bool has(std::string_view phrase) const { return !from(phrase).empty(); }
  /// Returns "line 12 says ...".
  std::string says(std::string_view phrase) const;
};

using LogLines = std::span<const LogLine>;

/// Returns the lines that have a word. A bar, a '#' or the end of a launcher's tag ends a word too.
std::vector<LogLine> split_log(std::string_view text);

/// Returns nothing unless all of the word is a finite number.
std::optional<double> number_of(std::string_view word);

/// Returns the number, "nan", "inf" or "N/A" with which a word begins, or else "".
std::string_view leading_figure(std::string_view word);

inline bool is_figure(std::string_view word) {
  return !word.empty() && leading_figure(word) == word;
}

inline bool is_digits(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Returns half a unit of the last digit that a number prints: 500,000 for "1.2e+07".
double rounding_of(std::string_view number);

/// Reads a count of wrong elements. "N/A" gives nothing, and "nan" or "inf" gives one.
std::optional<double> wrong_elements_of(std::string_view figure);

std::string in_lower_case(std::string name);

}  // namespace wireproof
