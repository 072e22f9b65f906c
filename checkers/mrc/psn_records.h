#pragma once

#include <algorithm>

#include "checkers/rules/rule_book.h"
#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {

/// A PSN's record keeps this many of its transmissions.
inline constexpr std::size_t kept_transmissions = 8;

/// Holds what a responder may echo of one transmission, or of a probe.
struct Transmission {
  std::uint16_t source_port = 0;
  std::uint16_t label = 0;
  std::uint16_t outer_label = 0;
  bool retransmit = false;
  bool marked = false;
  std::optional<std::uint16_t> timestamp;

  explicit Transmission(const MrcView& view)
      : source_port(view.source_port),
        label(static_cast<std::uint16_t>(view.ip.flow_label)),
        outer_label(static_cast<std::uint16_t>(view.outer().flow_label)),
        retransmit(view.retransmit),
        marked(view.outer().ecn == Ecn::ce) {
    if (view.timestamp_type == 1) timestamp = view.timestamp;
  }
  /// Returns whether `entropy` echoes this transmission with its halves swapped. Returns nothing if
  /// it does not echo it in either order.
  std::optional<bool> halves_swapped(std::uint32_t entropy) const {
    const auto low = entropy & 0xffff;
    const auto high = entropy >> 16;
    const auto is_own = [&](std::uint32_t port, std::uint32_t other) {
      return port == source_port && (other == label || other == outer_label);
    };
    if (is_own(low, high)) return false;
    return is_own(high, low) ? std::optional(true) : std::nullopt;
  }
};

/// Holds the fields of a data packet that a resend must repeat.
struct DataFields {
  Reth reth;
  std::uint32_t immediate = 0;
  std::uint32_t payload_size = 0;
  std::uint16_t msn = 0;
  std::uint16_t rqmsn = 0;
  MrcOpcode opcode{};

  explicit DataFields(const MrcView& view)
      : reth{view.reth.virtual_address, view.reth.r_key, view.reth.length},
        immediate(view.immediate),
        payload_size(static_cast<std::uint32_t>(view.payload_size)),
        msn(view.msn),
        rqmsn(view.rqmsn),
        opcode(view.opcode) {}
  bool operator==(const DataFields&) const = default;
  /// Returns the RETH that the next packet of the message must have.
  Reth next_reth() const {
    return {.virtual_address = reth.virtual_address + payload_size,
            .r_key = reth.r_key,
            .length = reth.length};
  }
};

/// Holds what is known only of a PSN with which something went wrong.
struct PsnTrouble {
  std::vector<Transmission> transmissions;  ///< It holds the first few, if there were several.
  std::optional<Breach> bad_icrc;           ///< It had a wrong iCRC, and has not come again.
  std::optional<Breach> early_ack;          ///< The PSN was claimed before it was seen.
  Time early_ack_time;
};

/// Holds what is known of one PSN. It allocates nothing for a packet that is sent once and arrives.
struct PsnRecord {
  struct Icrcs {
    /// Takes the state of a whole packet's iCRC before its payload, and after it.
    explicit Icrcs(const MrcView& view)
        : of_headers(icrc_through_headers({view.inner.data(), view.payload.data()})),
          of_packet(stored_icrc(view.inner)) {}

    /// Returns whether this whole packet's payload would give the iCRC, after those headers.
    bool fit_payload_of(const MrcView& view) const {
      const Bytes with_pad(view.payload.data(), view.inner.last(icrc_size).data());
      return continue_crc32(of_headers, with_pad) == of_packet;
    }

    std::uint32_t of_headers;
    std::uint32_t of_packet;
  };

  std::optional<DataFields> data;
  std::size_t frame = 0;  ///< It has the first transmission.
  Time last_sent;
  std::optional<Transmission> first_transmission;
  std::uint16_t udp_length = 0;
  std::optional<Icrcs> icrcs;  ///< They stand for the payload.
  bool nacked = false;         ///< A NACK has come since the last transmission.

  std::optional<std::uint32_t> claimed_at;  ///< The first SACK to claim it had this rcvd_bytes.
  /// The responder has claimed that it has the PSN. If it has not, it breaks this rule.
  const Requirement* claim = nullptr;
  std::size_t claim_frame = 0;
  std::unique_ptr<PsnTrouble> trouble;

