#pragma once

#include <string>
#include <vector>

#include "host/binary/source/copies.h"
#include "host/sites/source_lines.h"
#include "host/sites/user_code.h"

// Uprobes that are placed by debug information. The names of these matches are what follows the binary.
namespace sonde::sites {

Outcome<Matches> match_source_line(const NamedBinary& file, const SourceLine& line, bool is_return,
                                   const Environment& env);

// Every entry of a function, given what entries_of() has found for it. For a return probe, the match of an
// inlined copy is at its end, and has an `entry`.
Outcome<Matches> match_every_entry(const NamedBinary& file, const std::string& pattern,
                                   const std::vector<host::Copy>& copies, bool is_return,
                                   const Environment& env);

}  // namespace sonde::sites
