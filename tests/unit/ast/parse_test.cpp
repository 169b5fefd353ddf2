#include <gtest/gtest.h>

#include "unit/ast/parsed.h"

namespace sonde::ast {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string body_tree(const std::string& statements) {
  const Parsed parsed("begin { " + statements + " }");
  return parsed.program ? dump(*parsed.program->probes.at(0).body) : parsed.tags();
}

void expect_statements(const Pairs& cases) {
  for (const auto& [text, tree] : cases) EXPECT_EQ(body_tree(text + ";"), "(block " + tree + ")") << text;
}

std::string repeat(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(Parse, OperatorsBindAsInC) {
  expect_statements({
      {"1 || 2 && 3 | 4 ^ 5 & 6 == 7 < 8 << 9 + 10 * 11",
       "(|| 1 (&& 2 (| 3 (^ 4 (& 5 (== 6 (< 7 (<< 8 (+ 9 (* 10 11))))))))))"},
      {"1 - 2 - 3", "(- (- 1 2) 3)"},
      {"a.x ?? b.y ?? 1 || 2", "(?? (.x a) (?? (.y b) (|| 1 2)))"},
      {"1 ? 2 : 3 ? 4 : 5", "(?: 1 2 (?: 3 4 5))"},
      {"$a ?: 2", "(?: $a 2)"},
      {"-*$p->a[1]", "(negate (dereference ([] (.a $p) 1)))"},
      {"$a++ + --@b", "(+ (post++ $a) (pre-- @b))"},
      {"comptime 1 + 2", "(+ (comptime 1) 2)"},
  });
}

TEST(Parse, Operands) {
  expect_statements({
      {"$t.0.1", "(.1 (.0 $t))"},
      {"$t.if", "(.if $t)"},
      {"@[1, $1, $#]", "(@ (tuple 1 $1 $#))"},
      {"((), (1,), (1), (a=1, b=true))", "(tuple tuple (tuple 1) 1 (record<a,b> 1 true))"},
      {"greet!(1ms)", "(greet() 1000000)"},
      {R"("\x41\101\0\t\"\\")", R"("AA\u0000\t\"\\")"},
      {"sizeof(x) + sizeof(x *) + sizeof(x * 2)", "(+ (+ (sizeof x) (sizeof <x*>)) (sizeof (* x 2)))"},
      {"offsetof(struct a, b.c)", "(offsetof .b.c <struct a>)"},
  });
}

TEST(Parse, TellsCastsFromParentheses) {
  expect_statements({
      {"(pid)*tid", "(* pid tid)"},
      {"(name)*$a", "(cast<name> (dereference $a))"},
      {"(x) - 1", "(- x 1)"},
      {"(X)*2", "(* X 2)"},
      {"(uint32)-1", "(cast<uint32> (negate 1))"},
      {"(u64) - 1", "(cast<u64> (negate 1))"},
      {"(x)[1] + (x[1])", "(+ ([] x 1) ([] x 1))"},
      {"(typeof(x))y", "(cast<typeof> x y)"},
      {"(struct a *[2])$p.b", "(cast<struct a*[2]> (.b $p))"},
      {"(const unsigned long * const)1", "(cast<unsigned long*> 1)"},
      {"(int8[])(int16)++$a", "(cast<int8[]> (cast<int16> (pre++ $a)))"},
  });
  EXPECT_EQ(dump(*Parsed("macro m(x) { (x)*$y }").program->macros.at(0).body), "(block-value (* x $y))");
}

TEST(Parse, Statements) {
  expect_statements({
      {"$a <<= 1; _ = 2; let $b: int8*= 0; let $c", "(<<= $a 1) (discard 2) (let $b<int8*> 0) let $c"},
      {"if $x { 1; } else if (y) {} else { return 2 }", "(if $x (block 1) (if y block (block (return 2))))"},
      {"for $i : 0..n { break } for ($kv : @m) {}", "(for $i 0 n (block break)) (for $kv @m block)"},
      {"while ($a) { continue; } unroll(2) {}", "(while $a (block continue)) (unroll 2 block)"},
      {"if 1 { f(); } ++$a", "(if 1 (block f())) (pre++ $a)"},
      {"if 1 { 2 } else { 3 } + 4", "(+ (if 1 (block-value 2) (block-value 3)) 4)"},
  });
  EXPECT_EQ(body_tree("$a = 1; if $a { 2 }"), "(block-value (= $a 1) (if $a (block-value 2)))");
  EXPECT_EQ(body_tree("$a = 1"), "(block (= $a 1))");
}

TEST(Parse, AttachPointsAreKeptAsWritten) {
  for (const std::string text :
       {"kprobe:vfs_*", "u:/usr/lib/*.so:f+0x10", R"--(u:"/a b,c":cpp:"x::f(int, char)")--", "u:$1:f",
        "u:/bin/sh@/src/a.c:12:3", "software:faults:", "iter:task:/sys/fs/bpf/x", "*:f"}) {
    EXPECT_EQ(Parsed(text + "{}").tree(), "probe " + text + "\n  block\n");
  }
  EXPECT_EQ(Parsed("one=k:f,\nk:g// why\n{}").tree(), "probe k:f k:g\n  block\n");
}

TEST(Parse, APredicateEndsAtItsLastSlash) {
  for (const char* text : {"k:f /pid / 2 == 1/ {}", "k:f/pid/2==1/{}", "u:/a/b:f/(pid)/2==1/ /* c */ {}"}) {
    EXPECT_EQ(dump(*Parsed(text).program->probes.at(0).predicate), "(== (/ pid 2) 1)") << text;
  }
}

TEST(Parse, Preamble) {
  EXPECT_EQ(Parsed(R"(#!/usr/bin/env sonde
#define A \
  "//" 1
struct a { struct { char c; /* } */ }; } __attribute__((packed))
enum { B = '}' };
typedef struct { int i; } b_t;
config = { a = 0x10; b = "x y"; c = d }
let @m = hash(2);
macro one { 1 }
)")
                .tree(),
            R"(c #define A \
  "//" 1
c struct a { struct { char c; /* } */ }; } __attribute__((packed))
c enum { B = '}' };
c typedef struct { int i; } b_t;
config a = 16
config b = x y
config c = d
map @m hash
  2
macro one()
  block-value
    1
)");
}

TEST(Parse, SpansIncludeParentheses) {
  const Parsed parsed("begin { (1 + 2) * (3) }");
  EXPECT_EQ(parsed.sources.text(parsed.program->probes.at(0).body->as<Block>()->value->range),
            "(1 + 2) * (3)");
}

TEST(Parse, OneErrorForEachMistake) {
  const Pairs cases{
      {"begin { a() b() c(); }", "missing-semicolon missing-semicolon"},
      {"begin { if ($a = 1) { $b = 1.5; } else { f('x'); } }",
       "assignment-in-expression floating-point wrong-quotes"},
      {"begin { print(\"a); }\nend { x = 1; }", "unterminated-string not-assignable"},
      {"begin { if (1) { f(); }\nend { f(; }", "unclosed-brace unexpected-token"},
      {"begin { for ($i = 0; $i < 2; $i++) { f(); } }", "loop-syntax"},
      {"begin { f(); } }\nend { 09 }", "unmatched-brace invalid-number"},
      {"begin\u00a0{\u00a0f(\u201ca; }\u201d); }", "unicode-space smart-quote"},
      {"begin { /* }", "unterminated-comment"},
  };
  for (const auto& [text, tags] : cases) EXPECT_EQ(Parsed(text).tags(), tags) << text;
  EXPECT_EQ(Parsed("begin {" + repeat(" ) ;", 1000) + "}").diagnostics.error_count(), 21);
}

TEST(Parse, RefusesEveryKindOfDepth) {
  const std::vector<std::array<std::string, 3>> shapes{
      {"(", "1", ")"},       {"~ ", "1", ""},       {"", "1", " + 1"},   {"1 ?? ", "1", ""},
      {"1 ? 1 : ", "1", ""}, {"", "$a", ".b"},      {"f(", "1", ")"},    {"@m[", "1", "]"},
      {"$a[", "1", "]"},     {"{", "1", "}"},       {"(int8)", "1", ""}, {"if (1) {} else ", "{}", ""},
      {"sizeof(", "1", ")"}, {"while 1 {", "", "}"}};
  for (const auto& [before, middle, after] : shapes) {
    const auto nested = [&](size_t n) {
      return "begin {" + repeat(before, n) + middle + repeat(after, n) + "}";
    };
    EXPECT_EQ(Parsed(nested(200)).tags(), "") << before << after;
    EXPECT_EQ(Parsed(nested(100'000)).tags(), "nesting-too-deep") << before << after;
  }
}

TEST(Parse, RefusesGreatLength) {
  EXPECT_EQ(Parsed("begin {" + repeat("1;", kMaxNodes + 1) + "}").tags(), "script-too-long");
  EXPECT_EQ(Parsed(std::string(kMaxScriptBytes + 1, ' ')).tags(), "script-too-large");
}

}  // namespace
}  // namespace sonde::ast
