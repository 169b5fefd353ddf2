#include "sema/sema.h"

#include <gtest/gtest.h>
#include <linux/bpf.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "ast/parse.h"
#include "base/file.h"
#include "builtins/builtin.h"
#include "support/fake_host.h"
#include "support/only_x86.h"

namespace sonde::sema {
namespace {

using Layout = artifact::Layout;

class Sema : public testing::Test {
 protected:
  Lowered lower(const std::string& script, Options options = {}) {
    options.read_environment = false;
    Diagnostics diagnostics;
    const Result<ast::Program> program = ast::parse(sources, sources.add("stdin", script), ".", diagnostics);
    Result<Lowered> lowered = program ? analyse(*program, options, sources, host, diagnostics) : diagnosed();
    tags.clear();
    for (const Diagnostic& diagnostic : diagnostics.all()) tags += std::string(diagnostic.tag.name) + " ";
    return std::move(lowered).value_or(Lowered{});
  }
  artifact::Map map_of(const std::string& script, const std::string& name) {
    const std::vector<artifact::Map> maps = lower(script).artifact.maps;
    const auto found = std::ranges::find(maps, name, &artifact::Map::name);
    EXPECT_NE(found, maps.end()) << tags;
    return found == maps.end() ? artifact::Map{} : *found;
  }
  std::string tags_of(const std::string& script) {
    lower(script);
    return tags;
  }

