// A map means one thing, however it is stored. Each script also runs as a bundle.

#include "events.h"

namespace sonde::test {
namespace {

void expect_output(const std::string& script, const Words& flags, std::string_view pattern) {
  EXPECT_TRUE(printed_match(run_script(script, flags), pattern)) << script;
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  Words command = {"sonde-run", "-q", scratch.path("bundle")};
  command.insert(command.end(), flags.begin(), flags.end());
  EXPECT_TRUE(printed_match(run(command), pattern)) << "the bundle of " << script;
}

TEST(PortableMapMeaning, UpdatesAfterAClearAreKept) {
  REQUIRE("root");
  expect_output(kEvent + R"({ if (args.pos == 1000) { clear(@c); clear(@s); zero(@h); clear(@k); }
                              @c = count(); @s = sum(2); @h = hist(1); @k[1] = count(); })",
                {"-c", events("-n 2000")}, R"((?s)^@c: 1000$.*^\[1\] +1000 .*^@k\[1\]: 1000$.*^@s: 2000$)");
}

TEST(PortableMapMeaning, EachIntervalOfAKeylessCountStandsAlone) {
  REQUIRE("root");
  expect_output(kEvent + "{ @c = count(); if (args.pos % 10 == 9) { print(@c); clear(@c); } }",
                {"-c", events("-n 30")}, R"(\A@c: 10\s+@c: 10\s+@c: 10\s*\z)");
}

TEST(PortableMapMeaning, ZeroLeavesTheKeysInSight) {
  REQUIRE("root");
  for (const std::string before : {"", "print(@m);"}) {
    expect_output(kEvent + "{ @m[args.pos] = 5; if (args.pos == 9) { " + before + R"( zero(@m); $n = 0;
        for ($kv : @m) { $n += 1 + $kv.1; } printf("%d %d %d\n", len(@m), has_key(@m, 3), $n); _ = delete(@m, 3); } })",
                  {"-c", events("-n 10")}, R"(^10 1 10\s+@m\[0\]: 0\n@m\[1\]: 0\n@m\[2\]: 0\n@m\[4\]: 0$)");
  }
}

TEST(PortableMapMeaning, EveryLeavesTheScriptsOwnStateAlone) {
  REQUIRE("root");
  expect_output(R"(t:syscalls:sys_enter_clock_nanosleep /pid == cpid/ { @depth++; @seen++; @calls++; }
      t:syscalls:sys_exit_clock_nanosleep /pid == cpid/ { @depth--; printf("seen %d\n", @seen); })",
                {"--every", "100ms", "-c", "sleep 0.5"},
                R"(\A\s*@calls: 1\s+seen 1\s+@depth: 0\s+@seen: 1\s*\z)");
}

TEST(PortableMapMeaning, EveryLeavesACounterThatAProbeSearches) {
  REQUIRE("root");
  expect_output(R"(t:syscalls:sys_enter_clock_nanosleep /pid == cpid/ { @a[1]++; @b[1]++; @c[1]++; @d[1]++; }
      t:syscalls:sys_exit_clock_nanosleep /pid == cpid/ { $walked = 0; for ($kv : @c) { $walked += $kv.1; }
        let $found; print((has_key(@a, 1), len(@b), $walked, find(@d, 1, $found))); })",
                {"--every", "100ms", "-c", "sleep 0.5"}, R"(\A\s*\(true, 1, 1, true\)$)");
}

TEST(PortableMapMeaning, AnLruMapKeepsAllOfAKeysQuantiles) {
  REQUIRE("root");
  const std::string script =
      "let @m = lruhash(100); " + kEvent +
      "{ @m[0] = quantiles(args.pos < 1000 ? 1000000 : 10); @m[args.pos + 1] = quantiles(10); }";
  const Outcome traced = run_script(script, {"-c", events("-n 3000")});
  EXPECT_TRUE(printed_match(traced, R"(^@m\[0\]: \{ \.count = 3000,.* \.p90 = (99\d{4}|1000000),)"));
  EXPECT_TRUE(traced.err.contains("[lru-cannot-evict]")) << traced.err;
}

TEST(ExactMapMeaning, AKeyThatIsBeingAssignedReadsRight) {
  REQUIRE("root");
  const std::string script =
      "let @m = hash(64); begin { for ($i : 0..64) { @m[$i] = $i + 1; } } " + kEvent + R"({
      $k = args.pos & 63; @m[$k] = $k + 1; $j = (args.pos * 7) & 63; @right[@m[$j] == $j + 1] = count(); }
      end { clear(@m); })";
  const int each = in_guest() ? 5000 : 1'000'000;
  EXPECT_TRUE(printed(run_script(script, {"-c", events(fmt::format("-t 2 -n {}", each))}),
                      fmt::format("@right[true]: {}", 2 * each)));
}

