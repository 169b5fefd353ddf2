#include <array>

#include "cli/arguments.h"
#include "cli/flags.h"

namespace sonde::cli {
namespace {

constexpr std::string_view kSondeSynopsis = R"(USAGE:
    sonde [options] FILE [parameters] [-- --name=value ...]
    sonde [options] -e 'PROGRAM' [parameters] [-- --name=value ...]
    sonde [options] -              reads the script from standard input
    sonde -l [-v] [SEARCH]
    sonde --fmt [--check | --in-place] FILE...
    sonde --help [builtins | probes | NAME]
)";

constexpr std::string_view kSondeClosing = R"(
ENVIRONMENT:
    BPFTRACE_<NAME> sets the config variable <name>, such as BPFTRACE_MAX_STRLEN=200. See sonde(8).

EXAMPLES:
    sonde -l '*sleep*'
        list the probes with "sleep" in their names
    sonde -e 'tracepoint:raw_syscalls:sys_enter { @[comm] = count(); }'
        count system calls by process name, until Ctrl-C
    sonde --every 1s -e 'span:syscall:write { @[comm] = quantiles(duration); }'
        show the latency of writes, second by second
)";

constexpr std::string_view kRunnerSynopsis = R"(USAGE:
    sonde-run [options] BUNDLE [parameters] [-- --name=value ...]
    sonde-run -l BUNDLE

Runs a bundle that `sonde --aot BUNDLE SCRIPT` has compiled. See sonde-run(8).
)";

std::string line_for(const Flag& flag) {
  constexpr size_t kWidth = 28;
  std::string spelling = flag.letter != 0 ? fmt::format("-{}", flag.letter) : "";
  if (!flag.name.empty()) spelling += fmt::format("{}--{}", spelling.empty() ? "" : ", ", flag.name);
  if (!flag.value.empty()) spelling += fmt::format(" {}", flag.value);
  return fmt::format("    {:{}}{}\n", spelling, kWidth, flag.help);
}

}  // namespace

std::string_view name_of(Tool tool) { return tool == Tool::kSonde ? "sonde" : "sonde-run"; }

std::string usage(Tool tool) {
  constexpr std::array kHeadings{"THE SCRIPT",   "WHAT TO TRACE", "OUTPUT",
                                 "AS A SERVICE", "OTHER OPTIONS", "TROUBLESHOOTING"};
  std::string text(tool == Tool::kSonde ? kSondeSynopsis : kRunnerSynopsis);
  std::optional<Flag::Group> group;
  for (const Flag& flag : all_flags()) {
    if (!flag.belongs_to(tool)) continue;
    if (group != flag.group) text += fmt::format("\n{}:\n", kHeadings[static_cast<size_t>(flag.group)]);
    group = flag.group;
    text += line_for(flag);
  }
  return text.append(tool == Tool::kSonde ? kSondeClosing : "");
}

}  // namespace sonde::cli
