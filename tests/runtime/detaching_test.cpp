// sonde exits without waiting for the kernel to detach its probes: another process does that.

#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "events.h"

namespace sonde::test {
namespace {

const std::string kScript = kEvent + "{ @x = count(); } end { exit(3); }";

// The test adopts whatever sonde leaves behind.
class PortableDetaching : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE("root");
    ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  }
  void TearDown() override { prctl(PR_SET_CHILD_SUBREAPER, 0); }

  // The names of the orphans, once they have all ended well.
  static Words orphans() {
    Words names;
    siginfo_t ended{};
    while (waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT) == 0) {
      names.push_back(read_file(fmt::format("/proc/{}/comm", ended.si_pid)).value_or(""));
      int status = -1;
      waitpid(ended.si_pid, &status, 0);
      EXPECT_EQ(status, 0);
    }
    return names;
  }
};

TEST_F(PortableDetaching, IsLeftToAProcessThatThenEnds) {
  const Outcome traced = run_script(kScript, {"-c", events("-n 7")});
  EXPECT_EQ(traced.status, 3);
  EXPECT_EQ(total_of_x(traced), 7);
  EXPECT_EQ(orphans(), Words{"sonde-detach\n"});
}

TEST_F(PortableDetaching, IsLeftByADryRunToo) {
  EXPECT_TRUE(succeeded(run_script(kScript, {"--dry-run", "-c", events("-n 7")})));
  EXPECT_EQ(orphans(), Words{"sonde-detach\n"});
}

TEST_F(PortableDetaching, NeedsNoProcessForUprobesAndTimers) {
  const std::string script = events_uprobe() + " { @x = count(); } interval:s:100 {}";
  EXPECT_TRUE(printed(run_script(script, {"-c", events("-n 7")}), "@x: 7"));
  EXPECT_EQ(orphans(), Words{});
}

TEST_F(PortableDetaching, LeavesNoProcessInAService) {
  const Outcome traced = run({"sh", "-c", R"(SYSTEMD_EXEC_PID=$$ exec "$@")", "sh", program("sonde"), "-e",
                              kScript, "-c", events("-n 7")});
  EXPECT_EQ(total_of_x(traced), 7);
  EXPECT_EQ(orphans(), Words{});
}

// The container's first process is `cat`, which reaps nothing.
TEST_F(PortableDetaching, LeavesNoZombieInAContainer) {
  const Outcome traced = run({"unshare", "--pid", "--fork", "--mount-proc", "bash", "-c",
                              R"(exec cat <("$@"; cat /proc/[0-9]*/comm))", "bash", program("sonde"), "-e",
                              kScript, "-c", events("-n 7")});
  EXPECT_EQ(total_of_x(traced), 7);
  EXPECT_TRUE(has_match(traced.out, "(?m)^cat$"));
  EXPECT_FALSE(has_match(traced.out, "sonde")) << traced;
}

TEST(Detaching, HoldsNoPipeAndNoFolder) {
  REQUIRE("root program:strace");
  const Scratch scratch;
  const Outcome traced =
      run({"strace", "-f", "-o", scratch.path("log"), "-e", "trace=close_range,chdir,prctl", program("sonde"),
           "-e", kScript, "-c", events("-n 7")});
  EXPECT_EQ(traced.status, 3);
  const std::string log = contents(scratch.path("log"));
  const auto closer = find_all(log, R"((?m)^(\d+) +prctl\(PR_SET_NAME, "sonde-detach)");
  ASSERT_EQ(closer.size(), 1) << log;
  for (const char* call :
       {R"(chdir\("/")", R"(close_range\(0, ([2-9]|\d\d+),)", R"(close_range\(\d+, 4294967295,)"})
    EXPECT_TRUE(has_match(log, closer[0][0] + " +" + call)) << log;
}

}  // namespace
}  // namespace sonde::test
