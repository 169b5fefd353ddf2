// Blocked output, cat() and system() delay neither the end of a run nor its clients.

#include <fcntl.h>
#include <sys/stat.h>
#include <termios.h>

#include <cstdlib>

#include "base/fd.h"
#include "base/file.h"
#include "events.h"

namespace sonde::test {
namespace {

// A run that waited for one of these would outlast the harness's time limit.
const std::string kSlowCommand = R"(system("sleep 1000; echo late");)";

class Stalls : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE("root");
    ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  }

  [[nodiscard]] std::string cat_fifo() const { return fmt::format(R"(cat("{}");)", fifo); }
  // The reading end of the FIFO, with nothing but newlines in it and no room for more.
  [[nodiscard]] Fd fill_fifo() const {
    Fd reading(open(fifo.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const Fd writing(open(fifo.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    EXPECT_EQ(write_all(writing.get(), std::string(size_t{1} << 20, '\n')).error().code, EAGAIN);
    fcntl(reading.get(), F_SETFL, 0);
    return reading;
  }
  [[nodiscard]] Outcome ask(const std::string& command) const { return run({"sondectl", socket, command}); }
  [[nodiscard]] int64_t ticks() const { return total_of_x(ask("dump")); }

  static bool has_probes(const Process& trace) {
    return run({"ls", "-l", fmt::format("/proc/{}/fd", trace.pid())}).out.contains("perf_event");
  }
  // Every command works, and the probes go on counting in between.
  void expect_control() const {
    ASSERT_TRUE(eventually([&] { return ticks() > 10; }));
    EXPECT_TRUE(succeeded(ask("stop")));
    EXPECT_TRUE(printed_match(ask("status"), "^state: stopped"));
    EXPECT_TRUE(succeeded(ask("reset")));
    EXPECT_EQ(ticks(), 0);
    EXPECT_TRUE(succeeded(ask("start")));
    EXPECT_TRUE(eventually([&] { return ticks() > 10; }));
  }

  Scratch scratch;
  std::string fifo = scratch.path("fifo");
  std::string socket = scratch.path("control");
};

TEST_F(Stalls, ForDetachesTheProbesWhileEitherStreamIsBlocked) {
  for (const std::string redirection : {">", "2>"}) {
    const Fd reading = fill_fifo();
    Process trace({"sh", "-c", fmt::format(R"(exec sonde --for 1s -e "$0" {} {})", redirection, fifo),
                   R"(interval:ms:10 { @x = count(); printf("line\n"); })"});
    ASSERT_TRUE(eventually([&] { return has_probes(trace); }));
    EXPECT_TRUE(eventually([&] { return !has_probes(trace); }));
    Outcome ended{.out = *read_all(reading.get())};
    ended.out += trace.finish().out;
    EXPECT_GT(total_of_x(ended), 0);
    EXPECT_EQ(find_all(ended.out, "(line)").size(), total_of_x(ended));
  }
}

TEST_F(Stalls, ASignalOrTheEndOfTheProcessDetachesTheProbesWhileOutputIsBlocked) {
  for (const int signal : {SIGTERM, SIGUSR1, 0}) {
    const Fd reading = fill_fifo();
    Process sleeper({"sleep", "1000"});
    Process trace(
        {"sonde", "-o", fifo, "-p", std::to_string(sleeper.pid()), "-e",
         R"(begin { print("begun"); } interval:ms:10 { } self:signal:SIGUSR1 { exit(); } end { @x = 7; })"});
    ASSERT_TRUE(trace.wait_until_attached());
    signal != 0 ? trace.send(signal) : sleeper.send(SIGKILL);
    EXPECT_TRUE(eventually([&] { return !has_probes(trace); })) << signal;
    EXPECT_TRUE(printed({.out = *read_all(reading.get())}, "begun\n@x: 7"));
    EXPECT_TRUE(succeeded(trace.finish()));
  }
}

TEST_F(Stalls, ForGivesUpOnCatAndSystemAndCountsThem) {
  for (const std::string& action :
       {cat_fifo(), kSlowCommand, std::string(R"(system("exec >&-; sleep 1000");)")}) {
    const Outcome traced =
        run_script("interval:ms:50 { @x = count(); " + action + " }", {"--unsafe", "--for", "500ms"});
    EXPECT_TRUE(printed_match(traced, R"(\A\s*@x: \d+\s*\z)"));
    EXPECT_EQ(number_in(traced.err, R"(Gave up on (\d+) call)"), total_of_x(traced)) << traced;
  }
}

TEST_F(Stalls, ForEndsABeginOrEndProbeThatWaitsForAFifo) {
  const Outcome traced = run_script(
      fmt::format("begin {{ @y = 1; {0} zero(@z); @z = count(); }} interval:s:100 {{ }} end {{ {0} }}",
                  cat_fifo()),
      {"--for", "100ms"});
  EXPECT_TRUE(printed_match(traced, "^@y: 1$"));
  EXPECT_TRUE(traced.err.contains("Gave up on 2 calls")) << traced;
}

TEST_F(Stalls, TheFirstSignalEndsACommandWithItsChildrenAndPrintsTheMaps) {
  for (const std::string probe : {"begin", "end"}) {
    Process trace({"sonde", "--unsafe", "-e",
                   probe + R"( { @x = 1; system("sleep 1000 & echo child $! >&2; wait"); print("next"); })"});
    ASSERT_TRUE(trace.wait_for("child"));
    const Outcome ended = trace.stop(SIGTERM);
    EXPECT_TRUE(printed(ended, "next\n@x: 1"));
    const std::string stat = fmt::format("/proc/{}/stat", number_in(ended.err, R"(child (\d+))"));
    EXPECT_TRUE(eventually([&] { return !read_file(stat).value_or("").contains(") S "); }));
  }
}

TEST_F(Stalls, AnEndlessCommandIsPassedOnInPieces) {
  const Outcome traced = run_shell(
      R"(ulimit -v 400000; sonde -q --unsafe --for 100ms -e 'begin { system("yes"); } interval:s:9 { }' | wc -l)");
  EXPECT_TRUE(printed_match(traced, R"(^\d{6,}$)"));
}

TEST_F(Stalls, ACommandInEndOrBeforeExitRunsToItsEnd) {
  const std::string slow = R"(print("a"); system("sleep 1.5; echo b"); print("c");)";
  const Words flags{"--unsafe", "--for", "100ms"};
  EXPECT_TRUE(printed(run_script("interval:ms:1 { " + slow + " exit(); }", flags), "a\nb\nc"));
  Process trace({"sonde", "--unsafe", "-e", "interval:s:100 { } end { " + slow + " }"});
  ASSERT_TRUE(trace.wait_until_attached());
  EXPECT_TRUE(printed(trace.stop(), "a\nb\nc"));
}

TEST_F(Stalls, CatWaitsForTheWriterOfAFifo) {
  Process trace({"sonde", "-e", R"(begin { print("before"); )" + cat_fifo() + R"( print("after"); })"});
  ASSERT_TRUE(trace.wait_for("before"));
  EXPECT_TRUE(succeeded(run_shell("(echo one; sleep 0.2; echo two) >" + fifo)));
  EXPECT_TRUE(printed(trace.finish(), "before\none\ntwo\nafter"));
}

TEST_F(Stalls, ControlAnswersWhileTheOutputIsBlocked) {
  REQUIRE("program:sondectl");
  const Fd reading = fill_fifo();
  // With -v, start has messages, which normally wait for the output that came before them.
  const Process trace({"sh", "-c", fmt::format(R"(exec sonde -v --control {} -e "$0" >{})", socket, fifo),
                       "interval:ms:10 { @x = count(); print(1); }"});
  expect_control();
}

TEST_F(Stalls, ControlAnswersWhileTheTerminalIsStopped) {
  REQUIRE("program:sondectl");
  const Fd master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(unlockpt(master.get()), 0);
  const std::string path = ptsname(master.get());
  const Fd terminal(open(path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(tcflow(terminal.get(), TCOOFF), 0);
  const Process trace({"sh", "-c", fmt::format(R"(exec sonde --control {} -e "$0" >{} 2>&1)", socket, path),
                       "interval:ms:10 { @x = count(); print(1); }"});
  expect_control();
}

TEST_F(Stalls, ControlAnswersDuringCatAndSystem) {
  REQUIRE("program:sondectl");
  for (const std::string& action : {cat_fifo(), kSlowCommand}) {
    Process trace(
        {"sonde", "--unsafe", "--control", socket, "-e", "interval:ms:10 { @x = count(); " + action + " }"});
    expect_control();
    EXPECT_TRUE(printed_match(trace.stop(), R"(^@x: \d\d+$)"));
  }
}

}  // namespace
}  // namespace sonde::test
