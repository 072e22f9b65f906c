#include "checkers/streams/pairs.h"

#include <fmt/format.h>

namespace wireproof {
namespace {

constexpr std::size_t most_items_listed = 12;
/// A port is said to be shared if it accounts for at least this many pairs.
constexpr std::ptrdiff_t fewest_sharing_pairs = 2;

/// The pairs that one port sends, or those that it receives.
struct PortSide {
  std::string port;
  bool sends = false;
  std::vector<std::size_t> pairs;
};

/// Returns the sides of which every pair is affected.
std::vector<PortSide> wholly_affected_sides(const std::vector<PortPair>& pairs,
                                            const std::vector<bool>& affected) {
  std::map<std::pair<std::string, bool>, std::vector<std::size_t>> by_side;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    by_side[{pairs[i].from, true}].push_back(i);
    by_side[{pairs[i].to, false}].push_back(i);
  }
  std::vector<PortSide> sides;
  for (const auto& [side, members] : by_side) {
    if (std::ranges::all_of(members, [&](std::size_t pair) { return affected[pair]; }))
      sides.push_back({side.first, side.second, members});
  }
  return sides;
}

/// Names the ports that explain the most pairs, and takes those pairs out of `unexplained`.
std::vector<std::string> take_shared_ports(const std::vector<PortPair>& pairs,
                                           std::vector<bool>& unexplained) {
  const auto sides = wholly_affected_sides(pairs, unexplained);
  const auto explains = [&](const PortSide& side) {
    return std::ranges::count_if(side.pairs, [&](std::size_t pair) { return unexplained[pair]; });
  };
  std::map<std::string, std::string> ways;
  while (!sides.empty()) {
    const auto& best = *std::ranges::max_element(sides, {}, explains);
    if (explains(best) < fewest_sharing_pairs) break;
    for (const auto pair : best.pairs) unexplained[pair] = false;
    const auto [way, is_new] = ways.try_emplace(best.port, best.sends ? "from" : "to");
    if (!is_new) way->second = "from or to";
  }
  std::vector<std::string> names;
  names.reserve(ways.size());
  for (const auto& [port, way] : ways) names.push_back(fmt::format("all those {} {}", way, port));
  return names;
}

std::vector<std::string> names_of_pairs(const std::vector<PortPair>& pairs,
                                        const std::vector<bool>& flags, bool wanted) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (flags[i] == wanted) names.push_back(pairs[i].from + " to " + pairs[i].to);
  }
  return names;
}

}  // namespace

PacketCounts PortPair::counts(const Phases& phases) const {
  PacketCounts total;
  for (const auto* stream : streams) total.add(stream->counts(phases));
  return total;
}

std::uint64_t PortPair::sum(const std::function<std::uint64_t(const StreamRecord&)>& count) const {
  std::uint64_t total = 0;
  for (const auto* stream : streams) total += count(*stream);
  return total;
}

std::vector<PortPair> pairs_of(const TrafficRecord& traffic) {
  std::vector<PortPair> pairs;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const auto& stream : traffic.streams) {
    const auto [place, is_new] = places.try_emplace({stream.from, stream.to}, pairs.size());
    if (is_new) pairs.push_back({stream.from, stream.to});
    pairs[place->second].streams.push_back(&stream);
  }
  return pairs;
}

std::string list_in_words(std::vector<std::string> items) {
  if (items.size() > most_items_listed) {
    const auto more = items.size() - most_items_listed;
    items.resize(most_items_listed);
    items.push_back(fmt::format("{} more", more));
  }
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} and {}", fmt::join(items.begin(), items.end() - 1, ", "), items.back());
}

std::string describe_pairs(const std::vector<PortPair>& pairs,
                           const std::function<bool(const PortPair&)>& is_affected) {
  std::vector<bool> affected;
  affected.reserve(pairs.size());
  for (const auto& pair : pairs) affected.push_back(is_affected(pair));
  const auto hit = names_of_pairs(pairs, affected, true);
  const auto spared = names_of_pairs(pairs, affected, false);
  if (hit.size() == 1) return (spared.empty() ? "from " : "only from ") + hit.front();
  if (spared.empty()) {
    const bool is_two_way =
        pairs.size() == 2 && pairs[0].from == pairs[1].to && pairs[0].to == pairs[1].from;
    if (is_two_way) return fmt::format("both ways between {} and {}", pairs[0].from, pairs[0].to);
    return fmt::format("in all {} pairs", pairs.size());
  }
  auto names = take_shared_ports(pairs, affected);
  std::ranges::copy(names_of_pairs(pairs, affected, true), std::back_inserter(names));
  const auto which =
      spared.size() < names.size() ? "all but " + list_in_words(spared) : list_in_words(names);
  return fmt::format("in {} of {} pairs: {}", hit.size(), pairs.size(), which);
}

std::string describe_streams(const TrafficRecord& traffic,
                             const std::function<bool(const StreamRecord&)>& is_affected) {
  return describe_pairs(pairs_of(traffic),
                        [&](const PortPair& pair) { return pair.sum(is_affected) != 0; });
}

}  // namespace wireproof
