#include "harness/harness.h"

namespace sonde::test {
namespace {

TEST(PortableHarness, CollectsBothStreamsAndTheStatus) {
  const Outcome outcome =
      run_shell("cat; echo $WORD >&2; exit 3", {.env = {"WORD=late"}, .input = std::string(200'000, 'x')});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out.size(), 200'000U);
  EXPECT_EQ(outcome.err, "late\n");
}

TEST(Harness, EndsAProgramThatHangs) {
  const Outcome outcome = run({"sleep", "600"}, {.timeout_s = 1});
  EXPECT_TRUE(outcome.timed_out);
  EXPECT_FALSE(succeeded(outcome));
  EXPECT_FALSE(refused(outcome, ""));
}

TEST(Harness, SignalsAProgramInTheBackground) {
  Process sleeper({"sh", "-c", "echo ready; exec sleep 600"});
  ASSERT_TRUE(sleeper.wait_for("ready"));
  EXPECT_EQ(sleeper.stop().status, -SIGINT);
  EXPECT_FALSE(sleeper.wait_for("more"));
}

TEST(Harness, ReadsText) {
  EXPECT_EQ(shell_words(R"(-c "a 'b c'" '' d\ e)"), (Words{"-c", "a 'b c'", "", "d e"}));
  EXPECT_EQ(tidy("\na  \n \n b\n"), "a\n b");
  EXPECT_FALSE(matches("abc", "ab"));
  EXPECT_EQ(find_all("a=1 b=2", R"((\w)=(\d))"), (std::vector<Words>{{"a", "1"}, {"b", "2"}}));
}

}  // namespace
}  // namespace sonde::test
