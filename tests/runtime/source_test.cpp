// Programs as their source shows them: variables, inlined functions, library types and Go.

#include <gmock/gmock.h>

#include "harness/workshop.h"

namespace sonde::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class SourceOfC : public Workshop {
 protected:
  SourceOfC() : Workshop("copies.c") {}
  void SetUp() override {
    REQUIRE("root");
    ASSERT_TRUE(succeeded(shell("cp " + fixture("copies") + " app")));
  }

  [[nodiscard]] std::string at(std::string_view comment) const { return "uprobe:./app@" + place(comment); }
};

TEST_F(SourceOfC, InlineTakesTheSymbolAndEveryCopy) {
  EXPECT_TRUE(printed(trace("uprobe:./app:inline:tick { print((probe, func, args.step)); }"),
                      "(uprobe:./app:inline:tick, tick, 1)\n(uprobe:./app:inline:tick, tick, 2)\n"
                      "(uprobe:./app:inline:tick, tick, 3)"));
  EXPECT_TRUE(refused(trace("uprobe:./app:inline:tick { print(arg0); }"), "use args.NAME"));
  EXPECT_TRUE(refused(trace("uretprobe:./app:inline:tick { print(retval); }"), "does not always return"));
  EXPECT_TRUE(refused(trace("uprobe:./app:inline:tock { }"), "no code of a function 'tock'"));
}

TEST_F(SourceOfC, APlainProbeStaysOnTheSymbolAndWarns) {
  const Outcome outcome = trace("uprobe:./app:tick { print(arg0); }");
  EXPECT_TRUE(printed(outcome, "3"));
  EXPECT_THAT(outcome.err, HasSubstr("uprobe:./app:inline:tick has them all"));
  EXPECT_THAT(trace("uprobe:./app:use { @ = count(); }").err, Not(HasSubstr("WARNING")));
}

TEST_F(SourceOfC, WithoutASymbolAPlainProbeTakesTheCopies) {
  EXPECT_TRUE(printed(trace("uprobe:./app:hidden { print((probe, args.amount)); }"),
                      "(uprobe:./app:hidden, 10)\n(uprobe:./app:hidden, 20)"));
  EXPECT_TRUE(refused(trace("uprobe:./app:hidden { print(arg0); }"), "only inlined copies or clones"));
  EXPECT_TRUE(
      printed_match(run_sonde({"-lv", "uprobe:./app:cloned"}, {.directory = scratch.path()}),
                    R"(^uprobe:./app:inline:cloned\n(.*\n)*    @copies.c:\d+ args.fixed args.extra$)"));
}

TEST_F(SourceOfC, AClonesArgumentsAreWhereTheCompilerPutThem) {
  ASSERT_THAT(shell("nm app").out, HasSubstr("cloned.constprop"));
  EXPECT_TRUE(printed(trace("uprobe:./app:cloned { print((func, args.fixed, args.extra)); }"),
                      "(cloned, 7, 1)\n(cloned, 7, 2)"));
  EXPECT_TRUE(refused(trace("uprobe:./app:cloned { print(args.all); }"), "'all' cannot be read here"));
}

TEST_F(SourceOfC, ACopyIsTimed) {
  const Outcome outcome =
      trace("span:uprobe:./app:inline:rest { print((args.milliseconds, duration >= 3000000)); }");
  EXPECT_TRUE(printed(outcome, "(3, true)"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("WARNING")));
  EXPECT_TRUE(printed(trace("span:uprobe:./app:inline:tick { @[args.step] = count(); }"),
                      "@[1]: 1\n@[2]: 1\n@[3]: 1"));
}

TEST_F(SourceOfC, ALineHasItsNameAndItsVariables) {
  const std::string line = std::to_string(std::stoi(place("forgotten").substr(source.size() + 1)));
  EXPECT_TRUE(
      printed(trace("uprobe:./app@copies.c:" + line + " { print((probe, args, locals)); }"),
              "(uprobe:./app@copies.c:" + line + ", { .first = 12, .second = 5 }, { .square = 144 })"));
  EXPECT_THAT(run_sonde({"-lv", "uprobe:./app:forgets"}, {.directory = scratch.path()}).out,
              HasSubstr("    @copies.c:" + line + " args.first args.second locals.square\n"));
}

