// --fmt, --help NAME, completion and sonde-run -l.

#include <sys/stat.h>

#include "harness/harness.h"

namespace sonde::test {
namespace {

constexpr std::string_view kUntidy = "begin{print(1)}";
constexpr std::string_view kTidy = "begin\n{\n  print(1)\n}\n";

TEST(Formatting, ChecksAndRewritesSeveralFiles) {
  const Scratch directory;
  const std::string untidy = directory.write("untidy.bt", kUntidy, 0755);
  const std::string windows =
      directory.write("windows.bt", "\xef\xbb\xbf" + replace_all(std::string(kTidy), "\n", "\r\n"));
  const std::string broken = directory.write("broken.bt", "begin {");

  const Outcome checked = run_sonde({"--fmt", "--check", windows, untidy});
  EXPECT_EQ(checked.status, 1);
  EXPECT_EQ(checked.out, untidy + "\n");
  EXPECT_EQ(contents(untidy), kUntidy);

  EXPECT_TRUE(refused(run_sonde({"--fmt", "-i", broken, untidy, windows}), "broken.bt:1"));
  EXPECT_EQ(contents(broken), "begin {");
  EXPECT_EQ(contents(untidy), kTidy);
  EXPECT_TRUE(contents(windows).contains('\r'));
  struct stat status{};
  EXPECT_TRUE(stat(untidy.c_str(), &status) == 0 && (status.st_mode & S_IXUSR) != 0);
  EXPECT_TRUE(printed(run_sonde({"--check", "--fmt", windows, untidy}), ""));

  EXPECT_TRUE(refused(run_sonde({"--fmt", "-i", "-e", "begin { }"}), "needs files"));
  EXPECT_TRUE(refused(run_sonde({"-i", untidy}), "goes with --fmt"));
}

TEST(Formatting, LeavesTheToolsAndTheManualAsTheyAre) {
  Words command{"--fmt", "--check"};
  for (const std::string& tool : glob_paths(source_path("tools/*.bt"))) command.push_back(tool);
  EXPECT_TRUE(printed(run_sonde(command), ""));

  size_t scripts = 0;
  for (const std::string& page : glob_paths(source_path("docs/*.md"))) {
    for (const Words& block : find_all(contents(page), R"((?ms)^```\w*\n(.*?)^```$)")) {
      const Outcome formatted = run_sonde({"--fmt", "-"}, {.input = block[0]});
      if (formatted.status != 0) continue;  // a fragment, or no script at all
      ++scripts;
      EXPECT_EQ(formatted.out, block[0]) << page;
    }
  }
  EXPECT_GE(scripts, 5);
}

TEST(Help, ExplainsBuiltinsAndProbeTypes) {
  EXPECT_TRUE(
      printed_match(run_sonde({"--help", "str"}), R"(^str\(address\[, length\]\) -> string\n +The text)"));
  EXPECT_TRUE(printed_match(run_sonde({"--help", "system"}),
                            R"((?s)one word of\s+data, never code. It needs\s+--unsafe)"));
  EXPECT_TRUE(printed_match(run_sonde({"-h", "kr"}), "^kretprobe\n.*return of a kernel function"));
  for (const char* topic : {"arg3", "argN", "sizeof", "hist()", "span:syscall", "builtins", "probes"})
    EXPECT_TRUE(printed_match(run_sonde({"--help", topic}), R"(^    \w)")) << topic;
  EXPECT_TRUE(refused(run_sonde({"--help", "histt"}), "did you mean 'hist'"));
  EXPECT_TRUE(printed_match(run_sonde({"script.bt", "--help"}), "^USAGE:"));
}

TEST(Completion, OffersProbes) {
  REQUIRE("root");
  // Bash passes what follows the last colon as the word, or all that follows an open quote.
  const auto offered = [](const std::string& line, const std::string& word) {
    return run({"bash", "-c", R"(. "$0"; COMP_LINE=$1; _sonde sonde "$2" ''; echo "${COMPREPLY[*]}")",
                source_path("packaging/completion.bash"), line, word});
  };
  EXPECT_TRUE(printed(offered("sonde -l trace", "trace"), "tracepoint:"));
  EXPECT_TRUE(printed(offered("sonde -lv t:raw_sys", "raw_sys"), "raw_syscalls:"));
  EXPECT_TRUE(printed(offered("sonde -l tracepoint:raw_syscalls:sys_e", "sys_e"), "sys_enter sys_exit"));
  EXPECT_TRUE(printed(offered("sonde -e 'begin { } u:libc:getppi", "begin { } u:libc:getppi"),
                      "begin { } u:libc:getppid"));
  EXPECT_TRUE(
      printed(offered("sonde -e 'span:syscall:getppi", "span:syscall:getppi"), "span:syscall:getppid"));
  EXPECT_TRUE(printed(offered("sonde -e 'begin { trace", "begin { trace"), ""));
}

TEST(BundleContents, AListingSaysWhatOneHolds) {
  const Scratch directory;
  const std::string script = R"(
      begin { printf("%d %d\n", $1, getopt("depth", 3, "how \033[1mdeep")); system("true"); }
      span:uprobe:libc:getppid { @calls[pid] = count(); })";
  ASSERT_TRUE(succeeded(run_script(script, {"--unsafe", "--aot", directory.path("bundle")})));
  EXPECT_TRUE(printed_match(
      run({"sonde-run", "-l", directory.path("bundle")}),
      R"(\Aformat: 2\narchitecture: \w+\nneeds --unsafe: yes\nprobes:\n +begin\n)"
      R"( +span:uprobe:libc:getppid\nmaps:\n +@calls\[...\]\nparameters:\n +\$1: a number\n)"
      R"(options:\n +--depth=3: how \\x1b\[1mdeep\nbinaries:\n +/.*libc.so.6 \(build \w+\)\n\z)"));
  EXPECT_TRUE(printed_match(run({"sonde-run", "-lv", source_path("tests/runtime/bundles/version-1.sonde")}),
                            "^format: 1$"));
}

}  // namespace
}  // namespace sonde::test
