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

int64_t entries_of(const Outcome& outcome, int map_type) {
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
    EXPECT_GE(entries_of(many, kHash) - entries_of(few, kHash), 1024 * (256 - 16));
    EXPECT_EQ(entries_of(few, kRing), 16 << 20);
    EXPECT_EQ(entries_of(many, kRing), 128 << 20);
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

}  // namespace
}  // namespace sonde::test
