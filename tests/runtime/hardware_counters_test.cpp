// A PMU's counts of a loop whose length is known. The arm64 guest has one that takes a cycle for each
// instruction.

#include "harness/harness.h"

namespace sonde::test {
namespace {

constexpr double kInstructions = 100'000'000;
constexpr double kExact = 0.005;  // QEMU itself errs by 0.2% where its CPUs take turns

class HardwareCounters : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("guest pmu"); }

  static std::string command() { return fmt::format("{} {}", fixture("counted"), kInstructions / 2); }
  static Outcome trace(const std::string& script) {
    return run_script(replace_all(script, "{counted}", fixture("counted")), {"-c", command()});
  }
  // The share of the loop's instructions that the number after `label` is.
  static double share(const Outcome& traced, const std::string& label) {
    return static_cast<double>(number_in(traced.out, label + R"((\d+))")) / kInstructions;
  }
};

TEST_F(HardwareCounters, SampleEveryMillionthCycle) {
  const Outcome traced =
      trace(R"(hardware:cycles:u:1000000 /pid == cpid/ { @[usym(reg("pc"))] = sum(1000000); })");
  EXPECT_NEAR(share(traced, R"(@\[spin\]: )"), 1, 0.02) << traced;
}

TEST_F(HardwareCounters, CountUserAndKernelModeApart) {
  const Outcome traced = trace(R"(span:uprobe:{counted}:spin, span:uprobe:{counted}:ask {
      printf("%s cycles %d\n%s user %d\n%s kernel %d\n%s both %d\n", func, counter("cycles:u"), func, counter("instructions:u"),
             func, counter("instructions:k"), func, counter("instructions"));
    })");
  EXPECT_NEAR(share(traced, "spin cycles "), 1, kExact) << traced;
  EXPECT_NEAR(share(traced, "spin user "), 1, kExact) << traced;
  EXPECT_LT(share(traced, "spin kernel "), 0.05) << traced;
  EXPECT_NEAR(share(traced, "spin both "), share(traced, "spin user ") + share(traced, "spin kernel "),
              kExact)
      << traced;
  EXPECT_GT(share(traced, "ask kernel "), 10 * share(traced, "ask user ")) << traced;
}

// Each is either near the truth or said not to be exact.
TEST_F(HardwareCounters, MoreThanThePmuHasAreNeverWrongInSilence) {
  std::string body;
  const Words events{"instructions:u", "cycles:u", "r8:u",   "r08:u",   "r008:u",
                     "r0008:u",        "r11:u",    "r011:u", "r0011:u", "r0x8:u"};
  for (const std::string& event : events)
    body += fmt::format(R"(printf("<{0}> %d\n", counter("{0}"));)", event);
  const Outcome traced = trace("span:uprobe:{counted}:spin {" + body + "}");
  ASSERT_TRUE(succeeded(traced));
  int inexact = 0;
  for (const std::string& event : events) {
    const double counted = share(traced, "<" + event + "> ");
    const bool is_reported = traced.err.contains(event);
    inexact += is_reported ? 1 : 0;
    if (!is_reported || counted != 0) EXPECT_NEAR(counted, 1, is_reported ? 0.1 : kExact) << event << traced;
  }
  EXPECT_GT(inexact, 0) << traced;
}

TEST_F(HardwareCounters, CputraceShowsThoseThatThereAre) {
  const Outcome traced = run_sonde(
      {"-q", "-f", "json", "-c", command(), source_path("tools/cputrace.bt"), fixture("counted"), "spin"});
  EXPECT_NEAR(share(traced, R"("cycles": ?)"), 1, 0.05) << traced;
  EXPECT_NEAR(share(traced, R"("instructions": ?)"), 1, 0.05) << traced;
}

// As on a hybrid Intel processor, sysfs says that raw events are those of a PMU that one CPU has.
TEST_F(HardwareCounters, ARawEventIsOpenedOnlyOnTheCpusOfItsPmu) {
  const Scratch scratch;
  scratch.write("cpu_core/type", "4\n");
  scratch.write("cpu_core/cpus", "1\n");
  const auto on_cpu = [&](const char* cpu) {
    return run({"unshare", "-m", "sh", "-c",
                R"(mount --bind "$0" /sys/bus/event_source/devices && exec "$@")", scratch.path(), "sonde",
                "-q", "-e", "hardware:r11:u:1000000 /pid == cpid/ { @ = sum(1000000); }", "-c",
                fmt::format("taskset -c {} {}", cpu, command())});
  };
  const Outcome served = on_cpu("1");
  EXPECT_NEAR(share(served, "@: "), 1, 0.03) << served;
  EXPECT_TRUE(served.err.contains("does not run on CPU 0, as the event is one of the PMU cpu_core"))
      << served;
}

}  // namespace
}  // namespace sonde::test
