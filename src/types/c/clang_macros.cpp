#include "types/c/clang_macros.h"

#include <algorithm>
#include <span>

namespace sonde::types {

ClangMacros::ClangMacros(const ClangUnit& unit) : unit_(unit), clang_(unit.clang()) {
  for (const CXCursor& cursor : unit.children(unit.root())) {
    if (cursor.kind != CXCursor_MacroDefinition) continue;
    const std::string name = clang_.name_of(cursor);
    if (name.starts_with(kUndefinedMark)) {
      macros_.erase(name.substr(kUndefinedMark.size()));
    } else if (name != "linux" && name != "unix") {
      macros_.insert_or_assign(name, cursor);
    }
  }
}

std::optional<std::string> ClangMacros::find(std::string_view name) {
  if (const auto known = found_.find(name); known != found_.end()) return known->second;
  const auto macro = macros_.find(name);
  if (macro == macros_.end() || clang_.Cursor_isMacroFunctionLike(macro->second) != 0) return std::nullopt;
  const Body body = body_of(macro->second);
  return found_[macro->first] = body.needs_clang ? evaluate(name).value_or(body.text) : body.text;
}

void ClangMacros::list(std::vector<std::string>& names) const {
  for (const auto& entry : macros_) names.push_back(entry.first);
}

ClangMacros::Body ClangMacros::body_of(CXCursor macro) const {
  CXToken* tokens = nullptr;
  unsigned count = 0;
  clang_.tokenize(unit_.handle(), clang_.getCursorExtent(macro), &tokens, &count);
  Body body;
  uint32_t previous_end = 0;
  for (const CXToken& token : std::span(tokens, count).subspan(count == 0 ? 0 : 1)) {
    if (clang_.getTokenKind(token) == CXToken_Comment) continue;
    const CXSourceRange extent = clang_.getTokenExtent(unit_.handle(), token);
    std::string spelling = clang_.take(clang_.getTokenSpelling(unit_.handle(), token));
    // A token at the very start of a continued line is spelled with the line break.
    while (spelling.starts_with("\\\n") || spelling.starts_with("\\\r\n"))
      spelling.erase(0, spelling.find('\n') + 1);
    if (!body.text.empty() && unit_.position(clang_.getRangeStart(extent)).offset != previous_end)
      body.text += ' ';
    previous_end = unit_.position(clang_.getRangeEnd(extent)).offset;
    body.text += spelling;
    body.needs_clang = body.needs_clang || is_foreign(token, spelling);
  }
  clang_.disposeTokens(unit_.handle(), tokens, count);
  return body;
}

// Whether scripts lack this part of C: a character literal, a keyword, a macro with parameters, or __force.
bool ClangMacros::is_foreign(CXToken token, const std::string& spelling) const {
  if (spelling.ends_with('\'') || spelling == "__force" || clang_.getTokenKind(token) == CXToken_Keyword)
    return true;
  const auto macro = macros_.find(spelling);
  return macro != macros_.end() && clang_.Cursor_isMacroFunctionLike(macro->second) != 0;
}

std::optional<std::string> ClangMacros::evaluate(std::string_view name) const {
  const std::optional<CInteger> number = evaluate_integer(unit_.command(), name);
  if (!number) return std::nullopt;
  if (number->value < 0 && number->is_signed) return fmt::format("({})", number->value);
  return std::to_string(static_cast<uint64_t>(number->value));
}

std::optional<CInteger> evaluate_integer(ClangCommand command, std::string_view expression) {
  constexpr std::string_view kVariable = "__sonde_value";
  command.virtual_files[command.file] +=
      fmt::format("\nstatic const __auto_type {} = ({});\n", kVariable, expression);
  const auto unit = ClangUnit::parse(std::move(command));
  if (!unit) return std::nullopt;
  const Libclang& clang = (*unit)->clang();

  const std::vector<CXCursor> declarations = (*unit)->children((*unit)->root());
  const auto variable = std::ranges::find_if(declarations, [&](const CXCursor& cursor) {
    return cursor.kind == CXCursor_VarDecl && clang.name_of(cursor) == kVariable;
  });
  if (variable == declarations.end()) return std::nullopt;
  const std::unique_ptr<void, void (*)(CXEvalResult)> result(clang.Cursor_Evaluate(*variable),
                                                             clang.EvalResult_dispose);
  if (!result || clang.EvalResult_getKind(result.get()) != CXEval_Int) return std::nullopt;
  return CInteger{.value = clang.EvalResult_getAsLongLong(result.get()),
                  .is_signed = clang.EvalResult_isUnsignedInt(result.get()) == 0};
}

}  // namespace sonde::types
