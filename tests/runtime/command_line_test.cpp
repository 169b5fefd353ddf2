#include <sys/syscall.h>

#include "events.h"

namespace sonde::test {
namespace {

Outcome run_as_nobody(const Words& arguments) {
  const Scratch scratch;
  // Its own copy, because the build may lie where others cannot go.
  Words command{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                scratch.write("sonde", contents(program("sonde")), 0755)};
  run({"chmod", "755", scratch.path()});
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command);
}

TEST(CommandLine, HelpVersionAndMisuseHaveTheirStatuses) {
  EXPECT_TRUE(printed_match(run_sonde({"--help"}), "^USAGE:"));
  EXPECT_TRUE(printed_match(run_sonde({"-V"}), R"(^sonde v\d+\.\d+\.\d+$)"));
  for (const Words& words :
       {Words{}, {"--unsfe"}, {"-q"}, {"no-such-file.bt"}, {"-p", "4194303", "-e", "begin {}"}}) {
    const Outcome outcome = run_sonde(words);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_NE(outcome.err, "");
  }
}

TEST(CommandLine, ScriptsComeFromFilesStandardInputAndShebangs) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string script = "#!/usr/bin/env sonde\nbegin { print(($1, getopt(\"n\", 0))); }\n";
  const std::string path = scratch.write("script.bt", script, 0755);
  EXPECT_TRUE(printed(run_sonde({path, "1"}), "(1, 0)"));
  EXPECT_TRUE(printed(run_sonde({"-", "2"}, {.input = script}), "(2, 0)"));
  const Outcome direct = run({path, "3", "--", "--n=4"});
  EXPECT_TRUE(printed(direct, "(3, 4)"));
  EXPECT_EQ(direct.err, "Attached 1 probe\n");
  EXPECT_TRUE(refused(run({path, "--", "--m=4"}), "no option --m"));
  EXPECT_TRUE(refused(run({path, "--", "--help"}), "--n=0"));
}

TEST(CommandLine, TheChildGetsItsWordsAndACleanSlate) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string child = scratch.write("child", "#!/bin/sh\nprintf '[%s]' \"$@\"\n", 0755);
  EXPECT_TRUE(
      printed(run_script(R"(begin { printf("first "); })", {"-B", "none", "-c", child + R"( 'a b' "" c\ d)"}),
              "first [a b][][c d]"));
  const std::string state = "sh -c 'grep -E ^Sig[BI] /proc/self/status; ls /proc/self/fd; ulimit -n'";
  EXPECT_TRUE(printed(run_script("interval:s:100 {}", {"-c", state}), run(shell_words(state)).out));
  EXPECT_TRUE(refused(run_script("end {}", {"-c", "no-such-program"}), "no such program in PATH"));
  EXPECT_TRUE(
      refused(run_script("end {}", {"-c", scratch.write("orphan", "#!/no/such/shell\n", 0755)}), "#! line"));
}

TEST(PortableCommandLine, TheChildsFirstSystemCallIsExecve) {
  REQUIRE("root");
  const Outcome traced = run_script(
      "t:raw_syscalls:sys_enter, t:raw_syscalls:sys_exit /pid == cpid/ { print((probe, args.id)); exit(); }",
      {"-c", "true"});
  EXPECT_TRUE(printed(traced, fmt::format("(tracepoint:raw_syscalls:sys_enter, {})", SYS_execve)));
}

TEST(CommandLine, OutputGoesToTheFileAndMessagesDoNot) {
  REQUIRE("root");
  const Scratch scratch;
  for (const char* buffering : {"none", "line", "full"}) {
    const Outcome traced =
        run_sonde({"-B", buffering, "-o", scratch.path("out"), "-e", "begin { print(1); @x = 2; }"});
    EXPECT_TRUE(printed(traced, ""));
    EXPECT_EQ(tidy(contents(scratch.path("out"))), "1\n@x: 2");
  }
}

TEST(CommandLine, DryRunAndForEndByThemselves) {
  REQUIRE("root");
  const std::string script = "begin { print(1); } interval:s:1000 {} end { print(2); }";
  EXPECT_TRUE(printed(run_script(script, {"--dry-run"}), ""));
  EXPECT_TRUE(printed(run_script(script, {"--for", "20ms"}), "1\n2"));
}

