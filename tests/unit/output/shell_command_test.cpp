#include "output/print/shell_command.h"

#include <gtest/gtest.h>

#include <cstdio>
#include <memory>

#include "base/file.h"

namespace sonde::output {
namespace {

// What the shell prints for the code, with the data at each ~.
std::string output_of(std::string_view code, const std::string& data) {
  std::vector<ShellPiece> pieces;
  for (const char c : code)
    pieces.push_back({.text = c == '~' ? data : std::string(1, c), .is_data = c == '~'});
  const Result<std::string> command = shell_command(pieces);
  if (!command) return "refused";
  const std::unique_ptr<FILE, int (*)(FILE*)> shell(popen(command->c_str(), "r"), pclose);
  return read_all(fileno(shell.get())).value_or("");
}

TEST(ShellCommand, DataIsOneWordWhereverItStands) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"printf '[%s]' ~ x~y", "[~][x~y]"},
      {R"(printf '[%s]' "a ~ b" 'c ~ d')", "[a ~ b][c ~ d]"},
      {R"(printf '[%s]' "it's ~" 'say "~"' \'~ "\"~")", R"([it's ~][say "~"]['~]["~])"},
      {R"(printf '[%s]' \~ "\~" '\~' \\~ $~)", R"([~][\~][\~][\~][$~])"},
      {R"x(printf '[%s]' "$(printf '<%s>' ~ '~' "~")" '~')x", "[<~><~><~>][~]"},
      {R"(printf '[%s]' "`printf '<%s>' ~ '~'`" '~')", "[<~><~>][~]"},
      {R"(printf '[%s]' ${unset:-~} "${unset:-~}" $((1 << (2))) '~')", "[~][~][4][~]"},
      {"f() { printf '[%s]' ~; }; set -- a; (f b)", "[~]"},
      {"printf '[%s]' a#~ # it's ~\nprintf '[%s]' '~'", "[a#~][~]"},
      {"cat <<END\nit's \"~\" $((1 + 1))\nEND\nprintf '[%s]' '~'", "it's \"~\" 2\n[~]"},
      {"cat <<-'END'; cat <<B\n\t$x `\\ ~\n\tEND\n~\nB\nprintf '[%s]' ~", "$x `\\ ~\n~\n[~]"},
  };
  for (const std::string data :
       {"", "a  b", "*", "; echo run", "'; echo run; '", "\"; echo run; \"", "$(echo run)", "`echo run`",
        "a\nEND\nB\necho run", "\\", "$sonde_1", ")}"}) {
    for (const auto& [code, shape] : cases) {
      std::string expected;
      for (const char c : shape) expected += c == '~' ? data : std::string(1, c);
      EXPECT_EQ(output_of(code, data), expected) << code;
    }
  }
}

TEST(ShellCommand, ArithmeticTakesOnlyNumbers) {
  EXPECT_EQ(output_of("echo $((2 * (~ + 1)))", "-4"), "-6\n");
  EXPECT_EQ(output_of("echo $((~))", "a[$(echo run)]"), "refused");
  EXPECT_EQ(output_of("echo $(($(printf %s ~ | wc -c) + 1))", "a;b"), "4\n");
}

TEST(ShellCommand, DataEndsNeitherTheCommandNorADocument) {
  EXPECT_EQ(output_of("echo ~ b", std::string("a\0'", 3)), "a' b\n");
  EXPECT_EQ(output_of("cat <<~\n", "END"), "refused");
}

}  // namespace
}  // namespace sonde::output
