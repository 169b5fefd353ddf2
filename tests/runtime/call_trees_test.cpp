// calltree(), and the timeline that -f trace makes of it.

#include <algorithm>

#include "harness/harness.h"

namespace sonde::test {
namespace {

// APP stands for the program, which is the first word of the command.
Outcome trace_trees(const std::string& command, const std::string& script, Words flags = {}) {
  const std::string whole = command.starts_with('/') ? command : fixture(command);
  flags.insert(flags.end(), {"-c", whole});
  return run_script(replace_all(script, "APP", split(whole, ' ')[0]), flags);
}

std::string tree_of(const std::string& function, const std::string& predicate = "true") {
  return fmt::format(R"(span:uprobe:APP:{} /{}/ {{ print(calltree("uprobe:APP:app_*", "syscall:*")); }})",
                     function, predicate);
}

// Without the durations, which no test can know.
Outcome shape(Outcome outcome) {
  std::string kept;
  for (const Words& line : find_all(outcome.out, R"((?m)^(.+?)(?: \(one took .*\))?(?: +[\d.]+ [um]?s)?$)"))
    kept += line[0] + "\n";
  for (const Words& gap : find_all(kept, R"(\S(   +)\S)"))
    kept = replace_all(kept, gap[0] + "unwound", " unwound");
  outcome.out = kept;
  return outcome;
}

// Runs Python with the output's JSON as `data`.
testing::AssertionResult satisfies(const std::string& json, const std::string& assertions) {
  return succeeded(run({"python3", "-c", "import json, sys\ndata = json.load(sys.stdin)\n" + assertions},
                       {.input = json}));
}

constexpr const char* kSlowRequest =
    "handle = 76\n"
    "  app_parse = 38\n"
    "  app_lookup = 38\n"
    "    app_fetch = 37\n"
    "      clock_nanosleep = 0";

TEST(PortableCallTrees, OnlyTheSlowCallIsSent) {
  REQUIRE("root");
  const Outcome traced = trace_trees("requests serve", tree_of("handle", "duration > 10ms && arg0 == 37"));
  EXPECT_TRUE(printed(shape(traced), kSlowRequest));
  EXPECT_TRUE(printed_match(traced, R"(^      clock_nanosleep = 0 {7,}([5-9]\d|\d{3})\.\d ms$)"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableCallTrees, ResultsHaveTheirTypesAndErrorsTheirNames) {
  REQUIRE("root");
  EXPECT_TRUE(
      printed(shape(trace_trees("requests results", tree_of("results"))),
              "results = -7\n  app_nothing\n  app_is_ready = true\n  app_find = 0x1234\n  app_open = -1\n"
              "    openat = -ENOENT"));
}

TEST(PortableCallTrees, AWaitIsACallToo) {
  REQUIRE("root");
  EXPECT_TRUE(printed_match(
      trace_trees("requests serve",
                  R"(span:uprobe:APP:handle /arg0 == 37/ { print(calltree("syscall:clock_*", "offcpu")); })"),
      R"(^  clock_nanosleep = 0 .*\n(.*preempted.*\n)*    offcpu +[\d.]+ ms$)"));
}

TEST(PortableCallTrees, EachCallOfARecursionHasItsOwnTree) {
  REQUIRE("root");
  EXPECT_TRUE(printed(shape(trace_trees("requests recurse 2", tree_of("app_descend"))),
                      "app_descend = 0\n"
                      "app_descend = 1\n  app_descend = 0\n"
                      "app_descend = 2\n  app_descend = 1\n    app_descend = 0"));
}

TEST(PortableCallTrees, ASyscallIsNotInsideItself) {
  REQUIRE("root");
  EXPECT_TRUE(printed(shape(trace_trees("requests serve", R"(span:syscall:clock_nanosleep /pid == cpid/ {
                                                         print(calltree("syscall:*", "syscall:clock_nanosleep")); })")),
                      "clock_nanosleep = 0"));
}

TEST(PortableCallTrees, TailCallsNest) {
  REQUIRE("root");
  EXPECT_TRUE(printed(shape(trace_trees("requests jump", tree_of("jump"))),
                      "jump = 5\n  app_jump = 5\n    app_parse = 5"));
  EXPECT_TRUE(printed(shape(trace_trees("planted jump", tree_of("jump"))),
                      "jump = 5\n  app_jump = 5\n    app_load = 5\n      app_check = 4"));
}

TEST(PortableCallTrees, InlinedCopiesFollowOneAnother) {
  REQUIRE("root");
  EXPECT_TRUE(printed(shape(trace_trees("requests inlined", R"(span:uprobe:APP:inlined {
                          print(calltree("uprobe:APP:inline:twice_inlined", "uprobe:APP:app_*")); })")),
                      "inlined = 0\n  twice_inlined\n    app_nothing\n  twice_inlined\n    app_nothing"));
}

TEST(PortableCallTrees, RunsAreFoldedButForTheOddCall) {
  REQUIRE("root");
  EXPECT_TRUE(printed(shape(trace_trees("requests batch 100", tree_of("batch"))),
                      "batch = 100\n  app_lookup x100\n    app_fetch x100\n"
                      "  app_lookup = 38\n    app_fetch = 37\n      clock_nanosleep = 0"));
}

TEST(CallTrees, ACutIsMarkedAndCountedAndKeepsTheSlowCall) {
  REQUIRE("root");
  const Outcome traced = trace_trees("requests batch 5000", tree_of("batch"), {"-f", "json"});
  EXPECT_TRUE(satisfies(lines(traced.out).at(0), R"(
tree = data["data"]
assert tree["cut"] and 751 < len(tree["calls"]) <= 1001
assert len(tree["calls"]) - 1 + tree["left_out"] == 2 * 5001 + 1
assert [(c["name"], c["depth"]) for c in tree["calls"][-3:]] == [("app_lookup", 1), ("app_fetch", 2), ("clock_nanosleep", 3)]
)")) << traced.err;
  EXPECT_TRUE(printed_match(traced, R"("cause": "tree_cut".*"count": 1\})"));
  EXPECT_TRUE(printed_match(trace_trees("requests batch 5000", tree_of("batch")),
                            R"(^  \.\.\. cut: 9\d\d\d more calls left out$)"));
  EXPECT_EQ(trace_trees("requests batch 5000", tree_of("batch", "retval == 0")).err, "");
}

TEST(PortableCallTrees, AnOuterSpanThatIsFullLeavesRoomForInnerOnes) {
  REQUIRE("root");
  const Outcome traced = trace_trees("requests loop 2000", R"(
      span:uprobe:APP:app_serve, span:uprobe:APP:handle /arg0 == 37/ {
        print(calltree("uprobe:APP:app_*", "uprobe:APP:handle", "syscall:*")); })");
  EXPECT_TRUE(printed(shape(traced), kSlowRequest));
  EXPECT_EQ(traced.err, "");
}

TEST(ExactCallTrees, ThreadsKeepTheirCallsApart) {
  REQUIRE("root");
  const Outcome traced = shape(trace_trees("requests threads 4", tree_of("handle")));
  const auto trees = find_all(
      traced.out, R"(handle = (\d+)\n  app_parse = (\d+)\n  app_lookup = \2\n    app_fetch = (\d+)\n)");
  EXPECT_EQ(trees.size(), 800U) << traced.err;
  EXPECT_EQ(lines(traced.out).size(), 3200U);
  for (const Words& results : trees) {
    EXPECT_EQ(std::stoi(results[0]), 2 * std::stoi(results[1]));
    EXPECT_EQ(std::stoi(results[1]), std::stoi(results[2]) + 1);
  }
}

TEST(PortableCallTrees, CallsAfterAnExceptionAreNotInsideTheUnwoundOnes) {
  REQUIRE("root x86_64");
  EXPECT_TRUE(
      printed(shape(trace_trees("planted catch",
                                R"(span:uprobe:APP:catcher { print(calltree("uprobe:APP:app_*")); })")),
              "catcher = 2\n  app_load = 1\n    app_check = 0\n"
              "catcher = -1\n  app_load unwound\n    app_check unwound\n  app_log = 1"));
}

TEST(PortableCallTrees, SpansThatWereUnwoundLeaveNothingBehind) {
  REQUIRE("root");
  const Outcome traced =
      trace_trees("planted throw 700", R"(span:uprobe:APP:thrower { print(calltree("uprobe:APP:app_*")); })");
  EXPECT_TRUE(printed(shape(traced), "thrower = 4\n  app_load = 3\n    app_check = 2"));
  EXPECT_FALSE(traced.err.contains("call tree")) << traced;
}

TEST(PortableCallTrees, MarkersAreOuterAndInnerSpans) {
  REQUIRE("root");
  const std::string lookup = "app_lookup = 38\n";
  const Outcome failing = trace_trees(
      "requests failures 3000", R"(span:usdt:APP:start..done { print(calltree("uprobe:APP:app_l*")); })");
  EXPECT_TRUE(printed(shape(failing), "start..done\n  " + lookup));
  EXPECT_TRUE(printed(shape(trace_trees("requests failures 0", R"(span:uprobe:APP:query {
                                      print(calltree("usdt:APP:db:start..done", "uprobe:APP:app_l*")); })")),
                      "query\n  start..done\n    " + lookup));
}

void expect_goroutines_apart(const std::string& app) {
  const Outcome traced = shape(trace_trees(app, R"(span:uprobe:APP:main.handle {
                                               print(calltree("uprobe:APP:main.app*", "syscall:getppid")); })"));
  const auto trees = find_all(
      traced.out, R"(main\.handle = (\d+)\n  main\.appWait = \1\n    getppid = \d+\n)"
                  R"((?: +main\.appGrow = \d\n){9}  main\.appPanic unwound\n  main\.appDone = (\d+)\n)");
  EXPECT_EQ(trees.size(), 40U) << traced;
  EXPECT_EQ(lines(traced.out).size(), 40U * 14);
  for (const Words& results : trees) EXPECT_EQ(std::stoi(results[0]) + 1, std::stoi(results[1]));
}

TEST(CallTrees, FollowGoroutines) {
  REQUIRE("root program:go");
  const Scratch scratch;
  build_go_fixture("requests", scratch.path("app"));
  expect_goroutines_apart(scratch.path("app"));
}

TEST(PrepareCallTrees, AGoProgram) {
  REQUIRE("program:go");
  build_go_fixture("requests", handover_path("go_requests"));
}

TEST(GuestCallTrees, FollowGoroutines) {
  if (glob_paths(handover_path("go_requests")).empty()) GTEST_SKIP() << "needs PrepareCallTrees.AGoProgram";
  expect_goroutines_apart(handover_path("go_requests"));
}

TEST(GuestCallTrees, MixUserFunctionsSyscallsKernelFunctionsAndWaits) {
  for (const std::string family : {"kprobe", "fentry"}) {
    const Outcome traced =
        shape(trace_trees("requests serve", fmt::format(R"(span:uprobe:APP:handle /arg0 == 37/ {{
        print(calltree("uprobe:APP:app_f*", "syscall:*", "{0}:hrtimer_nanosleep", "{0}:hrtimer_start_range_ns", "offcpu")); }})",
                                                        family)));
    EXPECT_TRUE(printed_match(
        traced, R"(^  app_fetch = 37\n(.*\n)*    clock_nanosleep = 0\n(.*\n)*      hrtimer_nanosleep = 0\n)"
                R"((.*\n)*        hrtimer_start_range_ns\n(.*\n)*        offcpu$)"));
  }
}

TEST(GuestCallTrees, AKernelFunctionIsAnOuterSpan) {
  for (const std::string family : {"kprobe", "fentry"}) {
    EXPECT_TRUE(
        printed(shape(trace_trees("requests sockopt",
                                  fmt::format(R"(span:{0}:tcp_setsockopt /pid == cpid && retval != 0/ {{
                                        print(calltree("{0}:*tcp_setsockopt")); }})",
                                              family))),
                "tcp_setsockopt = -EINVAL\n  do_tcp_setsockopt = -EINVAL"));
  }
}

