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

// The guest's own first process is a shell, so systemd is the first of a PID namespace.
TEST(GuestService, TheUnitRunsUnderSystemd) {
  REQUIRE("program:systemctl");
  const Scratch scratch;
  scratch.write("boot", R"(set -e
      for folder in /run /etc/systemd/system /usr/local/bin; do mount -t tmpfs none $folder; done
      umount /sys/fs/cgroup
      mount -t cgroup2 none /sys/fs/cgroup
      cp "$SONDE_BIN/sonde-run" /usr/local/bin
      cp "$UNIT" /etc/systemd/system
      printf '[Unit]\nDefaultDependencies=no\n' | install -D -m 644 /dev/stdin /etc/systemd/system/sonde@.service.d/alone.conf
      container=test exec /lib/systemd/systemd --unit=sonde@demo.service)");
  const Outcome outcome =
      run_shell(R"(set -e
      setting=/proc/sys/kernel/perf_event_paranoid  # as docs/install.md asks
      trap "echo $(<$setting) >$setting; kill -9 \$first; wait; rm -r /etc/sonde" EXIT
      echo 2 >$setting
      mkdir /etc/sonde /sys/fs/cgroup/machine
      sonde --aot /etc/sonde/demo.sonde -e 't:syscalls:sys_enter_read /args.count == 511/ { @ = count(); } profile:hz:1 {}'
      echo 'OPTIONS=--metrics 9464' >/etc/sonde/demo.conf
      (echo 0 >/sys/fs/cgroup/machine/cgroup.procs; exec unshare --pid --cgroup --fork --mount-proc bash boot) >&2 &
      until first=$(pgrep -x systemd); do kill -0 $!; sleep 0.2; done
      inside() { nsenter --all --target $first "$@"; }
      until inside systemctl is-active --quiet sonde@demo 2>/dev/null; do
        ! inside systemctl is-failed --quiet sonde@demo 2>/dev/null || exit 1
        sleep 0.5
      done
      dd if=/dev/zero of=/dev/null bs=511 count=9 status=none
      inside "$SONDE_BIN/sondectl" /run/sonde/demo/control dump
      busybox wget -qO- http://127.0.0.1:9464/metrics | grep -c ' 9$'
      ps -o uid= -C sonde-run | grep -vc '^ *0$'
      inside systemctl stop sonde@demo
      inside systemctl show -P Result sonde@demo)",
                {.env = {"UNIT=" + source_path("packaging/sonde@.service")}, .directory = scratch.path()});
  EXPECT_TRUE(printed(outcome, "@: 9\n1\n1\nsuccess"));
}

// With the kernel's settings as Debian has them.
TEST(LargeMachine, TheDaemonSetServesItsOwnExample) {
  REQUIRE("guest");
  const std::string manifest = contents(source_path("packaging/daemonset.yaml"));
  const Scratch scratch;
  const Outcome outcome =
      run_shell(R"(set -e
      sonde --aot trace "$SCRIPT"
      echo +memory >/sys/fs/cgroup/cgroup.subtree_control
      mkdir /sys/fs/cgroup/pod
      echo "${LIMIT}M" >/sys/fs/cgroup/pod/memory.max
      echo 0 >/sys/fs/cgroup/pod/cgroup.procs
      setpriv --no-new-privs --bounding-set=-all,+$(echo "${ADDED,,}" | sed 's/, /,+/g') sonde-run -q --metrics 9464 \
          -c 'sh -c "dd if=/dev/zero of=/dev/null count=77 status=none; busybox wget -O page -q http://127.0.0.1:9464/metrics"' trace >/dev/null
      cat page)",
                {.env = {"SCRIPT=" + source_path(find_all(manifest, R"(--aot \S+ (\S+))").at(0).at(0)),
                         "ADDED=" + find_all(manifest, R"(add: \[(.*)\])").at(0).at(0),
                         "LIMIT=" + find_all(manifest, R"(limits: \{memory: (\d+)Mi)").at(0).at(0)},
                 .directory = scratch.path()});
  EXPECT_TRUE(printed_match(outcome, R"(calls.*"dd".*"write".* 77$)"));
  EXPECT_EQ(outcome.err, "");
}

// In a root that has nothing but the traced program and the kernel's own file systems.
TEST(StaticRunner, NeedsNothingOfTheMachine) {
  REQUIRE("root");
  const std::string runner = source_path("build-static/bin/sonde-run");
  if (glob_paths(runner).empty()) GTEST_SKIP() << "needs scripts/build -B build-static";
  EXPECT_LT(contents(runner).size(), 5'000'000U);
  const Scratch scratch;
  scratch.write("etc/hosts", "127.0.0.1 localhost\n");
  scratch.write("etc/passwd", "boss:x:0:0::/:/\n");
  const Launch there{.directory = scratch.path()};
  // Another build of the program makes the runner find its returns anew, with the disassembler.
  ASSERT_TRUE(succeeded(run_shell(fmt::format(R"(set -e
      mkdir proc sys dev tmp; cp {0} .; cc -O1 -static -o app {1}
      sonde --aot bundle -e 'uretprobe:./app:outer {{ @[username, dw_ustack(1)] = count(); }}'
      cc -O2 -static -o app {1})",
                                              runner, source_path("tests/runtime/fixtures/measured.c")),
                                  there)));
  const Outcome traced =
      run({"unshare", "-m", "sh", "-ec",
           "for each in proc sys dev; do mount --rbind /$each $each; done; exec chroot . /sonde-run \"$@\"",
           "sh", "-f", "folded", "--metrics", "localhost:0", "-c", "/app 3", "/bundle"},
          there);
  EXPECT_TRUE(printed_match(traced, "^boss;main 1$"));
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
