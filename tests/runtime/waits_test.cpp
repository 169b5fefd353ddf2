// What a thread is stuck on: waits that outlast the trace, preemption, and the threads of a process now.

#include <unistd.h>

#include "harness/harness.h"

namespace sonde::test {
namespace {

bool is_stuck(pid_t pid) { return run_shell(fmt::format("grep -q futex /proc/{}/wchan", pid)).status == 0; }

// A process whose main thread has taken a mutex twice, and whose other thread reads an empty pipe.
class PortableDeadlock : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE("root");
    ASSERT_TRUE(process_.wait_for("stuck"));
    ASSERT_TRUE(eventually([&] { return is_stuck(process_.pid()); }));
  }
  [[nodiscard]] std::string pid() const { return std::to_string(process_.pid()); }

 private:
  Process process_{{fixture("planted"), "deadlock"}};
};

constexpr const char* kFacts = R"(span:offcpu {
    @[comm, pid == $1, tid == pid, uid, ppid == $2, cgroup == $3, preempted, partial, duration >= 300ms] = count(); })";

Words with_facts(const std::string& pid, Words flags) {
  const std::string cgroup = tidy(run_script("begin { print(cgroup); }").out);
  flags.insert(flags.end(), {"-q", "--for", "400ms", "-p", pid, pid, std::to_string(getpid()), cgroup});
  return flags;
}

constexpr const char* kBothThreads =
    "@[planted, true, true, 0, true, true, false, true, true]: 1\n"
    "@[reader, true, false, 0, true, true, false, true, true]: 1";

TEST_F(PortableDeadlock, IsAWaitOfEachThread) {
  EXPECT_TRUE(printed(run_sonde(with_facts(pid(), {"-e", kFacts})), kBothThreads));
}

TEST_F(PortableDeadlock, IsSeenByABundle) {
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_script(kFacts, {"--aot", scratch.path("bundle")})));
  EXPECT_TRUE(printed(run(with_facts(pid(), {program("sonde-run"), scratch.path("bundle")})), kBothThreads));
}

TEST_F(PortableDeadlock, IsInTheProfileOfOffcpu) {
  const Outcome traced =
      run_sonde({"-q", "-p", pid(), "--for", "300ms", "-f", "folded", source_path("tools/offcpu.bt")});
  EXPECT_TRUE(printed_match(traced, R"(^planted;.*;main;take_twice;.*;futex_wait.* \d{6,}$)"));
  EXPECT_TRUE(printed_match(traced, R"(^reader;.*;read_for_ever;.*pipe_read.* \d{6,}$)"));
  EXPECT_EQ(lines(traced.out).size(), 2U);
}

TEST_F(PortableDeadlock, IsShownByThreads) {
  const Outcome traced = run_sonde({"-q", "-p", pid(), source_path("tools/threads.bt")});
  EXPECT_TRUE(printed_match(
      traced, R"(^\d+/\d+ planted: sleeping\n( .*\n)* +futex_wait.*\n( .*\n)*\n( .*\n)* +take_twice\+)"));
  EXPECT_TRUE(printed_match(
      traced, R"(^\d+/\d+ reader: sleeping\n( .*\n)*.*pipe_read.*\n( .*\n)*\n( .*\n)* +read_for_ever\+)"));
  EXPECT_EQ(find_all(traced.out, R"((?m)^(\d+)/)").size(), 2U) << traced;
}

TEST_F(PortableDeadlock, AnIteratorVisitsOnlyTheChosenProcess) {
  EXPECT_TRUE(printed(run_script("iter:task { @[ctx.task.comm] = count(); }", {"-p", pid()}),
                      "@[planted]: 1\n@[reader]: 1"));
  EXPECT_TRUE(printed(run_script("iter:task_vma { @[ctx.task.comm] = min(1); }", {"--follow", "-p", pid()}),
                      "@[planted]: 1"));
}

