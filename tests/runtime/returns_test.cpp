// Return probes in user space leave the traced program as it is, and count what they cannot see.

#include <gmock/gmock.h>

#include "harness/harness.h"

namespace sonde::test {
namespace {

// In the script, APP is the program.
Outcome trace_returns(const std::string& app, const std::string& script, const std::string& mode = "",
                      Words flags = {}) {
  flags.insert(flags.end(), {"-c", app + " " + mode});
  return run_script(replace_all(script, "APP", app), flags,
                    {.env = {"BPFTRACE_MAX_PROBES=10000"}, .timeout_s = 240});
}

// The program's own output is all there, and the script's is what follows it.
testing::AssertionResult added(const Outcome& traced, const Words& command, const std::string& expected) {
  return printed(traced, run(command).out + expected);
}

int64_t sum_of(const std::string& text, std::string_view pattern) {
  int64_t sum = 0;
  for (const auto& groups : find_all(text, pattern)) sum += std::stoll(groups[0]);
  return sum;
}
int64_t unwound(const Outcome& traced) {
  return sum_of(traced.err, R"(Left out (\d+) calls? that never returned)");
}
int64_t unseen(const Outcome& traced) {
  return sum_of(traced.err, R"(Left out (\d+) calls? whose return could not)");
}

// Probes every function, once with spans and once with uretprobes.
void expect_all_functions_traced(const std::string& app, const Words& counts) {
  const std::string untraced = run({app}).out;
  ASSERT_NE(untraced, "");
  for (const std::string family : {"span:uprobe", "uretprobe"}) {
    const Outcome traced = trace_returns(app, family + ":APP:* { @[func] = count(); }");
    ASSERT_TRUE(succeeded(traced));
    EXPECT_TRUE(traced.out.starts_with(untraced)) << traced;
    for (const std::string& count : counts)
      EXPECT_THAT(lines(traced.out), testing::Contains(count)) << family;
  }
}

TEST(PortableReturns, AnExceptionPassesThroughAndIsCounted) {
  REQUIRE("root");
  const std::string app = fixture("throwing");
  for (const std::string family : {"span:uprobe", "uretprobe"}) {
    const Outcome traced = trace_returns(app, family + ":APP:invert { @[probe, func, retval] = count(); }");
    EXPECT_TRUE(added(traced, {app}, fmt::format("@[{}:{}:invert, invert, 100]: 5", family, app)));
    EXPECT_EQ(unwound(traced), 5) << traced;
  }
}

TEST(Returns, UnwoundCallsHaveACauseOfTheirOwnInJson) {
  REQUIRE("root");
  EXPECT_TRUE(printed_match(trace_returns(fixture("throwing"), "ur:APP:invert { }", "", {"-f", "json"}),
                            R"("cause": "unwound", "probe": "ur:[^"]*:invert", "count": 5)"));
}

TEST(PortableReturns, UnwoundCallsOfAProcessThatGoesOnAreCounted) {
  REQUIRE("root x86_64");
  Process waiting({"sonde", "-e", "ur:libstdc++:__cxa_throw { }", "-c", fixture("throwing") + " wait"});
  ASSERT_TRUE(waiting.wait_for("waiting"));
  const Outcome traced = waiting.stop();
  EXPECT_EQ(unwound(traced), 50) << traced;
}

TEST(PortableReturns, ACancelledThreadRunsItsDestructors) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("throwing"),
                                       "uretprobe:APP:wait_for_ever, uretprobe:libc:pause { @ = count(); }");
  EXPECT_TRUE(added(traced, {fixture("throwing")}, ""));
  EXPECT_GE(unwound(traced), 1) << traced;
}

TEST(PortableReturns, AHandlerReturnsForItsFunction) {
  REQUIRE("root");
  const Outcome traced =
      trace_returns(fixture("throwing"), "span:uprobe:APP:guarded { @[arg0, (int64)retval] = count(); }");
  EXPECT_TRUE(added(traced, {fixture("throwing")}, "@[0, -1]: 5\n@[1, 101]: 5"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableReturns, TailCallsReturnOnlyForTheFunctionThatWasEntered) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("throwing"), R"(
      uretprobe:APP:halve { @halve = count(); }
      uretprobe:APP:length { @length = retval; }
      span:uprobe:APP:say { @say = str(arg0); })");
  EXPECT_TRUE(added(traced, {fixture("throwing")}, "@halve: 20\n@length: 4\n@say: done"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableReturns, AJumpThroughAPointerReturnsAtItsCaller) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("throwing"), R"(
      span:uprobe:APP:through { @through = count(); @halves_and_evens = sum(retval); }
      uretprobe:APP:only_through { @doubles = sum(retval); })");
  EXPECT_TRUE(added(traced, {fixture("throwing")}, "@doubles: 90\n@halves_and_evens: 40\n@through: 15"));
  EXPECT_EQ(unwound(traced) + unseen(traced), 5) << traced;
}

TEST(PortableReturns, AReturnThatCannotBeSeenIsCounted) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("throwing"), "uretprobe:APP:by_pointer { @ = count(); }");
  EXPECT_TRUE(added(traced, {fixture("throwing")}, ""));
  EXPECT_EQ(unseen(traced), 10) << traced;
  EXPECT_EQ(unwound(traced), 0) << traced;
}

