#pragma once

#include <string>

#include "providers/provider.h"

namespace sonde::providers {

inline constexpr const char* kOptimisedOut = "the compiler has not kept it where a probe can read it";
inline constexpr const char* kInVectorRegister = "it is in a vector register, which BPF cannot read";

// A variable, without its name, from its pieces. If some are missing, it gets a type in which the members
// that they would hold are unavailable. With nothing left, it is itself unavailable for the reason `why`.
Argument argument_in(const Pieces& pieces, types::Type type, types::Space space, types::TypeTable& table,
                     std::string why);

// The same for the results of a Go function, which are a tuple if there are several.
Argument tuple_in(const std::vector<Pieces>& places, const std::vector<types::Type>& types,
                  types::TypeTable& table);

inline bool is_unavailable(const Argument& argument) {
  return argument.place.kind == Place::Kind::kUnavailable;
}

// Whether all of it can be read.
bool is_whole(const Argument& argument);

}  // namespace sonde::providers