TEST(PortableCallTrees, AreValuesOfVariablesTuplesMacrosAndMaps) {
  REQUIRE("root");
  const Outcome traced = trace_trees("requests serve", R"(
      macro tree(pattern) { calltree(pattern, str($1)) }
      span:uprobe:APP:handle /arg0 == 37/ {
        $tree = tree("uprobe:APP:app_*");
        printf("<%s\n>\n", $tree);
        @kept[arg0] = $tree;
        print((1, calltree("uprobe:APP:app_parse"), 2));
      })",
                                     {"syscall:*"});
  EXPECT_TRUE(printed(
      shape(traced),
      fmt::format("<{0}\n>\n(1,\nhandle = 76\n  app_parse = 38\n, 2)\n@kept[37]:\n{0}", kSlowRequest)));
}

TEST(PortableCallTrees, RunInABundle) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string script = replace_all(R"(
      macro tree() { calltree("uprobe:APP:app_parse", "uprobe:APP:app_*", "syscall:*") }
      span:uprobe:APP:handle /arg0 == 37/ { print(tree()); }
      span:uprobe:APP:app_fetch /arg0 == 37/ { print(tree()); })",
                                         "APP", fixture("requests"));
  ASSERT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  const Outcome traced =
      run({program("sonde-run"), "-q", scratch.path("bundle"), "-c", fixture("requests") + " serve"});
  EXPECT_TRUE(printed(shape(traced), fmt::format("app_fetch = 37\n  clock_nanosleep = 0\n{}", kSlowRequest)));
  EXPECT_EQ(traced.err, "");
}

