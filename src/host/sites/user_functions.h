#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "host/sites/user_code.h"

namespace sonde::sites {

struct UserFunction {
  const host::Binary::Symbol* symbol = nullptr;
  uint64_t address = 0;  // for an IFUNC, that of an implementation
};

struct FunctionQuery {
  std::string pattern;
  bool is_cpp = false;     // the pattern is for demangled names too
  bool is_return = false;  // a wildcard passes over what has no return address
};

Outcome<std::vector<UserFunction>> find_user_functions(const NamedBinary& file, const FunctionQuery& query,
                                                       const Environment& env);

// The addresses of a function's code. For an IFUNC that is this machine's choice, or else all its choices.
std::vector<uint64_t> implementations(const NamedBinary& file, const host::Binary::Symbol& symbol,
                                      const Environment& env);

// Why the query finds nothing in the file.
std::unexpected<Problem> missing_user_function(const NamedBinary& file, const FunctionQuery& query);

// Whether this kernel would run the instruction wrongly under a probe, and so corrupt the program.
bool is_corrupted_by_probe(const host::Binary& binary, uint64_t address, host::Host& host);

// A breakpoint inside an instruction would corrupt the program, so a doubtful one needs --unsafe.
Outcome<> check_instruction_start(const NamedBinary& file, uint64_t function, uint64_t offset,
                                  const Environment& env);

}  // namespace sonde::sites
