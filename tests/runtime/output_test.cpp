// Tables, quantiles, terminals and profiles, read by the programs that people read them with.

#include "harness/harness.h"

namespace sonde::test {
namespace {

std::string on_record(const std::string& body) {
  return fmt::format("uprobe:{}:record /pid == cpid/ {{ {} }}", fixture("measured"), body);
}

Outcome trace_records(const std::string& body, Words flags = {}) {
  flags.insert(flags.end(), {"-c", fixture("measured") + " 1000"});
  return run_script(on_record(body), flags);
}

TEST(PortableOutput, ARecordOfAggregationsIsATable) {
  REQUIRE("root");
  const std::string body = "@[(parity=str(arg0))] = (total=sum(arg1), calls=count(), least=min(arg1));";
  EXPECT_TRUE(printed(trace_records(body),
                      "@:\n"
                      "parity   total  calls  least\n"
                      "odd     250000    500      1\n"
                      "even    250500    500      2"));
  EXPECT_TRUE(printed(trace_records("@[arg1 % 2] = (calls=count(), most=max(arg1));", {"-f", "json"}),
                      R"({"type": "table", "data": {"@": {"0": {"calls": 500, "most": 1000}, )"
                      R"("1": {"calls": 500, "most": 999}}}})"));
}

TEST(PortableOutput, QuantilesAreWithinOnePercent) {
  REQUIRE("root");
  const Outcome traced = trace_records("@q = quantiles(((int64)arg1 - 600) * 1000003);");
  ASSERT_TRUE(printed_match(traced, R"(\.count = 1000, \.min = -599001797, .* \.max = 400001200 \})"));
  for (const auto& [name, exact] :
       {std::pair("p50", -100e6), {"p90", 300e6}, {"p99", 390e6}, {"p99.9", 399e6}}) {
    const auto found = static_cast<double>(number_in(traced.out, fmt::format(R"(\.{} = (-?\d+))", name)));
    EXPECT_NEAR(found, exact, std::abs(exact) / 100) << name;
  }
}

TEST(Output, FunclatTimesEachCall) {
  REQUIRE("root");
  const Outcome traced = run_sonde(
      {"-c", fixture("measured") + " 100", source_path("tools/funclat.bt"), fixture("measured"), "*er"});
  EXPECT_TRUE(printed_match(traced, R"(^@ns\[inner\]: \{ \.count = 75, \.min = [1-9])"));
  EXPECT_TRUE(printed_match(traced, R"(^@ns\[outer\]: \{ \.count = 1,)"));
  EXPECT_EQ(traced.err, "Attached 2 probes\n");
}

// A tmux server of the test's own, with one window.
class Terminal : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("root program:tmux"); }
  void TearDown() override { tmux({"kill-server"}); }

  Outcome tmux(Words arguments) {
    arguments.insert(arguments.begin(), {"tmux", "-u", "-f", "/dev/null", "-S", scratch_.path("tmux")});
    return run(arguments);
  }
  void start(const std::string& script, const std::string& flags, const std::string& environment = "") {
    const std::string command = fmt::format("{} {} -q {} {}; echo status $?; sleep 600", environment,
                                            program("sonde"), flags, scratch_.write("script.bt", script));
    ASSERT_TRUE(succeeded(tmux({"new-session", "-d", "-x", "70", "-y", "12", "bash",
                                scratch_.write("run", "trap : INT\n" + command)})));
  }
  testing::AssertionResult shows(const std::string& pattern) {
    if (eventually([&] { return has_match(screen = tmux({"capture-pane", "-p"}).out, pattern); })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the screen is:\n" << screen;
  }

  std::string screen;

 private:
  Scratch scratch_;
};

TEST_F(Terminal, TracedControlsAreEscapedAndTheScriptsOwnAreNot) {
  start(fmt::format(R"(uprobe:{}:say /pid == cpid/ {{
                         printf("\033[1mbo%c[4mld%s <%s>\n", 27, "\033[0m", str(arg0)); @[str(arg0)] = 1; }})",
                    fixture("measured")),
        fmt::format("-c '{} 0'", fixture("measured")), R"(TEXT=$'\e[2J\r\xc2\x9b\xc3\xa9')");
  EXPECT_TRUE(shows(R"(\Abold <(\\x1b\[2J\\x0d\\xc2\\x9bé)>\n+@\[\1\]: 1\nstatus 0)"));
}

