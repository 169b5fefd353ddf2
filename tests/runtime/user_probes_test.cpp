// uprobe and usdt, beyond cases/probes.cases.

#include <algorithm>

#include "harness/harness.h"

namespace sonde::test {
namespace {

// In the script, {} is the binary.
Outcome trace_calls(const std::string& script, const std::string& binary = fixture("calls"),
                    Words flags = {}) {
  flags.insert(flags.end(), {"-c", binary});
  return run_script(replace_all(script, "{}", binary), flags);
}

void shell_in(const Scratch& scratch, const std::string& command) {
  ASSERT_TRUE(succeeded(run_shell(command, {.directory = scratch.path()})));
}

TEST(UserProbes, ArgumentsFollowTheCallingConvention) {
  REQUIRE("root");
  EXPECT_TRUE(printed(trace_calls(R"(
      u:{}:floats /pid == cpid/ { print((args.a, args.b)); }
      u:{}:many /pid == cpid/ { print((args.f, args.g, args.large.values[3], args.h)); }
      u:{}:structs /pid == cpid/ { print((args.pair.b, args.last)); }
      u:{}:objects /pid == cpid/ { print((args.owner.id, args.last)); })"),
                      "(1, 6)\n(6, -7, 11, 12)\n(2, 5)\n(77, 88)"));
}

TEST(UserProbes, CppNamesMatchWithAndWithoutParameters) {
  REQUIRE("root");
  EXPECT_TRUE(printed(trace_calls(R"(u:{}:cpp:"shape::area" /pid == cpid/ { print(func); })"),
                      "shape::area(int)\nshape::area(int, int)"));
  EXPECT_TRUE(
      printed(trace_calls(R"x(ur:{}:cpp:"shape::area(int, int)" /pid == cpid/ { print(retval); })x"), "20"));
}

TEST(UserProbes, AWildcardInAListMayMatchNothing) {
  REQUIRE("root");
  EXPECT_TRUE(printed(trace_calls("u:{}:many, u:{}:absent_* /pid == cpid/ { print(arg0); }"), "1"));
  EXPECT_TRUE(refused(trace_calls("u:{}:many { } u:{}:absent_* { }"), "absent_"));
}

TEST(UserProbes, AnIfuncOfAnyBinaryIsFollowed) {
  REQUIRE("root");
  EXPECT_TRUE(printed(trace_calls("u:{}:pick /pid == cpid/ { print((func, arg0)); }"), "(pick, 40)"));
}

TEST(UserProbes, UsdtReadsGlobalsAndHighBytes) {
  REQUIRE("root");
  EXPECT_TRUE(
      printed(trace_calls("usdt:{}:globals /pid == cpid/ { print((arg0, arg1, arg2)); }", fixture("markers")),
              "(30, 40, 18)"));
}

TEST(UserProbes, AnOffsetMustStartAnInstruction) {
  REQUIRE("root");
  const Words flags{"-c", fixture("target") + " asm"};
  const std::string probe = "uprobe:" + fixture("target") + ":stepped";
  EXPECT_TRUE(printed(run_script(probe + "+3 /pid == cpid/ { print(reg(\"ax\")); }", flags), "100"));
  EXPECT_TRUE(refused(run_script(probe + "+4 { }", flags), "offsets 3 and 7"));
}

TEST(UserProbes, ArgumentsAreFoundAtALineInsideTheFunction) {
  REQUIRE("root");
  const std::string source = contents(source_path("tests/runtime/fixtures/calls.cpp"));
  const auto line =
      std::count(source.begin(), source.begin() + static_cast<ptrdiff_t>(source.find("return a + b + c")),
                 '\n') +
      1;
  EXPECT_TRUE(printed(trace_calls(fmt::format(
                          "u:{{}}@calls.cpp:{} /pid == cpid/ {{ print((args.a, args.g, args.h)); }}", line)),
                      "(1, -7, 12)"));
}

TEST(UserProbes, AnArgumentThatSomeUsdtProbesLackIsZeroThere) {
  REQUIRE("root");
  EXPECT_TRUE(printed(run_script("usdt:" + fixture("target") + ":fixture:e* /pid == cpid/ { print(arg7); }",
                                 {"-c", fixture("target") + " usdt"}),
                      "0\n8"));
}

TEST(UserProbes, ALineWithoutCodeNamesTheNext) {
  EXPECT_TRUE(refused(trace_calls("u:{}@calls.cpp:1 { }", fixture("calls"), {"--check"}),
                      "next line with one is \\d+"));
}

TEST(UserProbes, SeparateDebugFilesGiveSymbolsAndArguments) {
  REQUIRE("root program:objcopy");
  const Scratch scratch;
  const std::string script = "u:{}:many /pid == cpid/ { print(args.h); }";
  shell_in(
      scratch,
      fmt::format(
          "objcopy --only-keep-debug {0} linked.debug && objcopy -S --add-gnu-debuglink=linked.debug {0} app",
          fixture("calls")));
  EXPECT_TRUE(printed(trace_calls(script, scratch.path("app")), "12"));

  shell_in(scratch, "mkdir elsewhere && mv linked.debug elsewhere");
  EXPECT_TRUE(refused(trace_calls(script, scratch.path("app")), "no function 'many'"));
  EXPECT_TRUE(printed(trace_calls(script, scratch.path("app"), {"--debuginfo", "/nowhere:elsewhere"}), "12"));

  shell_in(scratch, fmt::format("objcopy --only-keep-debug {} linked.debug", fixture("target")));
  EXPECT_TRUE(refused(trace_calls("u:{}:square { }", scratch.path("app")), "no function 'square'"));
}

TEST(UserProbes, ALibraryIsProbedInsideAZipArchive) {
  REQUIRE("root program:python3 program:gcc");
  const Scratch scratch;
  // The member starts on a page, where the program maps it and calls its one function.
  scratch.write("run.py", R"(import ctypes, mmap, sys
with open(sys.argv[1], "rb") as file:
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    base = libc.mmap(None, 8192, mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE, file.fileno(), 4096)
ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(base + 4096)(21)
)");
  scratch.write("pack.py", R"(import zipfile
member = zipfile.ZipInfo("lib/twice.so")
member.extra = bytes(4096 - 30 - len(member.filename))
with zipfile.ZipFile("app.apk", "w") as archive:
    archive.writestr(member, open("twice.so", "rb").read())
)");
  shell_in(scratch,
           "echo 'int twice(int n) { return 2 * n; }' | gcc -xc -shared -nostdlib -o twice.so - && python3 "
           "pack.py");
  EXPECT_TRUE(printed(
      run_script(fmt::format(R"(uprobe:"{}!/lib/twice.so":twice /pid == cpid/ {{ print(arg0); }})",
                             scratch.path("app.apk")),
                 {"-c", fmt::format("python3 {} {}", scratch.path("run.py"), scratch.path("app.apk"))}),
      "21"));
}

TEST(PortableUserProbes, WildcardsWorkWithAndWithoutMultiLinks) {
  REQUIRE("root");
  const std::string script = "u:{}:_ZN5shape* /pid == cpid/ { @[func] = sum(arg0); }";
  const std::string sums = "@[shape::area(int)]: 3\n@[shape::area(int, int)]: 4";
  EXPECT_TRUE(printed(trace_calls(script), sums));
  EXPECT_TRUE(printed(trace_calls(script, fixture("calls"), {"--no-feature", "uprobe_multi"}), sums));
}

TEST(PortableUserProbes, AProcessInOtherNamespacesIsTracedByItsOwnPaths) {
  REQUIRE("root program:unshare");
  const Scratch scratch;
  Process contained(
      {"unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
       fmt::format(
           "mount -t tmpfs none {0} && cp {1} {0}/app && ln -s {0}/app {0}/link && exec {0}/app serve",
           scratch.path(), fixture("calls"))});
  ASSERT_TRUE(contained.wait_for("ready"));
  const std::string pid =
      std::to_string(number_in(run({"pgrep", "-P", std::to_string(contained.pid())}).out, "(\\d+)"));
  for (const std::string& binary : {scratch.path("link"), std::string("*")}) {
    const std::string script = fmt::format(
        "uprobe:{}:quiet /!@seen/ {{ @seen = 1; print((arg0, pid)); exit(); }} end {{ clear(@seen); }}",
        binary);
    EXPECT_TRUE(printed(run_script(script, {"-p", pid}), fmt::format("(7, {})", pid)));
  }
}

TEST(UserProbes, AProcessIsTracedAfterItsFileWasReplaced) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string app = scratch.write("app", contents(fixture("calls")), 0755);
  Process server({app, "serve"});
  ASSERT_TRUE(server.wait_for("ready"));
  shell_in(scratch, "rm app && cp /bin/true app");
  EXPECT_TRUE(printed_match(
      run_script("uprobe:" + app + ":quiet { print(args.n); exit(); }", {"-p", std::to_string(server.pid())}),
      "^7$"));
}

TEST(PortableUserProbes, SondeRunsInsideNamespaces) {
  REQUIRE("root program:unshare");
  EXPECT_TRUE(printed(
      run({"unshare", "--mount", "--pid", "--fork", "--mount-proc", "sonde", "-q", "-c", fixture("calls"),
           "-e",
           fmt::format("uprobe:{}:many /pid == cpid/ {{ print((pid < 10, arg5)); }}", fixture("calls"))}),
      "(true, 6)"));
}

TEST(UserProbes, ListingShowsArguments) {
  const std::string calls = fixture("calls");
  EXPECT_TRUE(printed(run_sonde({"-lv", "u:" + calls + ":cpp:shape::*"}),
                      replace_all("uprobe:{}:cpp:\"shape::area(int)\"\n    int side\n"
                                  "uprobe:{}:cpp:\"shape::area(int, int)\"\n    int width\n    int height",
                                  "{}", calls)));
  EXPECT_TRUE(printed(run_sonde({"-l", "usdt:" + fixture("markers") + ":*"}),
                      "usdt:" + fixture("markers") + ":markers:globals"));
}

}  // namespace
}  // namespace sonde::test
