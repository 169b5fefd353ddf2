// The probes on the kernel, beyond cases/probes.cases.

#include <sys/syscall.h>
#include "base/bytes.h"

#include "harness/harness.h"

namespace sonde::test {
namespace {

// Nothing else reads 777 bytes at a time.
Outcome trace_reads(const std::string& script, Words flags = {}) {
  flags.insert(flags.end(), {"-c", "dd if=/dev/zero of=/dev/null bs=777 count=5 status=none"});
  return run_script(script, flags);
}

std::string address_of(const std::string& symbol) {
  return "0x" + find_all(contents("/proc/kallsyms"), "(?m)^(\\w+) . " + symbol + "$").at(0).at(0);
}

TEST(GuestKernelProbes, EveryFunctionProbeSeesTheSameCalls) {
  const Outcome traced = trace_reads(R"(
      k:vfs_read, k:vmlinux:vfs_read /pid == cpid && arg2 == 777/ { @a[probe, func] = sum(strlen(probe)); }
      kr:vfs_read /pid == cpid && retval == 777/ { @b[probe, func] = count(); }
      kfunc:vfs_read /pid == cpid && args.count == 777/ { @c[probe, str(args.file.f_path.dentry.d_name.name)] = count(); }
      fexit:vfs_read /pid == cpid && args.count == 777/ { @d[probe, func, retval] = count(); })");
  EXPECT_TRUE(printed(traced,
                      "@a[kprobe:vfs_read, vfs_read]: 75\n@a[kprobe:vmlinux:vfs_read, vfs_read]: 115\n"
                      "@b[kretprobe:vfs_read, vfs_read]: 5\n@c[fentry:vmlinux:vfs_read, zero]: 5\n"
                      "@d[fexit:vmlinux:vfs_read, vfs_read, 777]: 5"));
}

TEST(GuestKernelProbes, OffsetsAndAddresses) {
  const int offset = offset_past_ftrace();
  const std::string script = fmt::format(
      "k:vfs_read+{}, k:{} /pid == cpid && arg2 == 777/ {{ @ = count(); }}", offset, address_of("vfs_read"));
  EXPECT_TRUE(printed(trace_reads(script, {"--unsafe"}), "@: 10"));
  EXPECT_TRUE(refused(trace_reads("k:vfs_read+2 { }"), "vfs_read\\+2"));
}

TEST(GuestKernelProbes, WildcardsWorkWithAndWithoutMultiLinks) {
  const std::string script = R"(k:ksys_* /pid == cpid && arg2 == 777/ { @in[func] = count(); }
                                kr:ksys_wr* /pid == cpid && retval == 777/ { @out[probe] = count(); }
                                fentry:ksys_wr* /pid == cpid/ { @sum[func] = sum(args.count); }
                                end { print(((int64)@in["ksys_read"], (int64)@in["ksys_write"])); clear(@in); })";
  for (const Words& flags : {Words{}, Words{"--no-feature", "kprobe_multi"}}) {
    EXPECT_TRUE(
        printed(trace_reads(script, flags), "(5, 5)\n@out[kretprobe:ksys_write]: 5\n@sum[ksys_write]: 3885"));
  }
}

TEST(GuestKernelProbes, ModulesHaveFunctionsAndTypes) {
  ASSERT_TRUE(succeeded(run({"modprobe", "sunrpc"})));
  ASSERT_TRUE(succeeded(run({"modprobe", "dummy", "numdummies=0"})));
  const Outcome traced = run_script(R"(
      kprobe:dummy:dummy_setup /pid == cpid/ { print(probe); }
      fexit:dummy_dev_init /pid == cpid/ { print((probe, args.dev.name, retval)); }
      kprobe:sunrpc:rpc_execute /pid == cpid/ { print(((struct rpc_task *)arg0).tk_pid); })",
                                    {"-c", "ip link add probed0 type dummy"});
  run({"ip", "link", "delete", "probed0"});
  EXPECT_TRUE(printed(traced, "kprobe:dummy:dummy_setup\n(fexit:dummy:dummy_dev_init, probed0, 0)"));
}

TEST(GuestKernelProbes, AModuleHasBothKindsOfTracepoint) {
  ASSERT_TRUE(succeeded(run({"modprobe", "sunrpc"})));
  EXPECT_TRUE(succeeded(run_script(R"(rawtracepoint:sunrpc:rpc_task_begin { print(args.task.tk_pid); }
                                      rawtracepoint:rpc_task_end { print(arg0); }
                                      tracepoint:sunrpc:rpc_request { print(str(args.progname)); })",
                                   {"--dry-run"})));
}

TEST(GuestKernelProbes, FentryAttachesToABpfProgram) {
  Process first({"sonde", "-e", "tracepoint:syscalls:sys_enter_read /args.count == 777/ { @ = count(); }"});
  ASSERT_TRUE(first.wait_until_attached());
  const Outcome traced = trace_reads("fexit:bpf:*sys_enter_read* /pid == cpid/ { @[probe] = count(); }");
  EXPECT_TRUE(printed_match(traced, R"(^@\[fexit:bpf:\d+:\w*sys_enter_read\w*\]: ([5-9]|\d\d)$)"));
}

TEST(GuestKernelProbes, TraceableFunctionsComeFromTheGivenFile) {
  const Scratch scratch;
  const Words flags{"--traceable-functions", scratch.write("functions", "vfs_write\n")};
  EXPECT_TRUE(printed(trace_reads("k:vfs_* /pid == cpid/ { @[func] = count(); }", flags), "@[vfs_write]: 5"));
  EXPECT_TRUE(refused(trace_reads("k:vfs_read { }", flags), "not on the list"));
}