TEST_F(SourceOfC, WhatCannotBeReadNamesTheLinesWhereItCan) {
  EXPECT_TRUE(refused(trace(at("forgotten") + " { print(locals.later); }"),
                      R"(can be read at lines? \d+.* of copies.c)"));
  EXPECT_TRUE(refused(trace(at("forgotten") + " { print(locals.sqare); }"), "did you mean 'square'"));
  EXPECT_TRUE(printed(
      trace(at("forgotten") +
            R"( { print((locals.later ?? -1, has_field(locals, "later"), has_field(locals, "square"))); })"),
      "(-1, false, true)"));
}

TEST_F(SourceOfC, AValueFromAnEntryThatWasNotSeenIsNotMadeUp) {
  const Outcome outcome = shell(fmt::format(
      R"(./app 77 & until grep -q nanosleep /proc/$!/wchan; do sleep 0.01; done
         sonde -q -p $! -e '{} {{ print((args, args.token ?? -1, args.token)); exit(); }}'; kill $!)",
      at("waiting")));
  EXPECT_TRUE(printed(outcome, "({ .token = <unavailable> }, -1, 0)"));
  EXPECT_THAT(outcome.err, HasSubstr("the entry of this call was not seen"));
}

TEST_F(SourceOfC, ABundleHasItsLinesCopiesAndEntryValues) {
  const std::string script =
      at("forgotten") +
      " { print((args, locals)); } uprobe:./app:inline:hidden { print((func, args.amount)); }"
      " span:uprobe:./app:inline:rest { print(args.milliseconds); }";
  scratch.write("script.bt", script);
  EXPECT_TRUE(printed(
      shell("sonde --aot bundle script.bt && strip --strip-debug app && sonde-run -q -c ./app bundle"),
      "(hidden, 10)\n(hidden, 20)\n3\n({ .first = 12, .second = 5 }, { .square = 144 })"));
}

TEST_F(SourceOfC, OnlyASpanGivesRetvalItsType) {
  EXPECT_TRUE(printed(trace("span:uprobe:./app:fails { print((retval, retval < 0)); }"), "(-22, true)"));
  EXPECT_TRUE(printed(trace("uretprobe:./app:fails { print(retval); }"), "4294967274"));
  EXPECT_THAT(trace("span:uprobe:./app:halves { print(retval); }").err,
              HasSubstr("not the result of halves"));
}

class SourceOfCpp : public Workshop, public testing::WithParamInterface<const char*> {
 protected:
  SourceOfCpp() : Workshop("library_types.cc") {}
};

