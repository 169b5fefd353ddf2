// Names of user frames, dw_ustack, and the profile tools.

#include <elf.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "harness/folded.h"
#include "harness/harness.h"

namespace sonde::test {
namespace {

// The stacks at each getppid of a shell command and its children, folded. All have exited by then.
Outcome stacks_of(const std::string& command, const std::string& stack = "ustack",
                  const std::string& config = "") {
  const Scratch scratch;
  return run_script(
      fmt::format("{} tracepoint:syscalls:sys_enter_getppid /comm != \"sh\"/ {{ @[{}] = count(); }}", config,
                  stack),
      {"-f", "folded", "--follow", "-c", "/bin/sh " + scratch.write("work", command)});
}

TEST(PortableStacks, NameProcessesThatHaveExited) {
  REQUIRE("root");
  const Outcome folded = stacks_of(fmt::format("{0} fork; {0} exec {1}; {0} dlopen {2}", fixture("chain"),
                                               fixture("chain_twin"), fixture("chain_plugin.so")));
  EXPECT_TRUE(succeeded(folded));
  EXPECT_EQ(weight_of(folded, ";main;middle;leaf "), 2) << folded;
  EXPECT_EQ(weight_of(folded, ";main;middle;twin_leaf "), 1) << folded;
  EXPECT_EQ(weight_of(folded, ";main;call_back;leaf "), 1) << folded;
}

TEST(Stacks, NameEveryOneOfManyShortProcesses) {
  REQUIRE("root");
  const Outcome folded = stacks_of(
      fmt::format("for i in $(seq 300); do {} & {}; done; wait", fixture("chain"), fixture("chain_twin")));
  EXPECT_EQ(weight_of(folded, ";main;middle;leaf "), 300) << folded;
  EXPECT_EQ(weight_of(folded, ";main;middle;twin_leaf "), 300) << folded;
}

TEST(Stacks, NameAFileThatWasDeletedAndReplaced) {
  REQUIRE("root");
  const Scratch scratch;
  const Outcome folded =
      stacks_of(fmt::format("for p in {0} {1}; do cp $p {2}; {2} linger; rm {2}; done", fixture("chain"),
                            fixture("chain_twin"), scratch.path("program")));
  EXPECT_EQ(weight_of(folded, ";main;middle;leaf "), 1) << folded;
  EXPECT_EQ(weight_of(folded, ";main;middle;twin_leaf "), 1) << folded;
}

TEST(PortableStacks, NameAProcessInOtherNamespaces) {
  REQUIRE("root program:unshare");
  const Scratch scratch;
  // Outside, the same path is another program.
  const std::string path = scratch.write("program", contents(fixture("chain_twin")), 0755);
  const Outcome folded =
      stacks_of(fmt::format("unshare -mpf sh -c 'mount -t tmpfs none {0} && cp {1} {2} && {2} linger'",
                            scratch.path(), fixture("chain"), path));
  EXPECT_EQ(weight_of(folded, ";main;middle;leaf "), 1) << folded;
}

TEST(Stacks, NameAStrippedProgramFromItsDebugFile) {
  REQUIRE("root program:objcopy");
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_shell(
      fmt::format("objcopy --only-keep-debug {0} p.debug && objcopy -S --add-gnu-debuglink=p.debug {0} p",
                  fixture("chain")),
      {.directory = scratch.path()})));
  EXPECT_TRUE(printed_match(stacks_of(scratch.path("p")), ";main;middle;leaf 1$"));
}

// The stacks of a copy of `chain` in which 4 bytes of every section header are zero.
Outcome stacks_without_section_field(size_t field) {
  const Scratch scratch;
  std::string bytes = contents(fixture("chain"));
  Elf64_Ehdr file{};
  std::memcpy(&file, bytes.data(), sizeof(file));
  for (size_t i = 0; i < file.e_shnum; ++i)
    bytes.replace(file.e_shoff + (i * sizeof(Elf64_Shdr)) + field, 4, 4, '\0');
  return stacks_of(scratch.write("damaged", bytes, 0755));
}

