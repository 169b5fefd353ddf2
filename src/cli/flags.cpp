#include "cli/flags.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/suggest.h"
#include "base/text.h"

namespace sonde::cli {
namespace {

using Task = Arguments::Task;
using Mode = Options::Mode;
using Text = const std::string&;
using enum Flag::Group;

constexpr bool kBoth = true;
constexpr bool kCompiler = false;

// The position of `value` among the choices.
Result<size_t> choose(std::string_view flag, Text value, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, value);
  if (found != choices.end()) return found - choices.begin();
  return std::unexpected(
      Error{.message = fmt::format("{} takes one of {}; not '{}'", flag, comma_separated(choices), value),
            .help = did_you_mean(value, choices)});
}

// The table names a field of either struct in the same way.
template <typename T>
T& field(Arguments& arguments, T Arguments::* member) {
  return arguments.*member;
}

template <typename T>
T& field(Arguments& arguments, T Options::* member) {
  return arguments.options.*member;
}

template <auto Member, auto Value = true>
Result<> set(Arguments& arguments, Text /*value*/) {
  field(arguments, Member) = Value;
  return {};
}

template <auto Member>
Result<> store(Arguments& arguments, Text value) {
  field(arguments, Member) = value;
  return {};
}

template <auto Member>
Result<> store_duration(Arguments& arguments, Text value) {
  field(arguments, Member) = TRY(parse_duration(value));
  return {};
}

template <auto Member>
Result<> append(Arguments& arguments, Text value) {
  field(arguments, Member).push_back(value);
  return {};
}

Result<> change_task(Arguments& arguments, Task task) {
  const auto is_help_or_version = [](Task which) { return which == Task::kHelp || which == Task::kVersion; };
  if (is_help_or_version(arguments.task)) return {};
  if (std::minmax(arguments.task, task) == std::minmax(Task::kFormat, Task::kCheck)) {
    arguments.checks_format = true;
    arguments.task = task = Task::kFormat;
  }
  if (arguments.task != Task::kRun && arguments.task != task && !is_help_or_version(task)) {
    return failure("give only one of -l, --info, --fmt, --check and --mode");
  }
  arguments.task = task;
  arguments.options.only_checks = task == Task::kCheck || task == Task::kCodegen;
  arguments.options.assume_present = task == Task::kCodegen;
  return {};
}

template <Task Value>
Result<> set_task(Arguments& arguments, Text /*value*/) {
  return change_task(arguments, Value);
}

template <Mode Value>
Result<> set_run_mode(Arguments& arguments, Text /*value*/) {
  if (arguments.options.mode != Mode::kTrace && arguments.options.mode != Value)
    return failure("give only one of --test and --bench");
  arguments.options.mode = Value;
  return {};
}

Result<> set_mode(Arguments& arguments, Text value) {
  constexpr std::array kSetters{set_task<Task::kCodegen>, set_task<Task::kCompilerBench>,
                                set_run_mode<Mode::kBench>, set_run_mode<Mode::kTest>,
                                set_task<Task::kFormat>};
  const size_t index = TRY(choose("--mode", value, {"codegen", "compiler-bench", "bench", "test", "format"}));
  return kSetters[index](arguments, value);
}

Result<> set_buffering(Arguments& arguments, Text value) {
  arguments.buffering =
      static_cast<output::Writer::Buffering>(TRY(choose("-B", value, {"none", "line", "full"})));
  return {};
}

Result<> set_format(Arguments& arguments, Text value) {
  using enum Options::Format;
  constexpr std::array kFormats{kText, kJson, kFolded, kPprof, kFlamegraph, kTrace};
  arguments.options.format =
      kFormats[TRY(choose("-f", value, {"text", "json", "folded", "pprof", "flamegraph", "trace"}))];
  return {};
}

Result<> set_pid(Arguments& arguments, Text value) {
  const std::string_view digits = value;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), arguments.options.pid);
  if (error == std::errc() && end == digits.end() && arguments.options.pid > 0) return {};
  return std::unexpected(Error{.message = fmt::format("-p takes one process id, not '{}'", value),
                               .help = "`pgrep -n NAME` gives the id of the newest process with that name"});
}

