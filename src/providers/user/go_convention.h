#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "host/binary/binary.h"
#include "providers/formula.h"
#include "types/type.h"

namespace sonde::providers {

// Whether a symbol is of Go code, as opposed to C that was linked with it.
bool is_go_function(const host::Binary& binary, std::string_view symbol);
// Whether such a function is called with registers. Assembly is not, nor anything before Go 1.17.
bool takes_go_registers(const host::Binary& binary, std::string_view symbol);

// Where Go has the parameters at a function's entry, and the results when it has returned, as
// cmd/compile/abi-internal.md specifies.
struct GoCall {
  std::vector<Pieces> parameters;
  std::vector<Pieces> results;
};
GoCall place_go_call(std::span<const types::Type> parameters, std::span<const types::Type> results,
                     bool has_registers);

// Go's compiler may leave the padding of a struct out of its pieces.
Pieces with_padding(const Pieces& pieces, types::Type type);

}  // namespace sonde::providers
