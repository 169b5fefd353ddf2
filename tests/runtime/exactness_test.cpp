#include <set>

#include "events.h"

namespace sonde::test {
namespace {

constexpr int kThreads = 4;

int events_each() { return in_guest() ? 5000 : 100'000; }

Outcome expect_every_event_counted(const std::string& script, Words flags = {}) {
  flags.insert(flags.end(), {"-c", events(fmt::format("-t {} -n {}", kThreads, events_each()))});
  Outcome traced = run_script(script, flags);
  EXPECT_TRUE(succeeded(traced)) << script;
  EXPECT_EQ(total_of_x(traced), kThreads * events_each()) << script << traced;
  return traced;
}

TEST(ExactCounts, UnderThreads) {
  REQUIRE("root");
  for (const char* update :
       {"@x = count();", "@x++;", "@x[args.pos & 3] += 1;", "@x[args.pos & 255] = hist(args.pos);"}) {
    expect_every_event_counted(fmt::format("{}{{ {} }}", kEvent, update));
  }
}

TEST(ExactCounts, IntervalsOfPrintAndClearAddUp) {
  REQUIRE("root");
  for (const char* update :
       {"@x = count();", "@x[args.pos & 7] = count();", "@x[args.pos & 7]++;", "@x = hist(args.pos);"}) {
    expect_every_event_counted(
        fmt::format("{}{{ {} }} interval:ms:2 {{ print(@x); clear(@x); }}", kEvent, update));
  }
  expect_every_event_counted(kEvent +
                             "{ @x[args.pos & 7] = sum(1); } interval:ms:2 { print(@x); zero(@x); }");
}

TEST(ExactCounts, ThreadsThatPrintAndClearAtOnceRepeatNothing) {
  REQUIRE("root");
  for (const char* map : {"@x", "@x[args.pos & 3]"}) {
    expect_every_event_counted(fmt::format(
        "{}{{ {} = count(); if (args.pos % 64 == 0) {{ print(@x); clear(@x); }} }}", kEvent, map));
  }
}

TEST(ExactCounts, IntervalsOfEveryAddUpAndLeaveStateAlone) {
  REQUIRE("root");
  for (const char* update : {"@x = count();", "@x[args.pos & 7] = count();", "@x[args.pos & 7]++;"}) {
    const Outcome traced = expect_every_event_counted(
        fmt::format("begin {{ @state = 7; }} {}{{ {} }}", kEvent, update), {"--every", "2ms"});
    EXPECT_EQ(find_all(traced.out, "@state: (7)").size(), 1);
  }
}

TEST(ExactCounts, SleepableProgramsAreWaitedFor) {
  REQUIRE("root");
  const Outcome traced =
      run_script(events_uprobe() + " { @x[str(arg0, 4)] = count(); } interval:ms:2 { print(@x); clear(@x); }",
                 {"-c", events("-t 4 -n 2000")});
  EXPECT_EQ(total_of_x(traced), 8000) << traced;
}

// Threads begin while others are preempted in the middle of the probe.
TEST(ExactCounts, SpansOfACrowdOfThreads) {
  REQUIRE("root");
  const std::string program = fixture("requests");
  const Outcome traced = run_script(fmt::format("span:uprobe:{}:handle {{ @x = count(); }}", program),
                                    {"-c", program + " threads 200"});
  EXPECT_EQ(total_of_x(traced), 200 * 200) << traced;
  EXPECT_EQ(traced.err, "");
}

// Every part of a key comes from one thread's text, so a key whose parts disagree was built in memory that
// another run was using. The threads share a CPU, and samples use the same text in lower case.
std::string scratch_action(const std::string& probes, const char* map, const char* offset) {
  return fmt::format(R"({0} /pid == cpid && @text[tid] != 0/ {{
      $text = uptr(@text[tid] + {2});
      $pair = (@thread[tid], str($text));
      @{1}[$pair.0, $pair.1, str($text), @thread[tid]] = count();
      @{1}_total = count(); }})",
                     probes, map, offset);
}

