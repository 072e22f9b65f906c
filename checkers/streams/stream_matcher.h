#pragma once

#include "checkers/streams/expected_headers.h"
#include "harness/results/stream_patch.h"
#include "harness/wire/burst.h"

namespace wireproof {

/// Knows an intact frame of a stream of one size without decoding it: its headers are those of an
/// earlier intact one, but for the fields that follow from its tag. It only ever says yes or
/// "decode it".
class StreamMatcher {
 public:
  /// Without `whole`, it reads only the headers and the tag.
  StreamMatcher(const StreamPlan& plan, bool whole);

  /// From a frame that was found intact. `udp` is where its UDP header starts.
  /// A frame that looks like it has the same `changes`, since every header field is compared.
  void learn(Bytes frame, std::size_t udp, const Tag& tag, HeaderChanges changes);

  /// Frames that were read at one time, were sent in one phase, and have the same headers.
  struct Run {
    std::size_t size = 0;
    HeaderChanges changes;
    std::array<Tag, burst_size> tags;
  };
  /// Finds the run of intact frames at the start of these, and returns whether there is one.
  bool match(std::span<const RxFrame> frames, Run& run) const;

 private:
  static constexpr std::size_t longest_head = 320;

  /// Paths differ in their hop limits, and packets in their ECN marks.
  struct Look {
    std::size_t size = SIZE_MAX;
    std::size_t udp = 0;
    std::size_t last_block = 0;  ///< This is its offset. It overlaps the block before it.
    HeaderChanges changes;
    alignas(32) std::array<std::uint8_t, longest_head> bytes{};
    std::array<std::uint8_t, longest_head> mask{};

    bool fits(Bytes frame) const;
  };
  /// Bytes that all datagrams of the stream have at one offset.
  struct Stretch {
    std::size_t offset;
    Bytes bytes;
  };

  void add_template_body();
  bool has_its_fields(Bytes datagram, const Tag& tag, std::uint32_t& icrc) const;
  bool has_its_payload(Bytes datagram, std::uint32_t icrc, const std::uint8_t* next) const;
  std::size_t count_intact(std::span<const RxFrame> frames, const Look& look, Tag* tags) const;

  const StreamPlan& plan_;
  bool whole_;
  std::size_t
      head_size_;  ///< A look has this much of the datagram, and the rest counts as payload.
  std::size_t fill_size_;
  std::size_t icrc_offset_ = 0;
  std::uint32_t pad_mask_ = 0;  ///< It has the pad's bits in the word before the iCRC.
  std::vector<Stretch> template_body_;
  std::array<Look, 4> looks_;
  std::size_t learnt_ = 0;
  StreamPatch patch_;
};

}  // namespace wireproof
