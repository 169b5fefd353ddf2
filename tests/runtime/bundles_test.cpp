#include "events.h"

namespace sonde::test {
namespace {

Outcome make_bundle(const std::string& path, const std::string& script, Words flags = {}) {
  flags.insert(flags.end(), {"--aot", path});
  return run_script(script, flags);
}

Outcome run_bundle(const std::string& path, Words words = {}, const Launch& launch = {}) {
  words.insert(words.begin(), {program("sonde-run"), "-q", path});
  return run(words, launch);
}

class Bundles : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("root"); }

  std::string bundle(const std::string& script, const Words& flags = {}) {
    EXPECT_TRUE(succeeded(make_bundle(scratch_.path("bundle"), script, flags)));
    return scratch_.path("bundle");
  }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }

 private:
  Scratch scratch_;
};

TEST_F(Bundles, TellParametersFromTracedTextInACommand) {
  const std::string path =
      bundle(R"(begin { system("%s %s", str($1), strftime("; echo b", nsecs)); })", {"--unsafe"});
  EXPECT_TRUE(printed(run_bundle(path, {"--unsafe", "true; echo a"}), "a ; echo b"));
  EXPECT_TRUE(
      printed(run_bundle(path, {"--unsafe", "echo a"}, {.env = {"BPFTRACE_QUOTE_SYSTEM_ARGS=0"}}), "a\nb"));
}

TEST_F(Bundles, TakeParametersWhenTheyRun) {
  const std::string path =
      bundle(R"(begin { print(($1 + 1, str($2), $#, getopt("n", 5), getopt("s", "d"), getopt("b"))); })");
  EXPECT_TRUE(printed(run_bundle(path), "(1, , 0, 5, d, false)"));
  EXPECT_TRUE(printed(run_bundle(path, {"41", "two", "--", "--n=-7", "--s=a longer text", "--b"}),
                      "(42, two, 2, -7, a longer text, true)"));
  EXPECT_TRUE(refused(run_bundle(path, {"text"}), R"(uses \$1 as a number)"));
  EXPECT_TRUE(refused(run_bundle(path, {"1", std::string(5000, 'x')}), R"(\$2 has 5000 bytes)"));
  EXPECT_TRUE(refused(run_bundle(path, {"--", "--m"}), "no option --m"));
}

TEST_F(Bundles, NeverProbeAnotherFunctionThanTheirParameterNames) {
  const std::string app = fixture("measured");
  const Scratch own;
  const auto compiled_for_inner = [&](const std::string& probe, const std::string& function) {
    EXPECT_TRUE(succeeded(
        run_script(probe + ":$1:$2 { @[func] = count(); }", {"--aot", own.path("bundle"), app, "inner"})));
    return run_bundle(own.path("bundle"), {app, function, "-c", app + " 4"});
  };
  EXPECT_TRUE(printed(compiled_for_inner("span:uprobe", "inner"), "@[inner]: 3"));
  EXPECT_TRUE(printed(compiled_for_inner("uprobe", "inner"), "@[inner]: 3"));
  EXPECT_TRUE(printed(compiled_for_inner("uprobe", "outer"), "@[outer]: 1"));
  EXPECT_TRUE(refused(compiled_for_inner("uprobe", "absent"), "absent"));
  const Outcome span = compiled_for_inner("span:uprobe", "outer");
  EXPECT_TRUE(printed(span, "@[outer]: 1") || refused(span, "outer")) << span;
}

TEST_F(Bundles, KeepADeviation) {
  EXPECT_TRUE(printed(run_bundle(bundle("begin { @ = stddev($1); @ = stddev(7); }"), {"27"}), "@: 10"));
}

TEST_F(Bundles, FallBackForAMissingFieldInASpan) {
  const std::string path = bundle("span:syscall:pwrite64 /pid == cpid/ { @x = sum(args.nothing ?? 7); }");
  EXPECT_EQ(total_of_x(run_bundle(path, {"-c", events("-n 3")})), 21);
}

TEST_F(Bundles, TakeTheFlagsOfARun) {
  const std::string path = bundle("t:syscalls:sys_enter_pwrite64 { @x[args.pos & 1] = count(); }");
  const std::string twice = fmt::format("sh -c '{0}; {0}'", events("-n 500 -p 100"));
  EXPECT_EQ(total_of_x(run_bundle(path, {"--follow", "--every", "5ms", "-c", twice})), 1000);
  EXPECT_TRUE(printed(run_bundle(path, {"-f", "json", "--follow", "-c", events("-n 1")}),
                      R"({"type": "map", "data": {"@x": {"0": 1}}})"));
}

