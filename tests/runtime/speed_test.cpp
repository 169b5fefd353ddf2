// What keeps sonde quick, checked without a clock. docs/performance.md has the figures.

#include "harness/harness.h"

namespace sonde::test {
namespace {

// The system calls of one run, as strace prints them.
std::string calls_of(const std::string& calls, const std::string& script, const Words& flags = {}) {
  const Scratch scratch;
  Words command{"strace",         "-f", "-o",  scratch.path("log"), "-e", "trace=" + calls,
                program("sonde"), "-e", script};
  command.insert(command.end(), flags.begin(), flags.end());
  EXPECT_TRUE(succeeded(run(command)));
  return contents(scratch.path("log"));
}

// The number of instructions in the object of a script.
int64_t instruction_count(const std::string& script) {
  const Scratch scratch;
  EXPECT_TRUE(succeeded(run_script(script, {"--mode", "codegen", "--emit-elf", scratch.path("object")})));
  const std::string sections = run({"readelf", "-SW", scratch.path("object")}).out;
  int64_t bytes = 0;
  for (const auto& found : find_all(sections, R"(PROGBITS +\w+ \w+ (\w+) \w+ +AX)")) {
    bytes += std::stoll(found[0], nullptr, 16);
  }
  return bytes / 8;
}

TEST(Speed, ABeginScriptReadsNoFactsOfTheMachine) {
  REQUIRE("root program:strace");
  const std::string log = calls_of("openat,execve", R"(begin { printf("ready\n"); exit(); })");
  EXPECT_TRUE(has_match(log, "openat"));
  EXPECT_FALSE(has_match(log, "clang|LLVM|kallsyms|/btf/|tracing|available_")) << log;
}

TEST(Speed, OneTracepointNeedsNoListOfThem) {
  REQUIRE("root program:strace");
  const std::string log = calls_of(
      "openat", "tracepoint:syscalls:sys_enter_lseek /pid == cpid/ { @ = count(); }", {"-c", "true"});
  EXPECT_TRUE(has_match(log, "sys_enter_lseek"));
  EXPECT_FALSE(has_match(log, "clang|kallsyms|available_|sys_enter_read")) << log;
}

TEST(Speed, EverySystemCallSharesOneProgramAndOneLink) {
  REQUIRE("root program:strace");
  const std::string log =
      calls_of("bpf,perf_event_open", "tracepoint:syscalls:sys_enter_* /pid == cpid/ { @[probe] = count(); }",
               {"-c", "true"});
  EXPECT_EQ(find_all(log, R"((prog_name="tracepoint))").size(), 1);
  EXPECT_FALSE(has_match(log, "perf_event_open"));
}

TEST(Speed, TheBenchmarksProgramsStaySmall) {
  REQUIRE("root program:readelf");
  const std::string seek = "tracepoint:syscalls:sys_enter_lseek /pid == cpid/ ";
  const std::string path = "tracepoint:syscalls:sys_enter_access /pid == cpid/ ";
  // Each limit is about a tenth above the count, which includes the paths for errors and long strings.
  const std::vector<std::pair<std::string, int64_t>> limits{
      {seek + "{ @ = count(); }", 30},
      {seek + "{ @[comm] = count(); }", 92},
      {seek + "{ @ = hist(args.offset); }", 85},
      {seek + "{ @start[tid] = nsecs; }", 53},
      {seek + "{ @start[0] = 0; @ns = hist(nsecs - @start[tid]); delete(@start, tid); }", 146},
      {path + "{ @[str(args.filename)] = count(); }", 283},
      {path + R"({ printf("%-6d %-16s %s\n", pid, comm, str(args.filename)); })", 272},
  };
  for (const auto& [script, limit] : limits) {
    const int64_t count = instruction_count(script);
    EXPECT_GT(count, 0) << script;
    EXPECT_LE(count, limit) << script;
  }
}

// Locked instructions take as long as the rest of a simple probe.
TEST(Speed, AProbeThatIsAloneOnItsCpuLocksNothing) {
  REQUIRE("root");
  const auto atomics = [](const std::string& script, const Words& flags = {}) {
    Words all{"--mode", "codegen", "-d", "codegen-opt"};
    all.insert(all.end(), flags.begin(), flags.end());
    const Outcome compiled = run_script(script, all);
    EXPECT_TRUE(succeeded(compiled));
    return find_all(compiled.out + compiled.err, "(atomicrmw)").size();
  };
  const std::string count = " { @ = count(); }";
  const std::string seek = "tracepoint:syscalls:sys_enter_lseek" + count;
  EXPECT_EQ(atomics(seek), 0);
  EXPECT_EQ(atomics(seek + " begin" + count), 1);
  EXPECT_EQ(atomics(seek + " profile:hz:99" + count), 2);
  EXPECT_EQ(atomics(seek, {"--every", "1s"}), 1);
  EXPECT_EQ(atomics("tracepoint:sched:sched_wakeup*" + count), 1);
  EXPECT_EQ(atomics("uprobe:libc:lseek" + count), 1);
}

}  // namespace
}  // namespace sonde::test
