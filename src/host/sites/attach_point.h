#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/sites/problem.h"

namespace sonde::sites {

// "u:/bin/sh:main" is the provider "u" with the parts "/bin/sh" and "main".
struct AttachPoint {
  std::string provider;
  std::vector<std::string> parts;
};

// Splits at the colons outside quotes, drops the quotes, and puts in positional parameters.
Outcome<AttachPoint> parse_attach_point(std::string_view text, std::span<const std::string> parameters);

std::string join_parts(std::span<const std::string> parts);  // with colons
// A part as it must be written, so that it is read back as it is.
std::string quoted_if_need_be(std::string_view part);

// A number of zero or more, as the language writes it. `what` names it in the message.
Outcome<uint64_t> parse_count(std::string_view text, std::string_view what);

// "name" or "name+offset"
struct FunctionOffset {
  std::string name;
  uint64_t offset = 0;
};
Outcome<FunctionOffset> parse_function_offset(std::string_view text);

bool starts_with_digit(std::string_view text);

}  // namespace sonde::sites
