// A machine that cannot trace says why.

#include "events.h"

namespace sonde::test {
namespace {

TEST(Restrictions, AUserNamespaceIsNamed) {
  REQUIRE("root");
  if (run({"unshare", "--user", "true"}).status != 0) GTEST_SKIP() << "needs user namespaces";
  EXPECT_TRUE(refused(run({"unshare", "--map-root-user", "sonde", "-e", "begin {}"}), "user namespace"));
}

TEST(Restrictions, EveryLimitOnDescriptorsGivesTheResultOrTheCause) {
  REQUIRE("root");
  int results = 0;
  for (int limit = 5; limit <= 64; ++limit) {
    const Outcome traced =
        run({"prlimit", fmt::format("--nofile={}", limit), "sonde", "-q", "--follow", "-f", "folded", "-e",
             "tracepoint:syscalls:sys_enter_getppid { @[dw_ustack(2)] = count(); }", "-c", fixture("chain")});
    results += traced.status == 0 ? 1 : 0;
    EXPECT_TRUE(traced.status == 0 ? printed(traced, "middle;leaf 1") : refused(traced, "open files"))
        << limit;
  }
  EXPECT_GT(results, 0);
}

TEST(Restrictions, WithoutBtfManySystemCallsAreStillTraced) {
  REQUIRE("root");
  EXPECT_TRUE(printed(run({"unshare", "-m", "sh", "-c", R"(mount -t tmpfs none /sys/kernel/btf && exec "$@")",
                           "sh", "sonde", "-q", "-e",
                           "t:syscalls:sys_enter_p* /pid == cpid && probe == "
                           "\"tracepoint:syscalls:sys_enter_pwrite64\"/ { @ = count(); }",
                           "-c", events("-n 3")}),
                      "@: 3"));
}

TEST(GuestRestrictions, HiddenKernelSymbolsAreNamed) {
  const auto hidden = [](const std::string& script) {
    return run({"bash", "-c",
                R"(setting=/proc/sys/kernel/kptr_restrict; trap "echo $(<$setting) >$setting" EXIT
                                 echo 2 >$setting; sonde -q -e "$0")",
                script});
  };
  EXPECT_TRUE(refused(hidden(R"(begin { print(kaddr("vfs_read")); })"), "kptr_restrict"));
  const Outcome stack = hidden("begin { print(kstack); }");
  EXPECT_TRUE(succeeded(stack) && stack.err.contains("kptr_restrict")) << stack;
}

// These have a guest to themselves. Lockdown cannot be lifted.

TEST(OldKernel, OneMessageSaysWhatIsMissing) {
  REQUIRE("guest !linux>=5.15");
  for (const char* script : {"begin { exit(); }", "span:offcpu { @[ustack] = count(); }"})
    EXPECT_TRUE(
        refused(run_script(script), R"(\AERROR: Linux 5.10 lacks .*bpf_loop.*allocator.*\nhelp: .*\n\z)"));
}

TEST(Lockdown, IsNamedWhateverItRefuses) {
  REQUIRE("guest");
  ASSERT_TRUE(
      succeeded(run_shell("mount -t securityfs none /sys/kernel/security && echo confidentiality "
                          ">/sys/kernel/security/lockdown && umount /sys/kernel/security")));
  for (const char* script :
       {"kprobe:vfs_read { @ = count(); }", "tracepoint:sched:sched_switch { @ = curtask.mm.pgd; }",
        "fentry:vfs_read { @[str(args.file.f_path.dentry.d_name.name)] = count(); }",
        "begin { print(curtask.pid); }"})
    EXPECT_TRUE(refused(run_script(script, {"--dry-run"}), "lockdown")) << script;
}

}  // namespace
}  // namespace sonde::test
