// A kretprobe holds one of the kernel's slots for each call that is open.

#include "events.h"

namespace sonde::test {
namespace {

const std::string kReturns = with_syscalls("kretprobe:{sys}readv /pid == cpid/ { @x = count(); }");

Words sleepers(int threads, Words flags = {}) {
  flags.insert(flags.end(), {"-c", fmt::format("{} {}", fixture("sleepers"), threads)});
  return flags;
}

std::string definitions() { return contents("/sys/kernel/tracing/kprobe_events"); }

TEST(GuestReturns, AThousandSleepersAreAllSeen) {
  const std::string script = kReturns + with_syscalls(R"(
      kretprobe:vfs_readv* /pid == cpid/ { @named = count(); }
      kretprobe:pipe_r*, kretprobe:do_read* /pid == cpid && func == "pipe_read"/ { @wild = count(); }
      span:kprobe:{sys}readv /pid == cpid/ { @spans = count(); })");
  for (const Words& flags : {Words{}, Words{"--no-feature", "kprobe_multi"}}) {
    const Outcome traced = run_script(script, sleepers(1000, flags));
    EXPECT_TRUE(printed(traced, "@named: 1000\n@spans: 1000\n@wild: 1000\n@x: 1000"));
    EXPECT_EQ(traced.err, "");
    EXPECT_EQ(definitions(), "");
  }
}

TEST(GuestReturns, ThoseBeyondTheSlotsAreCounted) {
  constexpr int kThreads = 4300;
  const Outcome traced = run_script(kReturns, sleepers(kThreads, {"--no-feature", "kprobe_multi"}));
  const int64_t lost = total_of(traced.err, R"(Lost (\d+) returns that the kernel did not watch for)");
  EXPECT_GE(total_of_x(traced), 4096) << traced;
  EXPECT_EQ(total_of_x(traced) + lost, kThreads) << traced;
}

TEST(GuestReturns, AreNotMissedInSilenceWhereTracefsIsReadOnly) {
  REQUIRE("program:unshare");
  const Outcome traced = run(
      {"unshare", "--mount", "sh", "-c", R"(mount -o remount,bind,ro /sys/kernel/tracing && exec "$@")", "sh",
       "sonde", "-q", "--no-feature", "kprobe_multi", "-e", kReturns, "-c", fixture("sleepers") + " 100"});
  EXPECT_TRUE(succeeded(traced));
  EXPECT_TRUE(total_of_x(traced) + total_of(traced.err, R"(Lost (\d+) returns)") == 100 ||
              traced.err.contains("will miss returns and not count them"))
      << traced;
}

TEST(GuestReturns, HaveTheirSlotsAgainAfterAStop) {
  const Scratch scratch;
  const std::string socket = scratch.path("socket");
  Process tracer({"sonde", "--no-feature", "kprobe_multi", "--control", socket, "-e",
                  with_syscalls(R"(kretprobe:{sys}readv /comm == "sleepers"/ { @x = count(); })")});
  ASSERT_TRUE(tracer.wait_until_attached());
  EXPECT_TRUE(succeeded(run_shell(fmt::format(
      "{0} 100; sondectl {1} stop; {0} 7; sondectl {1} start; {0} 100", fixture("sleepers"), socket))));
  EXPECT_EQ(lines(definitions()).size(), 1);
  EXPECT_TRUE(printed(tracer.stop(), "@x: 200"));
}

TEST(GuestReturns, LeaveNoDefinitionWhenSondeIsKilled) {
  const Words command{"sonde", "--no-feature", "kprobe_multi", "-e", "kretprobe:vfs_readv* { @ = count(); }"};
  Process tracer(command);
  ASSERT_TRUE(tracer.wait_until_attached());
  const std::string own = definitions();
  ASSERT_NE(own, "");

  // A later run removes what has no owner, and nothing else.
  ASSERT_TRUE(
      succeeded(run_shell("echo r:sonde_returns_7/left vfs_read >>/sys/kernel/tracing/kprobe_events")));
  EXPECT_TRUE(succeeded(run_script(kReturns, sleepers(1, {"--no-feature", "kprobe_multi"}))));
  EXPECT_EQ(definitions(), own);

  tracer.stop(SIGKILL);
  EXPECT_TRUE(eventually([] { return definitions().empty(); }));
}

}  // namespace
}  // namespace sonde::test
