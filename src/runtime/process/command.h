#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sonde::runtime {

// Splits a command into words by the shell's quoting. Nothing is expanded.
Result<std::vector<std::string>> split_command(std::string_view command);

// The file that the shell would execute for `name`.
Result<std::string> find_program(const std::string& name);

// The null-terminated array that exec takes; it points into `words`.
std::vector<char*> argument_vector(std::vector<std::string>& words);

inline constexpr int kExecFailed = 127;
// For a child, after fork(): has the kernel kill it when `parent` ends. False if that has happened already.
bool die_with(pid_t parent);

struct CommandOutput {
  std::string text;
  int wait_status = 0;
};

// Runs a command line in /bin/sh, and collects its standard output.
Result<CommandOutput> run_in_shell(const std::string& command);

// "exited with status 3", or "was killed by SIGSEGV".
std::string describe_ending(int wait_status);

}  // namespace sonde::runtime
