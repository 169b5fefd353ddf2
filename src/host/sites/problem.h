#pragma once

#include <expected>
#include <string>
#include <utility>

#include "base/diagnostics.h"
#include "base/result.h"

namespace sonde::sites {

// Why an attach point cannot be bound: a diagnostic that has no place yet.
struct Problem {
  enum class Kind : uint8_t {
    kMalformed,    // wrong on every machine
    kUnsafe,       // needs --unsafe
    kMissing,      // this one and the next are as grave as missing_probes says
    kUnsupported,  // the machine lacks the probe type, or will not tell
  };

  Problem(Kind its_kind, std::string its_message, std::string its_help)
      : kind(its_kind), message(std::move(its_message)), help(std::move(its_help)) {}
  // Implicit, so that TRY passes on the failures of the host.
  Problem(Error error)
      : Problem(error.code == ENOENT ? Kind::kMissing : Kind::kUnsupported, std::move(error.message),
                std::move(error.help)) {}

  Kind kind;
  std::string message;
  std::string help;
};

template <typename T = void>
using Outcome = std::expected<T, Problem>;

inline std::unexpected<Problem> malformed(std::string message, std::string help = {}) {
  return std::unexpected(Problem(Problem::Kind::kMalformed, std::move(message), std::move(help)));
}
inline std::unexpected<Problem> missing(std::string message, std::string help = {}) {
  return std::unexpected(Problem(Problem::Kind::kMissing, std::move(message), std::move(help)));
}
inline std::unexpected<Problem> needs_unsafe(std::string message,
                                             std::string help = "pass --unsafe to attach it anyway") {
  return std::unexpected(Problem(Problem::Kind::kUnsafe, std::move(message), std::move(help)));
}

}  // namespace sonde::sites