TEST(Stacks, OfAProgramWithADamagedSymbolTableNameWhatTheyCan) {
  REQUIRE("root");
  EXPECT_TRUE(printed_match(stacks_without_section_field(offsetof(Elf64_Shdr, sh_link)),
                            R"(^__libc_start_call_main(;\[damaged\]){3} 1$)"));
  EXPECT_TRUE(
      printed_match(stacks_without_section_field(offsetof(Elf64_Shdr, sh_entsize)), ";main;middle;leaf 1$"));
}

// A stripped program without frame pointers or .eh_frame. Its names and its call frame information are only
// in app.debug, which each test moves somewhere.
struct DebugFiles : testing::Test {
  void SetUp() override { REQUIRE("root program:gcc program:objcopy"); }

  void build(const std::string& flags, const std::string& then) const {
    scratch.write("app.c", R"(#include <unistd.h>
      static __attribute__((noipa)) void hidden(void* function) { getppid(); }
      static __attribute__((noipa)) void outer(int n) {
        volatile char pad[40] = {n};
        hidden(outer);
      }
      int main(int argc, char** argv) { outer(argc); return argc > 1 ? sleep(1) : 0; })");
    ASSERT_TRUE(succeeded(
        run_shell(fmt::format("gcc -g -O1 -fno-asynchronous-unwind-tables {} app.c -o app && mkdir debug && "
                              "objcopy --only-keep-debug --compress-debug-sections app app.debug && {}",
                              flags, then),
                  {.directory = scratch.path()})));
  }

  [[nodiscard]] Outcome stacks(const std::string& command, Words flags = {}) const {
    flags.insert(flags.end(), {"-f", "folded", "--follow", "-c", command});
    return run_script(R"(t:syscalls:sys_enter_getppid /comm == "app"/ { @[dw_ustack] = count(); })", flags,
                      {.directory = scratch.path()});
  }

  static constexpr const char* kStripAndLink =
      "objcopy -S --add-gnu-debuglink=app.debug app && mv app.debug debug";
  static constexpr const char* kWholeStack = "^_start;.*;main;outer;hidden;getppid 1$";
  Scratch scratch;
};

TEST_F(DebugFiles, AreFoundByLinkAndChecksum) {
  build("-Wl,--build-id=none", kStripAndLink);
  EXPECT_TRUE(printed_match(stacks("./app", {"--debuginfo", "/nowhere:debug"}), kWholeStack));
  EXPECT_TRUE(printed_match(stacks("./app"), R"(\[app\];getppid 1$)"));
}

TEST_F(DebugFiles, AreFoundByBuildId) {
  build("-Wl,--build-id=0xabcdef01",
        "objcopy -S app && mkdir -p debug/.build-id/ab && mv app.debug debug/.build-id/ab/cdef01.debug");
  EXPECT_TRUE(printed_match(stacks("./app", {"--debuginfo", scratch.path("debug")}), kWholeStack));
}

TEST_F(DebugFiles, OfAnotherBuildAreIgnored) {
  build("", "mv app.debug debug && gcc -s -O0 app.c -o app");
  EXPECT_TRUE(printed_match(stacks("./app", {"--debuginfo", "debug"}), R"(\[app\];getppid 1$)"));
}

TEST_F(DebugFiles, AreNotNeededByAProgramWithItsOwnDebugFrame) {
  build("", "rm app.debug");
  EXPECT_TRUE(printed_match(stacks("./app"), kWholeStack));
}

TEST_F(DebugFiles, CompleteAPartlyStrippedProgram) {
  build("", "objcopy -S -K main app");
  EXPECT_TRUE(printed_match(stacks("./app"), kWholeStack));
  EXPECT_TRUE(printed_match(run_sonde({"-l", "uprobe:" + scratch.path("app") + ":hid*"}), ":hidden$"));
}

