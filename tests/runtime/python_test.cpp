// Python's frames in dw_ustack and pystack.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "harness/folded.h"
#include "harness/harness.h"

namespace sonde::test {
namespace {

const std::string kDebians = "/usr/bin/python3";
const std::string kPythonEvent = "t:syscalls:sys_enter_getppid ";

// Another version is $SONDE_PYTHONS/VERSION/bin/python3. Empty if it is not there.
std::string python_of(const std::string& version) {
  const char* const folder = std::getenv("SONDE_PYTHONS");
  const std::string path = version == "debian"
                               ? kDebians
                               : fmt::format("{}/{}/bin/python3", folder != nullptr ? folder : "", version);
  return access(path.c_str(), X_OK) == 0 ? path : "";
}

std::string scenes(const std::string& python, const std::string& names) {
  return fmt::format("{} {} {}", python, source_path("tests/runtime/fixtures/scenes.py"), names);
}

Outcome python_stacks(const std::string& command, const std::string& stack,
                      const std::string& event = kPythonEvent) {
  return run_script(event + "{ @[" + stack + "] = count(); }", {"-f", "folded", "--follow", "-c", command});
}

struct Python : testing::TestWithParam<std::string> {
  void SetUp() override {
    REQUIRE("root");
    if (python.empty()) GTEST_SKIP() << "Python " << GetParam() << " is not in $SONDE_PYTHONS";
  }

  std::string python = python_of(GetParam());
};

TEST_P(Python, HasFunctionsFilesAndLines) {
  const Outcome traced =
      python_stacks(scenes(python, "method generator asyncio unicode forked threads"), "pystack");
  const bool names_classes = !GetParam().starts_with("3.9") && !GetParam().starts_with("3.10");
  const std::string top = "^<module>@scenes.py:77;";
  const std::string leaf = ";leaf@scenes.py:11 ";
  EXPECT_EQ(weight_of(traced, top + "<lambda>@scenes.py:70;" + (names_classes ? "Handler." : "") +
                                  "serve@scenes.py:16" + leaf),
            1)
      << traced;
  EXPECT_EQ(weight_of(traced, top + "generator@scenes.py:29;produce@scenes.py:25" + leaf), 1) << traced;
  EXPECT_EQ(weight_of(traced, top + ".*_run@events.py:\\d+;request@scenes.py:38;fetch@scenes.py:34" + leaf),
            1)
      << traced;
  EXPECT_EQ(weight_of(traced, top + "größe_大小@scenes.py:50" + leaf), 1) << traced;
  EXPECT_EQ(weight_of(traced, top + "forked@scenes.py:59" + leaf), 1) << traced;
  const std::string thread = "^[^;]*_bootstrap@threading.py:.*run@threading.py:\\d+";
  EXPECT_EQ(weight_of(traced, thread + leaf), 20) << traced;
  EXPECT_EQ(weight_of(traced, thread + ";generator@scenes.py:29;produce@scenes.py:25" + leaf), 20) << traced;
  EXPECT_EQ(traced.err, "");
}

TEST_P(Python, IsInterleavedWithNativeFrames) {
  const Outcome traced = python_stacks(scenes(python, "through_c"), "dw_ustack");
  EXPECT_TRUE(printed_match(
      traced,
      "^[^;]*;__libc_start_main;.*;<module>@scenes.py:77;through_c@scenes.py:21;.*ffi_call.*;qsort_r;.*"
      "<lambda>@scenes.py:20;leaf@scenes.py:11;.*getppid 1$"));
  EXPECT_FALSE(traced.out.contains("EvalFrameDefault")) << traced;
}

TEST_P(Python, TellsCodeThatComesAndGoesApart) {
  const Outcome traced = python_stacks(scenes(python, "made_at_run_time"), "pystack(2)");
  EXPECT_EQ(find_all(traced.out, R"((?m)^(made_\d+)@<string>:1;leaf@scenes.py:11 1$)").size(), 300U)
      << traced;
}

INSTANTIATE_TEST_SUITE_P(Versions, Python,
                         testing::Values("debian", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14",
                                         "3.14t", "3.15"),
                         [](const testing::TestParamInfo<std::string>& version) {
                           std::string name = version.param;
                           std::ranges::replace(name, '.', '_');
                           return name;
                         });

TEST(PortablePython, IsReadInAContainerAndInABundle) {
  REQUIRE("root program:unshare");
  const Scratch scratch;
  ASSERT_TRUE(succeeded(run_script(kPythonEvent + "/comm == \"python3\"/ { print(pystack(2)); }",
                                   {"--aot", scratch.path("bundle")})));
  const std::string command =
      fmt::format("unshare -mpf sh -c 'mount -t tmpfs none {0} && cp {1} {0} && {2}'", scratch.path(),
                  kDebians, scenes(scratch.path("python3"), "method"));
  EXPECT_TRUE(
      printed_match(run({program("sonde-run"), "-q", scratch.path("bundle"), "--follow", "-c", command}),
                    R"(\A\s*leaf@scenes.py:11\s+Handler.serve@scenes.py:16\s*\z)"));
}

TEST(PortablePython, IsSeenFromMalloc) {
  REQUIRE("root");
  EXPECT_TRUE(
      printed(python_stacks(scenes(kDebians, "malloc"), "pystack", "uprobe:libc:malloc /arg0 == 1234568/ "),
              "<module>@scenes.py:77;<lambda>@scenes.py:74 1"));
}

TEST(PythonStacks, AreMarkedWhereTheyAreTooDeep) {
  REQUIRE("root");
  for (const char* stack : {"pystack", "dw_ustack"}) {
    const Outcome traced = python_stacks(scenes(kDebians, "deep"), stack);
    EXPECT_TRUE(printed_match(traced, R"(^\[truncated\](;descend@scenes.py:54){240,};leaf@)"));
    EXPECT_TRUE(has_match(traced.err, "Cut 1 stack short")) << traced;
  }
}

TEST(PythonStacks, AreFoundInASharedLibraryAndThroughCopies) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  // Only a copy can be unwound through this main(), whose frame is found from rbx.
  scratch.write("host.S", R"(.globl main; .type main, @function
    main: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; mov %rsp, %rbx
      .cfi_def_cfa_register rbx; call Py_BytesMain@plt; pop %rbx; .cfi_def_cfa rsp, 8; ret; .cfi_endproc; .size main, . - main)");
  ASSERT_TRUE(succeeded(
      run_shell("gcc host.S -z noexecstack -l:libpython3.11.so.1.0 -o host", {.directory = scratch.path()})));
  EXPECT_TRUE(printed_match(
      python_stacks(scenes("env PYTHONHOME=/usr " + scratch.path("host"), "through_c"), "dw_ustack"),
      "^_start;.*;main;.*;<module>@scenes.py:77;through_c@scenes.py:21;.*;qsort_r;.*<lambda>@"
      "scenes.py:20;leaf@scenes.py:11;.*getppid 1$"));
}

TEST(PythonStacks, OfAnUnknownVersionAreNativeAndWarnedOfOnce) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  scratch.write("future.c", R"(#include <unistd.h>
    const unsigned long Py_Version = 0x036300f0;
    void PyEval_EvalFrameEx(void) { getppid(); getppid(); }
    int main(void) { PyEval_EvalFrameEx(); return 0; })");
  ASSERT_TRUE(succeeded(run_shell("gcc future.c -o python3.99", {.directory = scratch.path()})));
  const Outcome traced = python_stacks(scratch.path("python3.99"), "dw_ustack");
  EXPECT_EQ(weight_of(traced, ";main;PyEval_EvalFrameEx;getppid "), 2) << traced;
  EXPECT_EQ(find_all(traced.err, "(only the native frames of Python 3.99)").size(), 1U) << traced;
}

