#include <algorithm>
#include <vector>

#include "artifact/bundle.h"
#include "artifact/validate.h"
#include "ast/parse.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/formatting.h"
#include "cli/help.h"
#include "cli/listing.h"
#include "cli/outputs.h"
#include "cli/run.h"
#include "cli/script.h"
#include "cli/tool.h"
#include "runtime/process/child.h"
#include "runtime/relocate/parameters.h"
#include "runtime/relocate/prototypes.h"

namespace sonde::cli {
namespace {

using Task = Arguments::Task;

// The least time that each stage takes, once the facts of the machine have been read.
Result<std::string> time_compiler(const Arguments& arguments, host::Host& host) {
  constexpr int kRounds = 10;
  const Script script = TRY(read_script(arguments));
  TRY(compile_and_report(arguments, script, host));

  std::vector<uint64_t> times;
  Inspection inspection;
  inspection.on_parsed = [&](const ast::Program&) { times.push_back(now()); };
  inspection.on_lowered = [&](const mir::Module&) { times.push_back(now()); };
  std::vector<std::pair<std::string_view, uint64_t>> stages{
      {"parse", UINT64_MAX}, {"sema", UINT64_MAX}, {"codegen", UINT64_MAX}};
  for (int round = 0; round < kRounds; ++round) {
    Sources sources;
    Diagnostics diagnostics;
    times.assign(1, now());
    TRY(compile(script, arguments.options, inspection, host, sources, diagnostics));
    times.push_back(now());
    for (size_t i = 0; i < stages.size(); ++i)
      stages[i].second = std::min(stages[i].second, times[i + 1] - times[i]);
  }
  std::string text;
  for (const auto& [name, time] : stages) text += fmt::format("{:<8}{:>10} us\n", name, time / 1000);
  return text;
}

Result<> write_products(const Arguments& arguments, const Compiled& compiled) {
  if (!arguments.llvm_path.empty()) {
    TRY(replace_file(original_ir_path(arguments), compiled.original_ir));
    TRY(replace_file(optimized_ir_path(arguments), compiled.optimized_ir));
  }
  if (!arguments.elf_path.empty()) TRY(replace_file(arguments.elf_path, compiled.artifact.elf));
  if (arguments.bundle_path.empty()) return {};
  if (const Result<> valid = artifact::validate(compiled.artifact); !valid) {
    return failure("cannot bundle this script: {}", valid.error().message);
  }
  return replace_file(arguments.bundle_path, artifact::write_bundle(compiled.artifact));
}

Result<int> compile_and_run(Arguments& arguments, host::Host& host) {
  const bool runs =
      arguments.task == Task::kRun && arguments.elf_path.empty() && arguments.bundle_path.empty();
  const bool asks_for_help = std::ranges::count(arguments.options.named, "help", &NamedParameter::name) != 0;
  const Script script = TRY(read_script(arguments));
  // This is checked first, because without privileges the compiler would report each file it cannot read.
  if (runs && !asks_for_help) TRY(host.require(host::Feature::kPrivileges));
  if (arguments.options.pid != 0) TRY(runtime::watch_process(arguments.options.pid));

  Compiled compiled = TRY(compile_and_report(arguments, script, host));
  if (!runs) TRY(runtime::bind_options(compiled.artifact.options, arguments.options.named));
  if (arguments.task == Task::kCheck) return 0;
  if (!arguments.bundle_path.empty()) runtime::note_prototypes(compiled.artifact, host);
  TRY(write_products(arguments, compiled));
  if (!runs) return 0;
  arguments.options.title = arguments.program.value_or(script.name);
  return run(compiled.artifact, arguments, host);
}

Result<int> work(Arguments& arguments) {
  const std::unique_ptr<host::Host> host = host::make_system_host(arguments.host);
  const auto finish_with = [&](const Result<std::string>& text) -> Result<int> {
    TRY(deliver(arguments, TRY(text)));
    return 0;
  };
  switch (arguments.task) {
    case Task::kInfo:
      return finish_with(describe_machine_and_build(*host));
    case Task::kList:
      return finish_with(list(arguments, *host));
    case Task::kFormat:
      return format_scripts(arguments);
    case Task::kHelp:
      return finish_with(explain(arguments.file.value_or("")));
    case Task::kCompilerBench:
      return finish_with(time_compiler(arguments, *host));
    default:
      return compile_and_run(arguments, *host);
  }
}

}  // namespace
}  // namespace sonde::cli

int main(int argc, char** argv) {
  return sonde::cli::run_tool(sonde::cli::Tool::kSonde, {argv, static_cast<size_t>(argc)}, sonde::cli::work);
}
