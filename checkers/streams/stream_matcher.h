#pragma once

#include "checkers/streams/expected_headers.h"
#include "harness/results/stream_patch.h"
#include "harness/wire/burst.h"

namespace wireproof {

/// Knows an intact frame of a RoCE or MRC stream without decoding it: its headers are those of an
/// earlier intact one, but for the fields that follow from its tag. It only ever says yes or
/// "decode it".
class StreamMatcher {
 public:
  /// Without `whole`, it reads nothing past the tag.
  StreamMatcher(const StreamPlan& plan, bool whole);

  /// From a frame that was found intact. `udp` is where its UDP header starts.
  /// A frame that looks like it has the same `changes`, since every header field is compared.
  void learn(Bytes frame, std::size_t udp, const Tag& tag, HeaderChanges changes);
  bool matches(const RxFrame& frame, Tag& tag, HeaderChanges& changes);

 private:
  using Block [[gnu::vector_size(16)]] = std::uint64_t;
  static constexpr std::size_t most_blocks = 16;

  /// Paths differ in their hop limits, and packets in their ECN marks.
  struct Look {
    std::size_t size = SIZE_MAX;
    std::size_t udp = 0;
    std::size_t blocks = 0;
    HeaderChanges changes;
    std::array<Block, most_blocks> bytes{};
    std::array<Block, most_blocks> mask{};

    bool fits(Bytes frame) const;
  };

  const StreamPlan& plan_;
  bool whole_;
  bool has_msn_;
  std::size_t tag_;  ///< offsets from the UDP header
  std::size_t icrc_;
  Bytes fill_;
  StreamPatch patch_;
  std::array<Look, 4> looks_;
  std::size_t learnt_ = 0;
  StreamPatch::Shared shared_;
  std::optional<Tag> shared_tag_;
};

}  // namespace wireproof