TEST_F(Bundles, ThatAreUnsafeNeedTheFlagAgain) {
  const std::string path = bundle(R"(begin { system("echo ran"); })", {"--unsafe"});
  EXPECT_TRUE(refused(run_bundle(path), "--unsafe"));
  EXPECT_TRUE(printed(run_bundle(path, {"--unsafe"}), "ran"));
}

TEST_F(Bundles, ThatAreDamagedOrNewerAreRefused) {
  std::string bytes = contents(bundle("begin {}"));
  EXPECT_TRUE(refused(run_bundle(scratch().write("short", bytes.substr(0, bytes.size() / 2))), "truncated"));
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_TRUE(refused(run_bundle(scratch().write("changed", bytes)), "checksum"));
  bytes[8] = 99;
  EXPECT_TRUE(refused(run_bundle(scratch().write("newer", bytes)), "version 99"));
  EXPECT_TRUE(refused(run_bundle(scratch().write("script", "begin { exit(); }")), "not a bundle"));
}

TEST_F(Bundles, FindFunctionsInARebuiltProgramUnlessTheyDependOnItsDebugInformation) {
  REQUIRE("program:gcc");
  const std::string app = scratch().path("app");
  const auto build = [&](const std::string& before) {
    const std::string source = before + "void step(int n) {} int main(void) { step(3); step(4); }";
    ASSERT_TRUE(succeeded(run({"gcc", "-g", "-xc", "-", "-o", app}, {.input = source})));
  };
  build("");
  const std::string by_name = bundle("uprobe:" + app + ":step { @[func] = sum(arg0); }");
  ASSERT_TRUE(
      succeeded(make_bundle(scratch().path("typed"), "uprobe:" + app + ":step { @ = sum(args.n); }")));
  EXPECT_TRUE(printed(run_bundle(scratch().path("typed"), {"-c", app}), "@: 7"));
  build("int moves_the_rest(int a) { return a * a; }");
  EXPECT_TRUE(printed(run_bundle(by_name, {"-c", app}), "@[step]: 7"));
  EXPECT_TRUE(refused(run_bundle(scratch().path("typed"), {"-c", app}), "is not the build"));
}

TEST_F(Bundles, RunWithoutTheCompilersLibraries) {
  Process runner({program("sonde-run"), bundle(kEvent + "{ @[comm] = count(); }"), "-c", events("-w")});
  ASSERT_TRUE(runner.wait_until_attached()) << runner.so_far();
  EXPECT_FALSE(has_match(contents(fmt::format("/proc/{}/maps", runner.pid())), "LLVM|libclang"));
  if (!has_match(contents(fmt::format("/proc/{}/maps", runner.pid())), "asan|10007fff")) {
    EXPECT_LT(number_in(contents(fmt::format("/proc/{}/status", runner.pid())), R"(VmHWM:\s+(\d+))"), 15'000);
  }
}

TEST(PortableBundles, VersionOneRunsForEver) {
  REQUIRE("root x86_64");
  const Outcome traced = run_bundle(source_path("tests/runtime/bundles/version-1.sonde"),
                                    {"-c", events("-n 4"), "hello", "--", "--times=3"});
  EXPECT_TRUE(printed(traced, R"(hello, 3 times
@calls: 4
@by_name[events, true, 9]: 6
@positions:
[0]                    1 |@@@@@@@@@@@@@@@@@@@@@@@@@@                          |
[1]                    1 |@@@@@@@@@@@@@@@@@@@@@@@@@@                          |
[2, 4)                 2 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@|
@state[key]: (1, two))"));
}

TEST(PortableBundles, VersionOneKeepsItsTimersSpansAndStacks) {
  REQUIRE("root x86_64");
  const Outcome traced =
      run_bundle(source_path("tests/runtime/bundles/version-1-live.sonde"), {"-c", events("-n 1 -w")});
  EXPECT_EQ(traced.status, 3) << traced;
  EXPECT_TRUE(has_match(traced.out, R"(@text\[AA\]: \{ \.count = 1, .*\s+@spans\[true\]: 1\n)"
                                    R"(@unwound\[\n +syscall\+\d+\n\]: 1\n@user\[\n +syscall\+\d+\n\]: 1)"))
      << traced;
}

TEST(PortableBundles, VersionOneKeepsItsSignalsSyscallsAndPrototypes) {
  REQUIRE("root x86_64");
  const std::string path = source_path("tests/runtime/bundles/version-1-sites.sonde");
  EXPECT_TRUE(printed_match(run_bundle(path, {"-c", events("-n 3")}),
                            R"((?s)sys_enter_pwrite64\]: 3$.*^@exec: true$)"));
  Process runner({program("sonde-run"), path, "-c", "sleep 60"});
  ASSERT_TRUE(runner.wait_until_attached()) << runner.so_far();
  EXPECT_EQ(runner.stop(SIGUSR2).status, 4);
}

TEST(PortableBundles, VersionOneKeepsItsUprobesAndWarnsOfSharedStacks) {
  REQUIRE("root x86_64");
  const Outcome traced =
      run_bundle(source_path("tests/runtime/bundles/version-1-uprobe.sonde"), {"-c", "/bin/dash -c :"});
  EXPECT_TRUE(printed(traced, "@calls: 1"));
  EXPECT_EQ(has_match(traced.err, "older sonde.*preempts"), unmet("linux>=6.13").empty()) << traced;
}

TEST_F(Bundles, OfVersionOneKeepTheirWatchpoints) {
  REQUIRE("x86_64");
  EXPECT_TRUE(printed_match(
      run_bundle(source_path("tests/runtime/bundles/version-1-sites.sonde"), {"-c", fixture("watched")}),
      "^@writes: 5$"));
}

TEST(PortableBundles, OfAnotherArchitectureAreRefusedByName) {
  REQUIRE("aarch64");
  for (const char* name : {"version-1", "version-2"}) {
    EXPECT_TRUE(refused(run_bundle(source_path(fmt::format("tests/runtime/bundles/{}.sonde", name)), {}),
                        "x86_64.*aarch64"));
  }
}

TEST(PortableBundles, VersionTwoRunsForEver) {
  REQUIRE("root x86_64");
  EXPECT_TRUE(
      printed(run_bundle(source_path("tests/runtime/bundles/version-2.sonde"), {"-c", events("-n 11")}),
              "@calls: 11\n@depth: 0\n@spread: 3"));
}

// Between Linux 6.1 and 6.12, block_rq_issue gained `ioprio` and its `comm` moved, and so did most of
// task_struct.
const std::string kBlockScript = R"(tracepoint:block:block_rq_issue /pid == cpid && args.bytes == $1/ {
  @[args.comm, args.nr_sector, (int64)(args.ioprio ?? -1) >= 0] = count(); })";
