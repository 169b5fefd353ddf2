#pragma once

#include <string>
#include <string_view>

namespace sonde::test {

bool in_guest();

// Why this machine does not meet the needs, or nothing. They are words, separated by spaces:
//   root  guest  host  kprobes  pmu  x86_64  aarch64  cross  postgresql  linux>=6.6  program:NAME, and any of
//   them after a "!"
std::string unmet(std::string_view needs);

std::string program(std::string_view name);      // build/bin/NAME, or $SONDE_BIN/NAME
std::string fixture(std::string_view name);      // built from fixtures/NAME.c or .cpp, or else a skip
std::string source_path(std::string_view path);  // from the top of the repository
std::string build_path(std::string_view path);
std::string unpacked_path(std::string_view folder);  // by scripts/setup

// An offset in any function of the kernel that is past what ftrace patches, and at an instruction.
int offset_past_ftrace();
// Puts the prefix of the kernel's functions for system calls, such as __x64_sys_, in place of each "{sys}".
std::string with_syscalls(std::string text);

// A file that a Prepare* test writes on the host, and that Guest* tests then read.
std::string handover_path(std::string_view name);

// Puts the programs, and the packages that scripts/setup unpacked, on PATH.
void prepare_environment();

// A fresh directory, removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path(std::string_view name) const;
  std::string write(std::string_view name, std::string_view bytes, int mode = 0644) const;  // gives its path

 private:
  std::string path_;
};

}  // namespace sonde::test
