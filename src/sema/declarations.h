#pragma once

#include "artifact/config.h"
#include "base/diagnostics.h"
#include "sema/script.h"
#include "sema/sema.h"

// What a script says outside its probes.
namespace sonde::sema {

Result<artifact::Config> read_config(const ast::Program& program, const Options& options,
                                     Diagnostics& diagnostics);
void declare_macros(Script& script, Diagnostics& diagnostics);
void declare_maps(Script& script, const Options& options, Diagnostics& diagnostics);

}  // namespace sonde::sema
