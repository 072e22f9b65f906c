#include "engine/wire/portals/random_script.h"

namespace wireproof {
namespace {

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
  std::uint64_t bits() { return any_of<std::uint64_t>({0x10, 0x11, 0x20, 0x100000010}); }
  unsigned sometimes(PtlLine::Option option, unsigned count) { return one_in(count) ? option : 0U; }

  PtlLine entry(std::uint64_t number) {
    PtlLine line{.side = PtlSide::target,
                 .verb = PtlVerb::append,
                 .user = number,
                 .start = number % 120 * 512,
                 .length = any_of<std::uint64_t>({64, 128, 512}),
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
    // What these do to a late match, or to a counter, is not settled.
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
        .length = 8 * (random_() % 20),
        .bits = bits(),
        .command = any_of({PtlCommand::put, PtlCommand::put, PtlCommand::get, PtlCommand::atomic,
                           PtlCommand::fetch_atomic, PtlCommand::swap}),
        .remote_offset = 8 * (random_() % 8),
        .local_offset = 8 * (random_() % 512),
        .header_data = number,
        .ack = any_of({PtlAck::full, PtlAck::full, PtlAck::counting, PtlAck::completed})};
    if (line.command < PtlCommand::atomic) return line;
    line.type = static_cast<PtlType>(random_() % 8);
    line.op = line.command == PtlCommand::swap
                  ? any_of({PtlOp::swap, PtlOp::cswap, PtlOp::cswap_ne, PtlOp::cswap_lt,
                            PtlOp::cswap_ge, PtlOp::mswap})
                  : any_of({PtlOp::min, PtlOp::max, PtlOp::sum, PtlOp::prod, PtlOp::bit_or,
                            PtlOp::bit_and, PtlOp::bit_xor});
    line.length = 8;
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