TEST_P(SourceOfCpp, LibraryTypesBasesAndQualifiedNames) {
  REQUIRE("root");
  ASSERT_TRUE(succeeded(shell(std::string(GetParam()) + " -std=c++20 -g -o app $SOURCE")));
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"(uprobe:./app:shop::texts { print((*args.small, len(args.large), str(args.large, 4), args.view, args.view[2],
            len(args.copy), args.small == "Ada")); printf("%s|%s\n", args.small, args.large); })",
       "(Ada, 40, xxx, rye, 101, 0, true)\nAda|" + std::string(40, 'x')},
      {"span:uprobe:./app:shop::consume { print(str(args.text)); }", "kept"},
      {R"(uprobe:./app:shop::sequences { print((len(args.items), args.items[1].price, args.items[0], len(args.numbers),
            args.numbers[1], len(args.fixed), args.fixed[2], str(args.names[1]), str(args.several[1]))); })",
       "(2, 75, { .price = 250, .share = 0.75 }, 2, -9, 3, 40, bc, two)"},
      {"uprobe:./app:shop::owners { print((args.only.price, args.shared.price, (**args.only).price, "
       "*args.none == 0)); }",
       "(250, 75, 250, true)"},
      {"uprobe:./app:shop::bases { print((args.both.serial, args.both.left, args.both.right, args.both.own, "
       "args.right.serial)); }",
       "(41, 1, 2, 3, 41)"},
      {R"(uprobe:./app:shop::whole { print((*args.cart, ((struct "shop::Box<int>" *)arg1).value, sizeof(shop::Item),
            *uaddr("shop::opened"))); printf("%.3f %g\n", args.item.share, ((shop::Item *)arg2).share); })",
       "({ .owner = Bob, .number = 12 }, 99, 8, 7)\n0.750 0.75"},
      {"span:uprobe:./app:shop::make_item { print(retval); }", "{ .price = 30, .share = 0.5 }"},
      {"span:uprobe:./app:shop::make_name { print((str(retval), len(retval))); }", "(nnn, 3)"},
      {"span:uprobe:./app:shop::cheapest { print((retval.price, (retval + 8) - retval)); }", "(75, 8)"},
  };
  for (const auto& [script, expected] : cases) {
    const Outcome outcome = trace(script);
    EXPECT_TRUE(printed(outcome, expected));
    EXPECT_THAT(outcome.err, Not(HasSubstr("failed"))) << script;
  }
  const Outcome beyond = trace("uprobe:./app:shop::sequences { print(args.numbers[2]); }");
  EXPECT_TRUE(printed(beyond, "0"));
  EXPECT_THAT(beyond.err, HasSubstr("index beyond the length"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, SourceOfCpp,
                         testing::Values("g++ -O2", "clang++-19 -O0", "clang++-19 -stdlib=libc++ -O2"));

class SourceOfRust : public Workshop, public testing::WithParamInterface<const char*> {
 protected:
  SourceOfRust() : Workshop("library_types.rs") {}
};

TEST_P(SourceOfRust, LibraryTypesAndEnums) {
  REQUIRE("root program:rustc");
  ASSERT_TRUE(succeeded(
      run_shell(fmt::format("rustc {} -g -o app {}", GetParam(), source), {.directory = scratch.path()})));
  EXPECT_TRUE(printed(trace("uprobe:./app:library_types::texts { print((args.view, args.owned, *args.tray, "
                            "len(args.empty))); }"),
                      "(rye, owned, { .name = buns, .share = 0.75 }, 0)"));
  EXPECT_TRUE(printed(
      trace(R"(uprobe:./app:library_types::sequences { print((len(args.all), args.all[1], len(args.part),
                                 args.part[1], str(args.boxed.name), args.pair, args.pair.1)); })"),
      "(3, -9, 2, 40, buns, (1, 7), 7)"));
  EXPECT_TRUE(
      printed(trace("uprobe:./app:library_types::shapes { print((*args.shape, *args.given, *args.niche)); }"),
              "(Dot, Some(9), None)\n(Line(4, -1), None, None)\n(Square { .side = 3 }, Some(1), None)"));
  const Outcome other = trace(
      "uprobe:./app:library_types::shapes { @ = count(); if (@ == 1) { print(args.given.Some.0); } $x = "
      "args.shape.Square.side; }");
  EXPECT_TRUE(printed(other, "9\n@: 3"));
  EXPECT_THAT(other.err, HasSubstr("the enum is not Square"));
}

INSTANTIATE_TEST_SUITE_P(Levels, SourceOfRust, testing::Values("-Copt-level=0", "-Copt-level=2"));

class SourceOfGo : public Workshop {
 protected:
  SourceOfGo() : Workshop("methods.go") {}
};