TEST(CommandLine, CodegenWritesItsFilesForAProbeThatIsNotThere) {
  const Scratch scratch;
  ASSERT_TRUE(printed(
      run_script("kprobe:f { @x = 1; }",
                 {"--mode", "codegen", "--emit-llvm", scratch.path("ir"), "--emit-elf", scratch.path("elf")}),
      ""));
  EXPECT_TRUE(contents(scratch.path("ir.original.ll")).contains("@AT_x"));
  EXPECT_TRUE(contents(scratch.path("ir.optimized.ll")).contains("@AT_x"));
  EXPECT_TRUE(contents(scratch.path("elf")).starts_with("\177ELF"));
}

TEST(CommandLine, DebugShowsEachStage) {
  REQUIRE("root");
  const Outcome traced = run_script("begin { @x = 1; }", {"-d", "all"});
  EXPECT_TRUE(printed_match(traced, R"((?s)^AST$.*^MIR$.*before optimization.*after optimization.*@x: 1)"));
  EXPECT_TRUE(has_match(traced.err, R"(processed \d+ insns)"));
}

TEST(CommandLine, CheckNeedsNoRootButTracingSaysWhatItNeeds) {
  REQUIRE("root program:setpriv");
  EXPECT_TRUE(printed(run_as_nobody({"--check", "-e", "begin { print(curtask.pid); }"}), ""));
  const Outcome wrong = run_as_nobody({"--check", "-f", "json", "-e", "begin { prnt(1); }"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_TRUE(has_match(wrong.out, R"(^\{.*"line": 1.*\}\n$)")) << wrong;
  EXPECT_TRUE(refused(run_as_nobody({"-e", "begin {}"}), "CAP_BPF"));
}

TEST(CommandLine, TestsPassOrFailByReturnErrorAndExit) {
  REQUIRE("root");
  const Outcome mixed = run_script(
      R"(begin { print("skipped"); } test:good { print("hidden"); } test:returns { print("shown"); return 1; }
                                      test:errs { errorf("no"); } test:exits { exit(2); } test:last {})",
      {"--test"});
  EXPECT_EQ(mixed.status, 1);
  EXPECT_EQ(find_all(mixed.out, R"(OK \] (\w+))"), (std::vector<Words>{{"good"}, {"last"}})) << mixed;
  EXPECT_TRUE(mixed.out.contains("shown") && !mixed.out.contains("hidden") && !mixed.out.contains("skipped"));
  EXPECT_TRUE(printed_match(run_script("test:good {}", {"--test"}), "PASSED"));
  EXPECT_TRUE(printed_match(run_script("bench:one { @ = count(); }", {"--bench"}), R"(^one +\d+ +\d+000$)"));
}

TEST(CommandLine, ListsFormatsAndDescribes) {
  REQUIRE("root");
  EXPECT_TRUE(printed(run_sonde({"-l", "-e", "t:syscalls:sys_e*_pwrite64 {}"}),
                      "tracepoint:syscalls:sys_enter_pwrite64\ntracepoint:syscalls:sys_exit_pwrite64"));
  EXPECT_TRUE(printed_match(run_sonde({"-lv", "t:syscalls:sys_enter_pwrite64"}), "^ +loff_t pos$"));
  EXPECT_TRUE(printed_match(run_sonde({"--fmt", "-e", "begin{@x=1}"}), "@x = 1"));
  EXPECT_TRUE(printed_match(run_sonde({"--info"}), "version: v"));
  EXPECT_TRUE(printed_match(run_script("begin {}", {"--mode", "compiler-bench"}), R"(^codegen +\d+ us$)"));
}

void expect_refusal_on_line_four(const std::string& script, const std::string& reason,
                                 const Launch& launch = {}) {
  const Outcome traced = run_script(script, {}, launch);
  EXPECT_TRUE(refused(traced, R"(stdin:4:.*the kernel refuses.*)" + reason + R"(.*\[verifier-refusal\])"));
  EXPECT_FALSE(traced.err.contains("processed"));
  EXPECT_TRUE(refused(run_script(script, {"-v"}, launch), R"(processed \d+ insns)"));
}

TEST(Verifier, ARefusalIsADiagnosticOnItsLine) {
  REQUIRE("root program:clang-19");
  const Scratch scratch;
  scratch.write("wild.bpf.c", "long wild(long address) { return *(volatile long *)address; }\n");
  expect_refusal_on_line_four("import \"wild.bpf.c\";\nbegin {\n  print(1);\n  print(wild(nsecs));\n}",
                              "invalid mem access", {.directory = scratch.path()});
}

TEST(GuestVerifier, ARefusalIsADiagnosticOnItsLine) {
  REQUIRE("kprobes");
  expect_refusal_on_line_four("fentry:vfs_read\n{\n  print(1);\n  print(path(args.file.f_path));\n}",
                              "not allowed");
}

TEST(PortableFollow, SeesDescendantsAndNothingElse) {
  REQUIRE("root");
  const std::string script =
      "t:syscalls:sys_enter_pwrite64 { @calls = count(); }" + events_uprobe() + " { @probes = count(); }";
  Process stranger(shell_words(events("-n 100000 -p 1000")));
  const std::string tree = fmt::format("sh -c '{0}; ({0}; {0}) & wait'", events("-t 2 -n 5"));
  EXPECT_TRUE(printed(run_script(script, {"--follow", "-c", tree}), "@calls: 30\n@probes: 30"));
}

TEST(Follow, FindsTheDescendantsThatARunningProcessHasAlready) {
  REQUIRE("root");
  const Scratch scratch;
  Process tree({"sh", "-c",
                fmt::format("(echo ready; until [ -e go ]; do sleep 0.02; done; {0}) & wait; {0}; true",
                            events("-n 5"))},
               {.directory = scratch.path()});
  ASSERT_TRUE(tree.wait_for("ready"));
  Process tracer({program("sonde"), "--follow", "-p", std::to_string(tree.pid()), "-e",
                  "t:syscalls:sys_enter_pwrite64 { @ = count(); }"});
  ASSERT_TRUE(tracer.wait_until_attached());
  scratch.write("go", "");
  EXPECT_TRUE(printed(tracer.finish(), "@: 10"));
}

TEST(Follow, CountsTheOpensOfMakeAsStraceDoes) {
  REQUIRE("root program:strace program:make program:gcc");
  const Scratch scratch;
  scratch.write("a.c", "#include <stdio.h>\nint a;\n");
  scratch.write("Makefile", "all: one two\none two:\n\tgcc -pipe -c a.c -o /dev/null\n");
  const Launch there{.directory = scratch.path()};
  ASSERT_TRUE(
      succeeded(run({"strace", "-f", "-e", "trace=openat", "-o", "log", "make", "-s", "-j2"}, there)));
  const size_t opens = find_all(contents(scratch.path("log")), R"((openat)\()").size();
  EXPECT_GT(opens, 100);
  EXPECT_TRUE(printed(
      run_script("t:syscalls:sys_enter_openat { @ = count(); }", {"--follow", "-c", "make -s -j2"}, there),
      fmt::format("@: {}", opens)));
}

TEST(PortableProcess, OnlyThatOfDashPIsTraced) {
  REQUIRE("root");
  const Scratch scratch;
  Process stranger(shell_words(events("-n 100000 -p 1000")));
  Process target({"sh", "-c", "until [ -e go ]; do sleep 0.02; done; exec " + events("-t 3 -n 4")},
                 {.directory = scratch.path()});
  Process tracer(
      {program("sonde"), "-p", std::to_string(target.pid()), "-e",
       "t:syscalls:sys_enter_pwrite64 { @calls = count(); }" + events_uprobe() + " { @probes = count(); }"});
  ASSERT_TRUE(tracer.wait_until_attached()) << tracer.so_far();
  scratch.write("go", "");
  EXPECT_TRUE(printed(tracer.finish(), "@calls: 12\n@probes: 12"));
}

std::string repeated(std::string_view text, size_t count) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += text;
  return all;
}

