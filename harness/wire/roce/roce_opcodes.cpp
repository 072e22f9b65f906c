#include "harness/wire/roce/roce_opcodes.h"

#include <array>

namespace wireproof {
namespace {

using enum Operation;
using enum OpcodeInfo::Header;

constexpr std::array<OpcodeInfo, 0x18> rc_opcodes{{
    {"SEND First", send, true, false},
    {"SEND Middle", send, false, false},
    {"SEND Last", send, false, true},
    {"SEND Last with immediate", send, false, true, immediate},
    {"SEND Only", send},
    {"SEND Only with immediate", send, true, true, immediate},
    {"WRITE First", write, true, false, reth},
    {"WRITE Middle", write, false, false},
    {"WRITE Last", write, false, true},
    {"WRITE Last with immediate", write, false, true, immediate},
    {"WRITE Only", write, true, true, reth},
    {"WRITE Only with immediate", write, true, true, reth | immediate},
    {"READ request", read, true, true, reth},
    {"READ response First", read_response, true, false, aeth},
    {"READ response Middle", read_response, false, false},
    {"READ response Last", read_response, false, true, aeth},
    {"READ response Only", read_response, true, true, aeth},
    {"ACK", acknowledge, true, true, aeth},
    {"atomic ACK", atomic_acknowledge, true, true, aeth | atomic_ack_eth},
    {"CmpSwap", atomic, true, true, atomic_eth},
    {"FetchAdd", atomic, true, true, atomic_eth},
    {},
    {"SEND Last with invalidate", send, false, true, immediate},
    {"SEND Only with invalidate", send, true, true, immediate},
}};

}  // namespace

constexpr std::array<OpcodeInfo, 256> all_opcodes = [] {
  std::array<OpcodeInfo, 256> table{};
  for (std::size_t code = 0; code < rc_opcodes.size(); ++code) {
    table[code] = table[0xa0 + code] = rc_opcodes[code];
    const auto operation = rc_opcodes[code].operation;
    if (operation >= send && operation <= atomic) table[0xa0 + code].headers |= xrc_eth;
    if (code <= 0x0b) table[0x20 + code] = rc_opcodes[code];
  }
  table[0x64] = {"SEND Only", send, true, true, deth};
  table[0x65] = {"SEND Only with immediate", send, true, true, deth | immediate};
  table[0x81] = {"CNP", cnp};
  constexpr std::array<std::uint8_t, 7> sizes{16, 4, 28, 8, 4, 8, 4};
  for (auto& entry : table) {
    for (std::size_t bit = 0; bit < sizes.size(); ++bit) {
      if ((entry.headers >> bit & 1) != 0) entry.header_size += sizes[bit];
    }
  }
  return table;
}();

Opcode data_opcode(Operation operation, bool begins, bool ends, bool with_immediate) {
  const bool has_immediate = with_immediate && ends;
  // The search starts at the operation's First, so a Middle is the second that it tries.
  const auto first = operation == send    ? Opcode::send_first
                     : operation == write ? Opcode::write_first
                                          : Opcode::read_response_first;
  for (auto code = static_cast<std::size_t>(first); code < rc_opcodes.size(); ++code) {
    const auto& entry = rc_opcodes[code];
    if (entry.operation == operation && entry.begins == begins && entry.ends == ends &&
        entry.has(immediate) == has_immediate) {
      return static_cast<Opcode>(code);
    }
  }
  return Opcode::reserved;
}

}  // namespace wireproof
