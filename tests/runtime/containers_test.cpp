// Cgroups, containers, PID namespaces, and the file systems that containers live on.

#include "events.h"

namespace sonde::test {
namespace {

const std::string kId = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
const std::string kOtherId = "01f" + kId.substr(3);
const std::string kWrites = "tracepoint:syscalls:sys_enter_pwrite64";

class GuestCgroups : public testing::Test {
 protected:
  void TearDown() override { run_shell("find /sys/fs/cgroup -mindepth 1 -depth -type d -delete"); }

  // A shell command that makes that many events in a cgroup.
  static std::string events_in(const std::string& cgroup, int count) {
    return fmt::format(
        "(mkdir -p /sys/fs/cgroup/{0} && echo 0 >/sys/fs/cgroup/{0}/cgroup.procs && exec {1});", cgroup,
        events(fmt::format("-n {}", count)));
  }

  const Scratch scratch;
};

TEST_F(GuestCgroups, OnlyThoseAtOrBelowTheChosenOneAreTraced) {
  const std::string work = events_in("a.slice/web.service", 1) + events_in("a.slice/web.service/worker", 10) +
                           events_in("a.slice/webby.service", 100) + events("-n 1000");
  ASSERT_TRUE(succeeded(run_shell(work)));
  const std::string script =
      fmt::format("{} {{ @t = count(); }} span:{} {{ @u = count(); }}", kWrites, events_uprobe());
  for (const char* name :
       {"web", "a.slice/web.service", "/a.slice/web.service", "/sys/fs/cgroup/a.slice/web.service/"})
    EXPECT_TRUE(printed_match(trace_during({"--cgroup", name, "-e", script}, work), R"(^@t: 11\s+@u: 11$)"))
        << name;

  ASSERT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  Process bundle({program("sonde-run"), "--cgroup", "a.slice", scratch.path("bundle")});
  ASSERT_TRUE(bundle.wait_until_attached());
  run_shell(work);
  EXPECT_TRUE(printed_match(bundle.stop(), R"(^@t: 111\s+@u: 111$)"));
}

TEST_F(GuestCgroups, WhatCannotBeChosenIsRefused) {
  ASSERT_TRUE(succeeded(
      run_shell(fmt::format("cd /sys/fs/cgroup; mkdir -p a/web b/web {} docker-{}.scope", kId, kOtherId))));
  EXPECT_TRUE(refused(run_script("begin {}", {"--cgroup", "web"}), "(?s)2 cgroups.*/a/web, /b/web"));
  EXPECT_TRUE(
      refused(run_script("begin {}", {"--cgroup", "wep"}), "(?s)no cgroup 'wep'.*did you mean 'web'"));
  EXPECT_TRUE(
      refused(run_script("begin {}", {"--container", "01"}), "(?s)2 containers.*0123456789ab, 01f3456789ab"));
  EXPECT_TRUE(refused(run_script("begin {}", {"--container", "f"}), "no running container"));
  EXPECT_TRUE(refused(run_script("begin {}", {"--container", "012"}), "has no process"));
  if (!unmet("x86_64").empty()) return;
  EXPECT_TRUE(refused(
      run({program("sonde-run"), "--cgroup", "a", source_path("tests/runtime/bundles/version-1.sonde")}),
      "cannot tell cgroups apart"));
}

TEST_F(GuestCgroups, OneThatIsMadeAnewIsReported) {
  ASSERT_TRUE(succeeded(run_shell(events_in("web", 1))));
  const Outcome traced = trace_during({"--cgroup", "web", "-e", kWrites + " { @ = count(); }"},
                                      "rmdir /sys/fs/cgroup/web;" + events_in("web", 1));
  EXPECT_TRUE(traced.err.contains("was made anew")) << traced;
}

TEST_F(GuestCgroups, ContainerIsTheIdInTheNamesOfEveryRuntime) {
  const std::string pod(150, 'p');
  const Outcome traced = trace_during(
      {"-e",
       kWrites + R"( { @[container] = count(); if (container == "01f3456789ab") { @other = count(); } })"},
      events_in("docker/" + kId, 1) + events_in("system.slice/docker-" + kId + ".scope/init.scope", 2) +
          events_in(pod + ".slice:cri-containerd:" + kId, 4) +
          events_in("docker/" + kId + "/crio-" + kOtherId + ".scope", 8) +
          events_in("libpod-conmon-" + kId + ".scope", 16) + events_in("g" + kId.substr(1), 32) +
          events_in(kId.substr(1), 64) + events("-n 128"));
  EXPECT_TRUE(
      printed_match(traced, R"(^@\[0123456789ab\]: 7\s+@\[01f3456789ab\]: 8\s+@\[host\]: 240\s+@other: 8$)"));
}

// Its program is at a path that the machine lacks, and it has threads, libraries and namespaces of its own.
TEST_F(GuestCgroups, AContainerOfCrunIsTracedAsItSeesItself) {
  REQUIRE("program:crun");
  scratch.write("config.json", R"({"ociVersion": "1.0.0", "root": {"path": "root"},
      "process": {"cwd": "/", "user": {"uid": 0, "gid": 0}, "args": ["/opt/shop", "3", "forever"]},
      "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
                 {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
                 {"destination": "/usr", "type": "bind", "source": "/usr", "options": ["rbind"]}],
      "linux": {"namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "cgroup"}]}})");
  const Launch there{.directory = scratch.path()};
  ASSERT_TRUE(
      succeeded(run_shell(fmt::format("mkdir -p root/opt && cp {} root/opt/shop && cp -P /lib* root && "
                                      "crun run -d {} </dev/null >/dev/null",
                                      fixture("measured"), kId) +
                              " 2>log || ! cat log",
                          there)));
  const Process outside({scratch.path("root/opt/shop"), "3", "forever"});
  const Outcome traced = run_script(R"(uprobe:/opt/shop:inner { @[container, ustack(2)] = count(); }
                                       interval:1s /len(@) > 0/ { exit(); })",
                                    {"--container", "012345", "-f", "folded"});
  const Outcome tasks = run_script("iter:task { print((ctx.task.comm, container)); }", {"--container", kId});
  EXPECT_TRUE(succeeded(run({"crun", "delete", "-f", kId})));
  EXPECT_TRUE(matches(tidy(traced.out), R"(0123456789ab;outer;inner \d+)")) << traced;
  EXPECT_TRUE(printed(tasks, "(shop, 0123456789ab)"));
}

TEST(PortableNamespace, AllProcessIdsAgree) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string script = kEvent + R"({
      print((tid - pid < 9, leader_tid == pid, ppid, comm(pid), comm(ppid) == pcomm, comm(tid(init), init), pid(init) != pid));
    })";
  ASSERT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  for (const Words& tracer : {Words{"sonde", "-e", script}, Words{"sonde-run", scratch.path("bundle")}}) {
    Words command{"unshare", "--pid", "--fork", "--mount-proc"};
    command.insert(command.end(), tracer.begin(), tracer.end());
    command.insert(command.end(), {"-q", "-c", events("-n 1")});
    EXPECT_TRUE(printed(run(command), "(true, true, 1, events, true, events, true)"));
  }
}

