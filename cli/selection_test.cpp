#include "cli/selection.h"

#include "harness/base/test_support.h"

namespace wireproof {
namespace {

TEST(Selection, APrefixEndsAtASlashAndNoCaseRunsTwice) {
  EXPECT_EQ(select_cases({"fabric/forwarding", "fabric/forwarding/ipv4"}, {}).cases.size(), 2);
  EXPECT_THAT(message_of<InputError>([] { select_cases({"fabric/orderin"}, {}); }),
              HasSubstr("nearest is 'fabric/ordering'"));
}

}  // namespace
}  // namespace wireproof
