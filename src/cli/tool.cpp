#include "cli/tool.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/file.h"
#include "base/report.h"
#include "cli/out_of_memory.h"
#include "cli/signals.h"
#include "host/kernel/cgroups.h"
#include "host/kernel/restrictions.h"

namespace sonde::cli {
namespace {

// If one of the three were closed, the next descriptor to be opened, a BPF map perhaps, would take its place.
void occupy_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) std::ignore = open("/dev/null", O_RDONLY);
  }
}

// It runs before the constructors of LLVM's globals, which allocate.
[[gnu::constructor(101)]] void prepare_for_lack_of_memory() { exit_when_out_of_memory(); }

Result<int> dispatch(Tool tool, const std::vector<std::string>& words,
                     const std::function<Result<int>(Arguments&)>& work) {
  using Task = Arguments::Task;
  Arguments arguments = TRY(parse_arguments(tool, words));
  const bool has_topic = arguments.task == Task::kHelp && tool == Tool::kSonde && arguments.file;
  if ((arguments.task == Task::kHelp && !has_topic) || arguments.task == Task::kVersion) {
    TRY(deliver(
        {}, arguments.task == Task::kHelp ? usage(tool) : fmt::format("{} v{}\n", name_of(tool), version())));
    return 0;
  }
  TRY(host::check_spare_descriptors());
  TRY(host::find_traced_cgroup(arguments.options));
  const bool needs_no_file =
      tool == Tool::kSonde && (arguments.task == Task::kList || arguments.task == Task::kInfo);
  if (arguments.program || arguments.file || needs_no_file) return work(arguments);
  if (words.empty()) {
    TRY(write_all(STDERR_FILENO, usage(tool)));
    return 1;
  }
  if (tool == Tool::kRunner) return failure("name the bundle to run");
  return std::unexpected(
      Error{.message = "there is no script", .help = "name a file, or write -e 'PROGRAM'"});
}

}  // namespace

void print_error(const Error& error) {
  if (error.message.empty()) return;
  const Report report{.severity = Severity::kError, .message = error.message, .help = error.help};
  std::ignore = write_all(STDERR_FILENO, render_text(report, wants_colour(STDERR_FILENO)));
}

int run_tool(Tool tool, std::span<char*> argv, const std::function<Result<int>(Arguments&)>& work) {
  occupy_standard_descriptors();
  const Result<int> status = dispatch(tool, {argv.begin() + (argv.empty() ? 0 : 1), argv.end()}, work);
  if (status) return *status;
  // When the reader of the output has gone, end as other filters do: silently, by SIGPIPE.
  if (status.error().code == EPIPE) die_by_signal(SIGPIPE);
  print_error(status.error());
  return 1;
}

Result<std::string> read_input(const std::string& path, size_t limit) {
  return path == "-" ? read_all(STDIN_FILENO, limit + 1) : read_file(path, limit + 1);
}

Result<> deliver(const Arguments& arguments, std::string_view text) {
  const std::string& path = arguments.options.output_path;
  return path.empty() ? write_all(STDOUT_FILENO, text) : write_file(path, text);
}

std::string_view version() { return SONDE_VERSION; }

}  // namespace sonde::cli
