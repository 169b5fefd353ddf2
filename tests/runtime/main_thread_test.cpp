// A process whose main thread exits, before or during the trace.

#include "events.h"

namespace sonde::test {
namespace {

class PortableMainThread : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("root"); }

  static std::string command() { return fixture("leaderless") + " " + fixture("chain_plugin.so"); }
  static std::string script() {
    return fmt::format(
        "uprobe:{0}:work {{ @calls = count(); }} span:uprobe:{0}:work {{ @spans = count(); }}"
        "usdt:{0}:tick {{ @ticks = count(); }} uprobe:{1}:call_back {{ @loaded = count(); }}",
        fixture("leaderless"), fixture("chain_plugin.so"));
  }
  static constexpr const char* kAllCalls = "@calls: 10\n@loaded: 10\n@spans: 10\n@ticks: 10";

  [[nodiscard]] Launch here() const { return {.directory = scratch_.path()}; }
  void tell(std::string_view step) const { scratch_.write(step, ""); }

  [[nodiscard]] Process without_main_thread(const std::string& mode = "") const {
    tell("exit");
    Process target(shell_words(command() + " " + mode), here());
    EXPECT_TRUE(
        eventually([&] { return contents(fmt::format("/proc/{}/stat", target.pid())).contains(") Z "); }));
    return target;
  }

  // The trace ends by itself with the last thread.
  Outcome finish(Process& tracer) const {
    EXPECT_TRUE(tracer.wait_until_attached());
    // The same program in another process must not be counted.
    const Scratch elsewhere;
    for (const char* step : {"go", "end"}) elsewhere.write(step, "");
    EXPECT_TRUE(succeeded(run(shell_words(command()), {.directory = elsewhere.path()})));
    tell("end");
    tell("go");
    return tracer.finish();
  }

  static std::vector<Words> both_kinds_of_link() {
    if (!unmet("linux>=6.6").empty()) return {{"sonde"}};
    return {{"sonde"}, {"sonde", "--no-feature", "uprobe_multi"}};
  }
  void start_over() const {
    for (const char* step : {"exit", "go", "end"}) unlink(scratch_.path(step).c_str());
  }

 private:
  Scratch scratch_;
};

TEST_F(PortableMainThread, HasExitedBeforeTheTrace) {
  for (Words words : both_kinds_of_link()) {
    start_over();
    const Process target = without_main_thread("relay");
    words.insert(words.end(), {"-p", std::to_string(target.pid()), "-e", script()});
    Process tracer(words);
    EXPECT_TRUE(printed(finish(tracer), kAllCalls));
  }
}

TEST_F(PortableMainThread, ExitsDuringTheTrace) {
  for (const bool is_child : {false, true}) {
    for (Words words : both_kinds_of_link()) {
      start_over();
      const Process target(shell_words(is_child ? "true" : command()), here());
      words.insert(words.end(), {is_child ? "-c" : "-p", is_child ? command() : std::to_string(target.pid()),
                                 "-e", script()});
      Process tracer(words, here());
      ASSERT_TRUE(tracer.wait_until_attached());
      tell("exit");
      ASSERT_TRUE(tracer.wait_for("the main thread of the traced process has exited"));
      EXPECT_TRUE(printed(finish(tracer), kAllCalls));
    }
  }
}

TEST_F(PortableMainThread, IsNotBlamedWhenAnotherThreadEndsTheProcess) {
  tell("go");
  tell("end");
  for (Words words : both_kinds_of_link()) {
    words.insert(words.end(), {"-q", "-c", command(), "-e", script()});
    const Outcome traced = run(words, here());
    EXPECT_TRUE(printed(traced, kAllCalls));
    EXPECT_EQ(traced.err, "lingering\n");
  }
}

TEST_F(PortableMainThread, IsNotNeededByABundle) {
  ASSERT_TRUE(succeeded(run_script(script(), {"--aot", "bundle"}, here())));
  const Process target = without_main_thread();
  Process tracer({"sonde-run", "bundle", "-p", std::to_string(target.pid())}, here());
  EXPECT_TRUE(printed(finish(tracer), kAllCalls));
}

TEST_F(PortableMainThread, IsNotNeededForLibrariesOrNames) {
  const Process target = without_main_thread();
  const std::string pid = std::to_string(target.pid());
  EXPECT_TRUE(printed_match(run_sonde({"-p", pid, "-l", "usdt:*:tick,uprobe:*:getppid"}),
                            R"(leaderless:tick\nuprobe:.*libc.*:getppid$)"));
  Process tracer({"sonde", "-f", "folded", "-p", pid, "-e",
                  "t:syscalls:sys_enter_getppid { @[dw_ustack(4)] = count(); }"});
  EXPECT_TRUE(printed(finish(tracer), "run;call_back;work;syscall 10"));
}

TEST_F(PortableMainThread, LeavesAnOpenCallOpen) {
  const Process target = without_main_thread();
  Process tracer({"sonde", "-p", std::to_string(target.pid()), "-e",
                  "span:uprobe:" + fixture("leaderless") + ":linger { @ = count(); }"});
  ASSERT_TRUE(tracer.wait_until_attached());
  tell("go");
  ASSERT_TRUE(target.wait_for("lingering"));
  const Outcome traced = tracer.stop();
  EXPECT_TRUE(succeeded(traced));
  EXPECT_FALSE(traced.err.contains("never returned")) << traced;
}

}  // namespace
}  // namespace sonde::test