TEST(Returns, WhatCanBeDoneNeitherWayIsRefusedOrSkipped) {
  REQUIRE("root");
  const std::string count = " { @[func] = count(); }";
  EXPECT_TRUE(
      refused(trace_returns(fixture("throwing"), "ur:APP:only_by_pointer" + count), "always ends in a jump"));
  EXPECT_TRUE(refused(trace_returns(fixture("handmade"), "ur:APP:undecodable" + count), "cannot be decoded"));
  EXPECT_TRUE(added(trace_returns(fixture("handmade"), "ur:APP:undecodable" + count, "", {"--unsafe"}),
                    {fixture("handmade")}, "@[undecodable]: 1"));
  const Outcome wide = trace_returns(fixture("handmade"), "ur:APP:*de*d*" + count);
  EXPECT_TRUE(added(wide, {fixture("handmade")}, "@[embedded]: 1"));
  EXPECT_EQ(find_all(wide.err, "skipped the functions.*: (undecodable)").size(), 1) << wide;
}

TEST(PortableReturns, AnEntryThatTheKernelRefusesCostsOnlyItsOwnFunction) {
  REQUIRE("root x86_64");
  for (const std::string family : {"uretprobe", "span:uprobe"}) {
    const Outcome traced =
        trace_returns(fixture("locking"), family + ":APP:tally_* { @[func] = sum(retval); }", "", {"-v"});
    EXPECT_TRUE(added(traced, {fixture("locking")}, "@[tally_onward]: 2"));
    EXPECT_EQ(find_all(traced.err, R"(cannot attach (\S+))").size(), 1) << traced;
    EXPECT_TRUE(has_match(traced.err, R"(cannot attach \S+:tally_(locked|calling) and 1 more:)")) << traced;
    EXPECT_EQ(find_all(traced.err, R"((?m)^Site \S+:(\w+) )"), std::vector<Words>{{"tally_onward"}})
        << traced;
    EXPECT_EQ(unwound(traced) + unseen(traced), 0) << traced;
  }
}

// The kernel itself objects only once a traced process has mapped the file.
TEST(PortableReturns, ARefusedInstructionIsReportedBeforeItsProgramRuns) {
  REQUIRE("root x86_64 !linux>=7.3");
  for (const std::string function : {"tally_locked", "vector_move"}) {
    EXPECT_TRUE(refused(trace_returns(fixture("locking"), "uprobe:APP:" + function + "* { }"),
                        function + ": the kernel cannot put a probe"));
  }
}

TEST(GuestReturns, AnInstructionThatTheKernelWouldRunWronglyIsNotProbed) {
  REQUIRE("guest !linux>=7.3");
  const std::string app = fixture("handmade");
  EXPECT_TRUE(refused(trace_returns(app, "uretprobe:APP:vector_or { }"), "would run wrongly"));
  EXPECT_TRUE(succeeded(trace_returns(app, "uprobe:APP:vector_or+4 { }")));
  const Outcome wide = trace_returns(app, "uprobe:APP:*or* { }");
  EXPECT_TRUE(succeeded(wide));
  EXPECT_TRUE(has_match(wide.err, "skipped the functions that begin with .*: vector_or")) << wide;

  const Scratch scratch;
  const std::string bundle = scratch.path("bundle");
  ASSERT_TRUE(succeeded(run_sonde({"--aot", bundle, "-e", "uprobe:" + app + ":vector_or { }"})));
  EXPECT_TRUE(refused(run({"sonde-run", "-c", app, bundle}), "would run wrongly"));
}

TEST(PortableReturns, BlocksOnOneInstructionRunEntriesFirstAndThenInOrder) {
  REQUIRE("root");
  // This program has a signal stack, so even a function that only returns has waypoints.
  const Outcome traced = trace_returns(fixture("switching"), R"(
      uretprobe:APP:rest { print("first"); }
      span:uprobe:APP:rest { print("second"); }
      uprobe:APP:rest { print("entry"); }
      uretprobe:APP:rest { print("third"); })");
  ASSERT_TRUE(succeeded(traced));
  // The program's own line may come anywhere among these.
  EXPECT_THAT(replace_all(traced.out, "total 0\n", ""), testing::StartsWith("entry\nfirst\nsecond\nthird\n"));
}