TEST(PythonStacks, AreEmptyOutsidePython) {
  REQUIRE("root");
  EXPECT_TRUE(printed(
      run_script(kPythonEvent + "/pid == cpid/ { print(len(pystack)); }", {"-c", fixture("frameless")}),
      "0"));
}

TEST(PythonStacks, NameThePlantedFunctionsOfARunningService) {
  REQUIRE("root");
  const std::string service = source_path("tests/runtime/fixtures/service.py");
  Process server({kDebians, service});
  ASSERT_TRUE(server.wait_for("is ready"));
  const Process load({kDebians, service, std::to_string(number_in(server.so_far().out, R"(port (\d+))"))});
  const Words target = {"-p", std::to_string(server.pid()), "--for", "3s"};
  const std::string callers =
      R"(;BaseHTTPRequestHandler.handle@server.py:\d+;.*;Handler.do_GET@service.py:28;checkout@service.py:)";

  const Outcome busy = profile_with("cpuprofile.bt", target);
  ASSERT_GT(weight_of(busy, "."), 20) << busy;
  EXPECT_GE(weight_of(busy, callers + "23;price@service.py:1[1-4]") * 10, weight_of(busy, ".") * 9) << busy;

  const Outcome waiting = profile_with("offcpu.bt", target);
  ASSERT_GT(weight_of(waiting, "nanosleep"), 0) << waiting;
  EXPECT_GE(weight_of(waiting, callers + "22;ask_warehouse@service.py:18;.*nanosleep") * 10,
            weight_of(waiting, "nanosleep") * 9)
      << waiting;
}

}  // namespace
}  // namespace sonde::test
