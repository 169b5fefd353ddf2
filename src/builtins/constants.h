#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace sonde::builtins {

// The macros of C that a script may use without their headers: errno, signal and O_* names, and a few more.
const std::map<std::string, int64_t, std::less<>>& constants();

// "SIGKILL", "KILL" or "kill".
std::optional<int> signal_number(std::string name);

}  // namespace sonde::builtins
