#pragma once

#include <unistd.h>

#include <string>

#include "harness/harness.h"

// Tracing the fixture `events`, whose every event is a call of event() and a pwrite64.
namespace sonde::test {

inline const std::string kEvent = "tracepoint:syscalls:sys_enter_pwrite64 /pid == cpid/ ";

inline std::string events(const std::string& arguments) { return fixture("events") + " " + arguments; }
inline std::string events_uprobe(const std::string& function = "event") {
  return "uprobe:" + fixture("events") + ":" + function;
}

inline bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// The sum of the first group of every match.
inline int64_t total_of(std::string_view text, std::string_view pattern) {
  int64_t total = 0;
  for (const std::vector<std::string>& groups : find_all(text, pattern)) total += std::stoll(groups[0]);
  return total;
}

// All that the rows or buckets of the printed maps called @x add up to.
inline int64_t total_of_x(const Outcome& outcome) {
  return total_of(outcome.out, R"((?m)^@x(?:\[.*\])?: (\d+)$)") +
         total_of(outcome.out, R"((?m)^[\[(].*[\])] +(\d+) \|)");
}

}  // namespace sonde::test
