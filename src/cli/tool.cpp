#include "cli/tool.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/file.h"
#include "runtime/console.h"
#include "runtime/signals.h"

namespace sonde::cli {
namespace {

// Otherwise the next descriptor that is opened, a BPF map perhaps, would be taken for one of these.
void occupy_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) std::ignore = open("/dev/null", O_RDONLY);
  }
}

Result<int> dispatch(Tool tool, const std::vector<std::string>& words,
                     const std::function<Result<int>(Arguments&)>& work) {
  using Task = Arguments::Task;
  Arguments arguments = TRY(parse_arguments(tool, words));
  if (arguments.task == Task::kHelp || arguments.task == Task::kVersion) {
    TRY(deliver(
        {}, arguments.task == Task::kHelp ? usage(tool) : fmt::format("{} v{}\n", name_of(tool), version())));
    return 0;
  }
  if (arguments.program || arguments.file || arguments.task == Task::kList || arguments.task == Task::kInfo) {
    return work(arguments);
  }
  if (words.empty()) {
    TRY(write_all(STDERR_FILENO, usage(tool)));
    return 1;
  }
  if (tool == Tool::kRunner) return failure("name the bundle to run");
  return std::unexpected(
      Error{.message = "there is no script", .help = "name a file, or write -e 'PROGRAM'"});
}

}  // namespace

int run_tool(Tool tool, std::span<char*> argv, const std::function<Result<int>(Arguments&)>& work) {
  occupy_standard_descriptors();
  const Result<int> status = dispatch(tool, {argv.begin() + (argv.empty() ? 0 : 1), argv.end()}, work);
  if (status) return *status;
  // As any filter does when its reader has had enough.
  if (status.error().code == EPIPE) runtime::die_by_signal(SIGPIPE);
  runtime::print_error(status.error());
  return 1;
}

Result<std::string> read_input(const std::string& path, size_t limit) {
  return path == "-" ? read_all(STDIN_FILENO, limit + 1) : read_file(path, limit + 1);
}

Result<> deliver(const Arguments& arguments, std::string_view text) {
  const std::string& path = arguments.run.output_path;
  return path.empty() ? write_all(STDOUT_FILENO, text) : write_file(path, text);
}

std::string_view version() { return SONDE_VERSION; }

}  // namespace sonde::cli
