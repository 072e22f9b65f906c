#pragma once

#include <map>

namespace wireproof {

/// Calls `accept` with each key and value once, starting after the key `last`, until it returns
/// true. That key then becomes `last`, so that the next call starts with another.
template <class Key, class Value, class Accept>
void find_in_turn(std::map<Key, Value>& entries, Key& last, const Accept& accept) {
  auto turn = entries.upper_bound(last);
  for (std::size_t i = 0; i < entries.size(); ++i, ++turn) {
    if (turn == entries.end()) turn = entries.begin();
    if (!accept(turn->first, turn->second)) continue;
    last = turn->first;
    return;
  }
}

}  // namespace wireproof