  bool was_sent() const { return first_transmission.has_value(); }
  bool was_resent() const { return trouble && !trouble->transmissions.empty(); }
  /// Returns the first few transmissions.
  std::span<const Transmission> transmissions() const {
    if (was_resent()) return trouble->transmissions;
    if (first_transmission) return {&*first_transmission, 1};
    return {};
  }
  void add_transmission(const MrcView& view, std::size_t its_frame, Time time) {
    if (was_sent()) {
      add_resend(view);
    } else {
      first_transmission.emplace(view);
      frame = its_frame;
    }
    udp_length = view.udp_length.value();
    last_sent = time;
    nacked = false;
  }
  /// Returns `trouble`, which is made if need be.
  [[gnu::noinline]] PsnTrouble& note_trouble();

 private:
  [[gnu::noinline]] void add_resend(const MrcView& view);
};

/// Returns a word with the bits below `end`, which may lie outside it.
constexpr std::uint64_t bits_below(std::int32_t end) {
  return end >= 64 ? UINT64_MAX : (std::uint64_t{1} << std::max(end, 0)) - 1;
}

/// Holds the records of consecutive PSNs, in a ring whose index is the low bits of the PSN. The
/// ring grows with the window, so a connection with few packets takes little memory.
class PsnRecords {
 public:
  std::int32_t size() const { return size_; }
  /// Returns the PSN of the first record, or the one after the last that was dropped.
  Psn first() const { return first_; }
  /// Returns the record of a PSN, or null if it has none.
  PsnRecord* find(Psn psn) { return contains(psn) ? &(*this)[psn] : nullptr; }
  /// Returns the record of a PSN that has one.
  PsnRecord& operator[](Psn psn) { return slots_[slot_index(psn)]; }

  /// Says where the records begin. There must be none.
  void start_at(Psn psn) { first_ = psn; }
  /// Adds empty records up to `psn`, which lies before the first or after the last.
  PsnRecord& extend_to(Psn psn) {
    const auto index = psn - first_;
    const auto new_size = index < 0 ? size_ - index : index + 1;
    if (new_size > capacity_) [[unlikely]]
      grow(new_size);
    if (index < 0) first_ = psn;
    size_ = new_size;
    return (*this)[psn];
  }
  void drop_first() {
    // An assignment would build an empty record elsewhere first, and then copy it.
    auto* record = &(*this)[first_];
    std::destroy_at(record);
    std::uninitialized_default_construct_n(record, 1);
    whole_[word_index(first_)] &= ~bit_of(first_);
    first_ = first_ + 1;
    --size_;
  }

  /// Returns whether a copy of the packet has passed that was not trimmed. It must have a record.
  bool is_whole(Psn psn) const { return (whole_[word_index(psn)] & bit_of(psn)) != 0; }
  void set_whole(Psn psn) { whole_[word_index(psn)] |= bit_of(psn); }

  // These two return a bit for each of 64 PSNs, as a SACK does. Bit 0 stands for `base`.
  std::uint64_t recorded_from(Psn base) const {
    return bits_below(first_ - base + size_) & ~bits_below(first_ - base);
  }
  std::uint64_t whole_from(Psn base) const {
    const auto recorded = recorded_from(base);
    if (recorded == 0) return 0;
    const auto shift = base.value() % word_bits;
    const auto low = whole_[word_index(base)] >> shift;
    const auto high = shift == 0 ? 0 : whole_[word_index(base + word_bits)] << (word_bits - shift);
    return (low | high) & recorded;
  }
  /// Returns how many PSNs are whole from `base` on, which must not lie before the first.
  std::size_t count_whole_from(Psn base) const;

 private:
  static constexpr std::uint32_t word_bits = 64;

  bool contains(Psn psn) const {
    return Psn(psn.value() - first_.value()).value() < static_cast<std::uint32_t>(size_);
  }
  std::uint32_t slot_index(Psn psn) const { return psn.value() & mask_; }
  std::uint32_t word_index(Psn psn) const { return slot_index(psn) / word_bits; }
  static std::uint64_t bit_of(Psn psn) { return std::uint64_t{1} << psn.value() % word_bits; }
  [[gnu::noinline]] void grow(std::int32_t least_capacity);

  std::vector<PsnRecord> slots_;  ///< Those that are not in use are empty.
  std::vector<std::uint64_t> whole_;
  std::int32_t capacity_ = 0;  ///< It is the number of slots, which is a power of two.
  std::uint32_t mask_ = 0;     ///< It is one less.
  std::int32_t size_ = 0;
  Psn first_;
};

}  // namespace wireproof