TEST(GuestKernelProbes, ListingShowsPrototypes) {
  EXPECT_TRUE(
      printed_match(run_sonde({"-lv", "k:vfs_open,fexit:vfs_open"}),
                    "^kprobe:vfs_open\n[^:]*fexit:vmlinux:vfs_open\n    const struct path \\* path\n"));
}

TEST(GuestKernelProbes, AnIteratorIsPinned) {
  const Outcome pinned = run_sonde(
      {"-e",
       R"(iter:task:first /ctx.task != 0 && ctx.task.pid == 1/ { printf("pid %d\n", ctx.task.pid); })"});
  EXPECT_TRUE(printed_match(pinned, "pinned to /sys/fs/bpf/first"));
  EXPECT_TRUE(printed(run_shell("cat /sys/fs/bpf/first && rm /sys/fs/bpf/first"), "pid 1"));
}

TEST(PortableKernelProbes, IteratorsVisitFilesAndMappings) {
  REQUIRE("root");
  EXPECT_TRUE(printed(
      run_script(R"(iter:task_file /ctx.task == curtask && ctx.fd == 1/ { printf("fd %d\n", ctx.fd); })"),
      "fd 1"));
  EXPECT_TRUE(printed(
      run_script(R"(iter:task_vma /ctx.task == curtask && ctx.vma.vm_start <= ctx.task.mm.start_code &&
                                                   ctx.task.mm.start_code < ctx.vma.vm_end/ { printf("code\n"); })"),
      "code"));
}

TEST(PortableKernelProbes, AWatchpointSeesEachWrite) {
  REQUIRE("root program:nm");
  const std::string address = find_all(run({"nm", fixture("calls")}).out, "(\\w+) . watched").at(0).at(0);
  EXPECT_TRUE(printed(run_script(fmt::format("watchpoint:0x{}:8:w /pid == cpid/ {{ @ = count(); }}", address),
                                 {"-c", fixture("calls") + " watch"}),
                      "@: 5"));
}

TEST(PortableKernelProbes, ASyscallWildcardReadsWhatTheTracepointReads) {
  REQUIRE("root");
  const std::string body =
      R"( /pid == cpid && (args.fd ?? 0) == 901/ { print((probe, args.__syscall_nr, args.whence ?? 0)); })";
  for (const char* events : {"t:syscalls:sys_enter_lseek", "t:syscalls:sys_enter_*"}) {
    EXPECT_TRUE(printed(run_script(events + body, {"-c", fixture("target") + " syscalls"}),
                        fmt::format("(tracepoint:syscalls:sys_enter_lseek, {}, 2)", SYS_lseek)));
  }
}

TEST(KernelProbes, SelfRunsOnItsSignal) {
  REQUIRE("root");
  Process sonde({"sonde", "-e", "self:signal:SIGUSR1 { print(probe); exit(); }"});
  ASSERT_TRUE(sonde.wait_until_attached());
  EXPECT_TRUE(printed_match(sonde.stop(SIGUSR1), "^self:signal:SIGUSR1$"));
}

TEST(KernelProbes, TracefsIsMountedWithoutATrace) {
  REQUIRE("root");
  const std::string before = contents("/proc/self/mountinfo");
  const Outcome traced =
      run_script("t:syscalls:sys_enter_getppid /pid == cpid/ { }", {"-c", "cat /proc/self/mountinfo"});
  EXPECT_TRUE(printed(traced, before));
}

TEST(KernelProbes, AMissingProbeTypeIsBlamedOnTheKernel) {
  REQUIRE("root !kprobes");
  EXPECT_TRUE(
      refused(run_script("kprobe:vfs_read { }"), "this kernel has no kprobes[\\s\\S]*CONFIG_KPROBE_EVENTS"));
}

TEST(KernelProbes, WithoutAPmuASoftwareEventIsOffered) {
  REQUIRE("root !pmu");
  EXPECT_TRUE(refused(run_script("hardware:cycles:99hz { }"), "task-clock"));
  EXPECT_TRUE(printed(run_sonde({"-l", "hardware:*"}), ""));
  EXPECT_TRUE(printed_match(run_sonde({"--info"}), "hardware counters: no"));
}

TEST(KernelProbes, ASoftwareEventSamplesByFrequency) {
  REQUIRE("root");
  EXPECT_TRUE(printed_match(
      run_script("software:cpu-clock:u:500hz /pid == cpid/ { @[probe, reg(\"cs\") & 3] = count(); }",
                 {"-c", fixture("target") + " burn"}),
      R"(\A\s*@\[software:cpu-clock:u:500hz, 3\]: \d+\s*\z)"));
}

TEST(GuestKernelProbes, FentryTellsNamesakesApartByTheirModule) {
  REQUIRE("guest");
  ASSERT_TRUE(succeeded(run({"modprobe", "-a", "ipip", "sit"})));
  for (const std::string module : {"ipip", "sit"}) {
    const Outcome traced = run_script("fentry:" + module + R"(:ipip_rcv { @ = count(); }
        begin { system("grep ipip_rcv /sys/kernel/tracing/enabled_functions"); exit(); })",
                                      {"--unsafe"});
    // An older kernel can reach only the one that was loaded last.
    if (module == "ipip" && !unmet("linux>=6.4").empty()) {
      EXPECT_TRUE(refused(traced, "would trace the function of that name in sit"));
      continue;
    }
    EXPECT_TRUE(printed_match(traced, R"(\Aipip_rcv \[)" + module + R"(\])"));
  }
}

}  // namespace
}  // namespace sonde::test
