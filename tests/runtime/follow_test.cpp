// Where --follow begins, and what it remembers while a trace is stopped.

#include <sys/syscall.h>

#include "events.h"

namespace sonde::test {
namespace {

// Once it is told to, it leaves an orphan, which makes five events when it is told to in turn.
std::string daemon_job() {
  return fmt::format(R"(await() {{ until [ -e $1 ]; do sleep 0.02; done; }}
      await fork; ( (await go; {}; touch done) & ); touch forked; await done)",
                     events("-n 5"));
}

TEST(PortableFollow, KeepsWhatWasOrphanedWhileStopped) {
  REQUIRE("root");
  for (const std::string how : {"-c --paused", "-c", "-p --paused", "-p"}) {
    const Scratch scratch;
    const Launch there{.directory = scratch.path()};
    const bool is_child = how.starts_with("-c");
    scratch.write("job", daemon_job());
    const Process target(is_child ? Words{"true"} : Words{"sh", "job"}, there);
    Words words =
        shell_words("sonde --follow --control socket -e 't:syscalls:sys_enter_pwrite64 { @ = count(); }'");
    words.insert(words.end(), {is_child ? "-c" : "-p", is_child ? "sh job" : std::to_string(target.pid())});
    if (how.ends_with("--paused")) words.emplace_back("--paused");
    Process tracer(words, there);
    ASSERT_TRUE(tracer.wait_until_attached());
    EXPECT_TRUE(succeeded(run_shell(fmt::format(R"(sondectl socket stop; touch fork
        until [ -e forked ]; do sleep 0.02; done; sondectl socket start; {}; touch go)",
                                                events("-n 100")),
                                    there)));
    EXPECT_TRUE(printed(tracer.finish(), "@: 5")) << how;
  }
}

// A command in `begin` leaves the fork waiting with the probes live, for as long as can be.
TEST(PortableFollow, BeginsWithTheExec) {
  REQUIRE("root");
  const std::string script = R"(
      begin { system("sleep 0.2"); }
      uprobe:libc:execv*, profile:hz:999, software:page-faults:1 /strcontains(comm, "sonde")/ { @early[probe] = count(); }
      rawtracepoint:sys_enter /strcontains(comm, "sonde")/ { @entered[arg1] = count(); }
      rawtracepoint:sys_exit /strcontains(comm, "sonde")/ { @left = count(); }
      span:syscall:execve { @execs[retval] = count(); }
      t:syscalls:sys_enter_pwrite64 { @calls = count(); })";
  const std::string expected = fmt::format("@calls: 6\n@entered[{}]: 1\n@execs[0]: 1", SYS_execve);
  const Words flags{"--unsafe", "--follow", "-c", events("-t 2 -n 3")};
  EXPECT_TRUE(printed(run_script(script, flags), expected));

  const Scratch scratch;
  Words bundled{"sonde-run", "-q", scratch.path("bundle")};
  ASSERT_TRUE(succeeded(run_script(script, {"--unsafe", "--aot", bundled.back()})));
  bundled.insert(bundled.end(), flags.begin(), flags.end());
  EXPECT_TRUE(printed(run(bundled), expected));
}

}  // namespace
}  // namespace sonde::test
