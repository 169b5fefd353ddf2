// A probe belongs to the file that it was resolved in, and a file that replaces that one is resolved anew.

#include <optional>

#include "harness/harness.h"

namespace sonde::test {
namespace {

constexpr std::string_view kOldOutput = "0 0";
constexpr std::string_view kNewOutput = "1111111111111111 0";
constexpr const char* kCountWork = "uprobe:./app:work { @calls = count(); }";

// A directory with two builds, `old` and `new`, and with a copy of the first as `app`. The probes are on
// files that only this test runs.
class PortableReplacement : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE("root");
    shell(fmt::format("cp {} old; cp {} new; cp old app", fixture("release"), fixture("release_next")));
  }

  [[nodiscard]] Launch here() const { return {.directory = scratch_.path()}; }
  void shell(const std::string& command) const { ASSERT_TRUE(succeeded(run_shell(command, here()))); }

  void start(const Words& command) {
    tracer_.emplace(command, here());
    ASSERT_TRUE(tracer_->wait_until_attached()) << tracer_->so_far();
  }
  void trace(const std::string& script) { start({"sonde", "--no-warnings", "-e", script}); }

  // Returns once sonde has said so.
  void replace(const std::string& command) {
    const auto count = [&] { return find_all(tracer_->so_far().err, R"((\[binary-replaced\]))").size(); };
    const size_t before = count();
    shell(command);
    ASSERT_TRUE(eventually([&] { return count() > before; })) << command << tracer_->so_far();
  }
  void expect_run(std::string_view output, const std::string& path = "./app") const {
    EXPECT_TRUE(printed(run({path}, here()), output));
  }
  Outcome stop() { return tracer_->stop(); }

 private:
  Scratch scratch_;
  std::optional<Process> tracer_;
};

TEST_F(PortableReplacement, IsFollowedHoweverItIsMade) {
  trace(kCountWork);
  expect_run(kOldOutput);
  replace("cp new draft; mv draft app");
  expect_run(kNewOutput);
  replace("rm app; cp old app");
  expect_run(kOldOutput);
  replace("cp new app");
  expect_run(kNewOutput);
  replace("ln -sf old app");
  expect_run(kOldOutput);
  replace("ln -f new app");
  expect_run(kNewOutput);
  const Outcome traced = stop();
  EXPECT_TRUE(printed_match(traced, "^@calls: 60$"));
  EXPECT_TRUE(has_match(traced.err, "./app was replaced in place; .* may have been missed")) << traced;
}

TEST_F(PortableReplacement, OfADirectoryLinkIsFollowedThereAndBack) {
  shell("mkdir 1 2; cp old 1/app; cp new 2/app; ln -s 1 current");
  trace("uprobe:./current/app:work { @calls = count(); }");
  replace("ln -sfn 2 current");
  expect_run(kNewOutput, "current/app");
  replace("ln -sfn 1 current");
  expect_run(kOldOutput, "current/app");
  EXPECT_TRUE(printed_match(stop(), "^@calls: 20$"));
}

TEST_F(PortableReplacement, InPlaceIsSeenThoughSizeAndTimeStay) {
  shell("truncate -s 100000 app new; touch -r app new");
  trace(kCountWork);
  expect_run(kOldOutput);
  replace("cp -p new app");
  expect_run(kNewOutput);
  EXPECT_TRUE(printed_match(stop(), "^@calls: 20$"));
}

TEST_F(PortableReplacement, InPlaceNeverPutsOldBreakpointsIntoNewCode) {
  for (int round = 0; round < 3; ++round) {
    shell("cp old app");
    trace(kCountWork);
    EXPECT_TRUE(printed(run_shell("cp new app; ./app", here()), kNewOutput));
    EXPECT_TRUE(succeeded(stop()));
  }
}

TEST_F(PortableReplacement, LeavesOldProcessesTracedThroughManyDeploys) {
  Process old({"./app", "go"}, here());
  ASSERT_TRUE(old.wait_for("waiting"));
  trace(kCountWork);
  for (int i = 0; i < 7; ++i) replace("cp new draft; mv draft app");
  shell("touch go");
  EXPECT_TRUE(printed_match(old.finish(), kOldOutput));
  expect_run(kNewOutput);
  EXPECT_TRUE(printed_match(stop(), "^@calls: 20$"));
}

