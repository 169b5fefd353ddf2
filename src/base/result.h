#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <expected>
#include <string>
#include <utility>

namespace sonde {

// A failure of the system or of an input other than the script. Script errors are diagnostics.
struct Error {
  std::string message;  // empty when the cause is already among the diagnostics
  int code = 0;         // errno, where there is one
  std::string help;     // what the user can do about it
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
std::unexpected<Error> failure(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{.message = fmt::format(format, std::forward<Args>(args)...)});
}

// "<what failed>: <strerror(code)>"
template <typename... Args>
std::unexpected<Error> system_failure(int code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(
      Error{.message = fmt::format(format, std::forward<Args>(args)...) + ": " + std::strerror(code),
            .code = code});
}

inline std::unexpected<Error> diagnosed() { return std::unexpected(Error{}); }

}  // namespace sonde

// The value of a Result, or an early return with its error.
#define TRY(expression)                                                     \
  ({                                                                        \
    auto try_result = (expression);                                         \
    if (!try_result) return std::unexpected(std::move(try_result).error()); \
    *std::move(try_result);                                                 \
  })
