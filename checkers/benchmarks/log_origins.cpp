// Launchers and loggers put anything before a line: "node1:", "[1,0]<stdout>:", "[pod/a/b]" or a
// time. So the prefixes are not listed here, but learnt from what stands before the landmarks.

#include <algorithm>
#include <array>
#include <set>

#include "checkers/benchmarks/log_readers.h"

namespace wireproof {
namespace {

/// More words than these before a landmark are another program's message.
constexpr std::size_t longest_prefix = 12;
/// A date may have a day and a year. More numbers than these are a row whose line did not end.
constexpr std::ptrdiff_t most_numbers_in_prefix = 2;

/// In the pattern of a prefix, this stands for a word that changes from line to line.
constexpr std::string_view any_time = "#";

struct LandmarkPhrase {
  BenchmarkRun::Tool tool;
  std::string_view phrase;
};

constexpr std::array landmark_phrases{
    LandmarkPhrase{BenchmarkRun::Tool::nccl, "nccl-tests version"},
    LandmarkPhrase{BenchmarkRun::Tool::nccl, "Collective test starting:"},
    LandmarkPhrase{BenchmarkRun::Tool::nccl, "nThread "},
    LandmarkPhrase{BenchmarkRun::Tool::nccl, "size count type"},
    LandmarkPhrase{BenchmarkRun::Tool::nccl, "Out of bounds values"},
    LandmarkPhrase{BenchmarkRun::Tool::hccl, "the minbytes is"},
    LandmarkPhrase{BenchmarkRun::Tool::hccl, "data_size(Bytes)"},
    LandmarkPhrase{BenchmarkRun::Tool::perftest, "bytes iterations"},
    LandmarkPhrase{BenchmarkRun::Tool::perftest, "bytes sl iterations"},
    LandmarkPhrase{BenchmarkRun::Tool::perftest, "VALIDATION: FAILED"},
    LandmarkPhrase{BenchmarkRun::Tool::perftest, "Error: BW result is below"},
    LandmarkPhrase{BenchmarkRun::Tool::perftest, "Error: Msg rate is below"},
};

/// Returns whether `word` has a part like `shape`, in which each 0 stands for a digit.
bool has_shape(std::string_view word, std::string_view shape) {
  const auto fits = [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  };
  return std::search(word.begin(), word.end(), shape.begin(), shape.end(), fits) != word.end();
}

bool is_part_of_time(std::string_view word) {
  constexpr std::array shapes{"0:00:00", "0000-00-00", "00/00/00"};
  constexpr std::array names{"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct",
                             "Nov", "Dec", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
  if (std::ranges::any_of(shapes, [&](const char* shape) { return has_shape(word, shape); }))
    return true;
  // "7" is a day and "[7.25]" a time, but "7:" and "[7]" are ranks.
  if (is_digits(word)) return true;
  if (word.starts_with('[')) word.remove_prefix(1);
  word = word.substr(0, word.find_last_not_of("]:s") + 1);
  return (number_of(word) && !is_digits(word)) || std::ranges::count(names, word) != 0;
}

/// Returns what a line's first words have in common with the other lines of their origin.
Words prefix_pattern(const LogLine& line, std::size_t length) {
  Words pattern(line.words.begin(), line.words.begin() + static_cast<std::ptrdiff_t>(length));
  for (auto& word : pattern) {
    if (is_part_of_time(word)) word = any_time;
    // A process's two streams are one origin.
    if (const auto at = word.find("stderr"); at != std::string::npos) word.replace(at, 6, "stdout");
  }
  return pattern;
}

std::string origin_name(const Words& pattern) {
  std::string name;
  for (const auto& word : pattern) {
    if (word != any_time) name += name.empty() ? word : " " + word;
  }
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter > '~'; }, '?');
  return name;
}

class Prefixes {
 public:
  explicit Prefixes(LogLines lines) {
    for (const auto& line : lines) {
      const auto landmark = find_landmark(line);
      if (!landmark || landmark->prefix_words > longest_prefix) continue;
      const auto prefix = std::span(line.words).first(landmark->prefix_words);
      if (std::ranges::count_if(prefix, is_figure) > most_numbers_in_prefix) continue;
      const auto pattern = prefix_pattern(line, prefix.size());
      patterns_.insert(pattern);
      lengths_.insert(pattern.size());
      origins_.insert(origin_name(pattern));
    }
  }

  bool name_several_origins() const { return origins_.size() > 1; }

  /// Returns the pattern of the longest prefix that the line has.
  Words of(const LogLine& line) const {
    for (const auto length : lengths_) {
      if (length > line.words.size()) continue;
      auto pattern = prefix_pattern(line, length);
      if (patterns_.contains(pattern)) return pattern;
    }
    return {};
  }

 private:
  std::set<Words> patterns_;
  std::set<std::size_t, std::greater<>> lengths_;
  std::set<std::string> origins_;
};

}  // namespace

std::optional<Landmark> find_landmark(const LogLine& line) {
  for (const auto& [tool, phrase] : landmark_phrases) {
    const auto own_words = line.from(phrase).size();
    if (own_words != 0) return Landmark{tool, line.words.size() - own_words};
  }
  const auto banner = perftest_banner(line);
  if (banner.empty()) return std::nullopt;
  return Landmark{BenchmarkRun::Tool::perftest, line.words.size() - banner.size()};
}

std::map<std::string, std::vector<LogLine>> split_by_origin(std::vector<LogLine> lines) {
  const Prefixes prefixes(lines);
  std::map<std::string, std::vector<LogLine>> origins;
  for (auto& line : lines) {
    const auto pattern = prefixes.of(line);
    line.words.erase(line.words.begin(), line.words.begin() + std::ssize(pattern));
    if (line.words.empty()) continue;
    origins[prefixes.name_several_origins() ? origin_name(pattern) : ""].push_back(std::move(line));
  }
  return origins;
}

}  // namespace wireproof
