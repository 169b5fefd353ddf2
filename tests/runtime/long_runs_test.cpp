// What a trace that is left running needs: times on its output, and a file for each interval.

#include <cmath>
#include <ctime>

#include "harness/harness.h"

namespace sonde::test {
namespace {

constexpr const char* kTicks = "interval:20ms { @ticks[kstack(1), 7] = count(); @all = count(); }";

TEST(Timestamps, EachIntervalBeginsWithItsTime) {
  REQUIRE("root");
  const Outcome whole =
      run_script("interval:100ms { @n = count(); }", {"--every", "1s", "--for", "1500ms", "--timestamps"});
  EXPECT_TRUE(succeeded(whole));
  EXPECT_TRUE(matches(tidy(whole.out) + "\n", R"((\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\n@n: \d+\n){2})")) << whole;
  EXPECT_TRUE(printed_match(
      run_script("interval:1s { @n = count(); }", {"--every", "100ms", "--for", "350ms", "--timestamps"}),
      R"(\A([\d-]+ \d\d:\d\d:\d\d\.\d{6}\n+)+)"));
}

TEST(Timestamps, EachJsonRecordHasItsTime) {
  REQUIRE("root");
  const time_t before = time(nullptr);
  const Outcome traced = run_sonde(
      {"-f", "json", "--timestamps", "--every", "100ms", "--for", "250ms", "-e",
       R"(begin { printf("a\n"); print(1); errorf("e"); } interval:20ms { @a = count(); @b = hist(1); })"},
      {.env = {"TZ=Asia/Tokyo"}});
  ASSERT_TRUE(succeeded(traced));
  const auto times =
      find_all(traced.out, R"re((?m)^\{"type": "\w+", "time": "([\d-]+T[\d:]+)\.\d{6}Z", ")re");
  EXPECT_EQ(times.size(), lines(traced.out).size()) << traced;
  ASSERT_GE(times.size(), 6U);
  tm parts{};
  strptime(times[0][0].c_str(), "%FT%T", &parts);
  EXPECT_GE(timegm(&parts), before);
  EXPECT_LE(timegm(&parts), time(nullptr) + 1);
  EXPECT_TRUE(has_match(traced.out, R"re("map", "time": "(.*?)".*\n.*"hist", "time": "\1")re")) << traced;
}

TEST(Timestamps, AreThoseOfTheProbesEvenIfTheOutputIsLate) {
  REQUIRE("root");
  const Outcome traced = run_script(
      R"(interval:100ms { system("sleep 1"); printf("%s", strftime("%FT%T.%f", nsecs)); exit(); })",
      {"--unsafe", "-f", "json", "--timestamps"}, {.env = {"TZ=UTC"}});
  const auto seconds =
      find_all(traced.out, R"re("printf", "time": ".*?:([\d.]+)Z", "data": ".*:([\d.]+)")re");
  ASSERT_EQ(seconds.size(), 1U) << traced;
  EXPECT_NEAR(std::remainder(std::stod(seconds[0][0]) - std::stod(seconds[0][1]), 60), 0, 0.5);
}

TEST(Rotation, TheFilesAddUpToTheWhole) {
  REQUIRE("root");
  const Scratch scratch;
  const Outcome traced = run_script(kTicks, {"--every", "200ms", "--for", "900ms", "--rotate", "-f", "folded",
                                             "-o", scratch.path("ticks.folded.txt")});
  ASSERT_TRUE(printed(traced, ""));
  const std::vector<std::string> files = glob_paths(scratch.path("*"));
  EXPECT_GE(files.size(), 3U);
  int64_t in_files = 0;
  for (const std::string& file : files) {
    EXPECT_TRUE(has_match(file, R"(/ticks-\d{8}T\d{6}\.\d{3}Z\.folded\.txt$)")) << file;
    for (const Words& row : find_all(contents(file), R"((?m)^7.* (\d+)$)")) in_files += std::stoll(row[0]);
  }
  int64_t in_all = 0;
  for (const Words& row : find_all(traced.err, R"(@all: (\d+))")) in_all += std::stoll(row[0]);
  EXPECT_GT(in_all, 0);
  EXPECT_EQ(in_files, in_all);
}

TEST(Rotation, AFileIsWholeWhileTheTraceGoesOn) {
  REQUIRE("root");
  const Scratch scratch;
  Process tracer({program("sonde"), "--every", "1s", "--rotate", "-f", "pprof", "-o",
                  scratch.path("cpu.pb.gz"), "-e", kTicks});
  ASSERT_TRUE(eventually([&] { return !glob_paths(scratch.path("cpu-*Z.pb.gz")).empty(); }));
  tracer.stop(SIGKILL);
  const std::string first = glob_paths(scratch.path("cpu-*Z.pb.gz"))[0];
  EXPECT_TRUE(has_match(first, R"(/cpu-\d{8}T\d{6}Z\.pb\.gz$)"));
  EXPECT_TRUE(succeeded(run({"gzip", "-t", first})));
}

TEST(Rotation, AFolderThatCannotBeWrittenEndsTheRun) {
  REQUIRE("root");
  const Scratch scratch;
  const Words flags{"--every", "100ms", "--rotate", "-f", "folded", "-o", scratch.path("gone/ticks")};
  EXPECT_TRUE(refused(run_script(kTicks, flags), "cannot write to .*gone: No such file"));

  ASSERT_TRUE(succeeded(run({"mkdir", scratch.path("gone")})));
  Words command{program("sonde"), "-e", kTicks};
  command.insert(command.end(), flags.begin(), flags.end());
  Process tracer(command);
  ASSERT_TRUE(tracer.wait_until_attached());
  ASSERT_TRUE(succeeded(run({"mv", scratch.path("gone"), scratch.path("moved")})));
  EXPECT_TRUE(refused(tracer.finish(), "gone/ticks-.*No such file"));
}

}  // namespace
}  // namespace sonde::test
