// A script and its bundle attach the same sites, also when the bundle was compiled for another build of a
// program or for another kernel.
#include <algorithm>
#include <set>

#include "events.h"

namespace sonde::test {
namespace {

const Words kOwnPoints = {"begin",
                          "end",
                          "self:signal:SIGUSR1",
                          "interval:1s",
                          "profile:hz:9",
                          "software:cpu-*",
                          "watchpoint:0x10000000:8:w"};
// APP stands for the program. Its second build has more of everything, a part that is jumped to included.
const Words kUserPoints = {
    "uprobe:APP:step", "uprobe:APP:st*", "uretprobe:APP:*",    "uprobe:APP:cpp:\"shape::*\"",
    "usdt:APP:app:*",  "usdt:APP:tick",  "uprobe:libc:strlen", "uprobe:APP*:step"};
const Words kKernelPoints = {"tracepoint:sched:*",
                             "tracepoint:syscalls:sys_*_p*",
                             "tracepoint:f*:*print*,t:fib:*",
                             "kprobe:vfs_re*",
                             "kprobe:migrate_*",
                             "kretprobe:migrate_*",
                             "k*:vfs_read",
                             "kprobe:vfs_read"};
// Their programs are compiled for their very sites.
const Words kBoundPoints = {
    "fentry:vfs_re*", "fexit:vfs_re*", "rawtracepoint:sched_wak*", "span:kprobe:vfs_re*", "span:syscall:pw*",
    "span:offcpu",    "iter:task"};
const Words kOtherPoints = {"hardware:*", "test:one", "bench:one"};

constexpr const char* kApp = R"(#include <sys/sdt.h>
namespace shape { int area(int n) { return n * n; }
#ifdef NEW
int volume(int n) { DTRACE_PROBE(app, tick); DTRACE_PROBE(app, tock); return n * n * n; }
#endif
}
#ifdef NEW
extern "C" void stop() {}
asm(".type stop.cold, @function; stop.cold: ud2; .size stop.cold, 2");
#endif
extern "C" void step() { DTRACE_PROBE(app, tick); }
int main() { step(); })";

std::string script_for(const std::string& point) { return point + " { @ = count(); }"; }

// What -v lists, and the count that is announced.
Words sites_of(Words command) {
  command.insert(command.begin() + 1, {"-v", "--dry-run", "-c", "/bin/true"});
  const Outcome outcome = run(command);
  EXPECT_TRUE(succeeded(outcome));
  Words sites;
  for (const Words& line : find_all(outcome.err, R"((?m)^((?:Site|Attached) .*)$)")) sites.push_back(line[0]);
  std::ranges::sort(sites);
  EXPECT_FALSE(sites.empty()) << outcome;
  return sites;
}

void compile(const std::string& point, const std::string& bundle) {
  EXPECT_TRUE(succeeded(run_script(script_for(point), {"--aot", bundle}))) << point;
}

void expect_same_sites(const std::string& point, const std::string& bundle) {
  EXPECT_EQ(sites_of({"sonde-run", bundle}), sites_of({"sonde", "-e", script_for(point)})) << point;
}

TEST(SameSites, AreTestedForEveryFamily) {
  std::set<std::string> tested;
  for (const Words& points : {kOwnPoints, kUserPoints, kKernelPoints, kBoundPoints, kOtherPoints}) {
    for (const std::string& point : points) tested.insert(point.substr(0, point.find(':')));
  }
  const auto list = find_all(run_script("zzzzzz:x {}").err, "one of: (.*)");
  ASSERT_EQ(list.size(), 1);
  for (const Words& family : find_all(list[0][0], R"((\w+))"))
    EXPECT_TRUE(tested.contains(family[0])) << family[0];
}

TEST(SameSites, InARebuiltProgram) {
  REQUIRE("root program:g++");
  const Scratch scratch;
  const std::string app = scratch.path("app");
  const auto in_app = [&](std::string point) {
    const size_t at = point.find("APP");
    return at == std::string::npos ? point : point.replace(at, 3, app);
  };
  const auto bundle = [&](size_t index) { return scratch.path(std::to_string(index)); };
  ASSERT_TRUE(succeeded(run({"g++", "-xc++", "-", "-o", app}, {.input = kApp})));
  for (size_t i = 0; i < kUserPoints.size(); ++i) compile(in_app(kUserPoints[i]), bundle(i));
  for (size_t i = 0; i < kUserPoints.size(); ++i) expect_same_sites(in_app(kUserPoints[i]), bundle(i));
  ASSERT_TRUE(succeeded(run({"g++", "-DNEW", "-xc++", "-", "-o", app}, {.input = kApp})));
  for (size_t i = 0; i < kUserPoints.size(); ++i) expect_same_sites(in_app(kUserPoints[i]), bundle(i));
}

TEST(SameSites, OfTestsAndBenchmarks) {
  REQUIRE("root");
  const Scratch scratch;
  for (const std::string mode : {"test", "bench"}) {
    EXPECT_TRUE(succeeded(run_script(script_for(mode + ":one"), {"--" + mode, "--aot", scratch.path(mode)})));
    EXPECT_TRUE(printed_match(run({"sonde-run", "--" + mode, scratch.path(mode)}), "one"));
  }
}

TEST(GuestSameSites, OfHardwareEvents) {
  REQUIRE("root pmu guest");
  const Scratch scratch;
  compile("hardware:*", scratch.path("bundle"));
  expect_same_sites("hardware:*", scratch.path("bundle"));
}

TEST(PrepareSameSites, ForOtherKernels) {
  REQUIRE("root");
  compile(kKernelPoints[0], handover_path("sched.sonde"));
  compile(kKernelPoints[1], handover_path("syscalls.sonde"));
}

TEST(GuestSameSites, FromAnotherKernel) {
  REQUIRE("guest !cross");
  expect_same_sites(kKernelPoints[0], handover_path("sched.sonde"));
  expect_same_sites(kKernelPoints[1], handover_path("syscalls.sonde"));
}

TEST(GuestSameSites, OnThisKernel) {
  REQUIRE("guest");
  const Scratch scratch;
  for (const Words& points :
       {kOwnPoints, Words(kKernelPoints.begin() + 2, kKernelPoints.end()), kBoundPoints}) {
    for (const std::string& point : points) {
      compile(point, scratch.path("bundle"));
      expect_same_sites(point, scratch.path("bundle"));
    }
  }
}

}  // namespace
}  // namespace sonde::test
