#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "harness/harness.h"

// For output in the format `folded`.
namespace sonde::test {

// The sum of the lines in which the pattern is found.
inline int64_t weight_of(const Outcome& folded, std::string_view pattern) {
  int64_t weight = 0;
  for (const std::string& line : lines(folded.out)) {
    if (has_match(line, pattern)) weight += number_in(line, R"( (\d+)$)");
  }
  return weight;
}

inline Outcome profile_with(const std::string& tool, const Words& target) {
  Words arguments = {"-q", "-f", "folded", "--follow"};
  arguments.insert(arguments.end(), target.begin(), target.end());
  arguments.push_back(source_path("tools/" + tool));
  return run_sonde(arguments);
}

}  // namespace sonde::test
