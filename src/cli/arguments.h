#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/options.h"
#include "base/result.h"
#include "host/host.h"
#include "output/sinks/writer.h"

namespace sonde::cli {

enum class Tool : uint8_t { kSonde, kRunner };

// A command line of sonde or of sonde-run.
struct Arguments {
  enum class Task : uint8_t {
    kRun,
    kHelp,
    kVersion,
    kInfo,
    kList,
    kFormat,
    kCheck,
    kCodegen,
    kCompilerBench
  };

  Task task = Task::kRun;
  std::optional<std::string> program;  // -e
  std::optional<std::string> file;     // the script, the bundle, or what -l searches for
  Options options;
  host::Options host;

  // The rest is read only in cli.
  bool checks_format = false;  // --fmt --check
  bool in_place = false;
  output::Writer::Buffering buffering = output::Writer::Buffering::kLine;
  std::set<std::string> debug_stages;
  std::string llvm_path;
  std::string elf_path;
  std::string bundle_path;
};

// `words` is without the program's name.
Result<Arguments> parse_arguments(Tool tool, std::span<const std::string> words);

// "10s", "1.5m" or "250ms"; a bare number is seconds.
Result<uint64_t> parse_duration(std::string_view text);

std::string usage(Tool tool);
std::string_view name_of(Tool tool);

}  // namespace sonde::cli