const std::string kTaskScript = R"(tracepoint:sched:sched_process_exec /pid == cpid/ {
  print((curtask.tgid == pid, curtask.comm, curtask.real_parent.comm, curtask.mm.owner == curtask, str(args.filename), curtask.no_such_field ?? 7)); })";

TEST(PrepareBundles, ForOtherKernels) {
  REQUIRE("root");
  EXPECT_TRUE(succeeded(make_bundle(handover_path("block.sonde"), kBlockScript)));
  EXPECT_TRUE(succeeded(make_bundle(handover_path("task.sonde"), kTaskScript)));
  EXPECT_TRUE(succeeded(
      make_bundle(handover_path("new-field.sonde"), "t:block:block_rq_issue { @ = sum(args.ioprio); }")));
  EXPECT_TRUE(succeeded(make_bundle(handover_path("wildcards.sonde"), with_syscalls(R"(
      t:syscalls:sys_enter_* /pid == cpid/ { @calls[probe] = count(); }
      kprobe:{sys}pwrite64 /pid == cpid/ { @entries = count(); }
      kretprobe:{sys}pw* /pid == cpid/ { @returns[func] = count(); })"))));
}

TEST(GuestBundles, ReadATracepointWhoseFieldsHaveMoved) {
  REQUIRE("guest !cross");
  ASSERT_TRUE(succeeded(run({"modprobe", "null_blk"})));
  const bool has_ioprio = run_sonde({"-lv", "t:block:block_rq_issue"}).out.contains("ioprio");
  const Outcome traced =
      run_bundle(handover_path("block.sonde"),
                 {"8192", "-c", "dd if=/dev/nullb0 of=/dev/null bs=8k count=5 iflag=direct status=none"});
  EXPECT_TRUE(printed(traced, fmt::format("@[dd, 16, {}]: 5", has_ioprio)));

  const Outcome strict = run_bundle(handover_path("new-field.sonde"), {"--dry-run"});
  EXPECT_TRUE(has_ioprio ? succeeded(strict)
                         : refused(strict, "field 'ioprio' of tracepoint:block:block_rq_issue is missing"));
}

TEST(GuestBundles, ReadAStructWhoseFieldsHaveMoved) {
  REQUIRE("guest !cross");
  EXPECT_TRUE(printed(run_bundle(handover_path("task.sonde"), {"-c", "/bin/true"}),
                      "(true, true, sonde-run, true, /bin/true, 7)"));
}

TEST(GuestBundles, MatchWildcardsAndKprobesOnTheTarget) {
  REQUIRE("guest !cross");
  const Outcome traced = run_bundle(handover_path("wildcards.sonde"), {"-c", events("-n 6")});
  EXPECT_TRUE(printed_match(
      traced,
      with_syscalls(R"((?s)sys_enter_pwrite64\]: 6$.*^@entries: 6\s+@returns\[{sys}pwrite64\]: 6$)")));
}

}  // namespace
}  // namespace sonde::test