TEST_F(SourceOfGo, ArgumentsResultsAndGoroutines) {
  REQUIRE("root program:go");
  ASSERT_TRUE(succeeded(shell("go build -o app $SOURCE")));
  EXPECT_TRUE(printed(
      trace(
          R"bt(span:uprobe:./app:"main.(*Store).Lookup" { print((args.user, arg2, retval, retval.1 == 0)); })bt"),
      "(ada, 3, (3, nil), true)\n(, 0, (-1, *errors.errorString), false)"));
  EXPECT_TRUE(printed(trace(R"bt(uprobe:./app:"main.(*Store).*" { @[func] = count(); })bt"),
                      "@[main.(*Store).Lookup]: 2"));
  EXPECT_TRUE(printed(
      trace(
          "uprobe:./app:main.show { print((len(args.users), args.users[1], args.anything, args.nothing)); }"),
      "(2, { .Name = Bob, .Age = 41 }, main.User, nil)"));
  EXPECT_TRUE(printed(trace("uprobe:./app@" + place("counted") + " { print(locals); }"), "{ .count = 2 }"));
  EXPECT_TRUE(printed(trace("uprobe:./app@" + place("padded") + " { print(args.given); }"),
                      "{ .Small = -3, .Large = 7 }"));
  EXPECT_TRUE(printed(trace("span:uprobe:./app:main.results { print((retval.1, retval.2, retval.3.Age, "
                            "((struct main.User *)retval.3).Name)); }"),
                      "(named, [3,-5], 5, Cy)"));
  EXPECT_TRUE(printed(trace("span:uprobe:./app:main.blanks { print((args, retval)); }"),
                      "({ .name = rye }, (3, true))"));
  EXPECT_TRUE(refused(trace("span:uprobe:./app:main.results { print(retval.0); }"), "cannot be read here"));
  EXPECT_TRUE(printed(trace(R"(uprobe:./app:main.nap { @n[goid] = args.n; }
                               span:uprobe:./app:main.nap { @right = sum(retval == args.n + 1 && @n[goid] == args.n && duration > 2000000); }
                               end { clear(@n); })"),
                      "@right: 50"));
  const Outcome inlined = trace(
      "uprobe:./app:main.double { @symbol = count(); } uprobe:./app:inline:main.double { @all = count(); }");
  EXPECT_TRUE(printed(inlined, "@all: 2\n@symbol: 1"));
  EXPECT_THAT(inlined.err, HasSubstr("copies-missed"));
}

TEST_F(SourceOfGo, AnEntryCountsOnceThoughTheStackGrowsAlsoWhenStripped) {
  REQUIRE("root program:go");
  for (const char* flags : {"", "-ldflags='-s -w' -buildmode=pie"}) {
    ASSERT_TRUE(succeeded(shell(fmt::format("go build {} -o app $SOURCE", flags))));
    EXPECT_TRUE(printed(trace("uprobe:./app:main.grow { @calls = count(); @sum = sum(arg0); }"),
                        "@calls: 50\n@sum: 1225"));
  }
}

TEST(PrepareSource, ProgramsInCppAndGo) {
  REQUIRE("program:go");
  const Scratch scratch;
  const std::string fixtures = source_path("tests/runtime/fixtures");
  EXPECT_TRUE(succeeded(run_shell(
      fmt::format("g++ -std=c++20 -O2 -g -o {1} {0}/library_types.cc && go build -o {2} {0}/methods.go",
                  fixtures, handover_path("library_types"), handover_path("methods")),
      {.env = {"GOCACHE=" + scratch.path(), "CGO_ENABLED=0"}})));
}

TEST(GuestSource, OlderVerifiersTakeTheCode) {
  REQUIRE("guest");
  const auto trace = [](const std::string& program, const std::string& script) {
    return run_script(script, {"-c", program, program});
  };
  EXPECT_TRUE(printed(
      trace(fixture("copies"), "uprobe:$1@" +
                                   place_in(source_path("tests/runtime/fixtures/copies.c"), "forgotten") +
                                   R"( { print(args); }
                                                  span:uprobe:$1:inline:rest { print(args.milliseconds); })"),
      "3\n{ .first = 12, .second = 5 }"));
  const std::string go = handover_path("methods");
  if (glob_paths(go).empty()) GTEST_SKIP() << "the host has no go";
  EXPECT_TRUE(
      printed(trace(handover_path("library_types"), R"(span:uprobe:$1:shop::consume { print(str(args.text)); }
      uprobe:$1:shop::sequences { for ($i : 0..len(args.names)) { print((str(args.names[$i]), args.items[$i].price)); } })"),
              "kept\n(a, 250)\n(bc, 75)"));
  EXPECT_TRUE(printed_match(
      trace(go, R"bt(span:uprobe:$1:"main.(*Store).Lookup" { print((goid, args.user, retval)); }
                                          uprobe:$1:main.grow { @[ustack(2)] = count(); })bt"),
      R"(\(1, , \(-1, \*errors.errorString\)\)\s+@\[\s+main.grow\+\d+\s+main.nap\+\d+\s+\]: 50)"));
}

