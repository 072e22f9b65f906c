#include "harness/wire/mrc/entropy.h"

#include <bit>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

std::uint32_t deposit(std::uint64_t bits, const EntropyField& field) {
  auto value = field.initial & ~field.mask;
  for (auto places = field.mask; places != 0; places &= places - 1, bits >>= 1) {
    if ((bits & 1) != 0) value |= places & -places;
  }
  return value;
}

int varying_bits(const std::vector<EntropyField>& fields) {
  int count = 0;
  for (const auto& field : fields) count += std::popcount(field.mask);
  if (count > 63) throw InputError("the fields vary in more than 63 bits");
  return count;
}

}  // namespace

void require_valid(const EntropyField& field) {
  if (field.width < 1 || field.width > 32) throw InputError("a field has 1 to 32 bits");
  if (std::uint64_t{field.initial | field.mask} >> field.width != 0)
    throw InputError("its value or mask is wider than the field");
  if (std::uint64_t{field.most} >> std::popcount(field.mask) != 0 || field.least > field.most) {
    throw InputError("its bounds must be in order, and fit the bits of its mask");
  }
}

Buffer expand_entropy(const std::vector<EntropyField>& fields, std::uint64_t compact) {
  auto left = varying_bits(fields);
  if (compact >> left != 0)
    throw InputError("the entropy value has more bits than its fields take");
  Buffer bytes;
  std::size_t written = 0;
  for (const auto& field : fields) {
    left -= std::popcount(field.mask);
    const auto value = deposit(compact >> left, field);
    for (auto bit = field.width; bit-- > 0; ++written) {
      if (written % 8 == 0) bytes.push_back(0);
      bytes.back() |= static_cast<std::uint8_t>((value >> bit & 1) << (7 - written % 8));
    }
  }
  return bytes;
}

std::vector<std::uint64_t> compact_entropies(const std::vector<EntropyField>& fields,
                                             std::size_t count) {
  varying_bits(fields);
  std::vector<std::uint64_t> values;
  for (std::uint64_t index = 0; index < count; ++index) {
    std::uint64_t value = 0;
    auto rest = index;
    int shift = 0;
    for (auto field = fields.rbegin(); field != fields.rend();
         shift += std::popcount(field++->mask)) {
      const auto choices = std::uint64_t{field->most} - field->least + 1;
      value |= (field->least + rest % choices) << shift;
      rest /= choices;
    }
    if (rest != 0) break;
    values.push_back(value);
  }
  return values;
}

std::vector<IpAddress> usid_containers(const IpAddress& block,
                                       const std::vector<std::uint16_t>& usids) {
  constexpr std::size_t per_container = 6;
  std::vector<IpAddress> containers;
  for (std::size_t first = 0; first < usids.size(); first += per_container) {
    Buffer bytes;
    append(bytes, block.bytes().first(4));
    for (auto i = first; i < std::min(first + per_container, usids.size()); ++i)
      append<2>(bytes, usids[i]);
    bytes.resize(16);
    containers.emplace_back(bytes);
  }
  return containers;
}

}  // namespace wireproof
