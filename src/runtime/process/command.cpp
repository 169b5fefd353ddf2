#include "runtime/process/command.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "base/directory.h"
#include "base/fd.h"
#include "host/kernel/processes.h"
#include "runtime/process/child.h"

namespace sonde::runtime {
namespace {

// Appends what the quotes that open at `at` enclose, and gives the position of the closing one.
Result<size_t> append_quoted(std::string_view command, size_t at, std::string& word) {
  const char quote = command[at];
  for (++at; at < command.size(); ++at) {
    if (command[at] == quote) return at;
    const bool escapes = quote == '"' && command[at] == '\\' && at + 1 < command.size() &&
                         std::string_view("\"\\$`").contains(command[at + 1]);
    word += command[escapes ? ++at : at];
  }
  return failure("the command of -c has a {} that is never closed", quote);
}

int execution_error(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

// The shell shares our process group, so that it can use the terminal. What it has started is therefore found
// by descent. That is asked to end, and not waited for.
void kill_shell(pid_t shell) {
  kill(shell, SIGSTOP);
  // The numbers in a /proc of another pid namespace would name strangers.
  if (real_path("/proc/self") == fmt::format("/proc/{}", getpid())) {
    for (const pid_t pid : host::process_tree(shell)) kill(pid, SIGTERM);
  }
  kill(shell, SIGKILL);
}

// False if the wait gets too long before the end of the output.
bool collect_output(int pipe, Patience::Wait& wait, std::string& text,
                    const std::function<void(std::string_view)>& overflow) {
  constexpr size_t kMostBytes = size_t{8} << 20;
  std::array<char, 16384> chunk{};
  while (wait.until_readable(pipe)) {
    const ssize_t size = read(pipe, chunk.data(), chunk.size());
    if (size <= 0) return true;
    text.append(chunk.data(), static_cast<size_t>(size));
    if (text.size() > kMostBytes) {
      const size_t piece = std::min(text.rfind('\n'), text.size() - 1) + 1;
      overflow(std::string_view(text).substr(0, piece));
      text.erase(0, piece);
    }
    if (wait.is_too_long()) break;
  }
  return false;
}

}  // namespace

Result<std::vector<std::string>> split_command(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  for (size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    if (c == ' ' || c == '\t' || c == '\n') {
      in_word = false;
    } else if (command.substr(at, 2) == "\\\n") {
      ++at;
    } else {
      if (!std::exchange(in_word, true)) words.emplace_back();
      if (c == '"' || c == '\'') {
        at = TRY(append_quoted(command, at, words.back()));
      } else {
        words.back() += command[c == '\\' && at + 1 < command.size() ? ++at : at];
      }
    }
  }
  if (words.empty()) return failure("the command of -c is empty");
  return words;
}

Result<std::string> find_program(const std::string& name) {
  if (name.contains('/')) {
    if (const int code = execution_error(name); code != 0)
      return system_failure(code, "cannot run '{}'", name);
    return name;
  }
  const char* const variable = std::getenv("PATH");
  const std::string_view directories = variable != nullptr ? variable : "/usr/local/bin:/usr/bin:/bin";
  for (size_t begin = 0; begin <= directories.size();) {
    const size_t end = std::min(directories.find(':', begin), directories.size());
    std::string path =
        fmt::format("{}/{}", end == begin ? "." : directories.substr(begin, end - begin), name);
    if (execution_error(path) == 0) return path;
    begin = end + 1;
  }
  return std::unexpected(
      Error{.message = fmt::format("cannot run '{}': there is no such program in PATH", name),
            .code = ENOENT,
            .help = execution_error(name) == 0 ? fmt::format("write ./{} for the one in this directory", name)
                                               : ""});
}

std::vector<char*> argument_vector(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// It is SIGKILL because the child may be stopped, and then no other signal would end it.
bool die_with(pid_t parent) { return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent; }

int wait_for_child(pid_t pid, int flags) {
  int status = 0;
  while (waitpid(pid, &status, flags) < 0 && errno == EINTR) {
  }
  return status;
}

Result<CommandOutput> run_in_shell(const std::string& command, Patience::Wait& wait,
                                   const std::function<void(std::string_view)>& overflow) {
  CommandOutput output;
  if (wait.is_too_long()) return output;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure(errno, "cannot make a pipe");
  const Fd reading(ends[0]);
  Fd writing(ends[1]);

  std::vector<std::string> words{"sh", "-c", command};
  const std::vector<char*> arguments = argument_vector(words);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return system_failure(errno, "cannot run /bin/sh");
  if (pid == 0) {
    if (die_with(parent) && dup2(writing.get(), STDOUT_FILENO) >= 0) execv("/bin/sh", arguments.data());
    _exit(kExecFailed);
  }
  writing.reset();

  const Result<Fd> shell = watch_process(pid);
  const bool has_ended = shell && collect_output(reading.get(), wait, output.text, overflow) &&
                         wait.until_readable(shell->get());
  if (!has_ended) kill_shell(pid);
  const int status = wait_for_child(pid);
  if (!shell) return std::unexpected(shell.error());
  if (has_ended) output.wait_status = status;
  return output;
}

std::string describe_ending(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const char* const name = sigabbrev_np(WTERMSIG(wait_status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(wait_status));
}

}  // namespace sonde::runtime
