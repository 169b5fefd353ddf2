#include "runtime/session/run.h"

#include <poll.h>
#include <sys/wait.h>
#include <csignal>
#include <memory>

#include <fmt/format.h>
#include <optional>
#include "host/kernel/restrictions.h"
#include "runtime/process/busy_children.h"
#include "runtime/process/command.h"
#include "runtime/session/event_loop.h"
#include "runtime/session/iterator.h"
#include "runtime/session/standby.h"
#include "runtime/session/test_runner.h"
#include "runtime/unwind/preloader.h"
#include "symbols/python/layouts.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;

bool has_lost_reader(int fd) {
  pollfd output{.fd = fd};
  return poll(&output, 1, 0) > 0;
}

// Takes a script through loading, attaching, tracing and ending.
class Run {
 public:
  explicit Run(const RunContext& context) : context_(context) {}

  Result<int> run() {
    TRY(load());
    TRY(session_->attach());
    TRY(host::check_spare_descriptors());
    if (context_.options.dry_run) return 0;
    if (const Link* const link = iterator();
        link != nullptr && !context_.artifact.sites[link->site].target.empty()) {
      return pin(*link);
    }

    // Whatever went wrong, what has been gathered is printed.
    const Result<int> status = context_.options.mode == Options::Mode::kTrace ? trace() : test_or_bench();
    context_.on_stopping();
    servers_.clear();
    context_.console.write_postponed();
    const Result<> ended = session_->end();
    report_losses();
    const Result<> written = context_.sink.finish();
    if (context_.child != nullptr) end_child();
    TRY(status);
    TRY(ended);
    TRY(written);
    return *status != 0 ? *status : session_->exit_code();
  }

 private:
  Result<> load() {
    const pid_t child = context_.child != nullptr ? context_.child->pid() : 0;
    const Constants constants =
        TRY(resolve_constants(context_.artifact, context_.options, child, context_.host, context_.console));
    object_ =
        TRY(Object::load(context_.artifact, constants, context_.options, context_.host, context_.console));
    const Object::Map ring_map = object_->map(abi::kRing);
    Ring ring = TRY(Ring::open(ring_map.fd, ring_map.max_entries));
    session_ = std::make_unique<Session>(context_, *object_, std::move(ring));
    servers_ = TRY(open_servers(context_.options, *session_));
    for (Server& server : servers_)
      server.serve = std::bind_front(&Console::postpone_during, &context_.console, std::move(server.serve));
    TRY(host::check_spare_descriptors());
    cgroup_id_ = traced_cgroup_id();
    return context_.artifact.uses_user_symbols ? watch_processes(child) : Result<>{};
  }

  // 0 without one, or if it is gone.
  [[nodiscard]] uint64_t traced_cgroup_id() const {
    const std::string& directory = context_.options.cgroup_directory;
    return directory.empty() ? 0 : context_.host.cgroup_id(directory).value_or(0);
  }

  Result<> watch_processes(pid_t child) {
    tables_ = TRY(UnwindTables::open(*object_, context_.host.debuginfo_directories()));
    context_.names.stacks().keep_up(tables_);
    if (tables_) preloader_.emplace(context_, *tables_);
    // Probes see the whole machine even with -c, and so must the symbolizer.
    const pid_t root = context_.options.follow && child != 0 ? child : 0;
    if (const Result<> watching = context_.names.symbolizer().watch(root); !watching) {
      context_.console.warning(
          "names-unavailable"_tag, 0,
          {.message = "processes that exit will have no symbol names: " + watching.error().message});
    }
    if (preloader_) preloader_->start();
    return {};
  }

  [[nodiscard]] const Link* iterator() const {
    const std::vector<Link>& links = session_->probes().links();
    return !links.empty() && context_.artifact.programs[links.front().program].hook == Hook::kIterator
               ? &links.front()
               : nullptr;
  }

  Result<int> pin(const Link& link) {
    const std::string path = TRY(pin_iterator(link, context_.artifact.sites[link.site].target));
    object_->state().running = 1;
    context_.sink.cat_output(fmt::format("Program pinned to {}\n", path));
    TRY(context_.sink.finish());
    return 0;
  }

  [[nodiscard]] bool has_more_to_come() const {
    if (context_.child != nullptr || !servers_.empty() || session_->probes().is_any_attached()) return true;
    return !probed_signals(context_.artifact).empty();
  }

  Result<int> trace() {
    if (!has_more_to_come() || iterator() != nullptr) return begin_and_serve();
    const std::unique_ptr<Standby> standby = TRY(Standby::start(context_, *session_, servers_));
    const Result<int> status = begin_and_serve();
    context_.interrupts.stop_probes();
    TRY(standby->status());
    return status;
  }

