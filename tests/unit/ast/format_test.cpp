#include "ast/format.h"

#include <gtest/gtest.h>

#include "unit/ast/parsed.h"

namespace sonde::ast {
namespace {

std::string formatted(const std::string& text) {
  Sources sources;
  Diagnostics diagnostics;
  return format(sources, sources.add("stdin", text), diagnostics).value_or("refused");
}

void expect_format(const std::string& text, const std::string& expected) {
  EXPECT_EQ(formatted(text), expected);
  EXPECT_EQ(formatted(expected), expected);
  EXPECT_EQ(Parsed(text).tree(), Parsed(expected).tree());
}

TEST(Format, LaysOutItemsAndStatements) {
  expect_format(
      "config={a=1;b=\"x\"}let @m=hash(1);macro f(a,$b){a+$b}k:f,k:g/pid==1/{if($a){f!(1)}"
      "else if 2{@x[1,2]++;}else{}for($i:0..0x1){continue}$x={$a=1;$a};$y=if $a{1}else{2};}",
      R"(config = {
  a = 1;
  b = "x"
}

let @m = hash(1);
macro f(a, $b)
{
  a + $b
}

k:f,
k:g
/pid == 1/
{
  if ($a) {
    f!(1)
  } else if 2 {
    @x[1, 2]++;
  } else {}
  for ($i : 0..0x1) {
    continue
  }
  $x = {
    $a = 1;
    $a
  };
  $y = if $a { 1 } else { 2 };
}
)");
}

TEST(Format, KeepsTokensApartThatWouldMerge) {
  expect_format("end / *$p/ {$a=- -(struct x**)$b->c?:(a=1,b=2);}",
                "end\n/ *$p/\n{\n  $a = - -(struct x **)$b->c ?: (a=1, b=2);\n}\n");
}

TEST(Format, KeepsCommentsAndSingleBlankLines) {
  expect_format(
      "// head\n\n\nend{ // open\n\n\n// own\nf(1,/* in */2); // tail  \n\n\ng(1, // why\n2);\n/* last */}// "
      "end",
      R"(// head

end
{ // open

  // own
  f(1, /* in */ 2); // tail

  g(1, // why
    2);
  /* last */
} // end
)");
}

TEST(Format, FillsLongLines) {
  const std::string text(60, 'x');
  expect_format("end{printf(\"" + text + "\",f(1,2,3),4);}",
                "end\n{\n  printf(\"" + text + "\",\n         f(1, 2, 3), 4);\n}\n");
}

TEST(Format, RefusesAScriptWithErrors) { EXPECT_EQ(formatted("end { f( }"), "refused"); }

}  // namespace
}  // namespace sonde::ast
