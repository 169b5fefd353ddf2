#include "types/c/c_problems.h"

namespace sonde::types {

void report_c_problem(const ClangUnit::Problem& problem, SourceRange range, bool is_exact,
                      Diagnostics& diagnostics) {
  const ClangUnit::Position& at = problem.position;
  const std::string place =
      is_exact || at.file.empty() ? "" : fmt::format("{}:{}:{}: ", at.file, at.line, at.column);
  if (problem.is_missing_file()) {
    diagnostics
        .error("missing-header"_tag, range,
               fmt::format("{}there is no header '{}'", place, problem.subject()))
        .help("check its name, install the package that has it, or add its folder with -I");
    return;
  }
  Diagnostic& diagnostic = diagnostics.error("c-error"_tag, range, place + problem.message);
  if (problem.message.starts_with("unknown type name") || problem.message.contains("incomplete type")) {
    diagnostic.help(
        fmt::format("define '{}' before this, or include the header that does", problem.subject()));
  }
}

}  // namespace sonde::types