TEST(MapMeaning, RowsThatReadTheSameAreOne) {
  REQUIRE("root");
  const std::string script = R"(t:syscalls:sys_enter_pwrite64 { @stack[ustack(1)] = count();
      @year[strftime("%Y", nsecs)] = max(args.pos); @symbol[ksym(kaddr("vfs_read") + args.pos % 4)] = count(); })";
  const std::string thrice =
      fmt::format("sh -c '{}; {}; {}'", events("-n 10"), events("-n 20"), events("-n 30"));
  expect_output(script, {"--follow", "-f", "json", "-c", thrice},
                R"((?s)@stack": \{"[^"]*": 60\}.*"@symbol": \{"vfs_read": 60\}.*"@year": \{"\d+": 29\})");
  expect_output(script, {"--follow", "-c", thrice},
                R"((?s)^\]: 60$.*^@symbol\[vfs_read\]: 60$.*^@year\[\d+\]: 29$)");
}

TEST(PortableMapMeaning, JsonNeverRepeatsAName) {
  REQUIRE("root");
  expect_output(R"(begin { @m["a,b", "c"] = 1; @m["a", "b,c"] = 2; })", {"-f", "json"},
                R"(\{"a,b,c": 1, "a,b,c #2": 2\})");
}

TEST(PortableMapMeaning, AProfileCountsEachUpdateOnceAndByItsOwnRule) {
  REQUIRE("root");
  const Words flags = {"-f", "folded", "-c", events("-n 30")};
  expect_output(
      kEvent +
          "{ @[ustack(1)] = count(); if (args.pos % 10 == 5) { print(@); } } end { print(@); clear(@); }",
      flags, R"(\Asyscall 30\n\z)");
  for (const auto& [aggregation, total] :
       {std::pair{"count()", 30}, {"max(args.pos)", 29}, {"avg(args.pos)", 14}}) {
    expect_output(kEvent + "{ @[ustack(1)] = " + aggregation +
                      "; if (args.pos % 10 == 5) { print(@); print(@); clear(@); } }",
                  flags, fmt::format(R"(\Asyscall {}\n\z)", total));
  }
}

TEST(PortableMapMeaning, AProfileKeepsWhatWasPrintedBeforeAMapWasEmptiedInPlace) {
  REQUIRE("root");
  const Words flags = {"-f", "folded", "-c", events("-n 30")};
  for (const std::string emptying : {"clear(@);", "zero(@);"}) {
    expect_output(kEvent + "{ @[ustack(1)] = count(); } end { print(@); " + emptying + " print(len(@)); }",
                  flags, R"(\Asyscall 30\n\z)");
  }
}

TEST(PortableMapMeaning, AProfileTellsTheIntervalsOfUnwoundStacksApart) {
  REQUIRE("root");
  expect_output(kEvent + "{ @[dw_ustack(1)] = count(); if (args.pos % 10 == 5) { print(@); clear(@); } }",
                {"-f", "folded", "-c", events("-n 30")}, R"(\Asyscall 30\n\z)");
}

TEST(PortableMapMeaning, TheLatestAssignmentToAnUnwoundStackWins) {
  REQUIRE("root");
  expect_output(kEvent + "{ @m[dw_ustack(1)] = args.pos; @n[dw_ustack(1)]++ }", {"-c", events("-n 200")},
                R"((?s)^\]: 199$.*^\]: 200$)");
}

TEST(MapMeaning, EndEmptiesTheUnwoundStacksThatHaveLeftTheKernel) {
  REQUIRE("root");
  // Only sonde can unwind these, and a map this small has their rows moved out every 50 samples.
  const std::string script =
      "let @m = hash(200); t:syscalls:sys_enter_getppid /pid == cpid/ { @m[dw_ustack(2)] = count(); }";
  const Words flags = {"-c", fixture("awkward") + " odd 150 2000"};
  expect_output(script + "end { clear(@m); print(@m); print(1); }", flags, R"(\A1\s*\z)");
  expect_output(script + "end { zero(@m); print(@m); clear(@m); }", flags,
                R"(\A@m\[\s+\S+\s+\S+\s+\]: 0\s*\z)");
}

TEST(PortableMapMeaning, LossesAreReportedWhileTheRunGoesOn) {
  REQUIRE("root");
  Process tracer(
      {program("sonde"), "-f", "json", "-e", "let @m = hash(2); interval:50ms { @m[nsecs] = 1; }"});
  EXPECT_TRUE(tracer.wait_for(R"({"type": "losses_so_far", "data": [{"cause": "map_full")"));
  EXPECT_TRUE(tracer.wait_for("incomplete so far"));
  EXPECT_TRUE(
      printed_match(tracer.stop(), R"(^\{"type": "loss", "count": \d+, "data": \{"cause": "map_full")"));
}

}  // namespace
}  // namespace sonde::test
