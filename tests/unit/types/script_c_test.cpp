#include <gmock/gmock.h>

#include <cstdlib>

#include "layout_text.h"
#include "support/fake_host.h"
#include "support/only_x86.h"
#include "types/c/plain_defines.h"
#include "types/catalog.h"

namespace sonde::types {
namespace {

using testing::HasSubstr;

std::optional<Defines> plain(const std::vector<std::string_view>& lines, bool has_btf = true) {
  return read_plain_defines(lines, [&] { return has_btf; });
}

TEST(PlainDefines, SkipsDeadBranchesWhateverIsInThem) {
  const std::vector<std::string_view> guarded = {"#ifndef BPFTRACE_HAVE_BTF",
                                                 "#include <net/sock.h>",
                                                 "#if A > 1",
                                                 "#else",
                                                 "struct s { int a; }",
                                                 "#endif",
                                                 "#else",
                                                 "# define AF_INET  2 /* IPv4 */",
                                                 "#endif"};
  EXPECT_EQ(plain(guarded), (Defines{{"AF_INET", "2"}}));
  EXPECT_EQ(plain(guarded, false), std::nullopt);
}

TEST(PlainDefines, KnowsCommentsStringsAndContinuedLines) {
  EXPECT_EQ(
      plain({R"(#define URL "a//b\"/*" // note)", "#define SUM (1 +\\\n2)", "#define GONE 1", "#undef GONE"}),
      (Defines{{"URL", R"("a//b\"/*")"}, {"SUM", "(1 +2)"}}));
}

TEST(PlainDefines, LeavesTheRestToClang) {
  for (const char* line : {"#define F(x) x", "#define C 'c'", "#include <errno.h>", "#ifdef A", "#endif",
                           "#define", "#error no", "enum { A }"}) {
    EXPECT_EQ(plain({line}), std::nullopt) << line;
  }
  EXPECT_EQ(plain({"#ifdef __x86_64__", "#endif"}), std::nullopt);
}

struct ScriptC : testing::Test {
  // The errors, each as "line:column message".
  std::string add(const std::vector<std::string>& definitions) {
    std::string script;
    for (const std::string& definition : definitions) {
      const auto begin = static_cast<uint32_t>(script.size());
      input.definitions.push_back({.begin = begin, .end = begin + static_cast<uint32_t>(definition.size())});
      script += definition + "\n";
    }
    const uint32_t file = sources.add("stdin", script);
    for (SourceRange& range : input.definitions) range.file = file;
    const Result<> added = catalog.add_c(input, sources, diagnostics);
    std::string errors = added ? "" : added.error().message;
    for (const Diagnostic& diagnostic : diagnostics.all()) {
      const Location at = sources.locate(diagnostic.range);
      errors += fmt::format("{}:{} {}\n", at.line, at.column, diagnostic.message);
    }
    EXPECT_EQ(added.has_value(), errors.empty());
    return errors;
  }
  std::string layout(std::string_view name) { return layout_text(catalog.find_type(name, {})); }

  TypeTable table;
  host::FakeHost host;
  Catalog catalog{table, host};
  CInput input;
  Sources sources;
  Diagnostics diagnostics;
};

TEST_F(ScriptC, NoDefinitionsReadNothing) {
  ASSERT_EQ(add({}), "");
  EXPECT_EQ(catalog.find_script_enumerator("PIDTYPE_SID"), std::nullopt);
  EXPECT_TRUE(host.reads.empty());
}

TEST_F(ScriptC, LaysOutStructsWithoutSemicolons) {
  ONLY_ON_X86_64();
  ASSERT_EQ(
      add({"typedef struct { short x; } spot_t",
           "struct all { char text[3]; unsigned on : 1, : 2; int trim : 5; union { long whole; spot_t spot; "
           "};"
           " struct { int a; } named; struct inner { int b; } inner; void (*call)(int); int rest[]; }"}),
      "");
  EXPECT_EQ(layout("struct all"),
            "text@0 int8[3]; on@3.0:1 uint32; trim@3.3:5 int32; whole@8 int64; spot@8 spot_t; "
            "named@16 anonymous struct; inner@20 struct inner; call@24 void *; rest@32 int32[0]");
  EXPECT_EQ(layout("struct inner"), "b@0 int32");
}

TEST_F(ScriptC, UsesTheKernelsTypes) {
  ONLY_ON_X86_64();
  ASSERT_EQ(add({"struct entry { u16 tag; const struct path where[2]; bool on; enum pid_type kind;"
                 " char ids[PIDTYPE_MAX]; struct file *file; struct nowhere *lost; }"}),
            "");
  EXPECT_EQ(layout("struct entry"),
            "tag@0 uint16; where@8 struct path[2]; on@40 bool; kind@44 enum pid_type; ids@48 int8[4]; "
            "file@56 struct file *; lost@64 struct nowhere *");
  const Type entry = catalog.find_type("struct entry", {});
  EXPECT_EQ(entry->field("where")->type->element, catalog.find_kernel_type("struct path"));
  EXPECT_EQ(entry->field("file")->type->element, catalog.find_kernel_type("struct file"));
  EXPECT_FALSE(entry->field("lost")->type->element->is_complete);
}

TEST_F(ScriptC, AStructOfGigabytesHasNoMembers) {
  ASSERT_EQ(add({"struct huge { char front[1UL << 33]; int back; }"}), "");
  EXPECT_EQ(layout("struct huge"), "");
}

TEST_F(ScriptC, WinsOverTheKernel) {
  ONLY_ON_X86_64();
  ASSERT_EQ(add({"struct inode { char mine; }", "enum { PIDTYPE_SID = -9 }"}), "");
  EXPECT_EQ(layout("struct inode"), "mine@0 int8");
  EXPECT_EQ(catalog.find_enumerator("PIDTYPE_SID", {}).value_or(Enumerator{}).value, -9);
  EXPECT_EQ(catalog.find_kernel_type("struct inode")->size, 16U);
}

TEST_F(ScriptC, NeedsNoKernelHeaders) {
  ASSERT_EQ(add({"#include <linux/no_such.h>", "#include <net/no/such.h>", "#include <stdint.h>",
                 "struct pair { struct path path; uint8_t tail; }"}),
            "");
  EXPECT_EQ(layout("struct pair"), "path@0 struct path; tail@16 uint8");
  EXPECT_EQ(catalog.supply_macro("TASK_COMM_LEN").value_or(SuppliedMacro{}).value, 16);
}

TEST_F(ScriptC, MixesKernelHeadersWithTheCLibrarys) {
  ASSERT_EQ(add({"#include <linux/in.h>", "#include <netinet/in.h>"}), "");
  EXPECT_EQ(layout("struct in_addr"), "s_addr@0 uint32");
}

TEST_F(ScriptC, UsesKernelHeadersThatAreInstalled) {
  setenv("BPFTRACE_KERNEL_SOURCE", "data/kernel", 1);
  const std::string errors = add({"#include <linux/gadget.h>"});
  unsetenv("BPFTRACE_KERNEL_SOURCE");
  ASSERT_EQ(errors, "");
  EXPECT_EQ(layout("struct gadget"), "serial@0 int64");
  EXPECT_EQ(catalog.find_define("GADGET_LIMIT"), "12");
  EXPECT_EQ(catalog.find_type("struct inode", {})->origin, Origin::kKernel);
}

TEST_F(ScriptC, GivesMacrosAsTokensOrValues) {
  ASSERT_EQ(add({"#include <sys/epoll.h>", "#define BIT(n) (1UL << (n))", "#define TOP BIT(63)",
                 "#define SUM (A /* x */ +2)", "#define LOW ((signed char)255)", "#define LETTER 'a'",
                 "#define GONE 1", "#undef GONE"}),
            "");
  EXPECT_EQ(catalog.find_define("SUM"), "(A +2)");
  EXPECT_EQ(catalog.find_define("TOP"), "9223372036854775808");
  EXPECT_EQ(catalog.find_define("LOW"), "(-1)");
  EXPECT_EQ(catalog.find_define("LETTER"), "97");
  for (const char* name : {"BIT", "GONE", "EPOLLOUT", "linux"})
    EXPECT_EQ(catalog.find_define(name), std::nullopt) << name;
  EXPECT_EQ(catalog.find_script_enumerator("EPOLLOUT").value_or(Enumerator{}).value, 4);
}

TEST_F(ScriptC, ErrorsAreOnTheScriptsLines) {
  EXPECT_EQ(add({"#define A 1", "struct s {\n  int a;\n  wrong b;\n}"}), "4:3 unknown type name 'wrong'\n");
}

TEST_F(ScriptC, AnErrorInAHeaderIsOnItsInclude) {
  input.include_directories = {"data"};
  EXPECT_EQ(add({"#define A 1", "#include <broken.h>"}),
            "2:1 data/broken.h:2:3: unknown type name 'not_a_type'\n");
}

TEST_F(ScriptC, AMissingHeaderIsOneError) {
  EXPECT_EQ(add({"#include <no_such.h>", "struct s { from_it a; }"}),
            "1:10 there is no header 'no_such.h'\n");
}

TEST_F(ScriptC, CompilesImportedSources) {
  input.sources = {{.path = "data/helpers.bpf.c"}};
  ASSERT_EQ(add({}), "");
  ASSERT_EQ(catalog.bitcode().size(), 1U);
  EXPECT_TRUE(catalog.bitcode()[0].starts_with("BC"));
  const Function* function = catalog.find_c_function("inode_number");
  ASSERT_NE(function, nullptr);
  EXPECT_EQ(describe(function->parameters.at(0).type), "struct inode *");
  EXPECT_EQ(function->result, table.integer(8, true));
  EXPECT_EQ(catalog.find_c_function("hidden"), nullptr);
}

TEST_F(ScriptC, AnErrorInAnImportedSourceNamesItsLine) {
  input.sources = {{.path = "data/broken.h"}};
  EXPECT_THAT(add({}), HasSubstr("data/broken.h:2:3: unknown type name"));
}

}  // namespace
}  // namespace sonde::types