TEST(PortableReturns, CoroutinesPairAcrossStacksAndThreads) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("switching"),
                                       "span:uprobe:APP:yield { @[arg0, retval] = count(); }", "coroutines");
  EXPECT_TRUE(printed(traced, "total 12\n@[0, 0]: 4\n@[1, 1]: 4\n@[2, 2]: 4"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableReturns, AHandlerOnItsOwnStackPairs) {
  REQUIRE("root");
  const Outcome traced = trace_returns(
      fixture("switching"), "span:uprobe:APP:interrupted { @[arg0, retval] = count(); }", "handlers");
  EXPECT_TRUE(printed(traced, "total 40\n@[0, 0]: 4\n@[10, 10]: 4"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableReturns, AForkedChildReturnsToo) {
  REQUIRE("root");
  EXPECT_TRUE(printed(trace_returns(fixture("switching"), "uretprobe:APP:split { @[retval] = count(); }",
                                    "fork", {"--follow"}),
                      "total 0\n@[1]: 1\n@[2]: 1"));
}

TEST(PortableReturns, HandWrittenTricksAreLeftAlone) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("handmade"), R"(
      span:uprobe:APP:yield, span:uprobe:APP:resume { @[func, arg0 == retval] = count(); }
      uretprobe:APP:caller, uretprobe:APP:embedded { @others = count(); })");
  EXPECT_TRUE(printed(traced, "10 1 c3c3c3c3 0\n@[yield, true]: 4\n@[resume, true]: 5\n@others: 2"));
}

TEST(PortableReturns, StacksAndRegistersAreThoseAfterTheReturn) {
  REQUIRE("root");
  const std::string entry = unmet("x86_64").empty()
                                ? R"(@sp = reg("sp") + 8; @ip = *uptr((uint64*)reg("sp"));)"
                                : R"(@sp = reg("sp"); @ip = reg("lr");)";
  const Outcome traced = trace_returns(fixture("switching"), "uprobe:APP:rest {" + entry + R"(}
      uretprobe:APP:rest { @same = (reg("sp") == @sp, reg("ip") == @ip); @fp[ustack(1)] = 1; @dw[dw_ustack(1)] = 1; })");
  EXPECT_TRUE(printed_match(traced, R"(^@same: \(true, true\)$)"));
  EXPECT_TRUE(printed_match(traced, R"(@fp\[\s+main\+\d+)"));
  EXPECT_TRUE(printed_match(traced, R"(@dw\[\s+main\+\d+)"));
}

TEST(Returns, TheKernelsProbeStaysWhereItIsSafe) {
  REQUIRE("root");
  const auto has_waypoints = [](const std::string& probe) {
    const Outcome compiled =
        run_sonde({"--dry-run", "-d", "mir", "-e", probe + " { @ = count(); }", "-c", "/bin/true"});
    EXPECT_TRUE(succeeded(compiled));
    return has_match(compiled.out + compiled.err, R"(\bcalls_\d)");
  };
  for (const std::string& safe :
       {fixture("target") + ":main", fixture("throwing") + ":twice", fixture("throwing") + ":length",
        std::string("libc:malloc"), std::string("libc:strlen"), std::string("libc:pthread_mutex_lock")})
    EXPECT_FALSE(has_waypoints("uretprobe:" + safe)) << safe;
  for (const std::string unsafe :
       {"libc:read", "libc:getaddrinfo", "libc:qsort", "libc:_setjmp", "libc:dlsym", "/bin/bash:readline"})
    EXPECT_TRUE(has_waypoints("uretprobe:" + unsafe)) << unsafe;
}

TEST(Returns, WaypointsAreNotCountedAsProbes) {
  REQUIRE("root");
  const Outcome traced =
      run_sonde({"-e", "uretprobe:" + fixture("throwing") + ":apply { }", "-c", fixture("throwing")},
                {.env = {"BPFTRACE_MAX_PROBES=1"}});
  EXPECT_TRUE(has_match(traced.out + traced.err, "Attached 1 probe\n")) << traced;
}

TEST(Returns, ABundleFindsTheWaypointsOfAnotherBuild) {
  REQUIRE("root program:g++");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  ASSERT_TRUE(succeeded(run({"cp", fixture("throwing"), app})));
  const std::string script =
      replace_all("span:uprobe:APP:invert { @span = count(); } ur:APP:say { @say = count(); }", "APP", app);
  ASSERT_TRUE(succeeded(run_sonde({"--aot", scratch.path("bundle"), "-e", script})));
  const Words command{"sonde-run", "-q", "-c", app, scratch.path("bundle")};
  EXPECT_TRUE(added(run(command), {app}, "@say: 1\n@span: 5"));
  ASSERT_TRUE(succeeded(
      run({"g++", "-O0", "-pthread", source_path("tests/runtime/fixtures/throwing.cpp"), "-o", app})));
  const Outcome rebuilt = run(command);
  EXPECT_TRUE(added(rebuilt, {app}, "@say: 1\n@span: 5"));
  EXPECT_EQ(unwound(rebuilt), 5) << rebuilt;
}

// Nothing confines this trace, so it keeps to functions whose waypoints are all in its own file.
TEST(Returns, TheWaypointsOfAReplacedProgramAreFoundAnew) {
  REQUIRE("root program:g++");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  ASSERT_TRUE(succeeded(run({"cp", fixture("throwing"), app})));
  ASSERT_TRUE(succeeded(run(
      {"g++", "-Os", "-pthread", source_path("tests/runtime/fixtures/throwing.cpp"), "-o", app + ".new"})));
  const std::string untraced = run({app}).out;
  Process tracer({"sonde", "-e",
                  replace_all("span:uprobe:APP:invert, ur:APP:halve { @[func] = count(); }", "APP", app)});
  ASSERT_TRUE(tracer.wait_until_attached());
  EXPECT_TRUE(printed(run({app}), untraced));
  ASSERT_TRUE(succeeded(run({"mv", app + ".new", app})));
  ASSERT_TRUE(tracer.wait_for("the new file is traced")) << tracer.so_far();
  EXPECT_TRUE(printed(run({app}), untraced));
  const Outcome traced = tracer.stop();
  EXPECT_TRUE(printed(traced, "@[invert]: 10\n@[halve]: 40"));
  EXPECT_EQ(unwound(traced), 10) << traced;
}

TEST(PortableReturns, EveryFunctionOfACxxProgram) {
  REQUIRE("root");
  expect_all_functions_traced(
      fixture("throwing"), {"@[apply]: 60", "@[divide]: 35", "@[halve]: 20", "@[twice]: 20", "@[through]: 15",
                            "@[only_through]: 10", "@[Group::value() const]: 20", "@[say]: 1", "@[main]: 1"});
}

TEST(Returns, EveryCallOfACxxProgramReturnsOrIsCounted) {
  REQUIRE("root");
  const Outcome traced = trace_returns(fixture("throwing"), R"(
      uprobe:APP:* /!strcontains(probe, ".cold") && func != "_start"/ { @entries = count(); }
      uretprobe:APP:* { @returns = count(); })");
  EXPECT_EQ(number_in(traced.out, R"(@entries: (\d+))"),
            number_in(traced.out, R"(@returns: (\d+))") + unwound(traced) + unseen(traced));
  EXPECT_EQ(unseen(traced), 20) << traced;  // the jumps to labs()
}

TEST(Returns, EveryFunctionOfARustProgram) {
  REQUIRE("root program:rustc");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  ASSERT_TRUE(succeeded(run({"rustc", "-O", source_path("tests/runtime/fixtures/panicking.rs"), "-o", app})));
  expect_all_functions_traced(app, {"@[risky]: 5", "@[middle]: 5", "@[main]: 1"});
  EXPECT_EQ(unwound(trace_returns(app, "span:uprobe:APP:risky, span:uprobe:APP:middle { }")), 12);
}

void expect_goroutines_to_pair(const std::string& app) {
  const Outcome traced = trace_returns(app, R"(
      span:uprobe:APP:main.descend { @descend = count(); @depths = sum(retval); }
      uretprobe:APP:main.risky, uretprobe:APP:main.guarded { @[func] = count(); })");
  EXPECT_TRUE(added(traced, {app}, "@[main.risky]: 5\n@[main.guarded]: 10\n@depths: 159200\n@descend: 1600"));
  EXPECT_EQ(unwound(traced), 5) << traced;
  EXPECT_EQ(unseen(traced), 0) << traced;
}

TEST(Returns, EveryFunctionOfAGoProgram) {
  REQUIRE("root program:go");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  build_go_fixture("goroutines", app);
  expect_goroutines_to_pair(app);
  expect_all_functions_traced(
      app, {"@[main.descend]: 1600", "@[main.risky]: 5", "@[main.guarded]: 10", "@[main.main]: 1"});
}

TEST(PrepareReturns, AGoProgram) {
  REQUIRE("program:go");
  build_go_fixture("goroutines", handover_path("goroutines"));
}

TEST(GuestReturns, GoroutinesPair) {
  REQUIRE("guest");
  if (glob_paths(handover_path("goroutines")).empty()) GTEST_SKIP() << "the host has no go";
  expect_goroutines_to_pair(handover_path("goroutines"));
}

}  // namespace
}  // namespace sonde::test
