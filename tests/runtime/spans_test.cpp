#include "harness/harness.h"

namespace sonde::test {
namespace {

Outcome trace_spans(const std::string& script, const std::string& mode) {
  return run_script(replace_all(script, "{spans}", fixture("spans")), {"-c", fixture("spans") + " " + mode});
}

TEST(PortableSpans, EveryRecursiveCallGetsItsOwnArgumentAndResult) {
  REQUIRE("root");
  const Outcome traced =
      trace_spans("span:uprobe:{spans}:fib { @calls = count(); @[arg0, retval] = count(); }", "fib");
  EXPECT_TRUE(printed_match(traced, "^@calls: 177$"));
  EXPECT_TRUE(printed_match(traced, R"(^@\[10, 55\]: 1$)"));
  EXPECT_TRUE(printed_match(traced, R"(^@\[3, 2\]: 21$)"));
  EXPECT_EQ(find_all(traced.out, R"(@\[)").size(), 11);
  EXPECT_EQ(traced.err, "");
}

// Threads that move to another CPU preempt those that are in a probe there.
TEST(PortablePreemption, AUprobeKeepsItsOwnStack) {
  REQUIRE("root");
  for (int run = 0; run < 6; ++run) {
    EXPECT_TRUE(
        printed(trace_spans("span:uprobe:{spans}:migrate, span:uprobe:{spans}:fib { @[func] = count(); }"
                            "span:uprobe:{spans}:migrate { @right = sum(args.turn == retval ? 1 : 0); }"
                            "uretprobe:{spans}:migrate { @returns = count(); }",
                            "threads"),
                "@[migrate]: 40\n@[fib]: 600\n@returns: 40\n@right: 40"));
  }
}

TEST(PortableSpans, ThreadsThatMigrateKeepTheirSpans) {
  REQUIRE("root");
  const Outcome traced = trace_spans(
      "span:uprobe:{spans}:migrate, span:uprobe:{spans}:fib { @[func] = count(); }"
      "span:uprobe:{spans}:migrate /args.turn != retval/ { @wrong = count(); }",
      "threads");
  EXPECT_TRUE(printed(traced, "@[migrate]: 40\n@[fib]: 600"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableSpans, AFunctionMaySaveMuchAtItsEntry) {
  REQUIRE("root");
  std::string sum = "0";
  for (int i = 0; i < 40; ++i) sum += " + arg0";
  EXPECT_TRUE(printed(trace_spans("span:uprobe:{spans}:nap { print(" + sum + "); }", "nap"), "4000"));
}

TEST(PortableSpans, CallsThatNeverReturnAreCounted) {
  REQUIRE("root");
  const Outcome jumped = trace_spans("span:uprobe:{spans}:jump { @[arg0] = count(); }", "jump");
  EXPECT_TRUE(printed(jumped, "@[0]: 100"));
  EXPECT_TRUE(has_match(jumped.err, "Left out 100 calls that never returned")) << jumped;
  const Outcome deep = trace_spans("span:uprobe:{spans}:descend { @[arg0 == retval] = count(); }", "deep");
  EXPECT_TRUE(printed(deep, "@[true]: 64"));
  EXPECT_TRUE(has_match(deep.err, "Left out 36 spans")) << deep;
}

TEST(PortableSpans, AThreadThatExitsInsideASpanIsCounted) {
  REQUIRE("root");
  const Outcome traced = trace_spans("span:syscall:exit /pid == cpid/ { @ = count(); }", "exit");
  EXPECT_TRUE(printed(traced, ""));
  EXPECT_TRUE(has_match(traced.err, "Left out 4 spans")) << traced;
}

TEST(PortableSpans, ASyscallHasItsArgumentsResultAndDuration) {
  REQUIRE("root");
  EXPECT_TRUE(printed(
      trace_spans(
          "span:syscall:clock_nanosleep /pid == cpid/ { print((args.flags, retval, duration >= 100ms)); }",
          "nap"),
      "(0, 0, true)"));
}

TEST(PortableSpans, OffCpuDescribesTheThreadThatWaited) {
  REQUIRE("root");
  const Process sleeper({fixture("spans"), "naps"});
  const Outcome traced = run_script(
      fmt::format("span:offcpu /duration >= 19ms/ {{ print((comm, pid == {})); print(kstack); exit(); }}",
                  sleeper.pid()),
      {"-p", std::to_string(sleeper.pid())});
  EXPECT_TRUE(printed_match(traced, R"(^\(spans, true\)$)"));
  EXPECT_TRUE(printed_match(traced, R"(schedule\+)"));
}

TEST(PortableCounters, ChargeASpanWithItsOwnThreadAlone) {
  REQUIRE("root");
  const Outcome traced = trace_spans(R"(
      span:uprobe:{spans}:touch_known { printf("faults %d\n", counter("page-faults")); }
      span:uprobe:{spans}:spin /arg0 == 100/ { printf("spin %d of %d\n", counter("task-clock") / 1ms, duration / 1ms); }
      span:uprobe:{spans}:nap /arg0 == 200/ {
        printf("nap %d faults %d switches %d\n", counter("task-clock") / 1ms, counter("page-faults"), counter("context-switches"));
      })",
                                     "noise");
  ASSERT_TRUE(succeeded(traced));
  // A kernel may leave out a context switch. The counts are then too low, and sonde must say so.
  if (!has_match(traced.err, "missed a time slice")) {
    EXPECT_GE(number_in(traced.out, R"(faults (\d+))"), 3000);
    EXPECT_GE(number_in(traced.out, R"(spin (\d+))"), 90);
    EXPECT_GE(number_in(traced.out, R"(switches (\d+))"), 1);
  }
  EXPECT_LE(number_in(traced.out, R"(faults (\d+))"), 3010);
  EXPECT_LT(number_in(traced.out, R"(spin (\d+))"), number_in(traced.out, R"(of (\d+))"));
  EXPECT_LT(number_in(traced.out, R"(nap (\d+))"), 100);
  EXPECT_LE(number_in(traced.out, R"(nap \d+ faults (\d+))"), 2);
}

// The faults of touch() are all taken in user mode.
TEST(PortableCounters, KeepTheirModifiersInBundlesToo) {
  REQUIRE("root");
  const std::string script = "span:uprobe:" + fixture("spans") + R"(:touch_known {
      print((counter("PERF_COUNT_SW_PAGE_FAULTS:u=1") > 100, counter("PERF_COUNT_SW_PAGE_FAULTS:k=1") > 100,
             counter("page-faults:u") > 100, counter("page-faults:k") > 100));
    })";
  const std::string command = fixture("spans") + " faults";
  EXPECT_TRUE(printed(run_script(script, {"-c", command}), "(true, false, true, false)"));
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  EXPECT_TRUE(printed(run({program("sonde-run"), "-q", "-c", command, scratch.path("bundle")}),
                      "(true, false, true, false)"));
}

TEST(Counters, AMissingPmuNamesASoftwareEvent) {
  REQUIRE("root !pmu");
  EXPECT_TRUE(refused(trace_spans(R"(span:uprobe:{spans}:nap { @ = sum(counter("cycles")); })", "nap"),
                      "task-clock|cpu-clock"));
}

TEST(GuestSpans, KernelFunctionsPairTheirArgumentsAndResults) {
  const Outcome traced = run_script(
      "span:kprobe:vfs_read /pid == cpid && arg2 == 321/ { @k[retval] = count(); }"
      "span:fentry:vfs_read /pid == cpid && args.count == 321/ { @f[retval] = count(); }",
      {"-c", "dd if=/dev/zero of=/dev/null bs=321 count=50 status=none"});
  EXPECT_TRUE(printed(traced, "@f[321]: 50\n@k[321]: 50"));
}

}  // namespace
}  // namespace sonde::test
