#include "engine/probes/load.h"

#include <gtest/gtest.h>

namespace wireproof {
namespace {

TEST(LoadStream, ADuplicateHidesNoLoss) {
  const auto address = IpAddress::parse("192.0.2.1");
  const StreamPlan plan{.format = {.ip = IpVersion::v4, .payload_size = 256},
                        .ip = {.source = address, .destination = address},
                        .packets_per_second = 1000};
  const PortConfig port;
  LoadStream stream(plan, {}, port, {1e9});
  stream.sent(4, plan.start);
  for (const std::uint64_t sequence : {0, 2, 2, 1})
    stream.take({.sequence = sequence}, Ecn::ect0, {});
  EXPECT_EQ(stream.counts().arrived, 3U);
  EXPECT_EQ(stream.counts().lost(), 1U);
}

}  // namespace
}  // namespace wireproof
