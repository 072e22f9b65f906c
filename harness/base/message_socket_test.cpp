#include "harness/base/message_socket.h"

#include <sys/socket.h>

#include "harness/base/test_property.h"

namespace wireproof {
namespace {

TEST(MessageSocket, BothEndsCanSendMoreThanTheSocketHoldsAndTheEndIsSeenLast) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  std::optional<MessageSocket> near(std::in_place, ends[0]);
  MessageSocket far(ends[1]);
  std::string large(3'000'000, 'a');
  large.back() = 'z';
  near->send({1, large});
  near->send({2, ""});
  far.send({3, large});

  std::map<std::uint64_t, std::string> arrived;
  for (int turn = 0; turn < 10'000 && arrived.size() < 3; ++turn) {
    for (auto* end : {&near.value(), &far}) {
      if (const auto message = end->receive()) arrived[message->label] = message->bytes;
    }
  }
  EXPECT_TRUE((arrived == decltype(arrived){{1, large}, {2, ""}, {3, large}}));

  near->send({4, "last"});
  near.reset();
  EXPECT_EQ(far.receive().value().bytes, "last");
  EXPECT_FALSE(far.is_closed());
  EXPECT_FALSE(far.receive());
  EXPECT_TRUE(far.is_closed());
}

}  // namespace
}  // namespace wireproof