TEST_F(DebugFiles, AreFoundBesideAProgramThatWasDeleted) {
  build("", "objcopy -S app");
  // The key is named only at the end.
  EXPECT_TRUE(printed_match(
      run_script("uprobe:./app:hidden { @[usym(arg0)] = count(); }",
                 {"--follow", "-c", "sh -c './app linger; rm app'"}, {.directory = scratch.path()}),
      R"(^@\[outer\]: 1$)"));
}

TEST_F(DebugFiles, AreFoundInTheMountNamespaceOfARunningProcess) {
  REQUIRE("program:unshare");
  build("", "objcopy -S app");
  EXPECT_TRUE(printed_match(
      run_script(
          R"(t:syscalls:sys_enter_getppid /comm == "app"/ { print(dw_ustack(3)); })",
          {"--follow", "-c",
           "unshare -m sh -c 'mount -t tmpfs none debug && mv app app.debug debug && debug/app linger'"},
          {.directory = scratch.path()}),
      R"(getppid\+\d+\s+hidden\+\d+\s+outer\+\d+)"));
}

TEST_F(DebugFiles, NameAddressesInAScriptAndItsBundle) {
  build("", kStripAndLink);
  const std::string script =
      "uprobe:" + scratch.path("app") +
      R"(:hidden { printf("%s %s %s %s", func, usym(arg0), ustack(1), dw_ustack(3)); })";
  const std::string names = R"(\Ahidden outer\s+hidden\+0\s+hidden\+0\s+outer\+\d+\s+main\+\d+\s*\z)";
  const std::string debug = "--debuginfo=" + scratch.path("debug");
  EXPECT_TRUE(printed_match(run_script(script, {debug, "-c", scratch.path("app")}), names));
  ASSERT_TRUE(succeeded(run_script(script, {debug, "--aot", scratch.path("bundle")})));
  EXPECT_TRUE(printed_match(
      run({program("sonde-run"), "-q", scratch.path("bundle"), debug, "-c", scratch.path("app")}), names));
}

TEST_F(DebugFiles, LocateArgumentsAtASourceLine) {
  build("-O0", kStripAndLink);
  EXPECT_TRUE(printed(run_script("uprobe:" + scratch.path("app") + "@app.c:5 { print(args.n); }",
                                 {"--debuginfo", scratch.path("debug"), "-c", scratch.path("app")}),
                      "1"));
}

TEST(Stacks, DemangleCppAndRust) {
  REQUIRE("root");
  const std::string command = fixture("chain") + " mangled";
  EXPECT_TRUE(printed_match(stacks_of(command),
                            R"(;shop::Cart::add\(int\);shop::cart::add;shop::cart::total;leaf 1$)"));
  EXPECT_TRUE(printed_match(stacks_of(command, "ustack", "config = { cpp_demangle = false }"),
                            ";_ZN4shop4Cart3addEi;_RNv"));
}

TEST(Stacks, NameCompiledCodeFromAPerfMap) {
  REQUIRE("root");
  const Scratch scratch;
  for (const char* stack : {"ustack", "dw_ustack"}) {
    EXPECT_TRUE(
        printed_match(stacks_of(fmt::format("{} jit > {}", fixture("chain"), scratch.path("name")), stack),
                      ";main;compile_and_run;compiled;leaf 1$"));
    unlink(tidy(contents(scratch.path("name"))).c_str());
  }
}

TEST(Stacks, BelieveOnlyAPerfMapOfRootOrOfTheProcessUser) {
  REQUIRE("root");
  const auto is_named = [](const std::string& owner_and_user) {
    const Outcome traced =
        run_script("tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @[ustack] = count(); }",
                   {"-c", fixture("chain") + " jit " + owner_and_user});
    EXPECT_TRUE(printed_match(traced, "compile_and_run"));
    for (const Words& path : find_all(traced.out, R"((/tmp/perf-\d+\.map))")) unlink(path[0].c_str());
    return traced.out.contains("compiled+");
  };
  EXPECT_FALSE(is_named("54321"));
  EXPECT_TRUE(is_named("54321 54321"));
}

