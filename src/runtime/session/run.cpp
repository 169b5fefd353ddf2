#include "runtime/session/run.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "runtime/notify.h"
#include "runtime/process/command.h"
#include "runtime/relocate/parameters.h"
#include "runtime/session/event_loop.h"
#include "runtime/session/iterator.h"
#include "runtime/session/test_runner.h"
#include "runtime/signals.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;

// Without multi links, each probe holds a descriptor.
void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::vector<int> probed_signals(const artifact::Artifact& artifact) {
  std::vector<int> numbers;
  for (const artifact::Program& program : artifact.programs) {
    if (program.hook != Hook::kSignal) continue;
    for (const uint32_t site : program.sites)
      numbers.push_back(static_cast<int>(artifact.sites[site].signal));
  }
  return numbers;
}

// Owns the parts of one run. They go in the reverse of this order, and so the slow teardown of the
// probes comes after the last output.
class Run {
 public:
  Run(const artifact::Artifact& artifact, const Options& options, host::Host& host, int output)
      : artifact_(artifact),
        options_(options),
        host_(host),
        out_(output, options.buffering),
        err_(STDERR_FILENO, output::Writer::Buffering::kNone),
        console_(artifact, options, out_, err_),
        symbolizer_(artifact.config),
        stacks_(symbolizer_),
        names_(host, symbolizer_, stacks_) {}

  Result<int> run() {
    sink_ = TRY(output::make_sink({.format = options_.format,
                                   .top = options_.top,
                                   .warnings = options_.warnings,
                                   .title = options_.title},
                                  artifact_, names_, out_, err_));
    TRY(prepare_process());
    TRY(load());
    TRY(session_->attach());
    if (options_.dry_run) return 0;
    if (const Link* const link = iterator(); link != nullptr && !artifact_.sites[link->site].target.empty()) {
      return pin(*link);
    }

    // Whatever went wrong, what has been gathered is printed.
    const Result<int> status = options_.mode == Options::Mode::kTrace ? trace() : exercise();
    notify_service_manager("STOPPING=1");
    servers_.clear();
    const Result<> ended = session_->end();
    report_losses();
    const Result<> written = sink_->finish();
    if (child_) child_->terminate();
    TRY(status);
    TRY(ended);
    TRY(written);
    return *status != 0 ? *status : session_->exit_code();
  }

 private:
  // The child comes first, so that it inherits neither our handlers nor our limits.
  Result<> prepare_process() {
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
    if (options_.pid != 0) process_ = TRY(watch_process(options_.pid));
    if (options_.command) child_ = TRY(Child::fork_held(*options_.command));
    signals_ = TRY(Signals::install(probed_signals(artifact_)));
    raise_descriptor_limit();
    return {};
  }

  Result<> load() {
    const pid_t child = child_ ? child_->pid() : 0;
    const Constants constants = TRY(resolve_constants(artifact_, options_, child, host_, console_));
    object_ = TRY(Object::load(artifact_, constants, options_, host_, console_));
    session_ = std::make_unique<Session>(artifact_, options_, *object_,
                                         TRY(Ring::open(object_->map(abi::kRing).fd, ring_size(artifact_))),
                                         child_.get(), host_,
                                         Outlet{.sink = *sink_,
                                                .console = console_,
                                                .names = names_,
                                                .stacks = stacks_,
                                                .symbolizer = symbolizer_});
    servers_ = TRY(open_servers(options_, *session_));
    if (!artifact_.uses_user_symbols) return {};
    // Probes see the whole machine even with -c, and so must the symbolizer.
    const pid_t root = options_.follow && child != 0 ? child : 0;
    if (const Result<> watching = symbolizer_.watch(root); !watching) {
      console_.warning(
          "names-unavailable"_tag, 0,
          {.message = "processes that exit will have no symbol names: " + watching.error().message});
    }
    return {};
  }

  [[nodiscard]] const Link* iterator() const {
    const std::vector<Link>& links = session_->probes().links();
    return !links.empty() && artifact_.programs[links.front().program].hook == Hook::kIterator
               ? &links.front()
               : nullptr;
  }

  Result<int> pin(const Link& link) {
    const std::string path = TRY(pin_iterator(link, artifact_.sites[link.site].target));
    object_->state().running = 1;
    sink_->cat_output(fmt::format("Program pinned to {}\n", path));
    TRY(sink_->finish());
    return 0;
  }

  [[nodiscard]] bool has_more_to_come() const {
    if (child_ || !servers_.empty() || !session_->probes().links().empty()) return true;
    return !probed_signals(artifact_).empty();
  }

  Result<int> trace() {
    TRY(session_->begin([this] {
      if (options_.quiet) return;
      for (const Server& server : servers_) console_.write(server.greeting);
      sink_->attached_probes(session_->probes().count());
    }));
    notify_service_manager("READY=1");
    if (session_->is_over() || !has_more_to_come()) return 0;
    if (const Link* const link = iterator()) {
      TRY(run_iterator(*link, session_->reader(), *sink_));
      return 0;
    }
    const EventSources sources{.ring = object_->map(abi::kRing).fd,
                               .signals = signals_->descriptor(),
                               .process = child_ ? child_->descriptor() : process_.get(),
                               .servers = servers_,
                               .symbolizer = symbolizer_,
                               .out = out_};
    const Ending ending = TRY(run_event_loop(*session_, options_, sources, *sink_));
    if (ending == Ending::kOutputGone && !out_.failed())
      return system_failure(EPIPE, "cannot write the output");
    if (ending == Ending::kProcessEnded && child_)
      console_.verbose("The child " + describe_ending(TRY(child_->reap())));
    return 0;
  }

  Result<int> exercise() {
    TRY(session_->begin(nullptr));
    if (options_.mode == Options::Mode::kTest)
      return TRY(run_tests(artifact_, *object_, session_->reader(), *sink_)) ? 0 : 1;
    TRY(run_benchmarks(artifact_, *object_, session_->reader(), *sink_));
    return 0;
  }

  void report_losses() {
    sink_->losses(session_->losses());
    if (const uint64_t lost = symbolizer_.lost_reports(); lost != 0) {
      console_.warning(
          "names-unavailable"_tag, 0,
          {.message = fmt::format(
               "the kernel dropped {} reports of what processes map, so some frames may lack names", lost)});
    }
  }

  const artifact::Artifact& artifact_;
  const Options& options_;
  host::Host& host_;
  output::Writer out_;
  output::Writer err_;
  Console console_;
  symbols::Symbolizer symbolizer_;
  StackTable stacks_;
  MachineNames names_;
  std::unique_ptr<output::Sink> sink_;
  Fd process_;
  std::unique_ptr<Child> child_;
  std::unique_ptr<Signals> signals_;
  std::unique_ptr<Object> object_;
  std::unique_ptr<Session> session_;
  std::vector<Server> servers_;
};

}  // namespace

Result<int> run(const artifact::Artifact& artifact, const Options& options, host::Host& host) {
  TRY(bind_options(artifact.options, options.named));
  TRY(host.require(host::Feature::kPrivileges));
  const std::string& path = options.output_path;
  if (path.empty()) return Run(artifact, options, host, STDOUT_FILENO).run();

  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return system_failure(errno, "cannot write to {}", path);
  const int status = TRY(Run(artifact, options, host, file.get()).run());
  if (close(file.release()) != 0) return system_failure(errno, "cannot write to {}", path);
  return status;
}

}  // namespace sonde::runtime