TEST(CallTrees, AreRefusedWhereTheyMeanNothing) {
  REQUIRE("root");
  const auto checked = [](const std::string& script) { return run_script(script, {"--check"}); };
  EXPECT_TRUE(refused(checked(R"(begin { print(calltree("syscall:*")); })"), "spans of calls and markers"));
  EXPECT_TRUE(
      refused(checked(R"(span:offcpu { print(calltree("syscall:*")); })"), "spans of calls and markers"));
  EXPECT_TRUE(refused(checked("span:syscall:read { print(calltree()); }"), "at least 1 argument"));
  EXPECT_TRUE(refused(checked("span:syscall:read { print(calltree(comm)); }"), "a string literal"));
  EXPECT_TRUE(
      refused(checked(R"(span:syscall:read { print(calltree("ofcpu")); })"), "did you mean 'offcpu'"));
  EXPECT_TRUE(
      refused(checked(R"(span:syscall:read { print(calltree("syscall:wirte")); })"), "did you mean 'write'"));
  EXPECT_TRUE(refused(checked(R"(span:syscall:read { @[calltree("offcpu")] = count(); })"), "call tree"));
}

TEST(PortableTools, Slowcalls) {
  REQUIRE("root");
  const Outcome traced =
      run_sonde({"-q", "-c", fixture("requests") + " serve", source_path("tools/slowcalls.bt"),
                 fixture("requests"), "handle", "app_*", "--", "--ms=45"});
  EXPECT_TRUE(printed_match(
      traced,
      R"(^\d\d:\d\d:[\d.]+ requests \d+\nhandle = 76 .*\n(.*\n)*    app_fetch = 37 (.*\n)+ +offcpu +\d)"));
  EXPECT_LT(find_all(traced.out, "(handle =)").size(), 10U);
}

