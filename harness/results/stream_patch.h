#pragma once

#include <bit>

#include "harness/results/stream_frame.h"

namespace wireproof {

/// A map that is linear over GF(2), as a CRC is of the bits that it covers, held as one table for
/// each byte of its argument.
template <class Term, std::size_t Size>
class LinearMap {
 public:
  LinearMap() = default;
  /// `term_of` is asked about each value with one bit set.
  template <class TermOf>
  explicit LinearMap(const TermOf& term_of) {
    for (std::size_t byte = 0; byte < Size; ++byte) {
      auto& table = tables_[byte];
      for (std::size_t bit = 1; bit < table.size(); bit <<= 1) {
        const Term term = term_of(std::uint64_t{bit} << 8 * byte);
        for (std::size_t lower = 0; lower < bit; ++lower) table[bit | lower] = term ^ table[lower];
      }
    }
  }

  /// Only the low `Size` bytes of the value count.
  Term operator()(std::uint64_t value) const {
    Term term = 0;
#pragma GCC unroll 8
    for (std::size_t byte = 0; byte < Size; ++byte) term ^= tables_[byte][value >> 8 * byte & 0xff];
    return term;
  }

 private:
  std::array<std::array<Term, 256>, Size> tables_{};
};

/// What differs between the datagrams of a stream of one size, in any protocol. The sender stores
/// these fields in a prepared frame, and the receiver compares them. The tag's CRC, the iCRC and
/// the UDP checksum are all linear, so each is a sum of terms and no payload is read to find it.
class StreamPatch {
 public:
  /// What a part of a packet adds to the iCRC, in the high half, and to the tag's CRC.
  using Term = std::uint64_t;

  explicit StreamPatch(const StreamPlan& plan);

  // Offsets count from the UDP header, which is as far from the frame's end whatever a fabric does.
  std::size_t tag_offset() const { return tag_; }
  /// Returns whether a byte before the tag is in the source port, a checksum or a varying word.
  bool varies_at(std::size_t offset) const;
  std::uint32_t flow_label(std::size_t flow) const { return flows_[flow].label; }
  std::uint16_t source_port(std::size_t flow) const { return flows_[flow].source_port; }
  bool has_icrc() const { return has_icrc_; }

  Term term_of_sending(const Tag& tag) const {
    return phase_terms_(tag.phase) ^ time_terms_(tag.sent.time_since_epoch().count());
  }
  Term term_of_sequence(const Tag& tag) const { return sequence_terms_(tag.sequence); }

  // In these, `term` is the exclusive or of the two terms of the packet's tag.

  std::uint16_t tag_check(std::size_t flow, Term term) const {
    return static_cast<std::uint16_t>(flows_[flow].check ^ term);
  }

  /// Calls `visit(offset, value, mask)` for each word of the transport header that varies. The last
  /// may reach into the tag, and its mask has only the header's bits. Returns a sum for `icrc` or
  /// `udp_checksum`.
  template <class Visit>
  std::uint64_t visit_header(std::size_t flow, std::uint64_t sequence, const Visit& visit) const {
    const auto first_psn = flows_[flow].first_psn;
    std::uint64_t sum = flows_[flow].sum;
    const auto* const own_bits = flow_words_.data() + flow * words_per_flow_;
    std::size_t index = 0;
    for (; index < steady_words_; ++index)
      visit(words_[index].offset, own_bits[index], words_[index].mask);
    for (const auto& word : counting_words_) {
      auto counted = word.counter.bits(sequence, first_psn);
      if (word.has_more_counters) [[unlikely]] {
        for (const auto& counter : word.more_counters) counted |= counter.bits(sequence, first_psn);
      }
      visit(word.offset, own_bits[index++] | counted, word.mask);
      sum = has_icrc_ ? sum ^ word.icrc_terms(counted) : sum + counted;
    }
    return sum;
  }

  static std::uint32_t icrc(std::uint64_t header_sum, Term term) {
    return static_cast<std::uint32_t>(header_sum ^ term >> 32);
  }
  std::uint16_t udp_checksum(std::uint64_t header_sum, TagWords tag, std::uint16_t check) const {
    // A one's complement sum is one modulo 0xffff. At an odd offset its bytes swap (RFC 1071 §2).
    const auto tag_sum = (halves(tag.first) + halves(tag.second) + check) << 8 * (tag_ % 2);
    return static_cast<std::uint16_t>(0xffff - (header_sum + tag_sum) % 0xffff);
  }

 private:
  static constexpr std::size_t word_size = 4;

  struct Flow {
    std::uint32_t sum;  ///< the iCRC or the UDP sum, without the counters and the tag's terms
    std::uint32_t first_psn;
    std::uint32_t label;
    std::uint16_t check;
    std::uint16_t source_port;
  };
  /// The bits of a varying field that lie in one word.
  struct Piece {
    VaryingField field;
    int rotation;
    std::uint32_t mask;

    std::uint32_t bits(std::uint64_t index, std::uint32_t first_psn) const {
      return static_cast<std::uint32_t>(std::rotl(field.value(index, first_psn), rotation)) & mask;
    }
  };
  /// Four bytes of the transport header, of which some bits vary.
  struct Word {
    std::size_t offset = 0;
    std::uint32_t mask = 0;
    std::vector<Piece> pieces;
  };
  /// A word with bits that change from one packet of a flow to the next.
  struct CountingWord {
    std::size_t offset = 0;
    std::uint32_t mask = 0;
    bool has_more_counters = false;
    Piece counter;
    std::vector<Piece> more_counters;
    LinearMap<std::uint32_t, word_size> icrc_terms;
  };
  class Sample;

  static std::uint64_t halves(std::uint64_t word) { return (word >> 32) + (word & UINT32_MAX); }
  static std::vector<Word> varying_words(const StreamProtocol& protocol);
  void add_counting_word(Sample& sample, std::size_t index);
  void add_flow(Sample& sample, const StreamPlan& plan, std::uint16_t number);

  bool has_icrc_;
  std::size_t tag_;
  std::vector<Word> words_;  ///< These are the steady ones, and then those that count.
  std::size_t steady_words_ = 0;
  std::vector<CountingWord> counting_words_;
  std::size_t words_per_flow_;
  std::vector<Flow> flows_;
  std::vector<std::uint32_t> flow_words_;  ///< Each flow's words, with their counters at 0.
  LinearMap<Term, 2> phase_terms_;
  LinearMap<Term, 5> sequence_terms_;
  LinearMap<Term, 5> time_terms_;
};

}  // namespace wireproof
