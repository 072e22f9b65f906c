#include "harness/wire/roce/crc32.h"

#include <gtest/gtest.h>

#include <random>

namespace wireproof {
namespace {

/// IEEE 802.3 §3.2.9, one bit at a time.
std::uint32_t crc_by_bits(std::uint32_t crc, Bytes bytes) {
  crc = ~crc;
  for (const auto byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
  }
  return ~crc;
}

Buffer noise(std::size_t size) {
  std::minstd_rand random(static_cast<std::uint32_t>(size));
  Buffer bytes(size);
  for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random() >> 8);
  return bytes;
}

TEST(Crc32, AgreesWithTheDefinitionAtEveryLengthAndAlignment) {
  const auto memory = noise(5000);
  for (std::uint32_t size = 0; size < 4200; size += size < 520 ? 1 : 73) {
    const auto bytes = Bytes(memory).subspan(size % 67, size);
    ASSERT_EQ(continue_crc32(size, bytes), crc_by_bits(size, bytes)) << size;
  }
}

TEST(Crc32, MakesAPendingCopyOfAnySizeAndWritesNothingElse) {
  for (const std::size_t crc_size : {0, 127, 128, 1000, 4112}) {
    for (const std::size_t copy_size : {0, 1, 128, 300, 4096}) {
      const auto bytes = noise(crc_size);
      auto source = noise(copy_size);
      Buffer target(copy_size + 256, 0xee);
      PendingCopy copy;
      copy.defer(source, target.data());
      EXPECT_EQ(continue_crc32(0, bytes, &copy), crc_by_bits(0, bytes));
      copy.finish();
      source.resize(target.size(), 0xee);
      EXPECT_EQ(target, source) << crc_size << " " << copy_size;
    }
  }
}

}  // namespace
}  // namespace wireproof
