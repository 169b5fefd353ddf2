// What grows with the number of CPUs, on a machine that only claims to have many.

#include "base/file.h"
#include "events.h"

namespace sonde::test {
namespace {

// The kernel's description of each map that a run holds, followed by the run's results.
Outcome maps_with_cpus(const std::string& online, const Words& tracer) {
  const Scratch scratch;
  EXPECT_TRUE(write_file(scratch.path("online"), online + "\n"));
  Words command{"unshare",
                "--mount",
                "sh",
                "-c",
                R"(mount --bind "$0" /sys/devices/system/cpu/online && exec "$@")",
                scratch.path("online")};
  command.insert(command.end(), tracer.begin(), tracer.end());
  command.insert(command.end(),
                 {"-c", fmt::format("sh -c 'cat /proc/$PPID/fdinfo/*; exec {}'", events("-n 7"))});
  return run(command);
}

int64_t capacity_of(const Outcome& outcome, int map_type) {
  return number_in(outcome.out, fmt::format(R"(map_type:\s+{}\n.*\n.*\nmax_entries:\s+(\d+))", map_type));
}

TEST(ManyCpus, GetMoreRowsAndALargerRing) {
  REQUIRE("root");
  constexpr int kHash = 1;
  constexpr int kRing = 27;
  const std::string script = kEvent + R"({ @x[args.pos] = count(); printf("."); })";
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_sonde({"--aot", scratch.path("bundle"), "-e", script})));
  for (const Words& tracer :
       {Words{program("sonde"), "-e", script}, Words{program("sonde-run"), scratch.path("bundle")}}) {
    const Outcome few = maps_with_cpus("0-15", tracer);
    const Outcome many = maps_with_cpus("0-255", tracer);
    EXPECT_EQ(total_of_x(few), 7);
    EXPECT_EQ(total_of_x(many), 7);
    EXPECT_GE(capacity_of(many, kHash) - capacity_of(few, kHash), 1024 * (256 - 16));
    EXPECT_EQ(capacity_of(few, kRing), 16 << 20);
    EXPECT_EQ(capacity_of(many, kRing), 128 << 20);
  }
}

TEST(GuestCpus, OneThatGoesOfflineDuringTheStartIsPassedOver) {
  REQUIRE("guest");
  const Scratch scratch;
  const Outcome traced = run_shell(fmt::format(
      R"(cpus=/sys/devices/system/cpu; echo 0 >$cpus/cpu1/online; trap 'echo 1 >$cpus/cpu1/online' EXIT
         unshare -m sh -c "mount --bind {} $cpus/online && exec sonde -q {}")",
      scratch.write("online", "0-1\n"), scratch.write("script.bt", R"(profile:hz:99 { print(cpu); exit(); }
                                    span:syscall:getppid { $faults = counter("page-faults"); })")));
  EXPECT_TRUE(printed(traced, "0"));
  EXPECT_TRUE(traced.err.contains("does not run on CPU 1")) << traced;
}

// The second time, sonde has had an event there, which the kernel has ended.
TEST(GuestCpus, OneThatComesDuringTheTraceIsFollowed) {
  const auto plug = [](int is_online) {
    return run_shell(fmt::format("echo {} >/sys/devices/system/cpu/cpu1/online", is_online));
  };
  ASSERT_TRUE(succeeded(plug(0)));
  Process tracer({program("sonde"), "-v", "-e",
                  replace_all(R"(
      profile:hz:199 /comm == "counted"/ { @[cpu, @round, ustack(1)] = count(); }
      span:uprobe:{counted}:spin { @spun[@round] = counter("task-clock") > 1ms; @round++; })",
                              "{counted}", fixture("counted"))});
  ASSERT_TRUE(tracer.wait_until_attached());
  for (size_t round = 1; round <= 2; ++round) {
    ASSERT_TRUE(succeeded(plug(0)) && succeeded(plug(1)));
    ASSERT_TRUE(eventually([&] { return find_all(tracer.so_far().err, "CPU 1 is online").size() == round; }));
    EXPECT_TRUE(succeeded(run({"taskset", "-c", "1", fixture("counted"), "100000000"})));
  }
  const Outcome traced = tracer.stop();
  for (const char* round : {"0", "1"}) {
    EXPECT_TRUE(printed_match(traced, fmt::format(R"(^@\[1, {}, \s+spin\+)", round)));
    EXPECT_TRUE(printed_match(traced, fmt::format(R"(^@spun\[{}\]: true)", round)));
  }
}

// These have a guest with 96 CPUs online, of 512 that there could be.

TEST(LargeMachine, ScratchFollowsTheCpusThatAreOnline) {
  REQUIRE("guest");
  const auto frames = [](const std::string& probe) {
    const Outcome traced =
        run_script(probe + " { @[dw_ustack] = count(); }", {"-c", "sh -c 'cat /proc/$PPID/fdinfo/*'"});
    // No other array has both large values and many of them.
    return number_in(traced.out, R"(map_type:\s+2\n.*\nvalue_size:\s+\d{4,}\nmax_entries:\s+(\d{3,}))");
  };
  EXPECT_EQ(frames("profile:hz:1"), 128 * 3);
  EXPECT_LE(frames("uprobe:libc:mkdir"), 128 * 16);
}

TEST(LargeMachine, EqualStacksAreOneKey) {
  REQUIRE("guest");
  const Scratch scratch;
  // Every CPU meets a process that is new to it, and then each process comes again.
  const std::string script = scratch.write("work.py", R"(import os
go, release = os.pipe()
done, report = os.pipe()
for number in range(600):
    if os.fork() == 0:
        os.sched_setaffinity(0, {number % 96})
        os.getppid()
        os.write(report, b".")
        os.read(go, 1)
        os.getppid()
        os._exit(0)
    os.read(done, 1)
os.write(release, b"." * 600)
for number in range(600):
    os.wait()
)");
  const Outcome traced = run_script(
      "tracepoint:syscalls:sys_enter_getppid { @[pid, ustack(1)] = 1; @calls = count(); }"
      "end { @keys = len(@); clear(@); }",
      {"-c", "/usr/bin/python3 " + script});
  EXPECT_TRUE(printed(traced, "@calls: 1200\n@keys: 600"));
}

}  // namespace
}  // namespace sonde::test
