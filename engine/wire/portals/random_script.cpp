#include "engine/wire/portals/random_script.h"

namespace wireproof {
namespace {

/// Each entry has a slot of the target's memory, and no two of a sequence share one.
constexpr std::uint64_t slot_size = 512;
constexpr std::uint64_t slots = 120;
/// Lengths and offsets are multiples of the largest integer, so that every atomic is aligned.
constexpr std::uint64_t word_size = 8;
constexpr std::uint64_t longest_message_words = 20;
constexpr std::uint64_t remote_offset_words = 8;
constexpr std::uint64_t local_offset_words = 512;
/// The integer types are the first values of PtlType.
constexpr unsigned integer_types = 8;

/// Draws the calls of one sequence. Half of all sequences use the overflow list.
class CallDrawer {
 public:
  explicit CallDrawer(std::mt19937& random) : random_(random), has_overflow_(one_in(2)) {}

  PtlLine draw(std::uint64_t number) {
    return one_in(3) || number == 1 ? entry(number) : operation(number);
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  template <class T>
  T any_of(std::initializer_list<T> choices) {
    return *(choices.begin() + random_() % choices.size());
  }
  std::uint64_t words_below(std::uint64_t count) { return word_size * (random_() % count); }
  std::uint64_t bits() { return any_of<std::uint64_t>({0x10, 0x11, 0x20, 0x100000010}); }
  unsigned sometimes(PtlLine::Option option, unsigned count) { return one_in(count) ? option : 0U; }

  PtlLine entry(std::uint64_t number) {
    PtlLine line{.side = PtlSide::target,
                 .verb = PtlVerb::append,
                 .user = number,
                 .start = number % slots * slot_size,
                 .length = any_of<std::uint64_t>({64, 128, slot_size}),
                 .bits = bits(),
                 .ignore = any_of<std::uint64_t>({0, 0, 1, 0x30, ~0ULL}),
                 .options = PtlLine::op_put | PtlLine::op_get};
    if (has_overflow_ && one_in(3)) line.list = PtlList::overflow;
    line.options |= sometimes(PtlLine::use_once, 2) | sometimes(PtlLine::ct_comm, 3) |
                    sometimes(PtlLine::ct_overflow, 3) | sometimes(PtlLine::ct_bytes, 6);
    if (!line.has(PtlLine::use_once) && one_in(2)) {
      line.options |= PtlLine::manage_local;
      line.min_free = any_of<std::uint64_t>({8, 32, 64});
    }
    // The specification does not settle what these options do to a late match or to a counter.
    if (!has_overflow_) line.options |= sometimes(PtlLine::no_truncate, 4);
    if (!has_overflow_ && one_in(6))
      line.options = any_of<unsigned>({PtlLine::op_put, PtlLine::op_get});
    if (one_in(10)) line.source = any_of({PtlAdmits::peer, PtlAdmits::other});
    return line;
  }

  PtlLine operation(std::uint64_t number) {
    PtlLine line{
        .verb = PtlVerb::operation,
        .user = number,
        .length = words_below(longest_message_words),
        .bits = bits(),
        .command = any_of({PtlCommand::put, PtlCommand::put, PtlCommand::get, PtlCommand::atomic,
                           PtlCommand::fetch_atomic, PtlCommand::swap}),
        .remote_offset = words_below(remote_offset_words),
        .local_offset = words_below(local_offset_words),
        .header_data = number,
        .ack = any_of({PtlAck::full, PtlAck::full, PtlAck::counting, PtlAck::completed})};
    if (line.command < PtlCommand::atomic) return line;
    line.type = static_cast<PtlType>(random_() % integer_types);
    line.op = line.command == PtlCommand::swap
                  ? any_of({PtlOp::swap, PtlOp::cswap, PtlOp::cswap_ne, PtlOp::cswap_lt,
                            PtlOp::cswap_ge, PtlOp::mswap})
                  : any_of({PtlOp::min, PtlOp::max, PtlOp::sum, PtlOp::prod, PtlOp::bit_or,
                            PtlOp::bit_and, PtlOp::bit_xor});
    line.length = word_size;
    if (line.op >= PtlOp::swap) line.type = any_of({PtlType::i64, PtlType::u64});
    line.value = std::uniform_int_distribution<std::uint64_t>()(random_);
    line.operand = std::uniform_int_distribution<std::uint64_t>()(random_);
    return line;
  }

  std::mt19937& random_;
  bool has_overflow_;
};

}  // namespace

PtlLines random_portals_calls(std::mt19937& random, std::size_t count) {
  CallDrawer drawer(random);
  PtlLines calls;
  while (calls.size() < count) calls.push_back(drawer.draw(calls.size() + 1));
  return calls;
}

PtlLines shrink(PtlLines calls, const std::function<bool(const PtlLines&)>& still_fails,
                std::size_t tries) {
  for (auto piece = calls.size() / 2; piece != 0; piece /= 2) {
    for (auto end = calls.size(); end != 0 && tries != 0; --tries) {
      const auto first = end - std::min(end, piece);
      auto fewer = calls;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(first),
                  fewer.begin() + static_cast<std::ptrdiff_t>(end));
      if (still_fails(fewer)) calls = fewer;
      end = first;
    }
  }
  return calls;
}

}  // namespace wireproof
