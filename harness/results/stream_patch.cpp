#include "harness/results/stream_patch.h"

#include <algorithm>

namespace wireproof {
namespace {

/// Returns those bits of the word at `offset` in the transport header that lie in this range.
std::uint32_t bits_in_word(std::size_t offset, std::size_t first_bit, std::size_t end_bit) {
  const auto from = [&](std::size_t bit) {
    const auto before = std::clamp(bit, 8 * offset, 8 * offset + 32) - 8 * offset;
    return static_cast<std::uint32_t>(std::uint64_t{UINT32_MAX} >> before);
  };
  return from(first_bit) & ~from(end_bit);
}

}  // namespace

/// A packet of the stream in which all that varies is 0, to find out what each part adds.
class StreamPatch::Sample {
 public:
  Sample(const StreamPlan& plan, const StreamPatch& patch) : patch_(patch), stream_(plan.id) {
    const auto frame = encode_stream_frame(plan, {});
    append(packet_, Bytes(frame).subspan(plan.format.ip_offset(), plan.format.ip_size()));
    const auto udp = ip_header_size(plan.format.ip);
    datagram_ = MutableBytes(packet_).subspan(udp);
    store<2>(datagram_, 0, 0);
    store<2>(datagram_, udp_checksum_offset, 0);
    std::ranges::fill(datagram_.subspan(patch.tag_, tag_size), 0);
    for (const auto& word : patch.words_) {
      auto fixed = load<std::uint32_t>(datagram_, word.offset);
      for (const auto& piece : word.pieces) fixed &= ~piece.mask;
      store<word_size>(datagram_, word.offset, fixed);
      fixed_words.push_back(fixed);
    }
    fixed_sum = transport_sum(plan.ip, datagram_);
    std::vector<std::size_t> varying;
    for (std::size_t offset = 0; offset < patch.tag_ + tag_size; ++offset) {
      if (offset >= patch.tag_ || patch.varies_at(offset)) varying.push_back(udp + offset);
    }
    if (patch.has_icrc_) icrc_.emplace(packet_, varying);
  }

  std::vector<std::uint32_t> fixed_words;
  std::uint16_t fixed_sum = 0;

  /// Returns the iCRC and the tag's CRC of the packet that has these fields.
  Term crcs(Tag tag, std::span<const std::uint32_t> words, std::uint16_t source_port = 0) {
    store<2>(datagram_, 0, source_port);
    for (std::size_t i = 0; i < words.size(); ++i)
      store<word_size>(datagram_, patch_.words_[i].offset, words[i]);
    tag.stream = stream_;
    encode_tag(tag, datagram_.subspan(patch_.tag_));
    const Term icrc = icrc_ ? icrc_->icrc(packet_) : 0;
    return icrc << 32 | load<std::uint16_t>(datagram_, patch_.tag_ + tag_check_offset);
  }

 private:
  const StreamPatch& patch_;
  std::uint16_t stream_;
  Buffer packet_;
  MutableBytes datagram_;
  std::optional<IcrcPatch> icrc_;
};

std::vector<StreamPatch::Word> StreamPatch::varying_words(const StreamProtocol& protocol) {
  std::vector<Word> words;
  for (std::size_t offset = 0; offset < protocol.header_size; offset += word_size) {
    std::uint32_t taken = 0;
    for (auto field = protocol.fields.rbegin(); field != protocol.fields.rend(); ++field) {
      const auto end_bit = field->first_bit + field->bits;
      const auto mask = bits_in_word(offset, field->first_bit, end_bit) & ~taken;
      if (mask == 0) continue;
      if (taken == 0) {
        words.push_back({.offset = udp_header_size + offset,
                         .mask = bits_in_word(offset, 0, 8 * protocol.header_size)});
      }
      taken |= mask;
      const auto rotation = static_cast<int>((8 * (offset + word_size) - end_bit) % 64);
      words.back().pieces.push_back({*field, rotation, mask});
    }
  }
  return words;
}

StreamPatch::StreamPatch(const StreamPlan& plan)
    : has_icrc_(plan.format.has_bth()),
      tag_(udp_header_size + plan.format.transport_size()),
      words_(varying_words(*plan.format.protocol)),
      words_per_flow_(words_.size()) {
  const auto is_steady = [](const Word& word) {
    return std::ranges::all_of(word.pieces,
                               [](const Piece& piece) { return piece.field.per_flow; });
  };
  steady_words_ = std::partition(words_.begin(), words_.end(), is_steady) - words_.begin();
  Sample sample(plan, *this);
  const auto none = sample.crcs({}, sample.fixed_words);
  const auto term_of = [&](const Tag& tag) { return sample.crcs(tag, sample.fixed_words) ^ none; };
  phase_terms_ = LinearMap<Term, 2>(
      [&](std::uint64_t phase) { return term_of({.phase = static_cast<std::uint16_t>(phase)}); });
  sequence_terms_ =
      LinearMap<Term, 5>([&](std::uint64_t sequence) { return term_of({.sequence = sequence}); });
  time_terms_ = LinearMap<Term, 5>(
      [&](std::uint64_t time) { return term_of({.sent = Time(Duration(time))}); });
  for (auto i = steady_words_; i < words_.size(); ++i) add_counting_word(sample, i);
  flows_.reserve(plan.flows);
  for (std::uint32_t number = 0; number < plan.flows; ++number)
    add_flow(sample, plan, static_cast<std::uint16_t>(number));
}

void StreamPatch::add_counting_word(Sample& sample, std::size_t index) {
  auto counters = words_[index].pieces;
  std::erase_if(counters, [](const Piece& piece) { return piece.field.per_flow; });
  const auto none = sample.crcs({}, sample.fixed_words);
  const auto term_of = [&](std::uint64_t bit) {
    auto words = sample.fixed_words;
    words[index] ^= static_cast<std::uint32_t>(bit);
    return static_cast<std::uint32_t>((sample.crcs({}, words) ^ none) >> 32);
  };
  counting_words_.push_back({.offset = words_[index].offset,
                             .mask = words_[index].mask,
                             .has_more_counters = counters.size() > 1,
                             .counter = counters.front(),
                             .more_counters = {counters.begin() + 1, counters.end()},
                             .icrc_terms = LinearMap<std::uint32_t, word_size>(term_of)});
}

void StreamPatch::add_flow(Sample& sample, const StreamPlan& plan, std::uint16_t number) {
  const auto identity = flow_identity(plan.seed, number);
  Flow flow{.first_psn = identity.first_psn.value(),
            .label = identity.flow_label,
            .source_port = identity.source_port};
  std::uint64_t sum = std::uint64_t{sample.fixed_sum} + flow.source_port;
  for (std::size_t i = 0; i < words_.size(); ++i) {
    std::uint32_t own = 0;
    for (const auto& piece : words_[i].pieces) {
      if (piece.field.per_flow) own |= piece.bits(number, flow.first_psn);
    }
    flow_words_.push_back(sample.fixed_words[i] | own);
    sum += own;
  }
  const auto words = std::span(flow_words_).last(words_.size());
  const auto crcs = sample.crcs({.flow = number}, words, flow.source_port);
  flow.check = static_cast<std::uint16_t>(crcs);
  flow.sum = has_icrc_ ? static_cast<std::uint32_t>(crcs >> 32) : ones_sum({}, sum);
  flows_.push_back(flow);
}

bool StreamPatch::varies_at(std::size_t offset) const {
  if (offset < udp_header_size) return offset < 2 || (!has_icrc_ && offset >= udp_checksum_offset);
  return std::ranges::count(words_, offset - offset % word_size, &Word::offset) != 0;
}

}  // namespace wireproof
