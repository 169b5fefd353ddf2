// dw_ustack as a value that the kernel makes: from tables, or from a copy until they are in.

#include "harness/folded.h"
#include "harness/harness.h"

namespace sonde::test {
namespace {

const std::string kEvent = "t:syscalls:sys_enter_getppid /comm == \"awkward\"/ ";
const std::string kWhole = "^_start;.*;main;";

Outcome trace_awkward(const std::string& script, const std::string& arguments, Words flags = {}) {
  flags.insert(flags.end(), {"--follow", "-c", fixture("awkward") + " " + arguments});
  return run_script(script, flags);
}

Outcome folded(const std::string& arguments, const std::string& stack = "dw_ustack") {
  return trace_awkward(kEvent + "{ @[" + stack + "] = count(); }", arguments, {"-f", "folded"});
}

// sonde has no reason to load the program's tables before a stack has passed through it.
Outcome trace_stranger(const std::string& script, const std::string& arguments, Words flags = {}) {
  flags.insert(flags.end(),
               {"--follow", "-c", fmt::format("sh -c '{} {}; true'", fixture("awkward"), arguments)});
  return run_script(script, flags);
}

TEST(PortableUnwinding, PassesAwkwardFramesWithTablesAndWithCopies) {
  REQUIRE("root");
  for (const auto& [kind, frames] : {std::pair{"roomy", "roomy;inner"},
                                     {"deep 100", "(descend;){100}inner"},
                                     {"realigned", "realigned;inner"},
                                     {"odd", "odd"}}) {
    for (const auto how : {trace_awkward, trace_stranger}) {
      const Outcome traced = how(kEvent + "{ @[dw_ustack] = count(); }", kind, {"-f", "folded"});
      EXPECT_TRUE(printed_match(traced, kWhole + frames + ";getppid 1$"));
      EXPECT_EQ(traced.err, "");
    }
  }
  EXPECT_TRUE(printed_match(folded("signal"), kWhole + "signal_on_own_stack;.*;on_signal;inner;getppid 1$"));
}

TEST(PortableUnwinding, MarksAndCountsWhatIsCut) {
  REQUIRE("root");
  for (const auto how : {trace_awkward, trace_stranger}) {
    const Outcome lost = how(kEvent + "{ @[dw_ustack] = count(); }", "lost", {"-f", "folded"});
    EXPECT_TRUE(printed(lost, "[truncated];lost;inner;getppid 1"));
    EXPECT_TRUE(has_match(lost.err, "Cut 1 stack short")) << lost;
    const Outcome deep = how(kEvent + "{ print(dw_ustack); }", "deep 300", {});
    EXPECT_TRUE(printed_match(deep, R"(inner\+\d+\n( +descend\+\d+\n){100,251} +\[truncated\]\s*\z)"));
    EXPECT_TRUE(has_match(deep.err, "Cut 1 stack short")) << deep;
  }
  EXPECT_TRUE(
      printed_match(folded("deep 300", "dw_ustack(400)"), kWhole + "(descend;){300}inner;getppid 1$"));
  EXPECT_TRUE(printed_match(trace_awkward(kEvent + "{ print(dw_ustack); }", "lost", {"-f", "json"}),
                            R"("cause": "stack_cut")"));
}

TEST(PortableUnwinding, PassesTheCodeThatStartsAThread) {
  REQUIRE("root");
  const std::string script =
      "t:syscalls:sys_enter_clone*, t:syscalls:sys_exit_clone* /comm == \"frameless\"/ { @[dw_ustack] = "
      "count(); }";
  for (const std::string& command :
       {fixture("frameless") + " thread", "sh -c '" + fixture("frameless") + " thread; true'"}) {
    const Outcome traced = run_script(script, {"-f", "folded", "--follow", "-c", command});
    EXPECT_EQ(weight_of(traced, kWhole + "pthread_create;"), 2) << traced;
    EXPECT_EQ(traced.err, "");
  }
}

TEST(Unwinding, ALimitThatTheScriptAsksForCutsNothing) {
  REQUIRE("root");
  const Outcome traced = folded("deep 300", "dw_ustack(3)");
  EXPECT_TRUE(printed(traced, "descend;inner;getppid 1"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableUnwinding, GivesAKeyThatProbesCanCompareAndLoopOver) {
  REQUIRE("root");
  const Outcome traced = trace_awkward(kEvent + R"({
      $stack = dw_ustack;
      if (!has_key(@seen, $stack)) { @new = count(); }
      @seen[$stack]++;
      @repeats = sum($stack == @last);
      @last = $stack;
      for ($i : 0..2) { for ($kv : @seen) { @matches = sum($kv.0 == dw_ustack); } }
    }
    end {
      for ($kv : @seen) { @by_count[$kv.1] = len($kv.0); }
      print(len(@seen));
      _ = delete(@seen, @last);
      print(len(@seen));
      clear(@seen); clear(@last);
    })",
                                       "turns 9");
  EXPECT_TRUE(printed(traced, "2\n1\n@by_count[3]: 7\n@by_count[6]: 7\n@matches: 18\n@new: 2\n@repeats: 3"));
  EXPECT_EQ(traced.err, "");
}

TEST(PortableUnwinding, CopiesAndWalksOfOneStackAreOneRow) {
  REQUIRE("root");
  // The stack of a burst of that depth is too long for the head of its key.
  for (const std::string arguments : {"burst 40 10000 80", "turns 40 10000"}) {
    const Outcome traced =
        trace_stranger(kEvent + "{ @n++; @latest[dw_ustack] = @n; } end { clear(@n); }", arguments);
    EXPECT_EQ(find_all(traced.out, R"(\]: (\d+))").size(), arguments.starts_with("burst") ? 1U : 2U)
        << traced;
    EXPECT_TRUE(printed_match(traced, R"(_start\+\d+\s+\]: 40$)"));
  }
}

TEST(Unwinding, SaysWhenAScriptHasComparedCopies) {
  REQUIRE("root");
  const Outcome traced =
      trace_awkward(kEvent + "{ @same = sum(dw_ustack == @last); @last = dw_ustack; }", "odd 3");
  EXPECT_TRUE(has_match(traced.err, "Unwound 6 stacks only after the probe had run")) << traced;
}

TEST(PortableUnwinding, EndFindsCopiesOfOneStackToBeOneKey) {
  REQUIRE("root");
  const Outcome traced =
      trace_awkward(kEvent + R"({ @n[dw_ustack] = count(); @q[dw_ustack] = quantiles(7); @last = dw_ustack; }
      end { for ($kv : @n) { print(($kv.1, $kv.0 == @last, len($kv.0), len(@q))); } clear(@n); clear(@last); })",
                    "odd 5");
  EXPECT_TRUE(printed_match(traced, R"((?s)\A\(5, true, 6, 1\)\n.*odd\+.*count\W+5\b.*p50\W+7\b)"));
  EXPECT_EQ(traced.err, "");
}

TEST(Unwinding, LosesNoDeepStackAtAHighRate) {
  REQUIRE("root");
  const Outcome traced = folded("burst 300000");
  EXPECT_EQ(weight_of(traced, kWhole + "(descend;){30}inner;getppid "), 300000) << traced;
  EXPECT_EQ(traced.err, "");
}

TEST(PortableUnwinding, TellsALibraryFromTheOneWhosePlaceItTook) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  scratch.write(
      "plugin.c",
      "void call(void (*back)(void)) { volatile char room[ROOM]; room[0] = 1; back(); room[0] = 2; }");
  ASSERT_TRUE(succeeded(run_shell("for n in 200 900; do gcc -O2 -shared -DROOM=$n plugin.c -o $n.so; done",
                                  {.directory = scratch.path()})));
  const Outcome traced = folded(fmt::format("plugins {0}/200.so {0}/900.so {0}/200.so", scratch.path()));
  EXPECT_EQ(weight_of(traced, kWhole + "call_plugins;call;inner;getppid "), 3) << traced;
}