Outcome expect_keys_intact(const std::string& actions, int each) {
  Outcome traced =
      run_script(events_uprobe("announce") + " { @thread[tid] = arg1; @text[tid] = arg0; }" + actions,
                 {"-c", events(fmt::format("-1 -t {} -n {}", kThreads, each))});
  EXPECT_TRUE(succeeded(traced));
  // A read fails while the kernel moves the page, and in an NMI during a context switch. It must be reported.
  int64_t intact = 0;
  int64_t empty_texts = 0;
  for (const auto& row :
       find_all(traced.out, R"((?m)^@(?:events|samples)\[(\d), (\w*), (\w*), \1\]: (\d+)$)")) {
    const std::string& text = row[1].empty() ? row[2] : row[1];
    const bool is_whole =
        text.empty() || (text == std::string(900, text[0]) && (text[0] | ' ') - 'a' == row[0][0] - '0');
    if (is_whole && (row[2].empty() || row[2] == text)) intact += std::stoll(row[3]);
    empty_texts += std::stoll(row[3]) * ((row[1].empty() ? 1 : 0) + (row[2].empty() ? 1 : 0));
  }
  EXPECT_EQ(empty_texts, total_of(traced.err, R"((\d+) reads? of memory failed)")) << traced.err;
  EXPECT_LT(empty_texts, each) << traced.err;
  EXPECT_EQ(intact, total_of(traced.out, R"(_total: (\d+))")) << traced.err;
  EXPECT_GE(number_in(traced.out, R"(@events_total: (\d+))"), kThreads * each) << traced.err;
  return traced;
}

void expect_scratch_intact(const std::string& probe, bool in_one_action) {
  const std::string profile = in_guest() ? "profile:hz:499" : "profile:hz:9999";
  expect_keys_intact(in_one_action
                         ? scratch_action(probe + ", " + profile, "events", "(rand & 1024)")
                         : scratch_action(probe, "events", "0") + scratch_action(profile, "samples", "1024"),
                     in_guest() ? 2000 : 15'000);
}

TEST(ExactScratch, UprobesAndSamples) {
  REQUIRE("root");
  expect_scratch_intact(events_uprobe(), false);
  expect_scratch_intact(events_uprobe(), true);
}

TEST(ExactScratch, TracepointsAndSamples) {
  REQUIRE("root");
  expect_scratch_intact("tracepoint:syscalls:sys_enter_pwrite64", false);
  expect_scratch_intact("tracepoint:syscalls:sys_enter_pwrite64", true);
}

// The kernel takes the backtraces of the other CPUs by sending each an NMI.
TEST(ExactScratch, UprobesAndNmis) {
  REQUIRE("root guest x86_64");
  const Process sender({"taskset", "-c", "1", "sh", "-c", "while echo l >/proc/sysrq-trigger; do :; done"});
  const Outcome traced =
      expect_keys_intact(scratch_action(events_uprobe(), "events", "0") +
                             scratch_action("rawtracepoint:nmi_handler", "samples", "1024"),
                         3000);
  EXPECT_GT(number_in(traced.out, R"(@samples_total: (\d+))"), 0) << sender.so_far();
}

constexpr int kFlood = 200'000;

// Nothing reads the output until the workload has done, or the tracer has ended it.
Outcome flood(const std::string& extra, const std::string& workload_flags = "") {
  const Scratch scratch;
  scratch.write("flood.bt", kEvent + R"({ printf("%d\n", args.pos); )" + extra + " }");
  return run_shell(
      fmt::format("sonde -q -f json flood.bt -c '{}' | {{ until [ -e done ]; do sleep 0.05; done; cat; }}",
                  events(fmt::format("-n {} -d done {}", kFlood, workload_flags))),
      {.env = {"BPFTRACE_PERF_RB_PAGES=64"}, .directory = scratch.path()});
}

TEST(Flood, PrintedAndLostAddUp) {
  REQUIRE("root");
  const Outcome traced = flood("");
  const auto printed_lines = find_all(traced.out, R"("data": "(\d+)\\n")");
  const int64_t lost = total_of(traced.out, R"("type": "lost_events".*"events": (\d+))");
  EXPECT_GT(lost, 0);
  EXPECT_EQ(std::set(printed_lines.begin(), printed_lines.end()).size(), printed_lines.size());
  EXPECT_EQ(printed_lines.size() + lost, kFlood);
  EXPECT_EQ(number_in(traced.err, R"(Lost (\d+) events)"), lost);
}

TEST(Flood, DropsNeitherExitNorClearNorErrors) {
  REQUIRE("root");
  const Outcome traced = flood(R"(if (args.pos == 0) { @stale[1] = 1; }
                                  if (args.pos == 150000) { clear(@stale); errorf("heard"); exit(5); })",
                               "-w");
  EXPECT_EQ(traced.status, 5) << traced.err;
  EXPECT_FALSE(traced.out.contains("@stale"));
  EXPECT_TRUE(traced.out.contains("heard"));
}

