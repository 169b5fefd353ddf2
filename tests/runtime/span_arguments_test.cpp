// What a span reads through its arguments: memory as it was at the entry, or as it is at the return.

#include "harness/harness.h"

namespace sonde::test {
namespace {

// Runs it as a script and as a bundle, which must agree.
Outcome trace_fleeting(std::string script, const std::string& mode) {
  script = replace_all(script, "{fleeting}", fixture("fleeting"));
  const std::string command = fixture("fleeting") + " " + mode;
  const Scratch scratch;
  EXPECT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  Outcome direct = run_script(script, {"-c", command});
  EXPECT_TRUE(
      printed(run({program("sonde-run"), "-q", "-c", command, scratch.path("bundle")}), tidy(direct.out)));
  return direct;
}

TEST(PortableSpanArguments, AnExecShowsThePathAndWordsThatItWasGiven) {
  REQUIRE("root");
  const Outcome traced = trace_fleeting(R"(span:syscall:execve /pid == cpid && comm == "true"/ {
      $path = args.filename;
      print((str($path), str(arg0), str(args.filename + 5), buf(args.filename, 4), str(args.argv[1]), retval));
      join(args.argv, ",");
      for ($i : 0..3) { print(str(args.argv[$i])); }
    })",
                                        "exec");
  EXPECT_TRUE(printed(
      traced, "(/bin/true, /bin/true, true, /bin, one, 0)\ntrue,one,two words\ntrue\none\ntwo words"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableSpanArguments, AnExecUnderAWildcardDoesToo) {
  REQUIRE("root");
  EXPECT_TRUE(printed(
      trace_fleeting(R"(span:syscall:e* /pid == cpid && comm == "true"/ { print(str(arg0)); })", "exec"),
      "/bin/true"));
}

TEST(PortableSpanArguments, APageThatIsMissingAtTheEntryIsReadAtTheReturnUnlessItIsAnotherProgramsByThen) {
  REQUIRE("root");
  const Outcome opened = trace_fleeting(
      R"(span:syscall:openat /pid == cpid && str(args.filename) == "/no/such/file"/ { print(retval); })",
      "open-untouched");
  EXPECT_TRUE(printed(opened, "-2"));
  EXPECT_EQ(opened.err, "");
  const Outcome replaced = trace_fleeting(
      R"(span:syscall:execve /pid == cpid && comm == "true"/ { printf("[%s]\n", str(args.filename)); })",
      "exec-untouched");
  EXPECT_TRUE(printed(replaced, "[]"));
  EXPECT_TRUE(has_match(replaced.err, "1 read of memory failed")) << replaced;
}

TEST(PortableSpanArguments, ABufferThatTheCallFillsIsReadAtTheReturn) {
  REQUIRE("root");
  const Outcome traced = trace_fleeting(R"(
      span:syscall:read /pid == cpid && args.fd == 77/ {
        print((buf(args.buf, retval), str(arg1), str(at_entry(args.buf))));
      }
      span:syscall:readv /pid == cpid/ { print(buf(args.vec.iov_base, args.vec.iov_len)); })",
                                        "pipe");
  EXPECT_TRUE(printed(traced, "(fresh, fresh, stale)\nest"));
}

TEST(PortableSpanArguments, AFunctionsConstPointersAreReadAtItsEntry) {
  REQUIRE("root");
  const Outcome traced = trace_fleeting(R"(
      span:uprobe:{fleeting}:consume {
        print((str(args.text), args.order.id, args.order.urgent, args.order.name, str(args.reply)));
        print((str(arg0), str(at_entry(arg0)), *at_entry(arg1), str(at_entry(args.reply))));
      }
      span:uprobe:{fleeting}:descend { print(str(args.text)); })",
                                        "calls");
  EXPECT_TRUE(printed(traced, "(before, 7, 1, tea, filled)\n(xxxxxx, before, 7, empty)\nc\nbc\nabc"));
  EXPECT_EQ(traced.err, "");
}

TEST(GuestSpanArguments, KernelFunctionsKeepWhatTheyWereGiven) {
  const auto trace = [](const std::string& script, const std::string& mode) {
    return run_script(script, {"-c", fixture("fleeting") + " " + mode});
  };
  EXPECT_TRUE(printed_match(
      trace("span:fentry:do_sys_openat2 /pid == cpid/ { print(str(args.filename)); }", "open-untouched"),
      "^/no/such/file$"));
  EXPECT_TRUE(printed(
      trace("span:kprobe:vfs_read /pid == cpid && arg2 == 5/ { print((str(at_entry(arg1)), str(arg1))); }",
            "pipe"),
      "(stale, fresh)"));
}

}  // namespace
}  // namespace sonde::test
