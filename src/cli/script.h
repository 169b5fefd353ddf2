#pragma once

#include <vector>
#include "cli/arguments.h"
#include "cli/compile.h"

// From a command line to a compiled script.
namespace sonde::cli {

Result<Script> read_script(const Arguments& arguments);

// Compiles, and prints the diagnostics and what -d asks for.
Result<Compiled> compile_and_report(const Arguments& arguments, const Script& script, host::Host& host);

// The files that the script imports, as far as it could be parsed. `program` may be null.
std::vector<std::string> imported_files(const Sources& sources, const ast::Program* program);

void print_diagnostics(const Arguments& arguments, const Diagnostics& diagnostics, const Sources& sources);

}  // namespace sonde::cli