TEST_F(PortableDeadlock, AStopEndsTheWaitAndAStartBeginsAnother) {
  REQUIRE("program:sondectl");
  const Scratch scratch;
  const std::string socket = scratch.path("socket");
  Process tracer({program("sonde"), "-p", pid(), "--control", socket, "-e",
                  "span:offcpu /tid == pid/ { @ = count(); }"});
  ASSERT_TRUE(tracer.wait_until_attached());
  for (const char* command : {"stop", "start", "stop"})
    ASSERT_TRUE(succeeded(run({"sondectl", socket, command})));
  EXPECT_TRUE(printed(tracer.stop(), "@: 2"));
}

TEST(PortableTools, ThreadsTellsRunningFromStopped) {
  REQUIRE("root");
  const Process busy({"sh", "-c", "while :; do :; done"});
  const auto shows = [&](const std::string& pattern) {
    const Words arguments{"-q", "-p", std::to_string(busy.pid()), source_path("tools/threads.bt")};
    return eventually([&] { return has_match(run_sonde(arguments).out, pattern); }, 60);
  };
  EXPECT_TRUE(shows(R"(sh: (running, last seen at|runnable)\n)"));
  busy.send(SIGSTOP);
  EXPECT_TRUE(shows(R"(sh: stopped\n)"));
}

// Ctrl-C also ends the command, and so its wait, while sonde is stopping.
TEST(PortableWaits, OneThatIsOpenAtCtrlCIsReportedOnce) {
  REQUIRE("root");
  Process tracer(
      {program("sonde"), "-c", fixture("planted") + " deadlock", "-e",
       R"(span:offcpu /pid == cpid && comm == "reader" && !preempted && duration > 90ms/ { @ = count(); })"});
  ASSERT_TRUE(tracer.wait_for("stuck"));
  usleep(200000);
  kill(-tracer.pid(), SIGINT);
  EXPECT_TRUE(printed_match(tracer.finish(), "^@: 1$"));
}

TEST(PortableWaits, OneThatBeganBeforeTheTraceCountsFromItsStart) {
  REQUIRE("root");
  const Process sleeper({"sleep", "600"});
  ASSERT_TRUE(eventually(
      [&] { return contents(fmt::format("/proc/{}/wchan", sleeper.pid())).contains("nanosleep"); }));
  Process tracer({program("sonde"), "-p", std::to_string(sleeper.pid()), "-e",
                  "span:offcpu /partial/ { print((comm, duration <= elapsed, kstack)); }"});
  ASSERT_TRUE(tracer.wait_until_attached());
  sleeper.send(SIGKILL);
  const Outcome traced = tracer.finish();
  EXPECT_TRUE(printed_match(traced, R"(\A\(sleep, true, \n( .*\n)* +hrtimer_nanosleep)"));
  EXPECT_EQ(find_all(traced.out, R"((\(sleep))").size(), 1U) << traced;
}

TEST(PortableWaits, TheCommandHasNoneFromBeforeItBegan) {
  REQUIRE("root");
  EXPECT_TRUE(
      printed(run_script("span:offcpu /pid == cpid && partial/ { @ = count(); }", {"-c", "sleep 0.1"}), ""));
}

TEST(PortableWaits, PreemptionIsNotBlocking) {
  REQUIRE("root");
  const auto folded = [](const Words& parameters) {
    Words arguments{"-q",
                    "-f",
                    "folded",
                    "--follow",
                    "-c",
                    "taskset -c 0 " + fixture("planted") + " spin",
                    source_path("tools/offcpu.bt"),
                    "--"};
    arguments.insert(arguments.end(), parameters.begin(), parameters.end());
    return run_sonde(arguments);
  };
  const Outcome blocked = folded({});
  EXPECT_TRUE(succeeded(blocked));
  EXPECT_FALSE(has_match(blocked.out, ";spin;(asm_sysvec|.*;irqentry_exit)")) << blocked;
  EXPECT_TRUE(printed_match(folded({"--preempted"}), ";spin;"));
  EXPECT_TRUE(printed(
      run_script("span:offcpu /pid == cpid && duration > 190ms/ { print(preempted); }", {"-c", "sleep 0.2"}),
      "false"));
}

}  // namespace
}  // namespace sonde::test
