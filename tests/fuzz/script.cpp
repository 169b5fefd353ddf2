// Decoding, parsing, reporting and formatting of scripts.

#include <algorithm>

#include "ast/dump.h"
#include "ast/format.h"
#include "ast/parse.h"
#include "ast/parser.h"
#include "base/report.h"
#include "fuzz.h"

namespace sonde::fuzz {
namespace {

// Without imports, which would read files.
std::string tree_of(const Sources& sources, uint32_t file, Diagnostics& diagnostics) {
  ast::Program program;
  ast::Parser(sources, file, program, diagnostics, {}).script();
  return diagnostics.error_count() == 0 ? ast::dump(program, sources) : "";
}

std::string without_spaces(std::string_view text) {
  std::string kept(text);
  std::erase_if(kept, ast::is_space);
  return kept;
}

void check_script(std::string_view input) {
  Sources sources;
  Diagnostics diagnostics;
  const uint32_t file = ast::add_script(sources, "stdin", input, diagnostics).value();
  const Result<std::string> formatted = ast::format(sources, file, diagnostics);
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    const Report report = resolve(diagnostic, sources);
    require(!render_text(report, false).contains('\033'), "a script's escapes do not reach the terminal");
    require(std::ranges::count(render_json(report), '\n') == 1, "a JSON diagnostic is one line");
  }
  if (!formatted) return;

  const uint32_t again = sources.add("formatted", *formatted);
  require(ast::format(sources, again, diagnostics) == *formatted, "formatting is idempotent");
  require(without_spaces(*formatted) == without_spaces(sources.text(file)), "only white space changes");
  require(tree_of(sources, file, diagnostics) == tree_of(sources, again, diagnostics), "the meaning stays");
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_script)