TEST(Unwinding, TellsAProgramFromTheOneThatItWasWrittenOver) {
  REQUIRE("root program:gcc");
  const Scratch scratch;
  scratch.write("app.c", R"(#include <unistd.h>
    __attribute__((noipa)) void work(void) { volatile char room[ROOM]; room[0] = getppid(); }
    int main(void) { usleep(200000); work(); usleep(200000); work(); return 0; })");
  scratch.write("both", "for n in 200 900; do cat $n > awkward; chmod +x awkward; ./awkward; done");
  ASSERT_TRUE(succeeded(
      run_shell("for n in 200 900; do gcc -O2 -DROOM=$n app.c -o $n; done", {.directory = scratch.path()})));
  const Outcome traced = run_script(kEvent + "{ print(dw_ustack); }", {"--follow", "-c", "sh both"},
                                    {.directory = scratch.path()});
  EXPECT_EQ(find_all(traced.out, R"((work\+\d+\s+main\+))").size(), 4U) << traced;
}

TEST(PortableUnwinding, WorksInABundle) {
  REQUIRE("root");
  const Scratch scratch;
  const std::string script = kEvent + "{ @[dw_ustack] = count(); } end { print(len(@)); }";
  ASSERT_TRUE(succeeded(run_script(script, {"--aot", scratch.path("bundle")})));
  const Outcome traced = run({program("sonde-run"), "-q", "-f", "folded", scratch.path("bundle"), "--follow",
                              "-c", fixture("awkward") + " turns 9"});
  EXPECT_EQ(weight_of(traced, kWhole + "right;inner;getppid "), 6) << traced;
  EXPECT_EQ(tidy(traced.err), "2");
}

TEST(GuestUnwinding, AnIteratorHasTheStacksOfEachTask) {
  Process waiting({fixture("awkward"), "wait"});
  ASSERT_TRUE(waiting.wait_for("ready"));
  const std::string script = fmt::format(
      "iter:task /ctx.task.tgid == {}/ {{ @[dw_ustack, kstack] = count(); @first[ustack(1)] = count(); }}",
      waiting.pid());
  Outcome traced;
  EXPECT_TRUE(eventually([&] {
    traced = run_script(script, {"-f", "folded"});
    return has_match(traced.out, "(?m)^@;.*;wait_here;pause;.*sys_p(ause|poll).* 1$");
  })) << traced;
  EXPECT_TRUE(printed_match(traced, "^@;_start;.*;main;.*futex.* 1$"));
  EXPECT_TRUE(printed_match(traced, "^@first;pause 1$"));
}

}  // namespace
}  // namespace sonde::test
