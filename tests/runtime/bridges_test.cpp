// Scripts that name what a kernel or a library now has under another name, and what -l promises.

#include "harness/harness.h"

namespace sonde::test {
namespace {

size_t warnings_in(const Outcome& outcome) { return find_all(outcome.err, "(WARNING)").size(); }

Outcome run_as_bundle(const std::string& script, const Words& flags) {
  const Scratch directory;
  EXPECT_TRUE(succeeded(run_script(script, {"--aot", directory.path("bundle")})));
  Words command{"sonde-run", "-q", directory.path("bundle")};
  command.insert(command.end(), flags.begin(), flags.end());
  return run(command);
}

TEST(GuestBridges, ACloneStandsInUnlessTheBlockReadsTheCall) {
  ASSERT_TRUE(contents("/proc/kallsyms").contains(" finish_task_switch.isra.0\n"));
  const std::string script = "kprobe:finish_task_switch /pid == cpid/ { @[probe] = 1; }";
  for (const Outcome& traced :
       {run_script(script, {"-c", "sleep 0.1"}), run_as_bundle(script, {"-c", "sleep 0.1"})}) {
    EXPECT_TRUE(printed(traced, "@[kprobe:finish_task_switch]: 1"));
    EXPECT_TRUE(traced.err.contains("so the probe is on finish_task_switch.isra.0")) << traced;
    EXPECT_EQ(warnings_in(traced), 1);
  }
  const std::string reads = "kprobe:finish_task_switch { @ = arg0; }";
  EXPECT_TRUE(refused(run_script(reads), "whose arguments and result may differ"));
  EXPECT_TRUE(refused(run_as_bundle(reads, {}), "whose arguments and result may differ"));
  EXPECT_TRUE(refused(run_script("kretprobe:finish_task_switch { @ = retval; }"), "may differ"));
}

TEST(GuestBridges, AnAllocatorIsFoundUnderItsNewSuffixAndCountedOnce) {
  REQUIRE("linux>=6.10");
  const std::string script = R"(
      kprobe:kmem_cache_alloc /pid == cpid && args.s.size > 0/ { @k = count(); }
      fentry:kmem_cache_alloc /pid == cpid && args.s.size > 0/ { @f = count(); }
      kprobe:kmem_cache_alloc_noprof /pid == cpid/ { @n = count(); }
      end { print((@n > 0, @k == @n, @f == @n)); })";
  EXPECT_TRUE(printed_match(run_script(script, {"-c", "true"}), R"(^\(true, true, true\))"));
  EXPECT_TRUE(printed_match(run_as_bundle(script, {"-c", "true"}), R"(^\(true, true, true\))"));

  // A script that allows for missing probes may name both.
  const Outcome both = run_script(
      "config = { missing_probes = ignore } kprobe:kmem_cache_alloc, kprobe:kmem_cache_alloc_noprof "
      "/pid == cpid/ { @[probe] = 1; }",
      {"-c", "true"});
  EXPECT_TRUE(printed(both, "@[kprobe:kmem_cache_alloc_noprof]: 1"));
}

TEST(GuestBridges, AKprobeHasArgsFromBtf) {
  const Outcome traced = run_script(R"(
      kprobe:vfs_read /pid == cpid && args.count == 77/ { @entry[str(args.file.f_path.dentry.d_name.name)] = count(); }
      span:kprobe:vfs_read /pid == cpid && args.count == 77/ { @span[retval] = count(); }
      kprobe:do_mmap /pid == cpid/ { @seventh = max(*args.populate >= 0); })",
                                    {"-c", "dd if=/dev/zero of=/dev/null bs=77 count=3 status=none"});
  EXPECT_TRUE(printed(traced, "@entry[zero]: 3\n@seventh: 1\n@span[77]: 3"));
  EXPECT_FALSE(traced.err.contains("read_failed")) << traced;
  EXPECT_TRUE(refused(run_script("kprobe:m_next { print(args.v); }"), "several functions have this name"));
}

TEST(GuestBridges, AProbeInAnUnloadedModuleGetsItsModprobe) {
  for (const char* probe : {"kprobe:gfs2_fsync", "fentry:gfs2_*", "tracepoint:gfs2:gfs2_glock_put",
                            "rawtracepoint:gfs2_glock_put"})
    EXPECT_TRUE(refused(run_script(std::string(probe) + " { }", {"--check"}), "modprobe gfs2\n"));
}

TEST(GuestListing, WhatTheKernelRefusesIsNotListed) {
  const Outcome listed = run_sonde({"-l", "kprobe:do_int3,kprobe:kprobe_ftrace_h*,kprobe:vfs_read"});
  EXPECT_TRUE(printed(listed, "kprobe:vfs_read"));
  const Outcome untraceable = run_sonde({"-l", "kprobe:blk_account_io_start"});
  EXPECT_TRUE(untraceable.out.empty() || succeeded(run_script(untraceable.out + "{ }", {"--dry-run"})));
}

