#include <algorithm>
#include <cstring>

#include "harness/wire/portals/portals.h"

namespace wireproof {
namespace {

/// The operand stands on the left.
template <class T>
bool swap_applies(PtlOp op, T operand, T old) {
  switch (op) {
    case PtlOp::swap:
      return true;
    case PtlOp::cswap:
      return operand == old;
    case PtlOp::cswap_ne:
      return operand != old;
    case PtlOp::cswap_gt:
      return operand > old;
    case PtlOp::cswap_lt:
      return operand < old;
    case PtlOp::cswap_ge:
      return operand >= old;
    case PtlOp::cswap_le:
      return operand <= old;
    default:
      return false;
  }
}

/// In 64 bits without a sign, so that it wraps.
std::optional<std::uint64_t> integer_result(PtlOp op, std::uint64_t old, std::uint64_t value,
                                            std::uint64_t mask) {
  switch (op) {
    case PtlOp::sum:
      return old + value;
    case PtlOp::prod:
      return old * value;
    case PtlOp::logical_or:
      return old != 0 || value != 0;
    case PtlOp::logical_and:
      return old != 0 && value != 0;
    case PtlOp::logical_xor:
      return (old != 0) != (value != 0);
    case PtlOp::bit_or:
      return old | value;
    case PtlOp::bit_and:
      return old & value;
    case PtlOp::bit_xor:
      return old ^ value;
    case PtlOp::mswap:
      return (value & mask) | (old & ~mask);
    default:
      return std::nullopt;
  }
}

template <class T>
T atomic_result(PtlOp op, T old, T value, T operand) {
  if (op == PtlOp::min) return std::min(old, value);
  if (op == PtlOp::max) return std::max(old, value);
  if constexpr (std::is_integral_v<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    if (const auto result = integer_result(op, Unsigned(old), Unsigned(value), Unsigned(operand)))
      return static_cast<T>(*result);
  } else if (op == PtlOp::sum || op == PtlOp::prod) {
    return op == PtlOp::sum ? old + value : old * value;
  }
  return swap_applies(op, operand, old) ? value : old;
}

template <class Action>
void with_type(PtlType type, Action action) {
  switch (type) {
    case PtlType::i8:
      return action(std::int8_t{});
    case PtlType::u8:
      return action(std::uint8_t{});
    case PtlType::i16:
      return action(std::int16_t{});
    case PtlType::u16:
      return action(std::uint16_t{});
    case PtlType::i32:
      return action(std::int32_t{});
    case PtlType::u32:
      return action(std::uint32_t{});
    case PtlType::i64:
      return action(std::int64_t{});
    case PtlType::u64:
      return action(std::uint64_t{});
    case PtlType::f32:
      return action(float{});
    case PtlType::f64:
      return action(double{});
  }
}

}  // namespace

std::size_t size_of(PtlType type) {
  std::size_t size = 0;
  with_type(type, [&](auto element) { size = sizeof element; });
  return size;
}

void apply_atomic(const PtlRequest& request, MutableBytes target, Bytes values) {
  with_type(request.type, [&](auto old) {
    auto value = old;
    auto operand = old;
    std::memcpy(&operand, &request.operand, sizeof old);
    for (std::size_t at = 0; at + sizeof old <= std::min(target.size(), values.size());
         at += sizeof old) {
      std::memcpy(&old, &target[at], sizeof old);
      std::memcpy(&value, &values[at], sizeof old);
      old = atomic_result(request.op, old, value, operand);
      std::memcpy(&target[at], &old, sizeof old);
    }
  });
}

}  // namespace wireproof