TEST_F(Terminal, TopRedrawsInPlaceSortedAndFitted) {
  start(
      on_record(
          R"(@[arg1, "a name that is far too long for a narrow terminal"] = (most=max(arg1), least=min(arg1));)"),
      fmt::format("--every 200ms --top -c '{} 30 forever'", fixture("measured")));
  ASSERT_TRUE(shows(R"(\A\d\d:\d\d:\d\d .*\n\n@ \(8 of 30 rows\)\nkey0 +key1 +most +least\n)"
                    R"(30 .*terminal +30 +30\n29 .*\n(.*\n){5}23 .*\n\z)"));
  const std::string first_time = screen.substr(0, 8);
  const std::string history = tmux({"display-message", "-p", "#{history_size}"}).out;
  EXPECT_TRUE(shows("\\A(?!" + first_time + R"()\d.*\n\n@ \(8 of 30 rows\))"));
  EXPECT_EQ(tmux({"display-message", "-p", "#{history_size}"}).out, history);

  ASSERT_TRUE(succeeded(tmux({"resize-window", "-x", "30", "-y", "7"})));
  EXPECT_TRUE(shows(
      R"(\A.*\n\n@ \(3 of 30 rows\)\nkey0 .* least\n30    a name th\.\.    30     30\n29.*\n28.*\n\z)"));
  tmux({"send-keys", "C-c"});
  EXPECT_TRUE(shows("status 0"));
}

TEST_F(Terminal, TopGivesDurationsTheirUnits) {
  start(R"(interval:50ms { @t = (n=max(1500), wait_us=max(1500), s=stats(7), worst_ns=min(412));
                          @h_ms = hist(3); })",
        "--every 200ms --top");
  EXPECT_TRUE(shows(R"(\n1500 +1\.5 ms +\d +7 +\d+ +412 ns\n)"));
  EXPECT_TRUE(shows(R"(\n\[2\.0 ms, 4\.0 ms\) +\d \|@)"));
}

TEST_F(Terminal, TopKnowsTheUnitOfASpan) {
  start(fmt::format("span:uprobe:{}:record {{ @[1] = stats(duration); }}", fixture("measured")),
        fmt::format("--every 200ms --top -c '{} 30 forever'", fixture("measured")));
  EXPECT_TRUE(shows(R"(count +average +total\n1 +\d+ +[\d.]+ [num]s +[\d.]+ [num]s\n)"));
}

TEST(Profiles, FoldedStacksAreAllThatIsOnStandardOutput) {
  REQUIRE("root");
  const Outcome traced =
      trace_records(R"(@[str(arg0), dw_ustack(3)] = count(); @n = count(); if (arg1 == 1) { print("hi"); })",
                    {"-f", "folded"});
  EXPECT_TRUE(
      printed(traced, "even;main;outer;record 250\neven;outer;inner;record 250\nodd;outer;inner;record 500"));
  EXPECT_EQ(tidy(traced.err), "hi\n@n: 1000");
}

TEST(Profiles, PprofReadsTheTotalsOfEachColumn) {
  REQUIRE("root program:go");
  const Scratch scratch;
  const std::string file = scratch.path("profile.pb.gz");
  ASSERT_TRUE(succeeded(
      trace_records("@[dw_ustack] = (calls=count(), total=sum(arg1));", {"-f", "pprof", "-o", file})));
  const Launch launch{.env = {"HOME=" + scratch.path()}};
  const Outcome calls = run({"go", "tool", "pprof", "-top", file}, launch);
  EXPECT_TRUE(printed_match(calls, "100% of 1000 total"));
  EXPECT_TRUE(printed_match(calls, R"(^ +1000 +100% +100% +1000 +100% +record$)"));
  EXPECT_TRUE(printed_match(calls, R"( 750 75.00% +inner$)"));
  EXPECT_TRUE(printed_match(run({"go", "tool", "pprof", "-top", "-sample_index=@.total", file}, launch),
                            "of 500500 total"));
}

