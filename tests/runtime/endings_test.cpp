#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include "base/fd.h"
#include "base/file.h"
#include "events.h"

namespace sonde::test {
namespace {

const std::string kCounter =
    kEvent + R"({ @x = count(); } end { printf("finished\n"); } begin { printf("child %d\n", cpid); })";

bool is_alive(int64_t pid) {
  return has_match(read_file(fmt::format("/proc/{}/stat", pid)).value_or(""), R"(\) [^ZX] )");
}

// A tracer whose child has made 1000 events and waits.
class Endings : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("root"); }

  Process start(const std::string& script = kCounter) {
    Process tracer({program("sonde"), "-e", script, "-c", events("-n 1000 -w -d " + scratch_.path("done"))});
    EXPECT_TRUE(eventually([&] { return exists(scratch_.path("done")); })) << tracer.so_far();
    unlink(scratch_.path("done").c_str());
    return tracer;
  }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }

 private:
  Scratch scratch_;
};

TEST_F(Endings, SignalsRunEndAndPrintTheMaps) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const Outcome ended = start().stop(signal);
    EXPECT_TRUE(printed_match(ended, R"(^finished\s+@x: 1000$)"));
    EXPECT_FALSE(is_alive(number_in(ended.out, R"(child (\d+))")));
  }
}

TEST_F(Endings, SigkillLeavesNoChildAndNoProgram) {
  Process tracer = start(kCounter + events_uprobe() + ", profile:hz:99 /pid == cpid/ { @y = count(); }");
  const Outcome held = run_shell(fmt::format("cat /proc/{}/fdinfo/*", tracer.pid()));
  const auto programs = find_all(held.out, R"(prog_id:\s+(\d+))");
  EXPECT_GE(programs.size(), 3);
  const int64_t child = number_in(tracer.stop(SIGKILL).out, R"(child (\d+))");
  EXPECT_TRUE(eventually([&] { return !is_alive(child); }));

  constexpr int kBpf = 321;
  constexpr int kNextProgram = 11;
  for (const auto& id : programs) {
    EXPECT_TRUE(eventually([&] {
      std::array<uint32_t, 2> ids{static_cast<uint32_t>(std::stoul(id[0])) - 1, 0};
      return syscall(kBpf, kNextProgram, ids.data(), sizeof(ids)) != 0 || ids[1] != ids[0] + 1;
    }));
  }
}

TEST_F(Endings, SigkillLeavesNoCommandOfSystem) {
  const std::string file = scratch().path("pid");
  Process tracer(
      {program("sonde"), "--unsafe", "-e",
       fmt::format(R"(begin {{ system("echo $$ >{0}.new; mv {0}.new {0}; exec sleep 600"); }})", file)});
  ASSERT_TRUE(eventually([&] { return exists(file); })) << tracer.so_far();
  tracer.send(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_alive(std::stoll(contents(file))); }));
}

TEST_F(Endings, TheChildIsAskedToEndFirst) {
  const std::string child = scratch().write(
      "child", "#!/bin/sh\ntrap 'echo tidied; exit' TERM\necho waiting\nwhile :; do sleep 0.05; done\n",
      0755);
  Process tracer({program("sonde"), "-e", "end {}", "-c", child});
  ASSERT_TRUE(tracer.wait_for("waiting"));
  EXPECT_TRUE(printed_match(tracer.stop(SIGTERM), "^tidied$"));
}

TEST_F(Endings, AFailedAttachNeverRunsTheChild) {
  const Outcome traced = run_script("profile:hz:999999 /pid == cpid/ { @ = count(); }",
                                    {"-c", "touch " + scratch().path("ran")});
  EXPECT_TRUE(refused(traced, "perf_event_max_sample_rate"));
  EXPECT_FALSE(exists(scratch().path("ran")));
}

TEST_F(Endings, AClosedPipeEndsEvenASilentScript) {
  for (const char* script : {"interval:ms:1 { print(1); }", "begin { print(1); } interval:s:1000 {}"}) {
    const Outcome piped = run_shell(fmt::format("sonde -q -e '{}' | head -1", script));
    EXPECT_EQ(piped.status, 128 + SIGPIPE) << piped;
    EXPECT_EQ(piped.out + piped.err, "1\n");
  }
}

TEST_F(Endings, AFailedWriteIsAFailure) {
  EXPECT_TRUE(refused(run_script("begin { @x = 1; }", {"-o", "/dev/full"}), "No space left on device"));
  EXPECT_TRUE(
      refused(run_script("interval:ms:1 { print(1); }", {"-o", "/dev/full"}), "No space left on device"));
  EXPECT_TRUE(refused(run_script("begin {}", {"-o", scratch().path("no/such/file")}), "No such file"));
}

TEST_F(Endings, TheEndOfTheTracedProcessEndsTheTrace) {
  Process sleeper({"sleep", "1000"});
  Process tracer(
      {program("sonde"), "-p", std::to_string(sleeper.pid()), "-e", "interval:s:1000 {} end { print(1); }"});
  ASSERT_TRUE(tracer.wait_until_attached());
  sleeper.stop(SIGKILL);
  EXPECT_TRUE(printed(tracer.finish(), "1"));
}

TEST_F(Endings, AProbedSignalRunsItsProbeInstead) {
  Process tracer(
      {program("sonde"), "-e",
       R"(self:signal:SIGUSR1 { @n++; printf("got %d\n", @n); } self:signal:SIGUSR2 { print("other"); })"});
  ASSERT_TRUE(tracer.wait_until_attached());
  for (const auto& [signal, answer] : {std::pair(SIGUSR1, "got 1"), {SIGUSR2, "other"}, {SIGUSR1, "got 2"}}) {
    tracer.send(signal);
    ASSERT_TRUE(tracer.wait_for(answer));
  }
  EXPECT_TRUE(printed_match(tracer.stop(), "@n: 2"));
}

TEST_F(Endings, TheServiceManagerHearsOfReadiness) {
  const Fd manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = scratch().path("notify");
  path.copy(&address.sun_path[0], sizeof(address.sun_path) - 1);
  ASSERT_EQ(bind(manager.get(), static_cast<sockaddr*>(static_cast<void*>(&address)), sizeof(address)), 0);
  ASSERT_TRUE(succeeded(run_script("interval:ms:1 { exit(); }", {}, {.env = {"NOTIFY_SOCKET=" + path}})));
  for (const std::string_view state : {"READY=1", "STOPPING=1"}) {
    std::array<char, 64> message{};
    recv(manager.get(), message.data(), message.size() - 1, MSG_DONTWAIT);
    EXPECT_EQ(message.data(), state);
  }
}

TEST_F(Endings, OnlyACommandThatDiesByItselfIsReported) {
  const std::string idle = "interval:s:60 { }";
  const Outcome crashed = run_script(idle, {"-c", "sh -c 'kill -KILL $$'"});
  EXPECT_TRUE(succeeded(crashed));
  EXPECT_TRUE(crashed.err.contains("the command of -c was killed by SIGKILL")) << crashed;
  EXPECT_EQ(run_script(idle, {"-c", "sh -c 'exit 3'"}).err, "");
  EXPECT_EQ(run_script(idle, {"--for", "100ms", "-c", "sleep 60"}).err, "");
  // Like Ctrl-C, this goes to the whole process group.
  EXPECT_EQ(run_script(idle, {"-c", "sh -c 'kill -INT 0; sleep 60'"}).err, "");
}

}  // namespace
}  // namespace sonde::test
