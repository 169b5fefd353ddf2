#include "cli/script.h"

#include <unistd.h>
#include <optional>

#include "ast/dump.h"
#include "ast/parse.h"
#include "base/file.h"
#include "base/report.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "cli/tool.h"
#include "mir/print.h"

namespace sonde::cli {
namespace {

void show_stage(std::string_view title, std::string_view text) {
  std::ignore =
      write_all(STDOUT_FILENO, fmt::format("{}\n{}\n\n{}\n", title, std::string(title.size(), '-'), text));
}

}  // namespace

Result<Script> read_script(const Arguments& arguments) {
  if (arguments.program) return Script{.bytes = *arguments.program};
  TRY(check_outputs(arguments));
  const std::string path = arguments.file.value_or("-");
  Result<std::string> bytes = read_input(path, ast::kMaxScriptBytes);
  if (!bytes && path.contains('{'))
    bytes.error().help = "for a program on the command line, write -e 'PROGRAM'";
  Script script{.bytes = TRY(std::move(bytes))};
  if (script.bytes.starts_with("\x89SONDE")) {
    return std::unexpected(
        Error{.message = path + " is a compiled bundle, not a script", .help = "run it with sonde-run"});
  }
  if (path == "-") return script;
  script.name = path;
  script.directory = directory_name(path);
  return script;
}

Result<Compiled> compile_and_report(const Arguments& arguments, const Script& script, host::Host& host) {
  const std::set<std::string>& stages = arguments.debug_stages;
  const bool keeps_ir = !arguments.llvm_path.empty();
  Inspection inspection{.generation = {.keep_original_ir = keeps_ir || stages.contains("codegen"),
                                       .keep_optimized_ir = keeps_ir || stages.contains("codegen-opt")},
                        .stop_after_analysis = arguments.task == Arguments::Task::kCheck};
  Sources sources;
  Diagnostics diagnostics;
  std::optional<std::vector<std::string>> imports;
  inspection.on_parsed = [&](const ast::Program& program) {
    imports = imported_files(sources, &program);
    if (stages.contains("ast") || stages.contains("parse")) show_stage("AST", ast::dump(program, sources));
  };
  if (stages.contains("mir") || stages.contains("types")) {
    inspection.on_lowered = [](const mir::Module& module) { show_stage("MIR", mir::print(module)); };
  }
  Result<Compiled> compiled = compile(script, arguments.options, inspection, host, sources, diagnostics);
  // This comes first, because diagnostics too may go to the file of -o.
  if (!imports) imports = imported_files(sources, nullptr);
  TRY(compiled ? check_outputs(arguments, *imports, compiled->artifact) : check_outputs(arguments, *imports));
  print_diagnostics(arguments, diagnostics, sources);
  if (compiled && stages.contains("codegen"))
    show_stage("LLVM IR before optimization", compiled->original_ir);
  if (compiled && stages.contains("codegen-opt"))
    show_stage("LLVM IR after optimization", compiled->optimized_ir);
  return compiled;
}

std::vector<std::string> imported_files(const Sources& sources, const ast::Program* program) {
  std::vector<std::string> paths;
  for (uint32_t file = 2; file <= sources.count(); ++file) paths.emplace_back(sources.name(file));
  if (program == nullptr) return paths;
  for (const ast::Name& header : program->c_headers) paths.push_back(header.text);
  for (const ast::Name& source : program->c_sources) paths.push_back(source.text);
  return paths;
}

void print_diagnostics(const Arguments& arguments, const Diagnostics& diagnostics, const Sources& sources) {
  // With --check -f json the diagnostics are the output. Otherwise they go to standard error.
  const bool as_data =
      arguments.task == Arguments::Task::kCheck && arguments.options.format == Options::Format::kJson;
  const bool colour = !diagnostics.all().empty() && wants_colour(STDERR_FILENO);
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (diagnostic.severity == Severity::kWarning && !arguments.options.warnings) continue;
    const Report report = resolve(diagnostic, sources);
    text += as_data ? render_json(report) : render_text(report, colour);
  }
  std::ignore = as_data ? deliver(arguments, text) : write_all(STDERR_FILENO, text);
}

}  // namespace sonde::cli