  host::FakeHost host;
  Sources sources;
  std::string tags;
};

TEST_F(Sema, AStringWidensInsideATupleAndThroughACopy) {
  const Layout value =
      map_of(R"(begin { @y = @x; @x = ("xxx", 1); } end { @x = ("xxxxxxx", 300); })", "@y").value;
  ASSERT_EQ(value.fields.size(), 2);
  EXPECT_EQ(value.fields[0].layout.size, 8);
  EXPECT_EQ(value.fields[1].layout.size, 2);
}

TEST_F(Sema, AMapThatOnlyFeedsItselfIsAnInteger) {
  EXPECT_EQ(map_of("begin { @n = @n + 1; }", "@n").value.kind, Layout::Kind::kInteger);
  EXPECT_EQ(map_of(R"(begin { $t = @s; @s = (@n, "x"); @n = @n * 2; })", "@s").value.kind,
            Layout::Kind::kTuple);
}

TEST_F(Sema, ALongChainOfCopiesSettles) {
  std::string script = "begin {";
  for (int i = 0; i < 3000; ++i) script += fmt::format("@m{} = @m{};", i, i + 1);
  EXPECT_EQ(map_of(script + R"(@m3000 = "text"; })", "@m0").value.kind, Layout::Kind::kString);
}

TEST_F(Sema, NeedsAreFoundBehindDefinesAndMacros) {
  ONLY_ON_X86_64();
  const auto behind = [](const std::string& expression) {
    return std::vector<std::string>{"#define N " + expression + "\n",
                                    "#define N (M)\n#define M L\n#define L " + expression + "\n",
                                    "#define M " + expression + "\nmacro N() { M }\n",
                                    "#define N own(0)\nmacro own(x) { " + expression + " }\n"};
  };
  const std::vector<std::pair<std::string, std::string>> uses = {
      {"tracepoint:syscalls:sys_enter_read", "args.count"},
      {"tracepoint:syscalls:sys_enter_read", "args"},
      {"tracepoint:syscalls:sys_enter_read", "format(args)"},
      {"tracepoint:syscalls:sys_enter_read", "symbolic(args.fd)"},
      {"tracepoint:syscalls:sys_enter_read", "has_field(args, count)"},
      {"span:syscall:read", "arg2"},
      {"usdt:/bin/app:app:tick", "arg1"},
      {"fexit:vfs_read", "retval"},
      {"fentry:vfs_read", "arg2"},
      {"kprobe:vfs_*", "(func, probe)"}};
  for (const auto& [probe, expression] : uses) {
    const Lowered plain = lower(probe + " { print(" + expression + "); }");
    ASSERT_EQ(tags, "") << expression;
    for (const std::string& definitions : behind(expression)) {
      const Lowered hidden = lower(definitions + probe + " { print(N); }");
      ASSERT_EQ(tags, "") << definitions;
      EXPECT_EQ(hidden.artifact.programs[0].hook, plain.artifact.programs[0].hook) << definitions;
      EXPECT_EQ(hidden.artifact.actions[0].arguments.size, plain.artifact.actions[0].arguments.size)
          << definitions;
    }
  }
}

TEST_F(Sema, ADefineMayStandForPartOfAField) {
  const std::string probe = "tracepoint:syscalls:sys_enter_read";
  EXPECT_EQ(tags_of("#define A args\n" + probe + " { @ = sum(A.count); }"), "");
  EXPECT_EQ(tags_of("#define N args.nothing\n" + probe + " { @ = sum(N ?? 1); }"), "");
  EXPECT_EQ(
      tags_of("#define NAME \"count\"\n" + probe + R"( { static_assert(has_field(args, NAME), "no"); })"),
      "");
  EXPECT_EQ(tags_of("#define A B\n#define B A\n" + probe + " { @ = sum(A ?? 1); }"), "bad-coalesce ");
}

// What is true of a builtin belongs in its row.
TEST(SemaSources, NameNoBuiltin) {
  const std::set<std::string> names_of_types = {"kstack", "ustack"};
  size_t files = 0;
  for (const auto& entry : std::filesystem::directory_iterator("../../../src/sema")) {
    const std::string text = read_file(entry.path()).value();
    ++files;
    for (const builtins::Family& family : builtins::families()) {
      for (const builtins::Builtin& builtin : family.builtins) {
        const std::string name(builtin.name);
        EXPECT_TRUE(names_of_types.contains(name) || !text.contains('"' + name + '"'))
            << entry.path() << " names " << name;
      }
    }
  }
  EXPECT_GT(files, 0);
}

TEST_F(Sema, KeylessCountsNeedNoHash) {
  EXPECT_TRUE(map_of("kprobe:vfs_read { @n = count(); }", "@n").tables.empty());
  EXPECT_TRUE(map_of("kprobe:vfs_read { @h = hist(arg2); }", "@h").tables.empty());
}

TEST_F(Sema, LongStringKeysGetATableOfTheirOwn) {
  const artifact::Map map = map_of("kprobe:vfs_read { @[str(arg1)] = count(); }", "@");
  ASSERT_EQ(map.tables.size(), 2);
  EXPECT_EQ(map.tables[0].key.size, 64);
  EXPECT_EQ(map.tables[1].key.size, 1024);
}

TEST_F(Sema, OnlyMapsThatFillInBurstsArePreallocated) {
  const auto flags = [&](const std::string& script) {
    const std::vector<mir::MapDefinition> maps = lower(script).module.maps;
    return std::ranges::find(maps, "AT_m", &mir::MapDefinition::name)->flags;
  };
  EXPECT_EQ(flags("profile:hz:9 { @m[tid] = 1; }"), BPF_F_NO_PREALLOC);
  EXPECT_EQ(flags("profile:hz:9 { for ($i : 0..99) { @m[$i] = 1; } }"), 0);
}

TEST_F(Sema, APlainScriptReadsNoFactOfTheKernel) {
  EXPECT_EQ(lower(R"(begin { @[comm, pid] = count(); printf("%d\n", ENOENT); })").artifact.programs.size(),
            1);
  EXPECT_TRUE(host.reads.empty());
}

TEST_F(Sema, ASpanIsTwoProgramsAndCountsAsOne) {
  const artifact::Artifact artifact = lower("span:kprobe:vfs_read { @ = quantiles(duration); }").artifact;
  EXPECT_EQ(std::ranges::count(artifact.programs, false, &artifact::Program::is_internal), 1);
  EXPECT_EQ(std::ranges::count(artifact.programs, artifact::Hook::kKprobe, &artifact::Program::hook), 1);
}

TEST_F(Sema, ABundleLeavesFieldsToTheTarget) {
  const artifact::Artifact artifact =
      lower("t:sched:sched_wakeup { @[args.pid, args.later ?? 0, curtask.tgid] = count(); }",
            {.portable = true})
          .artifact;
  ASSERT_EQ(artifact.site_row.fields.size(), 2) << tags;
  EXPECT_TRUE(artifact.site_row.fields[0].constant.required);
  EXPECT_FALSE(artifact.site_row.fields[1].constant.required);
  EXPECT_GE(std::ranges::count(artifact.constants, "tgid", &artifact::Constant::member), 1);
}

TEST_F(Sema, OneMistakeIsOneError) {
  EXPECT_EQ(tags_of("begin { $a = nope + 1; @m[$a] = $a; print($a.x[1]); print(@m); }"), "unknown-name ");
  EXPECT_EQ(tags_of("t:syscalls:sys_enter_* { print($gone); print($gone); }"), "undefined-variable ");
  EXPECT_EQ(tags_of("begin { unroll(9) { prnt(1); } }"), "unknown-function ");
}

TEST_F(Sema, TheTextbookLatencyScriptHasNoWarning) {
  EXPECT_EQ(tags_of("kprobe:vfs_read { @start[tid] = nsecs; } kretprobe:vfs_read /@start[tid]/ {"
                    "@us = hist((nsecs - @start[tid]) / 1000); delete(@start, tid); }"),
            "");
}

TEST_F(Sema, RunawayExpansionIsRefused) {
  EXPECT_EQ(tags_of("macro m() { m() + m() } begin { print(m()); }"), "macro-recursion ");
  EXPECT_EQ(tags_of("begin { unroll(1000) { unroll(1000) { _ = 1; } } }"), "too-large ");
}

}  // namespace
}  // namespace sonde::sema
