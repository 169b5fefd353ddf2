// sonde's own memory over a long run, and when it runs out.

#include "base/file.h"
#include "events.h"

namespace sonde::test {
namespace {

int64_t resident_kb(pid_t pid) {
  return number_in(contents(fmt::format("/proc/{}/status", pid)), R"(RssAnon:\s+(\d+))");
}

// Compares this process's own memory after a tenth of the work and after all of it.
void expect_flat_memory(const std::string& action, int events_per_round) {
  const Scratch scratch;
  const std::string copy = scratch.write("events", contents(fixture("events")), 0755);
  Process tracer({program("sonde"), "-o", "/dev/null", "-e", "uprobe:" + copy + ":event " + action});
  ASSERT_TRUE(tracer.wait_until_attached()) << tracer.so_far();
  const auto round = [&] { return run({copy, "-n", std::to_string(events_per_round), "-p", "20"}).status; };
  ASSERT_EQ(round() + round(), 0);
  const int64_t early = resident_kb(tracer.pid());
  for (int i = 0; i < 10; ++i) ASSERT_EQ(round(), 0);
  EXPECT_LT(resident_kb(tracer.pid()) - early, 1500);
  const Outcome ended = tracer.stop();
  EXPECT_TRUE(succeeded(ended));
  EXPECT_FALSE(ended.err.contains("map was full")) << ended;
}

TEST(FlatMemory, WhileStreamingAndPrintingIntervals) {
  REQUIRE("root");
  expect_flat_memory(
      R"({ printf("%s\n", str(arg0)); @x[nsecs] = count(); @y = hist(arg2); if (arg2 % 100 == 0) { print(@x); clear(@x); print(@y); clear(@y); } })",
      4000);
}

TEST(FlatMemory, UnwoundStacksNeverFillTheirMap) {
  REQUIRE("root");
  const Outcome traced = run_script(
      "config = { max_map_keys = 2000 } t:syscalls:sys_enter_getppid /pid == cpid/ { @x[dw_ustack(2)] = "
      "count(); }",
      {"-c", fixture("awkward") + " odd 6000 300"});
  EXPECT_TRUE(printed_match(traced, R"(getppid\+\d+\n +odd\+\d+\n\]: 6000$)"));
}

// Raises the limit on address space from the least that sonde starts with, until the run succeeds.
void expect_clear_errors_until_it_fits(const std::string& arguments, int step_kb) {
  int shortages = 0;
  Outcome limited{.status = 1};
  for (int kb = 8000; limited.status != 0 && kb < 1'000'000; kb += step_kb) {
    limited = run_shell(fmt::format("ulimit -c 0 -v {}; exec {}", kb, arguments));
    // Until some limit has let it say something, it is the kernel or the dynamic loader that gives up.
    if (limited.status == 0 || (shortages == 0 && !limited.err.contains("ERROR"))) continue;
    ++shortages;
    EXPECT_EQ(limited.status, 1) << kb << limited;
    EXPECT_TRUE(has_match(limited.err, "(?i)ERROR: .*(memory|failed to map)")) << kb << limited;
    EXPECT_FALSE(has_match(limited.err, "terminate called|LLVM ERROR|LIBCLANG FATAL")) << kb << limited;
  }
  EXPECT_GT(shortages, 0);
  EXPECT_TRUE(succeeded(limited));
}

TEST(OutOfMemory, IsAnErrorInEveryStage) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string script =
      scratch.write("script", "begin { for ($i : 0..20000) { @[$i] = quantiles(1); } }");
  ASSERT_TRUE(succeeded(run_sonde({"--aot", scratch.path("bundle"), script})));
  expect_clear_errors_until_it_fits("sonde -o /dev/null " + script, 1000);
  expect_clear_errors_until_it_fits("sonde-run -o /dev/null " + scratch.path("bundle"), 1000);
}

TEST(OutOfMemory, IsAnErrorInClang) {
  REQUIRE("root");
  expect_clear_errors_until_it_fits("sonde -e '#include <sys/stat.h>\nbegin { print(sizeof(struct stat)); }'",
                                    3000);
}

TEST(OutOfMemory, EndsTheCommand) {
  REQUIRE("root");
  const Outcome traced = run_shell(
      R"(ulimit -v 300000; exec sonde -c 'sleep 1000' -e 'config = { max_cat_bytes = 1000000000 }
         begin { printf("child %d\n", cpid); } interval:ms:200 { cat("/dev/zero"); }')");
  EXPECT_TRUE(refused(traced, "ERROR: out of memory"));
  const std::string stat = fmt::format("/proc/{}/stat", number_in(traced.out, R"(child (\d+))"));
  EXPECT_TRUE(eventually([&] { return !read_file(stat).value_or("").contains(") S "); }));
}

// Each round runs a thousand processes, at addresses of their own.
void expect_flat_memory_among_processes(const std::string& script) {
  const Scratch scratch;
  const std::string copy = scratch.write("chain", contents(fixture("chain")), 0755);
  Process tracer({program("sonde"), "-o", "/dev/null", "-e", "uprobe:" + copy + ":leaf " + script});
  ASSERT_TRUE(tracer.wait_until_attached()) << tracer.so_far();
  const auto rounds = [&](int count) {
    return run_shell(fmt::format("for i in $(seq {}); do {}; done", count * 1000, copy));
  };
  ASSERT_TRUE(succeeded(rounds(2)));
  const int64_t early = resident_kb(tracer.pid());
  ASSERT_TRUE(succeeded(rounds(4)));
  EXPECT_LT(resident_kb(tracer.pid()) - early, 1500);
  EXPECT_TRUE(succeeded(tracer.stop()));
}

TEST(FlatMemory, WhileProcessesComeAndGo) {
  REQUIRE("root");
  expect_flat_memory_among_processes("{ @[ustack] = count(); } interval:ms:50 { print(@); clear(@); }");
}

TEST(FlatMemory, ProcessesThatMapsMentionKeepTheirNames) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string work =
      fmt::format("{}; for round in 1 2 3 4; do for i in $(seq 300); do /bin/true; done; sleep 0.3; done",
                  fixture("chain"));
  const Outcome traced = run_script(
      R"(tracepoint:syscalls:sys_enter_getppid /comm == "chain"/ {
           @key[ustack(1)] = count(); @unwound[dw_ustack(1)] = count(); @value = (1, ustack(1)); })",
      {"--follow", "-c", "/bin/sh " + scratch.write("work", work)});
  EXPECT_TRUE(printed_match(
      traced, R"(@key\[\n +leaf\+\d+\n\]: 1\s+@unwound\[\n +leaf\+\d+\n\]: 1\s+@value: \(1, \s+leaf\+)"));
}

}  // namespace
}  // namespace sonde::test
