#include "harness/config/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "harness/base/files.h"

namespace wireproof {
namespace {

constexpr std::size_t deepest = 32;
constexpr std::size_t most_values = 200'000;
constexpr std::size_t most_text = 8 << 20;

using Kind = Node::Kind;

void name_items(Node& node) {
  if (node.kind != Kind::list) return;
  for (auto& item : node.children) item.key = node.key;
}

/// Turns the alternating keys and values of a finished map into named entries.
void pair_up(Node& map) {
  std::vector<Node> entries;
  std::vector<Node> merged;
  std::set<std::string> keys;
  for (std::size_t i = 0; i + 1 < map.children.size(); i += 2) {
    const auto& key = map.children[i];
    auto& value = map.children[i + 1];
    if (key.kind != Kind::scalar) key.refuse("a key must be a plain name");
    if (!keys.insert(key.text).second) key.refuse("'" + key.text + "' is given twice");
    value.key = key.text;
    value.where = key.where;
    name_items(value);
    if (key.text != "<<") {
      entries.push_back(std::move(value));
    } else {
      merged = value.kind == Kind::list ? value.children : std::vector{value};
    }
  }
  for (auto& source : merged) {
    if (source.kind != Kind::map) source.refuse("only a map can be merged");
    for (auto& entry : source.children) {
      if (keys.insert(entry.key).second) entries.push_back(std::move(entry));
    }
  }
  map.children = std::move(entries);
}

/// Builds the tree from the parser's events, so that the limits apply before memory is spent.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::string source) : source_(std::move(source)) {}

  std::string where(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", source_, std::max(mark.line, 0) + 1);
  }
  Node take() { return root_ ? std::move(*root_) : Node{.where = source_ + ":1"}; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(Kind::null, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    open(Kind::scalar, mark, anchor, value);
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node place{.where = where(mark)};
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) place.refuse("an alias cannot stand inside its own anchor");
    budget_.charge(found->second, open_.size(), place);
    attach(found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, std::string text = "") {
    Node node{.kind = kind, .text = std::move(text), .where = where(mark)};
    if (root_ && kind != Kind::null) node.refuse("a file holds one YAML document");
    budget_.charge(node, open_.size(), node);
    open_.emplace_back(std::move(node), anchor);
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.kind == Kind::map) pair_up(node);
    if (anchor != YAML::NullAnchor) {
      budget_.charge(node, 0, node);
      anchors_[anchor] = node;
    }
    attach(std::move(node));
  }

  void attach(Node node) {
    if (!open_.empty()) {
      open_.back().first.children.push_back(std::move(node));
    } else if (!root_) {
      root_ = std::move(node);
    }
  }

  std::string source_;
  std::vector<std::pair<Node, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::optional<Node> root_;
  ExpansionBudget budget_;
};

/// Names a character that cannot be seen in an editor, if one is on or just before a bad line.
std::string unseen_cause(const std::string& text, int bad_line) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 0; number <= bad_line && std::getline(lines, line); ++number) {
    for (const auto& [mark, name] : {std::pair{"\t", "a tab"}, {"\u00a0", "a no-break space"}}) {
      if (number + 1 < bad_line || line.find(mark) == std::string::npos) continue;
      return fmt::format("; line {} has {}", number + 1, name);
    }
  }
  return "";
}

/// The parser takes none for a line's end, so a comment would swallow the lines after it.
void refuse_lone_returns(std::string_view text, const std::string& source) {
  if (text.find('\0') != std::string_view::npos) return;  // UTF-16
  for (auto at = text.find('\r'); at != std::string_view::npos && at + 1 < text.size();
       at = text.find('\r', at + 1)) {
    if (text[at + 1] == '\n' || text[at + 1] == '\r') continue;
    throw InputError(fmt::format(
        "{}:{}: it has a carriage return without a line feed; save it with LF or CRLF line ends",
        source, std::ranges::count(text.substr(0, at), '\n') + 1));
  }
}

}  // namespace

void ExpansionBudget::charge(const Node& node, std::size_t depth, const Node& place) {
  if (depth > deepest) place.refuse(fmt::format("nested deeper than {} levels", deepest));
  bytes_ += node.key.size() + node.text.size();
  if (++values_ > most_values || bytes_ > most_text) {
    place.refuse(fmt::format("the file expands to more than {} values or {} MiB", most_values,
                             most_text >> 20));
  }
  for (const auto& child : node.children) charge(child, depth + 1, place);
}

Node parse_yaml(const std::string& text, const std::string& source) {
  refuse_lone_returns(text, source);
  Builder builder(source);
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    // A closing "---" makes an empty document. The count is bounded because the parser answers
    // a stray comma with empty documents for ever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 2) throw InputError(source + ": stray text follows the YAML document");
    }
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}: not valid YAML: {}{}", builder.where(error.mark), error.msg,
                                 unseen_cause(text, error.mark.line)));
  }
  return builder.take();
}

Node load_yaml(const std::string& path) {
  return parse_yaml(read_file(path, largest_yaml_file), path);
}

}  // namespace wireproof
