#include "providers/declarations.h"

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"

namespace sonde::providers {

uint8_t const_levels(std::string_view declaration) {
  std::string words;
  int templates = 0;
  for (const char c : declaration) {
    templates += c == '<' ? 1 : 0;
    if (templates == 0) words += c == '*' || c == '&' ? std::string(" * ") : std::string(1, c);
    templates -= c == '>' ? 1 : 0;
  }
  // A const applies to what the next star points to, and the last star is the first to be followed.
  uint8_t levels = 0;
  bool is_const = false;
  for (const std::string_view word : split(words, ' ')) {
    if (word == "*") levels = std::exchange(is_const, false) ? levels + 1 : 0;
    is_const |= word == "const";
  }
  return levels;
}

void note_const_pointers(const Match& match, const Needs& needs, const Environment& env, Context& context) {
  const auto details = provider_of(match).details;
  if (!context.args || details == nullptr) return;
  std::vector<std::string> declarations;
  for (Argument& argument : *context.args) {
    if (!argument.type->is(types::Kind::kPointer) || !needs_field(needs, argument.name)) continue;
    if (declarations.empty()) declarations = details(match, env);
    for (const std::string& declaration : declarations) {
      if (declaration.ends_with(" " + argument.name)) argument.const_levels = const_levels(declaration);
    }
  }
}

}  // namespace sonde::providers