// `prepare` leaves two programs with equal inode numbers, or with numbers that stat and mappings disagree on.
void expect_own_names(const std::string& prepare, const std::string& first, const std::string& second) {
  const Scratch scratch;
  const Outcome traced = run({"unshare", "-m", "bash", "-ec",
                              prepare + fmt::format(R"(
      sonde -q -f folded --follow -e '{} {{ @[comm, ustack(1)] = count(); }}' -c 'sh -c "{}; {}"')",
                                                    "tracepoint:syscalls:sys_enter_getppid", first, second)},
                             {.env = {"FIXTURES=" + fixture("")}, .directory = scratch.path()});
  EXPECT_TRUE(printed_match(traced, "^chain;leaf 1$"));
  EXPECT_TRUE(printed_match(traced, "^chain_twin;twin_leaf 1$"));
}

TEST(GuestFiles, KeepTheirNamesInTheSubvolumesOfBtrfs) {
  REQUIRE("program:mkfs.btrfs");
  expect_own_names(
      R"(modprobe -a btrfs loop; truncate -s 120M image; mkfs.btrfs -q image >/dev/null; mkdir b; mount -o loop image b
      for name in chain chain_twin; do btrfs -q subvolume create b/$name; cp $FIXTURES/$name b/$name; done)",
      "b/chain/chain", "b/chain_twin/chain_twin");
}

TEST(GuestFiles, KeepTheirNamesInTheLayersOfAnOverlay) {
  const std::string layers = R"(mkdir a b top all; for layer in a b top; do mount -t tmpfs none $layer; done
      mkdir top/files top/work; cp $FIXTURES/chain a; cp $FIXTURES/chain_twin b
      mount -t overlay -o lowerdir=a:b,upperdir=top/files,workdir=top/work,xino=)";
  expect_own_names(layers + "off none all", "all/chain", "all/chain_twin");
  expect_own_names(layers + "on none all; touch all/chain", "all/chain", "all/chain_twin");
}

}  // namespace
}  // namespace sonde::test
