#include "cli/run.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <memory>

#include "cli/notify.h"
#include "cli/signals.h"
#include "runtime/relocate/parameters.h"
#include "runtime/session/run.h"

namespace sonde::cli {
namespace {

// Without multi links, each probe holds a descriptor.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// A container's first process may never reap an orphan, and a service is over only when all its processes
// are.
bool may_leave_process(host::Host& host) {
  return host.pid_namespace() == 0 && !is_main_process_of_service();
}

Result<int> run_with_output(const artifact::Artifact& artifact, const Arguments& arguments, host::Host& host,
                            int output_fd) {
  const Options& options = arguments.options;
  output::Writer out(output_fd, arguments.buffering);
  output::Writer err(STDERR_FILENO, output::Writer::Buffering::kNone);
  runtime::Console console(artifact, options, out, err);
  runtime::MachineNames names(artifact.config, host);
  const std::unique_ptr<output::Sink> sink = TRY(output::make_sink(options, artifact, names, out, err));

  // An inherited SIG_IGN would have the kernel reap our children, and their statuses would be lost.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  Fd process;
  if (options.pid != 0) process = TRY(runtime::watch_process(options.pid));
  // The child comes first, so that it inherits neither our handlers nor our limits.
  std::unique_ptr<runtime::Child> child;
  if (options.command) child = TRY(runtime::Child::fork_held(*options.command));
  const std::unique_ptr<Signals> signals = TRY(Signals::install(runtime::probed_signals(artifact)));
  raise_descriptor_limit();

  return runtime::run({.artifact = artifact,
                       .options = options,
                       .host = host,
                       .sink = *sink,
                       .names = names,
                       .out = out,
                       .console = console,
                       .interrupts = signals->interrupts(),
                       .child = child.get(),
                       .process = child ? child->descriptor() : process.get(),
                       .may_leave_process = may_leave_process(host),
                       .on_ready = [] { notify_service_manager("READY=1"); },
                       .on_stopping = [] { notify_service_manager("STOPPING=1"); }});
}

}  // namespace

Result<int> run(const artifact::Artifact& artifact, const Arguments& arguments, host::Host& host) {
  // A run that cannot begin must not truncate the file of -o.
  TRY(runtime::bind_options(artifact.options, arguments.options.named));
  TRY(host.require(host::Feature::kPrivileges));
  const std::string& path = arguments.options.output_path;
  if (path.empty()) return run_with_output(artifact, arguments, host, STDOUT_FILENO);
  if (arguments.options.rotate)
    return run_with_output(artifact, arguments, host, -1);  // the sink makes the files

  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return system_failure(errno, "cannot write to {}", path);
  const int status = TRY(run_with_output(artifact, arguments, host, file.get()));
  if (close(file.release()) != 0) return system_failure(errno, "cannot write to {}", path);
  return status;
}

}  // namespace sonde::cli
