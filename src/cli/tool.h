#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace sonde::cli {

// All of a main() but its work: parses the command line, answers --help and --version, and turns an error
// into a message and an exit status.
int run_tool(Tool tool, std::span<char*> argv, const std::function<Result<int>(Arguments&)>& work);

// The bytes of a file, or of standard input for "-", and one more than `limit` if there are more.
Result<std::string> read_input(const std::string& path, size_t limit);

// Writes data to the file of -o, or else to standard output.
Result<> deliver(const Arguments& arguments, std::string_view text);

std::string_view version();

// An error without a message has been printed already, with its place in the script.
void print_error(const Error& error);

}  // namespace sonde::cli
