#include "events.h"

namespace sonde::test {
namespace {

// Three probes on each hook, which say their number the first time that they run.
void expect_script_order(const Words& hooks, Words flags = {}) {
  std::string script;
  for (size_t hook = 0; hook < hooks.size(); ++hook) {
    for (int i = 1; i <= 3; ++i) {
      script += fmt::format(
          "{0} /pid == cpid && !has_key(@seen, ({1}, {2}))/ {{ @seen[{1}, {2}] = 1; printf(\"{1}:{2}\\n\"); "
          "}}\n",
          hooks[hook], hook, i);
    }
  }
  flags.insert(flags.end(), {"-c", events("-1 -n 1")});
  const Outcome traced = run_script(script, flags);
  ASSERT_TRUE(succeeded(traced));
  for (size_t hook = 0; hook < hooks.size(); ++hook) {
    EXPECT_EQ(find_all(traced.out, fmt::format(R"((?m)^{}:(\d)$)", hook)),
              (std::vector<Words>{{"1"}, {"2"}, {"3"}}))
        << hooks[hook];
  }
}

TEST(PortableHooks, RunTheirProgramsInScriptOrder) {
  REQUIRE("root");
  const Words user{events_uprobe(), "uretprobe:" + fixture("events") + ":event"};
  expect_script_order({user[0], user[1], "t:syscalls:sys_enter_pwrite64", "t:sched:sched_process_exec",
                       "rawtracepoint:sched_process_exit", "software:page-faults:1"});
  expect_script_order(user, {"--no-feature", "uprobe_multi"});
}

TEST(GuestHooks, KernelFunctionsRunTheirProgramsInScriptOrder) {
  REQUIRE("kprobes");
  expect_script_order({with_syscalls("kprobe:{sys}pwrite64"), with_syscalls("kretprobe:{sys}pwrite64"),
                       with_syscalls("fentry:{sys}pwrite64"), with_syscalls("fexit:{sys}pwrite64"),
                       with_syscalls("kprobe:{sys}exit*"), with_syscalls("kretprobe:{sys}exec*")});
}

TEST(GuestHooks, WildcardKprobesKnowTheirSitesWithAndWithoutMultiLinks) {
  REQUIRE("kprobes");
  for (const char* without : {"kprobe_session", "kprobe_multi"}) {
    const Outcome traced =
        run_script(with_syscalls("kprobe:{sys}pw* /pid == cpid/ { @[probe, func] = count(); }"),
                   {"--no-feature", without, "-c", events("-n 7")});
    EXPECT_TRUE(printed(traced, with_syscalls("@[kprobe:{sys}pwrite64, {sys}pwrite64]: 7")));
  }
}

TEST(GuestHooks, AThousandKprobesAttachAndDetach) {
  REQUIRE("kprobes linux>=6.12");
  const Outcome traced = run_sonde(
      {"-e",
       "kprobe:tcp*, kprobe:inet*, kprobe:sock*, kprobe:udp*, kprobe:ip_* /pid == cpid/ { @ = count(); }",
       "-c", "true"},
      {.env = {"BPFTRACE_MAX_PROBES=5000"}});
  ASSERT_TRUE(succeeded(traced));
  EXPECT_GE(number_in(traced.err, R"(Attached (\d+) probes)"), 1000);
}

TEST(GuestHooks, FunctionsOfModulesAndOffsets) {
  REQUIRE("kprobes");
  ASSERT_TRUE(succeeded(run({"modprobe", "null_blk"})));
  const std::string past_ftrace = std::to_string(offset_past_ftrace());
  const Outcome traced = run_script(
      R"(kprobe:null_blk:null_queue_rq { @named = count(); } fentry:null_blk:null_queue_rq { @typed = count(); }
                                       kretprobe:null_blk:null_queue_r*q { @returned = count(); } 
                                       kprobe:null_blk:null_queue_rq+$1 { @within = count(); })",
      {past_ftrace, "-c", "dd if=/dev/nullb0 of=/dev/null bs=4k count=9 iflag=direct status=none"});
  EXPECT_TRUE(printed_match(traced, R"(@named: (9|\d\d+)\s+@returned: \1\s+@typed: \1\s+@within: \1$)"));
}

TEST(GuestHooks, WhatTheKernelRefusesFollowsMissingProbes) {
  REQUIRE("kprobes");
  const std::string script = "kprobe:vfs_read+1 {} begin { print(1); exit(); }";
  EXPECT_TRUE(refused(run_script(script), "vfs_read\\+1"));
  const Outcome warned = run_script(script, {}, {.env = {"BPFTRACE_MISSING_PROBES=warn"}});
  EXPECT_TRUE(printed(warned, "1"));
  EXPECT_TRUE(warned.err.contains("vfs_read+1"));
}

TEST(GuestHooks, FentryReachesABpfProgram) {
  REQUIRE("kprobes");
  Process inner({program("sonde"), "-e", "rawtracepoint:sched_process_exec { @ = count(); }"});
  ASSERT_TRUE(inner.wait_until_attached());
  const Outcome traced =
      run_script("fentry:bpf:*sched_process_exec* /pid == cpid/ { @ = count(); }", {"-c", "true"});
  EXPECT_TRUE(printed(traced, "@: 1"));
}

TEST(GuestHooks, TheKernelsOwnMissesAreReported) {
  REQUIRE("kprobes x86_64 !linux>=6.15");
  // Printing calls the very function that the probe is on, until the ring has another kind of lock.
  const Outcome traced =
      run_script(R"(fentry:_raw_spin_lock_irqsave /pid == cpid/ { printf("x"); })", {"-c", events("-n 20")});
  EXPECT_TRUE(
      has_match(traced.err, R"(Lost \d+ runs that the kernel skipped.*fentry:_raw_spin_lock_irqsave)"))
      << traced;
}

TEST(GuestHooks, EachRunInsideAnotherProbesMapUpdateIsCounted) {
  REQUIRE("kprobes");
  const Outcome traced =
      run_script("fentry:htab_map_delete_elem /pid == cpid/ { @m[1] = 1; delete(@m, 1); }" + kEvent +
                     "{ @n[1] = 1; delete(@n, 1); }",
                 {"-c", events("-n 20")});
  EXPECT_TRUE(
      has_match(traced.err, R"(Skipped 20 runs of the probe inside another.*fentry:htab_map_delete_elem)"))
      << traced;
}

TEST(GuestHooks, PacketsGoToAPcapFile) {
  REQUIRE("kprobes");
  const Scratch scratch;
  run_shell("ip link set lo up");
  const Outcome traced = run_script(
      R"(fentry:__dev_queue_xmit /pid == cpid/ { @ = skboutput("out.pcap", args.skb, args.skb.len, 14); })",
      {"-c", "bash -c 'echo marker > /dev/udp/127.0.0.1/9'"}, {.directory = scratch.path()});
  ASSERT_TRUE(succeeded(traced));
  const std::string capture = contents(scratch.path("out.pcap"));
  ASSERT_GE(capture.size(), 75);
  EXPECT_EQ(capture.substr(0, 4), "\xd4\xc3\xb2\xa1");
  EXPECT_EQ(capture[40], 0x45);  // IPv4 begins after the headers of the file and of the record
  EXPECT_EQ(capture.substr(68, 7), "marker\n");
}

TEST(GuestHooks, APinnedIteratorOutlivesTheRun) {
  REQUIRE("guest");
  ASSERT_TRUE(succeeded(run_shell("mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf")));
  EXPECT_TRUE(
      printed(run_script(R"(iter:task:tasks /ctx.task.pid == 1/ { printf("found %d\n", ctx.task.pid); })"),
              "Program pinned to /sys/fs/bpf/tasks"));
  EXPECT_TRUE(printed(run_shell("cat /sys/fs/bpf/tasks && rm /sys/fs/bpf/tasks"), "found 1"));
}

TEST(PortableHooks, AWatchpointCountsWritesUntilItIsUnwatched) {
  REQUIRE("root");
  const std::string probe = "watchpoint:0x10000000:8:w /pid == cpid/ ";
  EXPECT_TRUE(printed(run_script(probe + "{ @ = count(); }", {"-c", fixture("watched")}), "@: 5"));
  EXPECT_TRUE(printed(run_script(probe + "{ @++; if (@ == 5) { unwatch(0x10000000); } }",
                                 {"-c", fixture("watched") + " twice"}),
                      "@: 5"));
}

TEST(PortableHooks, SoftwareEventsAreOpenOnEveryCpu) {
  REQUIRE("root");
  const Outcome traced =
      run_script("software:context-switches:1 /pid == cpid/ { @[cpu] = 1; } end { print(len(@)); clear(@); }",
                 {"-c", events("-t 26 -n 3 -p 100")});
  EXPECT_TRUE(
      printed(traced, std::to_string(std::min<int64_t>(number_in(run({"nproc"}).out, R"((\d+))"), 26))));
}

TEST(Hooks, AThousandUprobesNeedNoHighLimitOnFiles) {
  REQUIRE("root linux>=6.6");
  const Outcome traced = run_shell(
      "ulimit -n 256; BPFTRACE_MAX_PROBES=9000 sonde -e 'uprobe:libc:* { @[func] = count(); }' -c " +
      fixture("events"));
  EXPECT_TRUE(printed_match(traced, R"(^@\[\w*pthread_barrier_wait\]: 1$)"));
  EXPECT_GE(number_in(traced.err, R"(Attached (\d+) probes)"), 1000);
}

}  // namespace
}  // namespace sonde::test
