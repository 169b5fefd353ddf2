#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "runtime/process/patience.h"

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

// The wait status that waitpid() gives with these flags.
int wait_for_child(pid_t pid, int flags = 0);

struct CommandOutput {
  std::string text;
  std::optional<int> wait_status;  // none if the command took too long, and was killed or never started
};

// Runs a command line in /bin/sh, and collects its standard output. So that an endless output cannot fill the
// memory, `overflow` is handed the start of a very long one in pieces, and the result has only the rest.
Result<CommandOutput> run_in_shell(const std::string& command, Patience::Wait& wait,
                                   const std::function<void(std::string_view)>& overflow);

// "exited with status 3", or "was killed by SIGSEGV".
std::string describe_ending(int wait_status);

}  // namespace sonde::runtime