TEST(GuestTools, Whyfail) {
  const Outcome traced = shape(run_sonde({"-q", "--follow", "-c", fixture("requests") + " sockopt",
                                          source_path("tools/whyfail.bt"), "setsockopt"}));
  EXPECT_TRUE(printed_match(
      traced,
      R"(\Arequests \d+\nsetsockopt = -EINVAL\n(.*\n)*( +)tcp_setsockopt = -EINVAL\n\2  do_tcp_setsockopt = -EINVAL\n)"));
  EXPECT_EQ(find_all(traced.out, "(?m)^(setsockopt)").size(), 1U) << traced;
}

TEST(Timeline, HasEachCallOnItsThreadAndOtherOutputAsInstants) {
  REQUIRE("root");
  const Outcome traced = trace_trees("requests serve", R"(
      begin { printf("a \"quoted\"\n\x01line\n"); }
      span:uprobe:APP:handle /arg0 == 37/ {
        printf("%d %d\n", pid, tid);
        printf("slow %s", calltree("uprobe:APP:app_*", "syscall:*"));
        @n = count();
      })",
                                     {"-f", "trace"});
  EXPECT_TRUE(satisfies(traced.out, R"(
calls = [e for e in data if e["ph"] == "X"]
first, ids, slow, n = [e for e in data if e["ph"] == "i"]
assert [e["name"] for e in calls] == ["handle", "app_parse", "app_lookup", "app_fetch", "clock_nanosleep"]
assert {"%d %d" % (e["pid"], e["tid"]) for e in calls} == {ids["name"]}
for outer, inner in [(0, 1), (0, 2), (2, 3), (3, 4)]:
    a, b = calls[outer], calls[inner]
    assert a["ts"] < b["ts"] and b["ts"] + b["dur"] < a["ts"] + a["dur"]
assert calls[4]["dur"] >= 50000 and calls[0]["args"]["result"] == 76
assert 0 < ids["ts"] - (calls[0]["ts"] + calls[0]["dur"]) + 1 and first["ts"] < calls[0]["ts"]
assert first["name"] == 'a "quoted"' and first["args"]["text"] == 'a "quoted"\n\x01line\n'
assert (slow["name"], slow["ts"], slow["tid"]) == ("slow", calls[0]["ts"], calls[0]["tid"])
assert n["args"]["data"] == {"@n": 1}
assert {"name": "requests"} in [e["args"] for e in data if e["name"] == "thread_name"]
)")) << traced;
}

