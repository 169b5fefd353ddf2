#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "artifact/artifact.h"
#include "base/options.h"
#include "base/result.h"

namespace sonde::runtime {

struct OptionValue {
  uint64_t number = 0;
  std::string text;
};

// The value of each of a script's options. It refuses a name that the script does not know, and
// answers --help with an error that lists the options.
Result<std::vector<OptionValue>> bind_options(std::span<const artifact::Option> options,
                                              std::span<const NamedParameter> given);

// "--name=default: description"
std::string describe_option(const artifact::Option& option);

}  // namespace sonde::runtime