TEST(GuestSource, ASpanOfAKprobeHasATypedRetval) {
  REQUIRE("guest");
  EXPECT_TRUE(printed(run_script("span:kprobe:do_mkdirat /pid == cpid/ { print((retval, retval < 0)); }",
                                 {"-c", "bash -c 'exec mkdir -p /tmp'"}),
                      "(-17, true)"));
}

// The package is too large for scripts/setup: see docs/testing.md.
TEST(GuestSource, LinesAndInlinedFunctionsOfTheKernel) {
  REQUIRE("guest");
  const std::string folder = fmt::format("{}/root/usr/lib/debug", std::getenv("SONDE_CACHE"));
  const std::string release = tidy(run({"uname", "-r"}).out);
  if (glob_paths(fmt::format("{}/boot/vmlinux-{}*", folder, release.substr(0, release.find('\n')))).empty())
    GTEST_SKIP() << "the kernel's debug package is not unpacked";
  const Launch slow{.timeout_s = 900};
  const Outcome listed = run_sonde({"--debuginfo", folder, "-lv", "kprobe:vfs_write"}, slow);
  const auto lines = find_all(listed.out, R"(@(read_write.c:\d+) .*args.file.* locals.ret)");
  ASSERT_FALSE(lines.empty()) << listed.out << listed.err;
  const std::string script = fmt::format(R"(
      kprobe:inline:file_start_write /pid == cpid/ {{ @inlined[func, args.file.f_flags & 3] = count(); }}
      kprobe@fs/{} /pid == cpid/ {{ @line[args.file.f_flags & 3, locals.ret] = count(); }})",
                                         lines.back()[0]);
  EXPECT_TRUE(printed(
      run_script(script,
                 {"--debuginfo", folder, "-c", "dd if=/dev/zero of=/tmp/zeros bs=123 count=5 status=none"},
                 slow),
      "@inlined[file_start_write, 1]: 5\n@line[1, 123]: 5"));
  EXPECT_TRUE(printed_match(
      run_script("config = { show_debug_info = true } kprobe:inline:file_start_write /pid == cpid/ { "
                 "print(kstack(2)); }",
                 {"--debuginfo", folder, "-c", "dd if=/dev/zero of=/tmp/zeros count=1 status=none"}, slow),
      R"(\[inlined\] file_start_write@\S*include/linux/fs.h:\d+\s+vfs_write\+\d+@\S*fs/read_write.c:\d+\s+ksys_write\+\d+@)"));
}

class AgainstGdb : public testing::TestWithParam<const char*> {};

TEST_P(AgainstGdb, EveryValueIsEqualAndFewAreMissing) {
  REQUIRE(fmt::format("root host program:gdb program:{}", GetParam()));
  const Outcome outcome = run_shell(
      fmt::format("{} {} --samples {}", source_path("tests/source/run.py"), program("sonde"), GetParam()));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr(" 0 differ"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, AgainstGdb,
                         testing::Values("gcc", "g++", "clang-19", "clang++-19", "rustc", "go"));

// A block that begins with a file's name is that file, and each command of a console block must print what
// follows it.
TEST(SourceManual, TheExamplesPrintWhatThePageSays) {
  REQUIRE("root program:go program:rustc");
  const Scratch scratch;
  const std::string page = contents(source_path("docs/source.md"));
  for (const auto& file : find_all(page, R"((?s)```\w+\n(// (\S+)\n.*?)```)"))
    scratch.write(file[1], file[0]);
  const auto commands = find_all(page, R"((?m)^\$ (.*)\n((?:[^$`].*\n)*))");
  ASSERT_GE(commands.size(), 8U);
  for (const auto& command : commands) {
    const Outcome outcome = run_shell(
        command[0],
        {.env = {"GOCACHE=" + scratch.path("cache"), "CGO_ENABLED=0"}, .directory = scratch.path()});
    EXPECT_TRUE(printed(outcome, command[1]));
  }
}

}  // namespace
}  // namespace sonde::test
