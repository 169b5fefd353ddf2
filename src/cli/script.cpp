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

CompileOptions compile_options(const Arguments& arguments) {
  const runtime::Options& run = arguments.run;
  const bool portable = !arguments.bundle_path.empty();
  const bool keeps_ir = !arguments.llvm_path.empty();
  // A bundle has to be ready for whatever flags it is given later.
  CompileOptions options{
      .analysis = {.mode = static_cast<sema::Options::Mode>(run.mode),
                   .parameters = run.parameters,
                   .include_directories = arguments.include_directories,
                   .includes = arguments.includes,
                   .probe_filter = arguments.probe_filter,
                   .pid = run.pid,
                   .has_child = portable || run.command.has_value(),
                   .follow = run.follow,
                   .unsafe = arguments.unsafe,
                   .warn_on_missing_keys = portable || run.all_warnings,
                   .keep_totals = portable || !run.metrics_address.empty(),
                   .cleared_by_runtime = portable || run.every_ns != 0 || !run.control_path.empty(),
                   .assume_present = arguments.task == Arguments::Task::kCodegen,
                   .portable = portable},
      .generation = {.keep_original_ir = keeps_ir || arguments.debug_stages.contains("codegen"),
                     .keep_optimized_ir = keeps_ir || arguments.debug_stages.contains("codegen-opt")},
      .stop_after_analysis = arguments.task == Arguments::Task::kCheck};
  // Whoever checks a script, an editor for one, does not know how it will be run.
  if (options.stop_after_analysis || arguments.task == Arguments::Task::kCodegen)
    options.analysis.has_child = run.pid == 0;
  for (const runtime::NamedParameter& parameter : run.named)
    options.analysis.named[parameter.name] = parameter.value.value_or("");
  return options;
}

Result<Compiled> compile_aloud(const Arguments& arguments, const Script& script, CompileOptions options,
                               host::Host& host) {
  const std::set<std::string>& stages = arguments.debug_stages;
  Sources sources;
  Diagnostics diagnostics;
  if (stages.contains("ast") || stages.contains("parse")) {
    options.on_parsed = [&](const ast::Program& program) { show_stage("AST", ast::dump(program, sources)); };
  }
  if (stages.contains("mir") || stages.contains("types")) {
    options.on_lowered = [](const mir::Module& module) { show_stage("MIR", mir::print(module)); };
  }
  Result<Compiled> compiled = compile(script, options, host, sources, diagnostics);
  print_diagnostics(arguments, diagnostics, sources);
  if (compiled && stages.contains("codegen"))
    show_stage("LLVM IR before optimization", compiled->original_ir);
  if (compiled && stages.contains("codegen-opt"))
    show_stage("LLVM IR after optimization", compiled->optimized_ir);
  return compiled;
}

void print_diagnostics(const Arguments& arguments, const Diagnostics& diagnostics, const Sources& sources) {
  // They are the data of --check -f json, and messages everywhere else.
  const bool as_data =
      arguments.task == Arguments::Task::kCheck && arguments.run.format == output::Format::kJson;
  const bool colour = !diagnostics.all().empty() && wants_colour(STDERR_FILENO);
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (diagnostic.severity == Severity::kWarning && !arguments.run.warnings) continue;
    const Report report = resolve(diagnostic, sources);
    text += as_data ? render_json(report) : render_text(report, colour);
  }
  std::ignore = as_data ? deliver(arguments, text) : write_all(STDERR_FILENO, text);
}

}  // namespace sonde::cli