TEST(Flood, OfPrintAndClearStillAddsUp) {
  REQUIRE("root");
  for (const char* map : {"@x", "@x[0]"}) {
    const Outcome traced =
        flood(fmt::format("{} = count(); if (args.pos % 10 == 0) {{ print(@x); clear(@x); }}", map));
    EXPECT_EQ(total_of(traced.out, R"("@x": (?:\{"0": )?(\d+))"), kFlood) << traced.err;
  }
}

TEST(Flood, BeginMayPrintMoreThanTheRingHolds) {
  REQUIRE("root");
  // A record takes at least 24 bytes, so these lines would fill the ring of 1 MB more than twice.
  constexpr int kLines = 100'000;
  const std::string script = fmt::format(R"(config = {{ perf_rb_pages = 256 }}
      begin {{ for ($i : 0..{}) {{ printf("%d\n", $i); $next = nsecs + 4us; while (nsecs < $next) {{ }} }} }})",
                                         kLines);
  // On a busy machine the thread that empties the ring may get no CPU in time. That run must count what it
  // lost, and is repeated.
  Outcome traced;
  ASSERT_TRUE(eventually([&] {
    traced = run_script(script);
    const int64_t lost = total_of(traced.err, R"(Lost (\d+) event)");
    EXPECT_EQ(lines(traced.out).size() + lost, kLines) << traced.err;
    return lost == 0;
  })) << traced.err;
  EXPECT_EQ(traced.status, 0);
  const Words printed_lines = lines(traced.out);
  ASSERT_EQ(printed_lines.size(), kLines);
  for (int i = 0; i < kLines; ++i) ASSERT_EQ(printed_lines[i], std::to_string(i));
}

TEST(PortableLosses, AFullMapIsReportedEvenWithoutWarnings) {
  REQUIRE("root");
  const Outcome traced = run_script("config = { max_map_keys = 100 }" + kEvent + "{ @x[args.pos] = 1; }",
                                    {"--no-warnings", "-c", events("-n 1000")});
  EXPECT_GE(total_of_x(traced), 100);
  EXPECT_EQ(total_of_x(traced) + number_in(traced.err, R"(Lost (\d+) updates of @x)"), 1000) << traced;
}

TEST(Losses, AMapHoldsAHundredThousandKeys) {
  REQUIRE("root");
  for (const char* value : {"count()", "1"}) {
    const Outcome traced =
        run_script(fmt::format("{}{{ @x[args.pos] = {}; }}", kEvent, value), {"-c", events("-n 100000")});
    EXPECT_EQ(total_of_x(traced), 100'000);
    EXPECT_EQ(traced.err, "");
  }
}

TEST(Losses, AWarningComesOnceAndThenWithItsCount) {
  REQUIRE("root");
  const std::string script = kEvent + "{ @x = sum((uint64)1 / args.count); }";
  const Outcome traced = run_script(script, {"-c", events("-n 777")});
  EXPECT_EQ(find_all(traced.err, "(WARNING)").size(), 2) << traced;
  EXPECT_TRUE(traced.err.contains("777")) << traced;
  EXPECT_EQ(run_script(script, {"--no-warnings", "-c", events("-n 777")}).err, "");
}

TEST(Losses, FailedReadsAreCounted) {
  REQUIRE("root");
  const Outcome traced =
      run_script(kEvent + "{ @[str(uptr(args.pos + 8))] = count(); }", {"-c", events("-n 50")});
  EXPECT_EQ(number_in(traced.err, R"((\d+) reads of memory failed)"), 50) << traced;
}

TEST(TracedText, StaysTextInJson) {
  REQUIRE("root program:python3");
  const Outcome traced = run_script(kEvent + R"({ printf("%s", str(args.buf)); @x[str(args.buf)] = 1; })",
                                    {"-f", "json", "-c", events("-x 225c0a1b20c3a9ff2573")});
  const Outcome parsed = run({"python3", "-c", R"(import json, sys
printed, keyed = (json.loads(line)["data"] for line in sys.stdin if line.strip())
print(printed[:6] == '"\\\n\x1b \xe9', printed.endswith("%s"), list(keyed["@x"]) == [printed]))"},
                             {.env = {"PYTHONUTF8=1"}, .input = traced.out});
  EXPECT_TRUE(printed(parsed, "True True True")) << traced;
}

}  // namespace
}  // namespace sonde::test
