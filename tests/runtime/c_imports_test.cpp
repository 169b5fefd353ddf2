// C that a script imports or includes. cases/ctypes.cases has what needs no files.

#include "harness/harness.h"

namespace sonde::test {
namespace {

Outcome run_beside(const Scratch& scratch, const std::string& script, Words flags = {},
                   const Launch& launch = {}) {
  flags.insert(flags.end(), {"-q", scratch.write("main.bt", script)});
  return run_sonde(flags, launch);
}

TEST(CImports, AHeaderGivesTypesAndConstants) {
  REQUIRE("root");
  const Scratch scratch;
  scratch.write("limits.h", "#define DEPTH (2 + 1)\n");
  scratch.write("queue.h",
                "#include \"limits.h\"\nenum { IDLE = 7 };\nstruct queue { u32 slots[DEPTH]; struct "
                "list_head all; };\n");
  EXPECT_TRUE(printed(
      run_beside(
          scratch,
          R"(import "queue.h"; begin { print((DEPTH, IDLE, offsetof(struct queue, all.prev))); exit(); })"),
      "(3, IDLE, 24)"));
}

TEST(CImports, IncludeFoldersAndForcedIncludesAreSearched) {
  REQUIRE("root");
  const Scratch scratch;
  const Scratch headers;
  headers.write("one.h", "#define ONE 1\n");
  headers.write("two.h", "typedef struct { short a, b; } two_t;\n");
  EXPECT_TRUE(printed(run_beside(scratch, "#include <one.h>\nbegin { print((ONE, sizeof(two_t))); exit(); }",
                                 {"-I", headers.path(), "--include", "two.h"}),
                      "(1, 4)"));
}

TEST(CImports, KernelHeadersNeedNotBeInstalled) {
  REQUIRE("root");
  EXPECT_TRUE(
      printed(run_script("#include <linux/sched.h>\n#include <linux/dcache.h>\n#include <net/sock.h>\n"
                         "begin { print((((struct task_struct *)curtask).tgid == pid, CLONE_VM, TCP_LISTEN,"
                         " offsetof(struct sock, __sk_common))); exit(); }"),
              "(true, 256, TCP_LISTEN, 0)"));
}

TEST(CImports, MacrosMayUseAllOfC) {
  REQUIRE("root");
  EXPECT_TRUE(
      printed(run_script("#include <linux/fs.h>\n#include <sys/epoll.h>\n#include <stdint.h>\n"
                         R"(begin { printf("%x %d %lu\n", BLKGETSIZE64, EPOLLOUT, UINT64_MAX); exit(); })"),
              "80081272 4 18446744073709551615"));
}

TEST(CImports, CFunctionsAreCalled) {
  REQUIRE("root");
  const Scratch scratch;
  scratch.write("lib.bpf.c", R"(
#include <vmlinux.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
static int twice(int value) { return 2 * value; }
int __add_one(int value) { return 1 + twice(value) / 2; }
int group_of(struct task_struct *task) { return BPF_CORE_READ(task, tgid); }
)");
  EXPECT_TRUE(printed(
      run_beside(
          scratch,
          R"(import "lib.bpf.c"; begin { print((__add_one(-5), group_of(curtask) == pid)); exit(); })"),
      "(-4, true)"));
}

TEST(CImports, ErrorsNameThePlaceAndTheFix) {
  REQUIRE("root");
  const Scratch scratch;
  scratch.write("bad.bpf.c", "int f(void) {\n  return missing;\n}\n");
  scratch.write("good.bpf.c", "int f(void) { return 1; }\n");
  EXPECT_TRUE(refused(run_beside(scratch, R"(import "bad.bpf.c"; begin { exit(); })"),
                      R"(bad\.bpf\.c:2:10: .*'missing')"));
  EXPECT_TRUE(refused(run_script("struct s {\n  wrong a;\n}\nbegin { exit(); }"),
                      "stdin:2:3.*unknown type name 'wrong'"));
  EXPECT_TRUE(
      refused(run({program("sonde"), scratch.write("main.bt", R"(import "good.bpf.c"; begin { exit(); })")},
                  {.env = {"PATH=/none"}}),
              "install the package clang-19"));
}

TEST(CImports, PlainDefinesDoNotLoadClang) {
  REQUIRE("root program:strace");
  const Outcome traced =
      run({"strace", "-f", "-e", "trace=openat", "sonde", "-q", "-e",
           "#ifndef BPFTRACE_HAVE_BTF\n#include <net/sock.h>\n#else\n#define TEN 10\n#endif\n"
           "begin { print(TEN); exit(); }"});
  EXPECT_TRUE(printed(traced, "10"));
  EXPECT_FALSE(traced.err.contains("libclang")) << traced;
}

}  // namespace
}  // namespace sonde::test
