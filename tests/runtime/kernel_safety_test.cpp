// Probes in places where a careless one hangs the kernel. tests/guest/soak tries many more, under load.

#include "events.h"

namespace sonde::test {
namespace {

TEST(GuestKernelSafety, AProbeInsideAnothersLockIsSkippedAndCounted) {
  REQUIRE("guest x86_64");
  const Outcome traced =
      run_script(R"(fentry:_raw_spin_lock_irqsave, fexit:_raw_spin_lock_irqsave /pid == cpid/ {
      printf("%d\n", tid); } )" +
                     kEvent + "{ @x = count(); }",
                 {"-f", "json", "-c", events("-n 20")});
  EXPECT_TRUE(printed_match(traced, R"("@x": 20)"));
  EXPECT_TRUE(printed_match(traced, R"("cause": "reentered", "probe": "fexit:_raw_spin_lock_irqsave")"));
}

TEST(GuestKernelSafety, GuardedProbesElsewhereLoseNothing) {
  REQUIRE("guest");
  const Outcome traced =
      run_script(with_syscalls("fentry:vfs_write, fexit:vfs_write, kprobe:vfs_write, rawtracepoint:sys_enter"
                               " /pid == cpid/ { @[probe] = count(); } "
                               "fentry:{sys}pwrite64 /pid == cpid/ { @x[nsecs] = count(); }"),
                 {"-c", events("-n 200")});
  EXPECT_EQ(total_of_x(traced), 200) << traced;
  EXPECT_EQ(traced.err, "");
}

TEST(GuestKernelSafety, AnLruMapIsClearedUnderProbesOnItsLocks) {
  REQUIRE("guest x86_64");
  const Outcome traced =
      run_script(R"(let @m = lruhash(16); fexit:_raw_spin_lock_irqsave { @m[nsecs % 64] = count(); }
      interval:ms:50 { clear(@m); })",
                 {"--for", "2s"});
  EXPECT_TRUE(succeeded(traced));
  EXPECT_TRUE(has_match(traced.err, R"(Skipped \d+ runs of the probe inside another)")) << traced;
}

TEST(GuestKernelSafety, AFunctionThatTrampolinesCallNeedsUnsafe) {
  REQUIRE("guest");
  EXPECT_TRUE(refused(run_script("fentry:__rcu_read_lock { @ = count(); }"), "could crash the kernel"));
}

// Task storage is made by the kernel's allocator, which must not be called under the scheduler's locks.
TEST(PortableKernelSafety, OnlyProbesThatHoldNoLockCreateTaskStorage) {
  REQUIRE("root");
  const auto uses_storage = [](const std::string& script) {
    const Outcome compiled = run_script(script, {"--mode", "codegen", "-d", "mir"});
    EXPECT_TRUE(succeeded(compiled));
    return (compiled.out + compiled.err).contains("task_storage_get");
  };
  EXPECT_TRUE(uses_storage("span:syscall:read { @ = sum(duration); }"));
  for (const char* probe : {"span:offcpu", "span:kprobe:vfs_read", "span:fentry:vfs_read"})
    EXPECT_FALSE(uses_storage(std::string(probe) + " { @ = sum(duration); }")) << probe;
  EXPECT_FALSE(uses_storage(R"(span:fentry:vfs_read { @ = sum(counter("cpu-clock")); })"));
}

TEST(GuestKernelSafety, EveryNewThreadGetsItsOffCpuSpan) {
  REQUIRE("guest");
  const Outcome traced =
      run_script("span:offcpu /pid == cpid && tid != pid && duration > 200ms/ { @x = count(); }",
                 {"-c", fixture("churn") + " 1500"});
  EXPECT_GT(total_of_x(traced), 500) << traced;
  EXPECT_EQ(traced.err, "");
}

}  // namespace
}  // namespace sonde::test
