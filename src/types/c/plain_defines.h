#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sonde::types {

using Defines = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kHaveBtf = "BPFTRACE_HAVE_BTF";

// Most scripts guard their C with BPFTRACE_HAVE_BTF and leave only a few constants, which is not worth
// loading Clang for. This gives nothing if any live definition is more than an object-like #define or a plain
// conditional, or has a mistake: Clang then does the work and reports the errors.
std::optional<Defines> read_plain_defines(std::span<const std::string_view> definitions,
                                          const std::function<bool()>& has_btf);

// A preprocessor line taken apart, without its comments: "define", "N", " 4".
struct Directive {
  std::string keyword;
  std::string name;
  std::string rest;
};
std::optional<Directive> parse_directive(std::string_view line);

}  // namespace sonde::types
