#include "cli/script.h"

#include <unistd.h>

#include "ast/dump.h"
#include "ast/parse.h"
#include "base/file.h"
#include "base/report.h"
#include "base/text.h"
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
  if (stages.contains("ast") || stages.contains("parse")) {
    inspection.on_parsed = [&](const ast::Program& program) {
      show_stage("AST", ast::dump(program, sources));
    };
  }
  if (stages.contains("mir") || stages.contains("types")) {
    inspection.on_lowered = [](const mir::Module& module) { show_stage("MIR", mir::print(module)); };
  }
  Result<Compiled> compiled = compile(script, arguments.options, inspection, host, sources, diagnostics);
  print_diagnostics(arguments, diagnostics, sources);
  if (compiled && stages.contains("codegen"))
    show_stage("LLVM IR before optimization", compiled->original_ir);
  if (compiled && stages.contains("codegen-opt"))
    show_stage("LLVM IR after optimization", compiled->optimized_ir);
  return compiled;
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
