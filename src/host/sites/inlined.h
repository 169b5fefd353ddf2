#pragma once

#include <string>
#include <vector>

#include "host/binary/source/copies.h"
#include "host/sites/user_code.h"

// Functions that a compiler has inlined or cloned.
namespace sonde::sites {

// Every place at which a call of such a function begins. `file` has the debug information.
Outcome<std::vector<host::Copy>> entries_of(const NamedBinary& file, const std::string& pattern,
                                            const Environment& env);

// The one instruction that follows every run of an inlined copy, in the same frame, if there is such a one.
std::optional<uint64_t> end_of_copy(const NamedBinary& file, const host::Copy& copy);

// Whether it jumps back to its own first instruction, where a probe then fires more than once a call.
bool begins_with_loop(const NamedBinary& file, const host::Copy& copy);
void warn_of_loops(const NamedBinary& file, std::span<const host::Copy> copies, const Environment& env);

// For a probe on a function's symbol alone. It reads only what costs little, or has been read anyway.
void warn_of_missed_copies(const NamedBinary& file, const host::Binary::Symbol& symbol,
                           const Environment& env);

// Why there is no debug information in which to seek `what`.
std::unexpected<Problem> missing_debug_information(const NamedBinary& file, std::string_view what,
                                                   const Environment& env);

}  // namespace sonde::sites
