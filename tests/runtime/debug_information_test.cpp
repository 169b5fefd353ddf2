// Source lines and inlined frames in stacks, and the places where symbols and DWARF are found.

#include <algorithm>
#include <random>

#include "harness/workshop.h"

namespace sonde::test {
namespace {

constexpr const char* kShowLines = "config = { show_debug_info = true } ";
constexpr const char* kReadArguments = "uprobe:./app:serve { print(args.order.count); }";

std::string at_getppid(std::string_view body) {
  return fmt::format("tracepoint:syscalls:sys_enter_getppid /pid == cpid/ {{ {} }}", body);
}

class StackWorkshop : public Workshop {
 protected:
  using Workshop::Workshop;

  // The printed stack on one line, without offsets.
  [[nodiscard]] std::string frames(const std::string& script, const Words& flags = {}) const {
    const Outcome traced = trace(script, flags);
    EXPECT_TRUE(succeeded(traced));
    std::string all;
    for (const auto& parts : find_all(traced.out, R"((?m)^ {8}([^+\n]*)(?:\+\d+)?(.*)$)"))
      all += (all.empty() ? "" : " < ") + parts[0] + parts[1];
    return all;
  }

  // Changes bytes of the sections of ./whole that match, and saves the result as ./app.
  void damage(const std::string& sections, unsigned seed, size_t one_in) const {
    std::string bytes = contents(scratch.path("whole"));
    const auto found = find_all(shell("readelf -SW whole").out,
                                fmt::format(R"( (?:{}) +PROGBITS +\w+ (\w+) (\w+))", sections));
    ASSERT_FALSE(found.empty());
    std::mt19937 random(seed);
    for (const auto& section : found) {
      const size_t offset = std::stoul(section[0], nullptr, 16);
      const size_t size = std::stoul(section[1], nullptr, 16);
      for (size_t i = 0; i <= size / one_in; ++i)
        bytes[offset + (random() % size)] = static_cast<char>(random());
    }
    scratch.write("app", bytes, 0755);
  }

  void expect_result_or_error(const std::string& script, const Words& flags = {}) const {
    const Outcome traced = trace(script, flags);
    EXPECT_TRUE(traced.status == 0 ? succeeded(traced) : refused(traced, "ERROR")) << script;
  }
};

class DebugInformation : public StackWorkshop {
 protected:
  DebugInformation() : StackWorkshop("inlining.c") {}

  void SetUp() override {
    REQUIRE("root program:gcc program:objcopy");
    ASSERT_TRUE(succeeded(shell("cp " + fixture("inlining") + " app")));
  }

  void build(const std::string& flags, const std::string& compiler = "gcc") const {
    ASSERT_TRUE(succeeded(
        shell(fmt::format("{0} -O2 -g {1} -c $SOURCE -o app.o && {0} {1} app.o -o app", compiler, flags))));
  }

  [[nodiscard]] std::string whole_stack() const {
    return fmt::format("[inlined] ask@{} < [inlined] check@{} < serve@{} < [inlined] route@{} < main@{}",
                       place("asks"), place("calls ask"), place("calls check"), place("calls serve"),
                       place("calls route"));
  }