TEST_F(PortableReplacement, WhileStoppedIsFollowedAtTheStart) {
  Process old({"./app", "go"}, here());
  ASSERT_TRUE(old.wait_for("waiting"));
  start({"sonde", "--paused", "--control", "socket", "-e", kCountWork});
  shell("cp new draft; mv draft app; sondectl socket start; touch go");
  expect_run(kNewOutput);
  EXPECT_TRUE(succeeded(old.finish()));
  shell("sondectl socket stop; cp old app; sondectl socket start");
  expect_run(kOldOutput);
  EXPECT_TRUE(printed_match(stop(), "^@calls: 30$"));
}

TEST_F(PortableReplacement, IsFollowedIntoTheProcessOfP) {
  Process server({"sh", "-c", "while [ ! -e go ]; do sleep 0.05; done; exec ./app"}, here());
  start({"sonde", "-p", std::to_string(server.pid()), "-e", kCountWork});
  replace("mv new app");
  expect_run(kNewOutput);
  shell("touch go");
  EXPECT_TRUE(printed(server.finish(), kNewOutput));
  EXPECT_TRUE(printed_match(stop(), "^@calls: 10$"));
}

TEST_F(PortableReplacement, IsFollowedByABundle) {
  shell(fmt::format("sonde --aot bundle -e '{}'", kCountWork));
  start({"sonde-run", "bundle"});
  replace("mv new app");
  expect_run(kNewOutput);
  EXPECT_TRUE(printed_match(stop(), "^@calls: 10$"));
}

TEST_F(PortableReplacement, IsFollowedBySpansMarkersAndWildcards) {
  trace(R"(span:uprobe:./app:work { @spans = sum(arg0 + retval); }
           usdt:./app:step { @steps = sum(arg0); }
           uprobe:./app:work* { @[func] = count(); })");
  replace("mv new app");
  expect_run(kNewOutput);
  const Outcome traced = stop();
  EXPECT_TRUE(printed_match(traced, R"(^@spans: 100\s+@steps: 45$)"));
  EXPECT_TRUE(printed_match(traced, R"(^@\[work_2\]: 1$)"));
  EXPECT_TRUE(printed_match(traced, R"(^@\[work\]: 10$)"));
  EXPECT_FALSE(traced.err.contains("not traced")) << traced;
}

TEST_F(PortableReplacement, IsNotFollowedByWhatIsBoundToTheBuild) {
  trace(R"(uprobe:./app:work_on { @args = sum(args.job.id); }
           uprobe:./app:work_on { @cast = sum(((struct job*)arg0).id); }
           uprobe:./app:work+4 { @offset = count(); }
           usdt:./app:moved { @operand = sum(arg0); }
           uprobe:./app:work { @plain = count(); })");
  replace("cp new draft; mv draft app");
  expect_run(kNewOutput);
  // The build that they were compiled for suits them in any file.
  replace("strip -o draft old; mv draft app");
  expect_run(kOldOutput);
  const Outcome traced = stop();
  EXPECT_TRUE(printed_match(traced, R"(^@args: 7\s+@cast: 7\s+@offset: 10\s+@operand: 45\s+@plain: 20$)"));
  EXPECT_EQ(find_all(traced.err, R"((not traced) by .*work_on.*work_on.*work\+4.*moved)").size(), 1)
      << traced;
}

TEST_F(PortableReplacement, ByWhatCannotBeProbedIsReported) {
  trace(kCountWork);
  replace("echo text > draft; mv draft app");
  replace("strip -o draft new; mv draft app");
  expect_run(kNewOutput);
  const Outcome traced = stop();
  EXPECT_TRUE(has_match(traced.err, "not traced by uprobe:./app:work .*not an ELF file")) << traced;
  EXPECT_TRUE(has_match(traced.err, "not traced by uprobe:./app:work .*no function 'work'")) << traced;
}

TEST_F(PortableReplacement, JustBeforeTheEndIsReported) {
  const Outcome traced = run_script(kCountWork, {"--follow", "-c", "mv new app"}, here());
  EXPECT_TRUE(succeeded(traced));
  EXPECT_TRUE(has_match(traced.err, "./app was replaced.* may have been missed")) << traced;
}

}  // namespace
}  // namespace sonde::test
