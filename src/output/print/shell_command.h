#pragma once

#include <span>
#include <string>

#include "base/result.h"

namespace sonde::output {

// A stretch of the command of a system().
struct ShellPiece {
  std::string text;
  bool is_data = false;  // it was traced, and must not be taken for code
};

// A command for /bin/sh in which each piece of data is one word, or a part of the word that it stands in.
// The data is assigned to variables first, and the shell does not parse what a variable expands to. So for
// the code `echo 'got: `, the data `a;b` and the code `'`, the command is, in essence:
//
//   sonde_1='a;b'; echo 'got: '"${sonde_1}"''
//
// It fails where the shell would evaluate the data all the same, as in $((...)).
Result<std::string> shell_command(std::span<const ShellPiece> pieces);

}  // namespace sonde::output