TEST(Stacks, FillAMapWithFiftyThousand) {
  REQUIRE("root");
  const Outcome map =
      run_script("tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @[ustack(19)] = count(); }",
                 {"-c", fixture("chain") + " many"}, {.timeout_s = 300});
  EXPECT_EQ(map.err, "");
  EXPECT_EQ(find_all(map.out, R"(@\[\s+leaf\+\d+(?:\s+descend\+\d+){17}\s+main\+\d+\s+\]: (1)\n)").size(),
            50'000U);
}

TEST(PortableStacks, NameProcessesThatAreNotSondesChildren) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string latecomer = scratch.write("latecomer", contents(fixture("chain")), 0755);
  Process earlier({"sh", "-c", "trap 'kill -0 $$; exit' TERM; echo ready; while :; do sleep 0.1; done"});
  ASSERT_TRUE(earlier.wait_for("ready"));
  const std::string script = fmt::format(
      R"(tracepoint:syscalls:sys_enter_getppid, tracepoint:syscalls:sys_enter_kill
         /pid == {} || comm == "latecomer"/ {{ @[comm, ustack(1)] = count(); }})",
      earlier.pid());
  const Outcome folded = trace_during({"-f", "folded", "-e", script}, [&] {
    run({latecomer});
    earlier.stop(SIGTERM);
  });
  EXPECT_TRUE(printed_match(folded, "^latecomer;leaf 1$"));
  EXPECT_TRUE(printed_match(folded, "^sh;kill 1$"));
}

TEST(PortableStacks, HaveTheCallerAtAFunctionsEntry) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  scratch.write("app.c", "void low(void) {} void mid(void) { low(); } int main(void) { mid(); return 0; }");
  for (const char* flags :
       {"-O0", unmet("x86_64").empty() ? "-O0 -fcf-protection=full" : "-O0 -mbranch-protection=standard",
        "-O2 -fno-inline -fno-ipa-pure-const -fno-ipa-modref "
        "-fno-optimize-sibling-calls -fno-omit-frame-pointer"}) {
    ASSERT_TRUE(
        succeeded(run_shell(fmt::format("gcc {} app.c -o app", flags), {.directory = scratch.path()})));
    for (const std::string other : {"", "uretprobe:./app:mid, uretprobe:./app:main {}"}) {
      EXPECT_TRUE(printed_match(run_script("uprobe:./app:lo* { print(ustack(3)); }" + other, {"-c", "./app"},
                                           {.directory = scratch.path()}),
                                R"(\A\s*low\+0\s+mid\+\d+\s+main\+\d+\s*\z)"))
          << flags;
    }
  }
}

TEST(PortableUnwinding, NeedsNoFramePointers) {
  REQUIRE("root");
  const Outcome folded =
      stacks_of(fmt::format("{0}; {0} signal; {0} thread", fixture("frameless")), "dw_ustack");
  EXPECT_TRUE(printed_match(folded, "^_start;.*;main;sort_two;.*;compare;inner;getppid 1$"));
  EXPECT_TRUE(printed_match(folded, "^_start;.*;main;(raise|gsignal);.*;on_signal;inner;getppid 1$"));
  EXPECT_TRUE(printed_match(folded, ";in_thread;inner;getppid 1$"));
}

TEST(Unwinding, StartsAtTheFirstInstructionOfAFunction) {
  REQUIRE("root");
  const std::string program = fixture("frameless");
  EXPECT_TRUE(printed_match(
      run_script("uprobe:" + program + ":inner /pid == cpid/ { print(dw_ustack(2)); }", {"-c", program}),
      R"(\A\s*inner\+0\s+compare\+\d+\s*\z)"));
}

