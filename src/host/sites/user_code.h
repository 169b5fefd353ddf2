#pragma once

#include <string>
#include <vector>

#include <functional>
#include "host/sites/matcher.h"

// What uprobe and usdt have in common.

namespace sonde::sites {

struct NamedBinary {
  std::string path;  // as the host knows it
  const host::Binary* binary = nullptr;
};

// The binaries that the first part of an attach point names. A wildcard passes over files that are not ELF.
Outcome<std::vector<NamedBinary>> open_binaries(const std::string& name, const Environment& env);

// A uprobe at a link-time address, without its names.
Outcome<Match> code_match(const NamedBinary& file, uint64_t address);

// The same with the function that covers it, and the address for a name.
Outcome<Match> address_match(const NamedBinary& file, uint64_t address, const Environment& env);
// As `func` gives it.
std::string function_name(std::string_view symbol, const Environment& env);
// Moves a match at the start of a Go function past the instructions that run again when its stack has grown.
void skip_stack_check(const NamedBinary& file, Match& match);

// Whether that names one of the libraries whose functions are in libc from glibc 2.34.
bool has_joined_libc(std::string_view library);
// The libc that goes with such a library, which need not exist any more. At most one path.
std::vector<std::string> libc_beside(const std::string& library, int pid, host::Host& host);
// The matches of `parts`, or if there are none and their binary has joined libc, those in libc.
using PartsMatcher = std::function<Outcome<Matches>(std::span<const std::string> parts)>;
Outcome<Matches> match_here_or_in_libc(std::span<const std::string> parts, const Environment& env,
                                       const PartsMatcher& match);

// Under -p a uprobe may leave out its binary, which is then the program of that process.
void supply_binary(AttachPoint& point, int pid, host::Host& host);

}  // namespace sonde::sites
