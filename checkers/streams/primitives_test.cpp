#include <set>

#include "checkers/figures/histogram.h"
#include "checkers/streams/sequence_window.h"
#include "harness/base/test_property.h"

namespace wireproof {
namespace {

/// RFC 4737 with unbounded memory.
Arrival classify(std::set<std::uint64_t>& seen, std::uint64_t sequence, std::size_t width) {
  const auto next = seen.empty() ? 0 : *seen.rbegin() + 1;
  if (sequence + width < next) return Arrival::too_old;
  if (!seen.insert(sequence).second) return Arrival::duplicate;
  if (sequence < next) return Arrival::reordered;
  return sequence == next ? Arrival::in_order : Arrival::after_gap;
}

RC_GTEST_PROP(SequenceWindows, AgreeWithASetOfEverythingSeen, ()) {
  SequenceWindows windows(65536);
  std::array<std::set<std::uint64_t>, 2> seen;
  const auto reach = any_bool() ? 4L : 300L;
  for (int i = 0; i < 100; ++i) {
    const auto flow = any_in(0, 1);
    const auto next = static_cast<long>(windows.next_expected(flow));
    const auto sequence = std::max(next + any_in(-reach, reach), 0L);
    RC_ASSERT(windows.add(flow, sequence) == classify(seen[flow], sequence, windows.width()));
  }
}

RC_GTEST_PROP(Histogram, BracketsAQuantileWithinOnePercent, ()) {
  Histogram histogram;
  std::vector<Duration> values(any_in(1, 50));
  for (auto& value : values) histogram.add(value = Duration(any_in(0L, 1L << any_in(1, 62))));
  std::ranges::sort(values);
  const auto [low, high] = histogram.quantile(0.5);
  const auto median = values[(values.size() - 1) / 2];
  RC_ASSERT(low.count() <= median.count() && median.count() <= high.count());
  RC_ASSERT((high - low).count() <= median.count() / 100);
}

}  // namespace
}  // namespace wireproof