  Result<int> begin_and_serve() {
    TRY(session_->begin([this] {
      if (context_.options.quiet) return;
      for (const Server& server : servers_) context_.console.write(server.greeting);
      context_.sink.attached_probes(session_->probes().count());
    }));
    context_.on_ready();
    if (session_->is_over() || !has_more_to_come()) return 0;
    if (const Link* const link = iterator()) {
      TRY(run_iterator(context_, *link, session_->reader()));
      return 0;
    }
    BusyChildren children(context_);
    const Ending ending = TRY(run_event_loop(context_, *session_, object_->map(abi::kRing).fd, servers_));
    context_.interrupts.stop_probes();
    children.check_again();
    if (ending == Ending::kOutputGone && !context_.out.failed())
      return system_failure(EPIPE, "cannot write the output");
    if (ending == Ending::kProcessEnded && context_.child != nullptr)
      context_.console.verbose("The child " + describe_ending(TRY(context_.child->wait())));
    return 0;
  }

  Result<int> test_or_bench() {
    TRY(session_->begin(nullptr));
    if (context_.options.mode == Options::Mode::kTest)
      return TRY(run_tests(context_, *object_, session_->reader())) ? 0 : 1;
    TRY(run_benchmarks(context_, *object_, session_->reader()));
    return 0;
  }

  void end_child() {
    if (const std::optional<int> status = context_.child->death_by_signal()) {
      // Ctrl-C and the like go to the whole process group, and so does the loss of a pipe's reader.
      const int signal = WTERMSIG(*status);
      const bool ended_both = signal == SIGINT || signal == SIGTERM || signal == SIGHUP
                                  ? context_.interrupts.is_end_requested()
                                  : signal == SIGPIPE && has_lost_reader(context_.out.fd());
      if (!ended_both)
        context_.console.caveat("command-killed"_tag, 0,
                                {.message = "the command of -c " + describe_ending(*status)});
    }
    context_.child->terminate();
  }

  void report_losses() {
    context_.sink.losses(session_->losses());
    if (const uint64_t lost = context_.names.symbolizer().lost_reports(); lost != 0) {
      context_.console.warning(
          "names-unavailable"_tag, 0,
          {.message = fmt::format(
               "the kernel dropped {} reports of what processes map, so some frames may lack names", lost)});
    }
    if (const uint64_t id = traced_cgroup_id(); id != 0 && id != cgroup_id_) {
      context_.console.caveat(
          "probe-skipped"_tag, 0,
          {.message = context_.options.cgroup_directory +
                      " was made anew during the trace, and only the old one was traced",
           .help = "a unit gets a new cgroup when it restarts; the slice above it stays"});
    }
    if (context_.names.symbolizer().are_kernel_names_hidden()) {
      context_.console.warning(
          "names-unavailable"_tag, 0,
          {.message = "the kernel hides its symbols from this process, so its addresses have no names",
           .help = host::kHiddenSymbolsHelp});
    }
    for (const host::Language language : context_.names.symbolizer().unnamed_languages()) {
      const bool is_java = language == host::Language::kJava;
      context_.console.warning(
          "names-unavailable"_tag, 0,
          {.message = fmt::format("code that {} has compiled has no names", is_java ? "Java" : "Node"),
           .help = is_java ? "start it with -XX:+PreserveFramePointer, and run `jcmd PID Compiler.perfmap` "
                             "before the trace ends"
                           : "start it with --perf-basic-prof --interpreted-frames-native-stack"});
    }
    if (tables_ && !tables_->unknown_pythons().empty()) {
      context_.console.warning(
          "names-unavailable"_tag, 0,
          {.message = fmt::format("stacks have only the native frames of Python {}",
                                  fmt::join(tables_->unknown_pythons(), " and ")),
           .help = "sonde knows the frames of 64-bit CPython " + symbols::known_python_versions()});
    }
  }

  const RunContext& context_;
  std::unique_ptr<Object> object_;
  std::shared_ptr<UnwindTables> tables_;
  std::optional<Preloader> preloader_;
  std::unique_ptr<Session> session_;
  std::vector<Server> servers_;
  uint64_t cgroup_id_ = 0;
};

}  // namespace

std::vector<int> probed_signals(const artifact::Artifact& artifact) {
  std::vector<int> numbers;
  for (const artifact::Program& program : artifact.programs) {
    if (program.hook != Hook::kSignal) continue;
    for (const uint32_t site : program.sites)
      numbers.push_back(static_cast<int>(artifact.sites[site].signal));
  }
  return numbers;
}

Result<int> run(const RunContext& context) { return Run(context).run(); }

}  // namespace sonde::runtime
