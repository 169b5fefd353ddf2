#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "runtime/process/child.h"
#include "runtime/process/command.h"
#include "runtime/process/follow.h"

namespace sonde::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Command, SplitsAsTheShellDoes) {
  EXPECT_THAT(*split_command("  a\tb  "), ElementsAre("a", "b"));
  EXPECT_THAT(*split_command(R"(sh -c 'echo "x" \n' "" a\ b)"),
              ElementsAre("sh", "-c", R"(echo "x" \n)", "", "a b"));
  EXPECT_THAT(*split_command(R"(x"a \"b\" \n $HOME"'c')"), ElementsAre(R"(xa "b" \n $HOMEc)"));
  EXPECT_THAT(*split_command("a \\\n b"), ElementsAre("a", "b"));
  EXPECT_THAT(split_command("a 'b").error().message, HasSubstr("never closed"));
  EXPECT_THAT(split_command(" ").error().message, HasSubstr("empty"));
}

TEST(Command, FindsOnlyWhatCanRun) {
  EXPECT_THAT(*find_program("sh"), testing::EndsWith("/sh"));
  EXPECT_EQ(find_program("no-such-program-anywhere").error().code, ENOENT);
  EXPECT_EQ(find_program("/etc").error().code, EISDIR);
  EXPECT_EQ(find_program("/etc/passwd").error().code, EACCES);
}

TEST(Command, GivesOutputAndEnding) {
  Patience patience;
  Patience::Wait wait(patience, [] { return false; });
  const CommandOutput output = *run_in_shell("echo one; exit 3", wait, nullptr);
  EXPECT_EQ(output.text, "one\n");
  EXPECT_EQ(describe_ending(*output.wait_status), "exited with status 3");
  EXPECT_EQ(describe_ending(*run_in_shell("kill -TERM $$", wait, nullptr)->wait_status),
            "was killed by SIGTERM");
}

TEST(Child, RunsOnceReleased) {
  const std::unique_ptr<Child> child = *Child::fork_held("sh -c 'exit 7'");
  EXPECT_EQ(waitpid(child->pid(), nullptr, WNOHANG), 0);
  child->release();
  EXPECT_EQ(describe_ending(*child->wait()), "exited with status 7");
}

TEST(Child, NeverRunsIfItIsNotReleased) {
  const std::string marker = testing::TempDir() + "child-ran-" + std::to_string(getpid());
  const pid_t pid = (*Child::fork_held("touch " + marker))->pid();
  EXPECT_EQ(kill(pid, 0), -1);
  EXPECT_EQ(access(marker.c_str(), F_OK), -1);
}

TEST(Follow, AddsTheRootAndItsDescendants) {
  const std::unique_ptr<Child> child = *Child::fork_held("true");
  std::vector<uint64_t> bits((1U << 22) / 64);
  const auto has = [&](size_t pid) { return (bits[pid / 64] >> (pid % 64) & 1) != 0; };
  follow_tree(bits, getpid());
  EXPECT_TRUE(has(getpid()));
  EXPECT_TRUE(has(child->pid()));
  EXPECT_FALSE(has(getppid()));
  EXPECT_FALSE(follow_process(bits, child->pid()));
}

}  // namespace
}  // namespace sonde::runtime
