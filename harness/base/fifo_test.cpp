#include "harness/base/fifo.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace wireproof {
namespace {

TEST(Fifo, KeepsTheOrderOfADequeAsItWrapsAndGrows) {
  std::minstd_rand random(1);
  Fifo<int> fifo;
  std::deque<int> expected;
  for (int item = 0; item < 1000; ++item) {
    if (expected.empty() || random() % 100 < 55) {
      fifo.push_back(item);
      expected.push_back(item);
    } else {
      fifo.pop_front();
      expected.pop_front();
    }
    std::deque<int> held;
    for (const int each : fifo) held.push_back(each);
    ASSERT_EQ(held, expected);
  }
}

}  // namespace
}  // namespace wireproof
