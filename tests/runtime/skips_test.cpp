// Runs that the kernel skips, and of which it keeps no count.

#include <sys/syscall.h>

#include <cstdlib>
#include <ctime>

#include "events.h"

namespace sonde::test {
namespace {

// Unlike those of single system calls, this is a tracepoint of the kernel's own.
const std::string kEveryCall = "tracepoint:raw_syscalls:sys_enter /pid == cpid/ ";

// The workload keeps the timer's CPU inside a probe for most of the time.
TEST(PortableSkips, AnIntervalTicksThroughAFlood) {
  REQUIRE("root");
  const Outcome traced = run_script(kEveryCall + R"({ for ($i : 0..100) { @busy = sum(nsecs); } }
      interval:ms:100 { if (@ticks == 0) { @first = nsecs; } @periods = (nsecs - @first) / 100ms; if (++@ticks == 15) { exit(); } })",
                                    {"-c", events("-1 -n 2000000000")});
  const int64_t missed = total_of(traced.err, R"(Lost (\d+) tick)");
  EXPECT_EQ(number_in(traced.out, R"(@ticks: (\d+))"), 15) << traced;
  EXPECT_GE(15 + missed, number_in(traced.out, R"(@periods: (\d+))")) << traced;
  EXPECT_GE(number_in(traced.out, R"(@periods: (\d+))"), 13) << traced;
  EXPECT_LT(missed, 15) << traced;
}

TEST(Skips, ATimeNamespaceMovesNoClock) {
  REQUIRE("root program:unshare");
  const Words shifted = {"unshare", "--time", "--fork", "--monotonic=500000", "--boottime=500000"};
  const auto in_namespace = [&](const Words& command) {
    Words words = shifted;
    words.insert(words.end(), command.begin(), command.end());
    return run(words);
  };
  if (in_namespace({"true"}).status != 0) GTEST_SKIP() << "needs time namespaces";
  const Outcome traced = in_namespace({program("sonde"), "-q", "-e", R"(interval:500ms {
      printf("%llu at %s\n", elapsed / 1h, strftime("%s", nsecs)); exit(); })"});
  EXPECT_LT(std::abs(number_in(traced.out, R"(^0 at (\d+))") - std::time(nullptr)), 3600) << traced;
  EXPECT_LT(total_of(traced.err, R"(Lost (\d+) tick)"), 100) << traced;
}

TEST(GuestSkips, ThrottledSamplesAreReported) {
  REQUIRE("root guest");
  const std::string limit = "/proc/sys/kernel/perf_event_max_sample_rate";
  const std::string before = contents(limit);
  ASSERT_TRUE(succeeded(run_shell("echo 250 >" + limit)));
  const auto sample = [](const std::string& probe) {
    return run_script(probe + " { @ = count(); }",
                      {"-f", "json", "--for", "1s", "-c", events("-n 2000000000")});
  };
  const Outcome quick = sample("profile:us:500");
  const Outcome slow = sample("profile:ms:8");
  ASSERT_TRUE(succeeded(run_shell(fmt::format("echo {} >{}", std::stoll(before), limit))));
  EXPECT_TRUE(printed_match(quick, R"("cause": "throttled", "probe": "profile:us:500")"));
  EXPECT_EQ(slow.err, "");
}

TEST(ExactSkips, WithoutRealTimePriorityNothingIsLostInSilence) {
  REQUIRE("root guest program:setpriv");
  constexpr int kEach = 5000;
  const Outcome traced =
      run({"setpriv", "--bounding-set=-sys_nice", "--inh-caps=-sys_nice", program("sonde"), "-q", "-e",
           kEveryCall + "{ if (args.id == " + std::to_string(SYS_pwrite64) +
               ") { @x[args.args[3] & 7] = count(); } } interval:ms:2 { "
               "print(@x); clear(@x); }",
           "-c", events(fmt::format("-t 4 -n {} -p 50", kEach))});
  EXPECT_TRUE(succeeded(traced));
  EXPECT_TRUE(total_of_x(traced) == 4 * kEach ||
              has_match(traced.err, "sonde was preempted|runs? that the kernel skipped"))
      << total_of_x(traced) << traced.err;
}

}  // namespace
}  // namespace sonde::test
