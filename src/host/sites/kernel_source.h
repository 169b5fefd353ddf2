#pragma once

#include <optional>
#include <span>
#include <string>

#include "host/sites/matcher.h"

// Kprobes that are placed by the debug information of vmlinux.
namespace sonde::sites {

// The parts are "@FILE", the line and perhaps a column.
Outcome<Matches> match_kernel_line(std::span<const std::string> parts, const Environment& env);
Outcome<Matches> match_every_kernel_entry(const std::string& pattern, const Environment& env);

// The same knowledge of a kprobe that names a function.
Outcome<SourcePlace> kernel_source_place(const artifact::Site& site, const Environment& env);

}  // namespace sonde::sites