Result<> set_bundle_path(Arguments& arguments, Text value) {
  arguments.bundle_path = value;
  arguments.options.portable = true;
  return {};
}

Result<> add_debug_stages(Arguments& arguments, Text value) {
  const std::vector<std::string> stages{"all",     "parse",       "ast", "types",  "mir",
                                        "codegen", "codegen-opt", "dis", "libbpf", "verifier"};
  std::set<std::string>& wanted = arguments.debug_stages;
  if (value.empty()) return failure("-d needs the name of a stage");
  for (const std::string_view piece : split(value, ',')) {
    const std::string stage(piece);
    TRY(choose("-d", stage, stages));
    wanted.insert(stage);
    if (stage == "all") wanted.insert(stages.begin(), stages.end());
  }
  arguments.options.debug_libbpf = wanted.contains("libbpf");
  // The verifier's log is a disassembly too.
  arguments.options.debug_verifier = wanted.contains("verifier") || wanted.contains("dis");
  return {};
}

Result<> add_debug_directories(Arguments& arguments, Text value) {
  for (const std::string_view directory : split(value, ':'))
    arguments.host.debuginfo_directories.emplace_back(directory);
  return {};
}

Result<> disable_features(Arguments& arguments, Text value) {
  const std::vector<host::Feature> features = TRY(host::parse_disabled_features(value));
  arguments.host.disabled_features.insert(arguments.host.disabled_features.end(), features.begin(),
                                          features.end());
  return {};
}

Result<> set_traceable_functions(Arguments& arguments, Text value) {
  arguments.host.traceable_functions = value;
  return {};
}

Result<> ignore(Arguments& /*arguments*/, Text /*value*/) { return {}; }

