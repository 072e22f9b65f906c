#include "harness/base/process.h"

#include "harness/base/errors.h"
#include "harness/base/real_loop.h"
#include "harness/base/test_support.h"

namespace wireproof {
namespace {

ProcessResult shell(const std::string& script, Duration timeout = 60s) {
  RealLoop loop;
  return run_process(loop, {"sh"}, script, timeout);
}

TEST(Process, GivesStatusAndBothStreams) {
  const auto result = shell("echo out; echo err >&2; exit 3");
  EXPECT_EQ(result.output, "out");
  EXPECT_EQ(result.describe(), "ended with status 3: err");
}

TEST(Process, EndsACommandThatHangs) { EXPECT_TRUE(shell("sleep 600", 20ms).timed_out); }

TEST(Process, NamesAProgramThatIsMissing) {
  RealLoop loop;
  EXPECT_THAT(message_of<TesterError>([&] { run_process(loop, {"no-such-program"}, "", 1s); }),
              HasSubstr("no-such-program"));
}

TEST(Process, QuotedTextStaysText) {
  for (const std::string text : {"a b", "$(echo x)", "it's", "`echo x`;y", "a\nb", "*", "\\\""}) {
    EXPECT_EQ(shell("printf %s " + shell_quote(text)).output, text);
  }
}

}  // namespace
}  // namespace wireproof