TEST(Profiles, HaveUnitsBuildIdsAndNoFramesOfTheTracer) {
  REQUIRE("root program:go");
  const Scratch scratch;
  const auto raw = [&](const std::string& script, const std::string& command) {
    EXPECT_TRUE(
        succeeded(run_script(script, {"-f", "pprof", "-o", scratch.path("p"), "--follow", "-c", command})));
    return run({"go", "tool", "pprof", "-raw", scratch.path("p")}, {.env = {"HOME=" + scratch.path()}});
  };
  const Outcome waits =
      raw("span:offcpu { @[dw_ustack, kstack] = (wait=sum(duration), scaled=sum(duration / 7), "
          "idle_us=max(1)); }",
          "sleep 0.05");
  EXPECT_TRUE(printed_match(waits, R"(^@.wait/nanoseconds\S* @.scaled/ @.idle_us/microseconds$)"));
  const std::string id =
      find_all(run({"readelf", "-n", "/usr/bin/sleep"}).out, R"(Build ID: (\w+))").at(0).at(0);
  EXPECT_TRUE(printed_match(waits, R"(^1: \S+ /usr/bin/sleep )" + id));
  EXPECT_TRUE(printed_match(waits, R"( \[sleep\+0x[0-9a-f]+\] )"));
  EXPECT_TRUE(printed_match(waits, " __schedule "));
  EXPECT_FALSE(has_match(waits.out, "bpf_prog_|bpf_trace_run|sonde::")) << waits;
  EXPECT_TRUE(printed_match(raw("profile:hz:500 { @[ustack] = count(); }", "sleep 0"),
                            "^PeriodType: cpu nanoseconds\nPeriod: 2000000$"));
}

// Uses the graph as a person would, and writes down what it sees.
constexpr const char* kGraphUser =
    R"html(<iframe id="graph" src="graph.svg" width="1200" height="400"></iframe>
<script>
graph.onload = () => {
  const page = graph.contentDocument;
  const frame = (name) => [...page.querySelectorAll(".frame")].find((node) => node.textContent.startsWith(name));
  const width = (name) => Math.round(frame(name).querySelector("rect").getBoundingClientRect().width);
  const seen = [width("inner"), width("<b>&")];
  frame("inner").dispatchEvent(new MouseEvent("click"));
  seen.push(width("inner"), width("few"));
  page.getElementById("reset").dispatchEvent(new MouseEvent("click"));
  seen.push(width("inner"));
  const search = page.getElementById("search");
  search.value = "^(inner|few)";
  search.dispatchEvent(new Event("input"));
  seen.push(page.querySelectorAll(".match").length, page.getElementById("matched").textContent);
  const root = () => Math.round(frame("all").querySelector("rect").getBoundingClientRect().bottom);
  seen.push(root());
  page.getElementById("invert").dispatchEvent(new MouseEvent("click"));
  seen.push(root(), width("record"), frame("inner").querySelector("title").textContent);
  document.body.textContent = seen.join("|");
};
</script>)html";

TEST(Profiles, AFlameGraphZoomsAndSearchesInABrowser) {
  REQUIRE("root program:chromium-headless-shell");
  const Scratch scratch;
  ASSERT_TRUE(succeeded(trace_records(R"(@[arg1 % 4 == 0 ? "few" : "<b>&\"]]>\xff", dw_ustack] = count();)",
                                      {"-f", "flamegraph", "-o", scratch.path("graph.svg")})));
  const Outcome page =
      run({"chromium-headless-shell", "--no-sandbox", "--allow-file-access-from-files",
           "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + scratch.path("browser"),
           "--dump-dom", "file://" + scratch.write("user.html", kGraphUser)});
  EXPECT_TRUE(printed_match(
      page,
      R"(<body>885\|885\|1180\|0\|885\|2\|Matched: 100.00%\|369\|100\|1180\|inner \(750 events, 75.00%\))"));
}

}  // namespace
}  // namespace sonde::test