TEST(Listing, ASearchWithoutAMatchSaysSo) {
  REQUIRE("root");
  for (const char* search :
       {"no_such_probe", "tracepoint:sched:sched_swich", "uprobe:libc:no_such", "struct no_such"}) {
    const Outcome listed = run_sonde({"-l", search});
    EXPECT_TRUE(printed(listed, ""));
    EXPECT_TRUE(listed.err.contains("nothing matches")) << listed;
  }
  EXPECT_TRUE(run_sonde({"-l", "tracepoint:sched:sched_swich"}).err.contains("sched:sched_switch"));
}

TEST(Listing, OddNamesCanBePastedBack) {
  REQUIRE("root");
  const Scratch directory;
  const std::string source = directory.write("odd.cpp", R"source(
      void odd(char*) {}
      void odd(char**) {}
      void named() __asm__("\"odd/name, (*T).{x}\"");
      void named() {}
      int main() { odd(static_cast<char*>(nullptr)); odd(static_cast<char**>(nullptr)); named(); })source");
  const std::string binary = directory.path("a b,c");
  ASSERT_TRUE(succeeded(run({"g++", source, "-o", binary})));
  const Words listed = lines(run_sonde({"-l", fmt::format("uprobe:\"{}\":cpp:odd*", binary)}).out);
  ASSERT_EQ(listed.size(), 3);
  for (const std::string& probe : listed)
    EXPECT_TRUE(printed(run_script(probe + " { @ = count(); }", {"-c", "'" + binary + "'"}), "@: 1"))
        << probe;
}

TEST(Bridges, ALibraryThatHasJoinedLibcIsProbedThere) {
  REQUIRE("root");
  const std::string body = " /pid == cpid/ { @ = 1; }";
  const Words threads{"-c", "python3 -S -c 'import threading; threading.Thread().start()'"};
  for (const char* library :
       {"libpthread", "/lib/x86_64-linux-gnu/libpthread.so.0", "/lib64/libpthread-2.27.so"}) {
    const Outcome traced = run_script(fmt::format("uprobe:{}:pthread_create{}", library, body), threads);
    EXPECT_TRUE(printed(traced, "@: 1"));
    EXPECT_EQ(warnings_in(traced), 1) << traced;
  }
  EXPECT_TRUE(printed(run_as_bundle("uprobe:libpthread:pthread_create" + body, threads), "@: 1"));

  const std::string once = " /pid == cpid/ { @ = count(); }";
  for (const char* both :
       {"config = { missing_probes = ignore } u:libpthread:pthread_create, u:libc:pthread_create",
        "u:libpthread:pthread_creat*, u:libc:pthread_creat*"})
    EXPECT_TRUE(printed(run_script(both + once, threads), "@: 1"));
}

TEST(Bridges, UnderAProcessAUprobeNeedsNoBinary) {
  REQUIRE("root");
  const Scratch directory;
  const std::string source = directory.write("mill.cpp", R"(
      #include <unistd.h>
      namespace mill { void grind(long sacks) {} }
      int main() { while (true) { mill::grind(9); usleep(5000); } })");
  ASSERT_TRUE(succeeded(run({"g++", "-g", source, "-o", directory.path("mill")})));
  const Process mill({directory.path("mill")});
  const Words process{"-p", std::to_string(mill.pid())};
  ASSERT_TRUE(eventually([&] { return contents(fmt::format("/proc/{}/comm", mill.pid())) == "mill\n"; }));
  for (const char* probe :
       {"u:_ZN4mill5grindEl", "u:cpp:\"mill::grind(long)\"", "u:mill::grind", "span:uprobe:cpp:mill::grind"})
    EXPECT_TRUE(printed(run_script(std::string(probe) + " { print(args.sacks); exit(); }", process), "9"))
        << probe;
}

TEST(Traps, ChildrenThatDoTheWorkAreNamed) {
  REQUIRE("root");
  const auto traced = [](const Process& process, Words flags) {
    flags.insert(flags.end(), {"--for", "50ms", "-p", std::to_string(process.pid())});
    return run_script("tracepoint:syscalls:sys_enter_write { @ = count(); }", flags);
  };
  const Process parent({"sh", "-c", "sh -c 'echo ready; while :; do :; done' & wait"});
  ASSERT_TRUE(parent.wait_for("ready"));
  EXPECT_TRUE(traced(parent, {}).err.contains("add --follow"));
  EXPECT_EQ(traced(parent, {"--follow"}).err, "");
  EXPECT_EQ(traced(Process({"sleep", "60"}), {}).err, "");
}

}  // namespace
}  // namespace sonde::test