TEST(ScriptFiles, GiveOneAnswerHoweverTheyWereSaved) {
  REQUIRE("root");
  const std::string plain = "// é\nbegin\n{\n  /* two\n lines */ print(42);\n}\n// the end";
  std::string utf16 = "\xff\xfe";
  for (const char c : replace_all(plain, "é", "e")) utf16 += {c, '\0'};
  for (const std::string& bytes : {plain, replace_all(plain, "\n", "\r\n"), "\xef\xbb\xbf" + plain, utf16}) {
    EXPECT_TRUE(printed(run_sonde({"-"}, {.input = bytes}), "42"));
  }
}

TEST(ScriptFiles, BeyondTheLimitsAreRefusedCleanly) {
  std::string doubling = "macro m0() { 42 }";
  for (int i = 0; i < 40; ++i) doubling += fmt::format("macro m{0}() {{ m{1}() | m{1}() }}\n", i + 1, i);
  for (const std::string& script :
       {"begin { $x = " + repeated("(", 100'000) + "1" + repeated(")", 100'000) + "; }",
        "begin { " + repeated("if (nsecs == 1) { } else ", 100'000) + "{ } }",
        "begin { $x = 1; $x = " + repeated("~ ", 100'000) + "$x; }",
        std::string("macro again(v) { again(v) } begin { $x = again(1); }"),
        doubling + "begin { $x = m40(); }",
        std::string("begin { $x = 0; unroll(1000000000) { $x = $x | 1; } }"),
        "begin { $x = 0; " + repeated("unroll(100) { ", 5) + "$x = $x | 1; } } } } } }",
        "begin { $x = 0;" + repeated("$x = $x | 42;\n", 1'000'000) + "}"}) {
    EXPECT_TRUE(refused(run_sonde({"--check", "-"}, {.input = script}), "ERROR")) << script.substr(0, 60);
  }
}

TEST(CommandLine, NoOutputReplacesAnInput) {
  REQUIRE("root");
  const Scratch scratch;
  const Launch there{.directory = scratch.path()};
  scratch.write("a.bt", R"(import "part.bt"; import "types.h"; begin { print(m()); })");
  scratch.write("part.bt", "macro m() { 1 }");
  scratch.write("types.h", "struct s { int a; };");
  ASSERT_TRUE(succeeded(
      run_shell(fmt::format("ln a.bt hard; ln -s a.bt ir.optimized.ll; sonde --aot bundle a.bt; cp {} app",
                            fixture("target")),
                there)));
  const std::string before = run_shell("cksum *", there).out;
  for (const char* command :
       {"sonde -o a.bt a.bt", "sonde --aot hard a.bt", "sonde --emit-elf ./a.bt a.bt",
        "sonde --emit-llvm ir a.bt", "sonde -o a.bt - < hard", "sonde --fmt -o a.bt a.bt",
        "sonde -l -o part.bt a.bt", "sonde -o part.bt a.bt", "sonde --aot types.h a.bt",
        "sonde --check -f json -o part.bt a.bt", "sonde-run -o bundle bundle",
        "sonde -o app -c true -e 'uprobe:./app:main { }'"}) {
    EXPECT_TRUE(refused(run_shell(command, there), "would overwrite")) << command;
  }
  EXPECT_TRUE(refused(run_shell("sonde --control a.bt a.bt", there), "is not a socket"));
  EXPECT_EQ(run_shell("cksum *", there).out, before);
}

TEST(CommandLine, ABundleIsWrittenWholeOrNotAtAll) {
  REQUIRE("root");
  const Scratch scratch;
  const Launch there{.directory = scratch.path()};
  scratch.write("kept", "old", 0600);
  for (const char* name : {"kept", "fresh"}) {
    EXPECT_TRUE(
        refused(run_shell(fmt::format("ulimit -f 1; sonde --aot {} -e 'begin {{ print(1); }}'", name), there),
                "File too large"));
  }
  EXPECT_TRUE(printed(run_shell("ls -A; cat kept", there), "kept\nold"));
  EXPECT_TRUE(printed(
      run_shell(
          "ln -s kept link; sonde --aot link -e 'begin { print(1); }'; sonde-run -q kept; stat -c %a kept",
          there),
      "1\n600"));
}

}  // namespace
}  // namespace sonde::test