TEST(PortableUnwinding, PassesTheReturnAddressesThatUretprobesReplace) {
  REQUIRE("root");
  const Outcome folded =
      run_script(fmt::format("uretprobe:{0}:compare, uretprobe:{0}:sort_two, uretprobe:{0}:main {{}}"
                             "uprobe:{0}:inner /pid == cpid/ {{ @[dw_ustack] = count(); }}",
                             fixture("frameless")),
                 {"-f", "folded", "-c", fixture("frameless")});
  EXPECT_TRUE(printed_match(folded, "^_start;.*;main;sort_two;.*;compare;inner 1$"));
}

TEST(Unwinding, NamesTheCompilerOfABuild) {
  REQUIRE("root program:gcc");
  const Outcome folded =
      run_script(R"(tracepoint:syscalls:sys_enter_openat /comm == "cc1"/ { @[dw_ustack] = count(); })",
                 {"-f", "folded", "--follow", "-c",
                  "gcc -c -o /dev/null " + source_path("tests/runtime/fixtures/chain.c")});
  EXPECT_GT(weight_of(folded, R"(^_start;.*;main;toplev::main\(int, char\*\*\);)"), 20) << folded;
}

TEST(PortableProfiles, CpuprofileFindsTheBusyFunctionThroughTheVdso) {
  REQUIRE("root x86_64");
  const Outcome folded = profile_with("cpuprofile.bt", {"-c", fixture("frameless") + " spin"});
  const int64_t busy = weight_of(folded, "^frameless;_start;.*;main;spin");
  EXPECT_GT(busy, 0) << folded;
  // Under emulation the dynamic loader alone can take a third of the samples.
  EXPECT_GE(busy * 10, weight_of(folded, R"(^frameless;(?!\[ld-linux))") * 7) << folded;
}

TEST(PortableProfiles, OffcpuChargesASleepToItsCaller) {
  REQUIRE("root");
  const Outcome folded = profile_with("offcpu.bt", {"-c", fixture("frameless") + " nap"});
  EXPECT_GE(weight_of(folded, "^frameless;_start;.*;main;nap;usleep;.*nanosleep.*schedule"), 190'000)
      << folded;
}

// Debian's server, which is stripped and has no frame pointers, under its benchmark.
struct Redis : testing::Test {
  void SetUp() override {
    REQUIRE("root program:redis-server program:redis-benchmark");
    const std::string socket = scratch.path("socket");
    server =
        std::make_unique<Process>(Words{"redis-server", "--port", "0", "--unixsocket", socket, "--save", ""},
                                  Launch{.directory = scratch.path()});
    ASSERT_TRUE(server->wait_for("ready to accept"));
    load = std::make_unique<Process>(
        Words{"redis-benchmark", "-s", socket, "-q", "-l", "-t", "set,get,lpush,lpop"});
    pid = std::to_string(server->pid());
  }

  Scratch scratch;
  std::unique_ptr<Process> server;
  std::unique_ptr<Process> load;
  std::string pid;
};

TEST_F(Redis, NineStacksInTenReachMain) {
  const Outcome folded = profile_with("cpuprofile.bt", {"-p", pid, "--for", "3s"});
  const int64_t all = weight_of(folded, "^redis-server;");
  ASSERT_GT(all, 0) << folded;
  EXPECT_GE(weight_of(folded, "^redis-server;.*;main;aeMain") * 10, all * 9) << folded;
}

TEST_F(Redis, WriteLatencyHasQuantilesEachSecond) {
  const Outcome seconds = run_script("span:syscall:write { @ns = quantiles(duration); }",
                                     {"--follow", "-p", pid, "--every", "1s", "--for", "3500ms"});
  EXPECT_TRUE(succeeded(seconds));
  EXPECT_GE(find_all(seconds.out, R"((p99\.9))").size(), 3U) << seconds;
}

}  // namespace
}  // namespace sonde::test
