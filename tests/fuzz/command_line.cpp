// Flags, durations, the command of -c, and the patterns that a bundle matches at run time.

#include "cli/arguments.h"
#include "fuzz.h"
#include "host/kernel/features.h"
#include "runtime/process/command.h"

namespace sonde::fuzz {
namespace {

std::string in_shell_quotes(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    text += " '";
    for (const char c : word) text += c == '\'' ? R"('\'')" : std::string(1, c);
    text += '\'';
  }
  return text;
}

void check_command_line(std::string_view input) {
  std::ignore = cli::parse_duration(input);
  std::ignore = host::parse_disabled_features(input);
  const Result<std::vector<std::string>> words = runtime::split_command(input);
  if (!words) return;
  require(runtime::split_command(in_shell_quotes(*words)) == *words, "quoted words split back");
  std::ignore = cli::parse_arguments(cli::Tool::kSonde, *words);
  std::ignore = cli::parse_arguments(cli::Tool::kRunner, *words);
}

}  // namespace
}  // namespace sonde::fuzz

FUZZ_TARGET(sonde::fuzz::check_command_line)