TEST(Timeline, IsValidHoweverTheRunEnds) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string file = scratch.path("trace.json");
  const std::string ticks = R"(interval:1ms { printf("tick\n"); })";
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    scratch.write("trace.json", "");
    Process tracer({program("sonde"), "-f", "trace", "-o", file, "-e", ticks});
    ASSERT_TRUE(eventually([&] { return contents(file).contains("tick"); }));
    tracer.stop(signal);
    EXPECT_TRUE(satisfies(contents(file), R"(assert data[-1]["name"] == "tick")")) << signal;
  }
  const Outcome failed = run_script("begin { exit(3); }", {"-f", "trace"});
  EXPECT_EQ(failed.status, 3);
  EXPECT_TRUE(satisfies(failed.out, "assert data"));
  const Outcome unstarted = run_script(ticks, {"-f", "trace", "-c", "/no/such/program"});
  EXPECT_EQ(unstarted.status, 1);
  EXPECT_TRUE(
      satisfies(unstarted.out.empty() ? "[]" : unstarted.out, "assert all(e['ph'] == 'M' for e in data)"));
}

// The server runs from a copy, so that the probes are in no other.
TEST(PostgreSql, OneLinePrintsTheTreesOfTheSlowQueries) {
  REQUIRE("root postgresql");
  const Scratch scratch;
  const std::string bin = scratch.path("usr/lib/postgresql/15/bin/");
  const auto as_nobody = [](Words command) {
    command.insert(command.begin(), {"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"});
    return command;
  };
  ASSERT_TRUE(
      succeeded(run_shell("cp -r " + unpacked_path("postgresql/usr") + " . && install -d -o nobody data",
                          {.directory = scratch.path()})));
  const std::string data = scratch.path("data");
  ASSERT_TRUE(succeeded(
      run(as_nobody({bin + "initdb", "--no-sync", "-U", "test", "-A", "trust", data}), {.directory = data})));
  Process server(as_nobody({bin + "postgres", "-D", data, "-k", data, "-h", "", "-F", "-c", "jit=off"}),
                 {.directory = data});
  ASSERT_TRUE(server.wait_for("ready to accept connections"));
  const std::string pgbench = fmt::format("{}pgbench -h {} -U test postgres", bin, data);
  ASSERT_TRUE(succeeded(run_shell(pgbench + " -i")));

  const std::string slow = scratch.write("slow.sql", "select pg_sleep(0.3);\n");
  const std::string script = fmt::format(
      R"(span:usdt:{0}postgres:postgresql:query__start..query__done /duration > 250ms/ {{ print(str(arg0));
         print(calltree("uprobe:{0}postgres:Portal*", "uprobe:{0}postgres:pg_sleep", "syscall:*", "offcpu")); }})",
      bin);
  const Outcome traced =
      shape(trace_during({"--follow", "-p", std::to_string(server.pid()), "-e", script},
                         fmt::format("{0} -n -c 2 -t 200 & {0} -n -t 3 -f {1} && wait $!", pgbench, slow)));
  EXPECT_EQ(
      find_all(
          traced.out,
          R"((select pg_sleep\(0\.3\);)\nquery__start\.\.query__done\n(?: .*\n)*  PortalRun.*\n(?: .*\n)*)"
          R"( +pg_sleep.*\n(?: .*\n)* +epoll_wait = 0\n)")
          .size(),
      3U)
      << traced;
  EXPECT_LT(find_all(traced.out, "(?m)^(query__start)").size(), 30U) << traced;
  server.stop(SIGINT);
}

}  // namespace
}  // namespace sonde::test
