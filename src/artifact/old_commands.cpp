#include "artifact/old_commands.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace sonde::artifact {
namespace {

// The code without its spaces and digits, and with a lone quote for each string literal.
std::string shape_of(std::string_view code) {
  std::string shape;
  bool is_quoted = false;
  for (size_t i = 0; i < code.size(); ++i) {
    const char c = code[i];
    if (!is_quoted && c != ' ' && c != '\t' && (c < '0' || c > '9')) shape += c;
    if (is_quoted && c == '\\') ++i;
    if (c == '"') is_quoted = !is_quoted;
  }
  return shape;
}

bool is_own(std::string_view shape) {
  return std::ranges::count(std::initializer_list<std::string_view>{R"(")", "$", "str($)", R"(getopt(","))",
                                                                    R"(getopt(",","))"},
                            shape) != 0;
}

}  // namespace

std::vector<uint32_t> own_arguments_in_source(const Location& call, size_t count) {
  constexpr std::string_view kOpening = "system(";
  if (call.column == 0 || call.column > call.end_column || call.end_column > call.text.size() + 1) return {};
  const std::string shape = shape_of(call.text.substr(call.column - 1, call.end_column - call.column));
  if (!shape.starts_with(kOpening) || !shape.ends_with(')') || shape.contains("/*")) return {};

  std::vector<std::string> arguments(1);
  int depth = 0;
  for (const char c : shape.substr(kOpening.size(), shape.size() - kOpening.size() - 1)) {
    if (std::string_view("([{").contains(c)) ++depth;
    if (std::string_view(")]}").contains(c)) --depth;
    if (c == ',' && depth == 0) {
      arguments.emplace_back();
    } else {
      arguments.back() += c;
    }
  }
  std::vector<uint32_t> own;
  for (uint32_t i = 0; depth == 0 && arguments.size() == count + 1 && i < count; ++i) {
    if (is_own(arguments[i + 1])) own.push_back(i);
  }
  return own;
}

}  // namespace sonde::artifact