// clang-format off
constexpr std::array kFlags{
  Flag{'e', "", "'PROGRAM'", kScript, kCompiler, "run this program", store<&Arguments::program>},
  Flag{'I', "", "DIR", kScript, kCompiler, "search this directory for C headers", append<&Options::include_directories>},
  Flag{0, "include", "FILE", kScript, kCompiler, "include this C header first", append<&Options::includes>},
  Flag{0, "unsafe", "", kScript, kBoth, "allow functions that change the system, such as system()", set<&Options::unsafe>},
  Flag{0, "probe-filter", "REGEX", kScript, kCompiler, "run only the probes whose names match", store<&Options::probe_filter>},
  Flag{0, "check", "", kScript, kCompiler, "parse and type-check, and run nothing", set_task<Task::kCheck>},
  Flag{0, "fmt", "", kScript, kCompiler, "print the script in the standard layout; with --check, name those that lack it", set_task<Task::kFormat>},
  Flag{'i', "in-place", "", kScript, kCompiler, "with --fmt: rewrite the files", set<&Arguments::in_place>},
  Flag{0, "test", "", kScript, kBoth, "run the test: probes", set_run_mode<Mode::kTest>},
  Flag{0, "bench", "", kScript, kBoth, "run the bench: probes", set_run_mode<Mode::kBench>},
  Flag{0, "aot", "FILE", kScript, kCompiler, "write a bundle for sonde-run, and run nothing", set_bundle_path},

  Flag{'c', "cmd", "'COMMAND'", kTarget, kBoth, "run this command, and end when it does", store<&Options::command>},
  Flag{'p', "pid", "PID", kTarget, kBoth, "trace only this process, and end when it does", set_pid},
  Flag{0, "follow", "", kTarget, kBoth, "trace only the process of -c or -p and its descendants", set<&Options::follow>},
  Flag{0, "cgroup", "PATH", kTarget, kBoth, "trace only the tasks in this cgroup or systemd unit, and below", store<&Options::cgroup>},
  Flag{0, "container", "ID", kTarget, kBoth, "trace only this container, and find binaries as it does", store<&Options::container>},
  Flag{0, "for", "TIME", kTarget, kBoth, "end after this long, such as 10s", store_duration<&Options::duration_ns>},

  Flag{'f', "", "FORMAT", kOutput, kBoth, "text, json, folded, pprof, flamegraph or trace", set_format},
  Flag{'o', "output", "FILE", kOutput, kBoth, "write the output to this file", store<&Options::output_path>},
  Flag{'B', "", "MODE", kOutput, kBoth, "buffer the output: none, line or full", set_buffering},
  Flag{0, "every", "TIME", kOutput, kBoth, "print and clear the aggregations this often", store_duration<&Options::every_ns>},
  Flag{0, "top", "", kOutput, kBoth, "with --every: redraw in place, fitted to the terminal", set<&Options::top>},
  Flag{0, "timestamps", "", kOutput, kBoth, "give each interval of --every, and each JSON record, its time", set<&Options::timestamps>},
  Flag{0, "rotate", "", kOutput, kBoth, "with --every and -o: write each interval's profile to a file of its own", set<&Options::rotate>},
  Flag{'q', "quiet", "", kOutput, kBoth, "leave out \"Attached N probes\" and progress", set<&Options::quiet>},
  Flag{'k', "warnings", "", kOutput, kBoth, "also warn of failed reads and missing keys", set<&Options::all_warnings>},
  Flag{0, "no-warnings", "", kOutput, kBoth, "print no warnings; losses are still reported", set<&Options::warnings, false>},

  Flag{0, "control", "PATH", kService, kBoth, "take commands from sondectl on this socket", store<&Options::control_path>},
  Flag{0, "paused", "", kService, kBoth, "with --control: begin stopped", set<&Options::paused>},
  Flag{0, "metrics", "[HOST:]PORT", kService, kBoth, "serve the maps to Prometheus", store<&Options::metrics_address>},

  Flag{'l', "list", "", kOther, kBoth, "list the probes that match SEARCH, a script's, or what a bundle holds", set_task<Task::kList>},
  Flag{0, "info", "", kOther, kCompiler, "show what this kernel and this build can do", set_task<Task::kInfo>},
  Flag{0, "debuginfo", "DIR[:DIR]", kOther, kBoth, "search these directories for debug files", add_debug_directories},
  Flag{0, "traceable-functions", "FILE", kOther, kBoth, "read the list of traceable kernel functions here", set_traceable_functions},
  Flag{0, "no-feature", "LIST", kOther, kBoth, "do without kprobe_multi, kprobe_session, uprobe_multi", disable_features},
  Flag{0, "usdt-file-activation", "", kOther, kBoth, "no effect: USDT semaphores are always activated", ignore},
  Flag{0, "dwarf-pid", "PID", kOther, kBoth, "no effect: dw_ustack unwinds every process", ignore},
  Flag{'h', "help", "", kOther, kBoth, "show this help; sonde --help NAME explains a builtin or probe type", set_task<Task::kHelp>},
  Flag{'V', "version", "", kOther, kBoth, "show the version", set_task<Task::kVersion>},

  Flag{'v', "verbose", "", kTroubleshooting, kBoth, "say more: arguments under -l, the verifier's log", set<&Options::verbose>},
  Flag{0, "dry-run", "", kTroubleshooting, kBoth, "end as soon as the probes are attached", set<&Options::dry_run>},
  Flag{'d', "debug", "STAGE", kTroubleshooting, kBoth, "ast, mir, codegen, codegen-opt, libbpf, verifier or all", add_debug_stages},
  Flag{0, "mode", "MODE", kTroubleshooting, kCompiler, "codegen, compiler-bench, test, bench or format", set_mode},
  Flag{0, "emit-llvm", "FILE", kTroubleshooting, kCompiler, "write FILE.original.ll and FILE.optimized.ll", store<&Arguments::llvm_path>},
  Flag{0, "emit-elf", "FILE", kTroubleshooting, kCompiler, "write the BPF object, and run nothing", store<&Arguments::elf_path>},
  Flag{0, "verify-llvm-ir", "", kTroubleshooting, kCompiler, "no effect: accepted for bpftrace's sake", ignore},
};
// clang-format on

}  // namespace

std::span<const Flag> all_flags() { return kFlags; }

}  // namespace sonde::cli
