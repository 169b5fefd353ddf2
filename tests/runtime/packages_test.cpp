// The Debian packages, unpacked outside the checkout.

#include <gmock/gmock.h>

#include "harness/harness.h"

namespace sonde::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Packages : public testing::Test {
 protected:
  // Gives the package's dependencies.
  std::string unpack(const std::string& package) {
    const Outcome outcome = run_shell(
        fmt::format("dpkg-deb -x {0}_*.deb root && dpkg-deb -f {0}_*.deb Depends", package), there());
    EXPECT_TRUE(succeeded(outcome));
    return outcome.out;
  }

  [[nodiscard]] Launch there() const {
    return {.env = {"PATH=" + scratch.path("root/usr/bin") + ":/usr/bin:/bin"}, .directory = scratch.path()};
  }

  void expect_files(const Words& paths) const {
    for (const std::string& path : paths)
      EXPECT_FALSE(glob_paths(scratch.path("root/usr/" + path)).empty()) << path;
  }

  void expect_a_sound_unit() const {
    const Outcome verified = run_shell(
        "sed \"s|^ExecStart=|&$PWD/root/usr/bin/|; /^Documentation=/d\" "
        "root/usr/lib/systemd/system/sonde@.service"
        " >sonde@demo.service && systemd-analyze verify ./sonde@demo.service",
        there());
    EXPECT_TRUE(succeeded(verified));
    EXPECT_THAT(verified.err, Not(HasSubstr("sonde@")));
  }

  Scratch scratch;
};

// One test, as building the packages takes a while.
TEST_F(Packages, HoldAllThatIsNeededToTrace) {
  REQUIRE("root program:dpkg-shlibdeps program:systemd-analyze program:sondectl");
  ASSERT_TRUE(succeeded(
      run({"cpack", "--config", build_path("CPackConfig.cmake"), "-B", scratch.path()}, {.timeout_s = 400})));

  EXPECT_THAT(unpack("sonde-runtime"),
              AllOf(HasSubstr("libbpf1"), Not(HasSubstr("llvm")), Not(HasSubstr("clang"))));
  expect_files({"bin/sonde-run", "bin/sondectl", "share/man/man8/sonde-run.8.gz",
                "share/man/man8/sondectl.8.gz", "share/bash-completion/completions/sondectl"});
  expect_a_sound_unit();

  EXPECT_THAT(unpack("sonde"), AllOf(HasSubstr("libbpf1"), HasSubstr("libclang1-19")));
  expect_files({"bin/sonde", "share/man/man8/sonde.8.gz", "share/sonde/tools/opens.bt"});

  const std::string script =
      "'tracepoint:syscalls:sys_enter_read /pid == cpid/ "
      "{ @[comm] = count(); @bytes = hist(args.count); }'";
  const std::string child = "-c 'dd if=/dev/zero of=/dev/null bs=256 count=1000'";
  const std::string reads = R"(^\[256, 512\) +1000 )";
  EXPECT_TRUE(printed_match(run_shell(fmt::format("sonde -e {} {}", script, child), there()), reads));
  EXPECT_TRUE(printed_match(
      run_shell(fmt::format("sonde --aot reads -e {} && sonde-run {} reads", script, child), there()),
      reads));
  EXPECT_TRUE(
      printed_match(run_shell("root/usr/share/sonde/tools/opens.bt --follow -c 'cat /etc/passwd'", there()),
                    "cat +3 +/etc/passwd"));
}

TEST(GuestService, TheCapabilitiesOfTheUnitAreEnough) {
  const auto granted =
      find_all(contents(source_path("packaging/sonde@.service")), "AmbientCapabilities=(.*)");
  ASSERT_EQ(granted.size(), 1U);
  const Scratch scratch;
  const Outcome traced = run_shell(R"(
      setting=/proc/sys/kernel/perf_event_paranoid  # as docs/install.md asks
      trap "echo $(<$setting) >$setting" EXIT
      echo 2 >$setting
      caps=-all,$(echo $GRANTED | sed 's/CAP_/+/g; s/ /,/g' | tr A-Z a-z)
      sonde --aot reads -e 't:syscalls:sys_enter_read /pid == cpid && args.count == 511/ { @ = count(); }' &&
      setpriv --reuid=nobody --regid=nogroup --clear-groups --no-new-privs --bounding-set=$caps \
          --inh-caps=$caps --ambient-caps=$caps sonde-run -c 'dd if=/dev/zero of=/dev/null bs=511 count=9' reads)",
                                   {.env = {"GRANTED=" + granted[0][0]}, .directory = scratch.path()});
  EXPECT_TRUE(printed(traced, "@: 9"));
}

TEST(Completion, OffersOptionsAndTheirValues) {
  const auto offered = [](const std::string& call) {
    return run_shell(
        fmt::format(". {}; {}; echo ${{COMPREPLY[*]}}", source_path("packaging/completion.bash"), call));
  };
  EXPECT_TRUE(printed(offered("_sonde sonde --fol sonde"), "--follow"));
  EXPECT_TRUE(printed(offered("_sonde sonde-run f -f"), "folded flamegraph"));
  EXPECT_TRUE(printed(offered("_sondectl sondectl j -f"), "json"));
}

}  // namespace
}  // namespace sonde::test
