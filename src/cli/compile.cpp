#include "cli/compile.h"

#include "ast/parse.h"

namespace sonde::cli {

Result<Compiled> compile(const Script& script, const Options& options, const Inspection& inspection,
                         host::Host& host, Sources& sources, Diagnostics& diagnostics) {
  const uint32_t file = TRY(ast::add_script(sources, script.name, script.bytes, diagnostics));
  const ast::Program program = TRY(ast::parse(sources, file, script.directory, diagnostics));
  if (inspection.on_parsed) inspection.on_parsed(program);

  sema::Lowered lowered = TRY(sema::analyse(program, options, sources, host, diagnostics));
  if (inspection.on_lowered) inspection.on_lowered(lowered.module);
  if (inspection.stop_after_analysis) return Compiled{.artifact = std::move(lowered.artifact)};

  codegen::Output output = TRY(codegen::emit(lowered.module, inspection.generation));
  lowered.artifact.elf = std::move(output.elf);
  lowered.artifact.frames_per_cpu = output.frames_per_cpu;
  return Compiled{.artifact = std::move(lowered.artifact),
                  .original_ir = std::move(output.original_ir),
                  .optimized_ir = std::move(output.optimized_ir)};
}

}  // namespace sonde::cli
