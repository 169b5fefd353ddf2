#include "cli/compile.h"

#include "ast/parse.h"

namespace sonde::cli {

Result<Compiled> compile(const Script& script, const CompileOptions& options, host::Host& host,
                         Sources& sources, Diagnostics& diagnostics) {
  const uint32_t file = TRY(ast::add_script(sources, script.name, script.bytes, diagnostics));
  const ast::Program program = TRY(ast::parse(sources, file, script.directory, diagnostics));
  if (options.on_parsed) options.on_parsed(program);

  sema::Lowered lowered = TRY(sema::analyse(program, options.analysis, sources, host, diagnostics));
  if (options.on_lowered) options.on_lowered(lowered.module);
  if (options.stop_after_analysis) return Compiled{.artifact = std::move(lowered.artifact)};

  codegen::Output output = TRY(codegen::emit(lowered.module, options.generation));
  lowered.artifact.elf = std::move(output.elf);
  lowered.artifact.frames_per_cpu = output.frames_per_cpu;
  return Compiled{.artifact = std::move(lowered.artifact),
                  .original_ir = std::move(output.original_ir),
                  .optimized_ir = std::move(output.optimized_ir)};
}

}  // namespace sonde::cli