  void expect_all_found(const Words& flags = {}) const {
    EXPECT_EQ(frames(kShowLines + at_getppid("print(dw_ustack(2));"), flags), whole_stack());
    EXPECT_TRUE(printed(trace(kReadArguments, flags), "64"));
  }
};

TEST_F(DebugInformation, GivesStacksLinesAndInlinedFramesAfterTheProcessIsGone) {
  for (const char* stack : {"ustack(2)", "dw_ustack(2)"})
    EXPECT_EQ(frames(kShowLines + at_getppid(fmt::format("@[{}] = count();", stack))), whole_stack());
  EXPECT_TRUE(printed_match(
      trace(kShowLines + at_getppid("print(ustack(perf, 1));")),
      R"(^\t(\w+) \[inlined\] ask@\S+\n\t\1 \[inlined\] check@\S+\n\t\1 serve\+\d+ \(\S+/app\)@\S+inlining.c:\d+$)"));
}

TEST_F(DebugInformation, ChangesNoTextOrFoldedStackUnlessAsked) {
  const std::string script = at_getppid("@[ustack(2)] = count();");
  EXPECT_EQ(frames(script), "serve < main");
  EXPECT_TRUE(printed(trace(script, {"-f", "folded"}), "main;serve 1"));
  EXPECT_TRUE(printed(trace(kShowLines + script, {"-f", "folded"}),
                      fmt::format("main@{};[inlined] route@{};serve@{};[inlined] check@{};[inlined] ask@{} 1",
                                  place("calls route"), place("calls serve"), place("calls check"),
                                  place("calls ask"), place("asks"))));
  EXPECT_TRUE(
      printed_match(trace(kShowLines + script, {"-f", "flamegraph"}), R"(\[inlined\] ask@)" + place("asks")));
}

TEST_F(DebugInformation, IsAlwaysInPprof) {
  REQUIRE("program:go");
  ASSERT_TRUE(succeeded(trace(at_getppid("@[dw_ustack(2)] = sum(5);"), {"-f", "pprof", "-o", "out"})));
  EXPECT_TRUE(
      printed_match(shell("go tool pprof -traces out"),
                    R"( 5 +ask \(inline\)\n +check \(inline\)\n +serve\n +route \(inline\)\n +main\n)"));
  const Outcome listed = shell("go tool pprof -list 'ask|serve' out");
  EXPECT_TRUE(printed_match(listed, R"(^ +5 +5 +\d+:.*// asks$)"));
  EXPECT_TRUE(printed_match(listed, R"(^ +\. +5 +\d+:.*// calls check$)"));
}

TEST_F(DebugInformation, KeepsFileNamesAsText) {
  ASSERT_TRUE(
      succeeded(shell(R"(name=$'<a;"\e>.c'; gcc -O2 -g "-fdebug-prefix-map=$SOURCE=$name" $SOURCE -o app)")));
  const std::string script = kShowLines + at_getppid("@[dw_ustack(1)] = count();");
  EXPECT_TRUE(printed_match(trace(script, {"-f", "json"}), R"(<a;\\"\\u001b>\.c:)"));
  EXPECT_TRUE(printed_match(trace(script, {"-f", "folded"}), R"(<a:"\\x1b>\.c:)"));
  EXPECT_TRUE(printed_match(trace(script, {"-f", "flamegraph"}), R"(&#60;a;&#34;\\x1b&#62;\.c:)"));
}

TEST_F(DebugInformation, IsReadInEveryUsualForm) {
  for (const char* flags : {"-gdwarf-4", "-gz", "-gsplit-dwarf", "-gdwarf-4 -gsplit-dwarf", "-flto"}) {
    SCOPED_TRACE(flags);
    build(flags);
    expect_all_found();
  }
}

TEST_F(DebugInformation, IsReadAsClangWritesIt) {
  REQUIRE("program:clang-19");
  for (const char* flags : {"", "-gsplit-dwarf"}) {
    SCOPED_TRACE(flags);
    build(flags, "clang-19");
    expect_all_found();
  }
}

TEST_F(DebugInformation, UnwindsByDebugFrameInADebugFile) {
  build("-fno-asynchronous-unwind-tables -fomit-frame-pointer");
  ASSERT_TRUE(succeeded(shell("objcopy --only-keep-debug app app.debug && strip app")));
  expect_all_found();
}

TEST_F(DebugInformation, IncludesTheSymbolsOfMiniDebugInfo) {
  REQUIRE("program:xz");
  ASSERT_TRUE(
      succeeded(shell("objcopy -g --only-keep-debug app mini && xz mini && "
                      "objcopy -S --add-section .gnu_debugdata=mini.xz app")));
  EXPECT_EQ(frames("uprobe:./app:serve { print(dw_ustack(2)); }"), "serve < main");
  EXPECT_TRUE(printed_match(shell("sonde -l 'uprobe:./app:ser*'"), "app:serve$"));
}

TEST_F(DebugInformation, InMiniDebugInfoIsIgnoredBeyondItsLimit) {
  REQUIRE("program:xz");
  const auto padded_to = [&](const std::string& size) {
    EXPECT_TRUE(succeeded(shell("cp app mini && truncate -s " + size + " mini && xz -0f mini && " +
                                "objcopy -S --add-section .gnu_debugdata=mini.xz app padded")));
    return trace("uprobe:./padded:serve { }", {"--check"});
  };
  EXPECT_TRUE(succeeded(padded_to("1M")));
  EXPECT_TRUE(refused(padded_to("129M"), "has no function 'serve'"));
}

TEST_F(DebugInformation, IsFoundInADwzFile) {
  REQUIRE("program:dwz");
  ASSERT_TRUE(succeeded(shell("cp app twin && dwz -m shared -M /usr/lib/debug/.dwz/shop.debug app twin")));
  EXPECT_TRUE(refused(trace(kReadArguments), "dwz file /usr/lib/debug/.dwz/shop.debug, which is missing"));
  ASSERT_TRUE(succeeded(shell("mkdir -p debug/.dwz && mv shared debug/.dwz/shop.debug")));
  expect_all_found({"--debuginfo", scratch.path("debug")});
}

TEST_F(DebugInformation, ThatCannotBeReadIsNamed) {
  REQUIRE("program:dwz program:dwp");
  const auto expect_named = [&](const std::string& change, const std::string& pattern) {
    ASSERT_TRUE(succeeded(shell(change)));
    const Outcome traced = trace(kReadArguments);
    // A later libdw reads more.
    const bool may_be_read = pattern == "zstd" || pattern == "app.dwp";
    EXPECT_TRUE(may_be_read && traced.status == 0 ? printed(traced, "64") : refused(traced, pattern))
        << change;
  };
  expect_named("cp app whole && objcopy --compress-debug-sections=zstd whole app", "zstd");
  expect_named("cp whole app && cp whole twin && dwz -5 -m shared app twin", "debug_sup");
  expect_named("echo nonsense >junk && objcopy --update-section .debug_abbrev=junk whole app", "is damaged");
  expect_named("objcopy -g whole app", "has no debug information");
  build("-gdwarf-4 -gsplit-dwarf");
  expect_named("dwp -e app && rm app.dwo", "app.dwp");
  expect_named("rm app.dwp", "app.dwo is missing");
  expect_named("mkfifo app.dwo", "app.dwo, which is not a regular file");
}

// The server listens on every address, so it and sonde run in a network namespace that has only loopback.
TEST_F(DebugInformation, IsFetchedFromDebuginfodOnlyWhenNeeded) {
  REQUIRE("program:debuginfod program:unshare program:ip");
  scratch.write("plain.bt",
                "uprobe:./app:main { @calls = count(); } " + at_getppid("@[ustack(raw)] = count();"));
  scratch.write("symbol.bt", "uprobe:./app:serve { @calls = count(); }");
  scratch.write("arguments.bt",
                "uprobe:./app:main { print(sizeof(struct Order)); }" + std::string(kReadArguments));
  scratch.write("names.bt", at_getppid("print(dw_ustack(1));"));
  scratch.write("lines.bt", kShowLines + at_getppid("print(dw_ustack(1));"));
  scratch.write("session", R"(
      ip link set lo up
      export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
      sonde -q -c ./app <(echo 'uprobe:./app:main { print(args); }') 2>&1
      DEBUGINFOD_URLS= debuginfod -p 8002 -d :memory: -c 1 -F served >log 2>&1 &
      until rm -rf cache; debuginfod-find debuginfo app >/dev/null 2>&1; do sleep 0.05; done
      for script in plain symbol arguments names lines; do
        rm -rf cache
        echo "$script:" $(sonde -q -c ./app $script.bt 2>&1) $(test -e cache && echo asked || echo unasked)
      done
      kill $!)");
  build("-Wl,--export-dynamic-symbol=main");
  const Outcome traced = shell(
      "mkdir served && objcopy --only-keep-debug app served/app.debug && strip app && unshare -n bash "
      "session");
  EXPECT_TRUE(printed_match(traced, "cannot be fetched from debuginfod"));
  EXPECT_TRUE(printed_match(traced, "^plain: .*@calls: 1 unasked$"));
  EXPECT_TRUE(printed_match(traced, "^symbol: @calls: 1 asked$"));
  EXPECT_TRUE(printed_match(traced, "^arguments: 16 64 asked$"));
  EXPECT_TRUE(printed_match(traced, R"(^names: serve\+\d+ asked$)"));
  EXPECT_TRUE(printed_match(traced, R"(^lines: \[inlined\] ask@)" + place("asks")));
}

TEST_F(DebugInformation, ThatIsDamagedGivesLessOrAnError) {
  REQUIRE("program:xz program:readelf");
  ASSERT_TRUE(succeeded(shell("cp app whole")));
  for (unsigned seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(seed);
    damage(R"(\.debug_\w+)", seed, 400);
    EXPECT_NE(frames(kShowLines + at_getppid("print(dw_ustack(2));")), "");
    expect_result_or_error(kReadArguments, {"--check"});
    expect_result_or_error("uprobe:./app:inline:* { print((args, locals)); }", {"--check"});
  }
  ASSERT_TRUE(succeeded(shell("xz -k whole && objcopy -S --add-section .gnu_debugdata=whole.xz whole")));
  damage(R"(\.gnu_debugdata)", 1, 400);
  EXPECT_TRUE(refused(trace("uprobe:./app:serve { }"), "has no function 'serve'"));
}

class GoTable : public StackWorkshop {
 protected:
  GoTable() : StackWorkshop("inlining.go") {}

  void SetUp() override { REQUIRE("root program:go"); }

  void build(const std::string& flags) const {
    ASSERT_TRUE(succeeded(shell(fmt::format("go build {} -o app $SOURCE", flags))));
  }
};

TEST_F(GoTable, GivesAStrippedProgramProbesNamesAndLines) {
  const std::string callers = fmt::format(
      "[inlined] main.inlined@{0} < main.descend@{1} < main.descend@{2} < main.descend@{2} < main.main@{3}",
      place("calls leaf"), place("calls inlined"), place("calls itself"), place("calls descend"));
  for (const char* flags : {"-ldflags='-s -w'", "-buildmode=pie -ldflags='-s -w'"}) {
    SCOPED_TRACE(flags);
    build(flags);
    EXPECT_EQ(frames(kShowLines + std::string("uprobe:./app:main.leaf { print(ustack(5)); }")),
              fmt::format("main.leaf@{} < {}", place("begins leaf"), callers));
    EXPECT_EQ(
        frames(fmt::format("{} uprobe:./app@{} {{ print(dw_ustack(4)); }}", kShowLines, place("calls leaf"))),
        callers);
  }
}

TEST_F(GoTable, IsReadInTheLayoutOfLaterVersions) {
  ASSERT_TRUE(succeeded(shell("cp " + fixture("go_table") + " app")));
  EXPECT_EQ(frames(kShowLines + std::string("uprobe:./app@cart.go:20 { print(ustack(1)); }")),
            "[inlined] main.inner@shop/cart.go:20 < main.outer@shop/cart.go:10");
  EXPECT_TRUE(refused(trace("uprobe:./app@cart.go:12 { }"), "the next line with one is 20"));
}

TEST_F(GoTable, HasTheFunctionsOfTheSymbolTable) {
  build("");
  // Each line has an address, a size and a name.
  const auto symbols =
      find_all(shell("go tool nm -size app").out, R"((\w+) +(\d+) T (main\.\w+|runtime\.newproc)\n)");
  ASSERT_EQ(symbols.size(), 4);
  ASSERT_TRUE(succeeded(shell("strip app")));
  for (const auto& symbol : symbols) {
    EXPECT_TRUE(refused(trace(fmt::format("uprobe:./app:{}+{} {{ }}", symbol[2], symbol[1])),
                        fmt::format("the function has {} bytes", symbol[1])));
  }
  // Its wrapper for assembly code has the same name in the table.
  EXPECT_TRUE(printed(shell("sonde -l uprobe:./app:runtime.newproc | wc -l"), "1"));
}

TEST_F(GoTable, GivesTheCallerAtAnEntry) {
  build("");
  for (const char* stack : {"ustack", "dw_ustack"}) {
    EXPECT_TRUE(printed(
        trace(fmt::format("uprobe:./app:main.descend {{ @[{}] = count(); }}", stack), {"-f", "folded"}),
        "runtime.goexit.abi0;runtime.main;main.main;main.descend 1\n"
        "runtime.goexit.abi0;runtime.main;main.main;main.descend;main.descend 1\n"
        "runtime.goexit.abi0;runtime.main;main.main;main.descend;main.descend;main.descend 1"));
  }
}

// Go's runtime reads the table too, so the damaged program may crash, and is therefore not run.
TEST_F(GoTable, ThatIsDamagedGivesLessOrAnError) {
  REQUIRE("program:readelf");
  build("-ldflags='-s -w'");
  ASSERT_TRUE(succeeded(shell("mv app whole")));
  for (unsigned seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(seed);
    damage(R"(\.gopclntab)", seed, size_t{500} << seed);
    expect_result_or_error(
        fmt::format("uprobe:./app:main.leaf, uprobe:./app@{} {{ @[ustack] = count(); }}", place("asks")),
        {"--check"});
  }
}

}  // namespace
}  // namespace sonde::test
