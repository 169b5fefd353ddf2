#include "symbols/symbolizer.h"

#include <map>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "host/kernel/cpus.h"
#include "host/kernel/kernel_symbols.h"
#include "host/kernel/processes.h"
#include "symbols/perf_map.h"
#include "symbols/process_history.h"
#include "symbols/process_watcher.h"

namespace sonde::symbols {
namespace {

// Following a tree takes an event for each thread on each CPU, and as many again at each fork.
constexpr size_t kMostTreeEvents = 256;
constexpr size_t kMostPerfMaps = 64;
constexpr uint64_t kKernelReloadPause = 10 * kSecond;

// A demangled name of C++ has its parameters, and one of Rust does not.
host::Language language_of(std::string_view name, MappedFile& file) {
  if (file.is_go() && name.contains('.')) return host::Language::kGo;
  if (name.ends_with(')') || name.contains(") const") || name.contains(") [clone"))
    return host::Language::kCpp;
  return name.contains("::") ? host::Language::kRust : host::Language::kC;
}

}  // namespace

struct Symbolizer::State {
  State(const artifact::Config& config, std::vector<std::string> directories)
      : demangles(config.cpp_demangle),
        caches(config.cache_user_symbols != artifact::Config::SymbolCache::kNone),
        is_lazy(config.lazy_symbolication),
        debuginfo_directories(std::move(directories)) {}

  void catch_up();
  AddressSpace::Place locate(const abi::Image& image, uint64_t address);
  void trim();
  [[nodiscard]] DebugSearch debug_search(const abi::Image& image) const {
    return {.directories = debuginfo_directories, .viewer = static_cast<pid_t>(image.pid)};
  }

  bool demangles;
  bool caches;
  bool is_lazy;
  std::vector<std::string> debuginfo_directories;

  std::optional<host::Kallsyms> kernel;
  uint64_t kernel_read_at = 0;
  bool has_kernel_missed = false;
  bool are_kernel_names_hidden = false;

  FileRegistry files;
  ProcessHistory history{files};
  std::map<std::pair<uint64_t, uint64_t>, PerfMap> perf_maps;  // by image
  std::set<host::Language> unnamed_languages;
  std::optional<ProcessWatcher> watcher;
  uint64_t caught_up_to = 0;
  uint64_t next_trim = 0;
};

void Symbolizer::State::catch_up() {
  if (!watcher) return;
  caught_up_to = now();
  if (!watcher->has_reports()) return;
  for (const Report& report : watcher->take_until(caught_up_to)) history.apply(report);
  if (watcher->lost() > 0) history.note_loss();
}

AddressSpace::Place Symbolizer::State::locate(const abi::Image& image, uint64_t address) {
  if (image.time >= caught_up_to) catch_up();
  const AddressSpace::Place place = history.find(image).find(address);
  if (place.is_mapped) return place;
  catch_up();
  history.refresh(image);
  return history.find(image).find(address);
}

void Symbolizer::State::trim() {
  const uint64_t current_time = now();
  if (current_time < next_trim) return;
  next_trim = current_time + kSecond;
  files.drop_unused();
  if (!caches) files.forget_contents();
  if (perf_maps.size() > kMostPerfMaps) perf_maps.clear();
  std::erase_if(perf_maps, [](const auto& each) { return each.second.is_bloated(); });
  // A miss may be in a module or a BPF program that has been loaded since.
  if (has_kernel_missed && current_time > kernel_read_at + kKernelReloadPause) kernel.reset();
}

Symbolizer::Symbolizer(const artifact::Config& config, std::vector<std::string> debuginfo_directories)
    : state_(std::make_unique<State>(config, std::move(debuginfo_directories))) {}

Symbolizer::~Symbolizer() = default;

Result<> Symbolizer::watch(pid_t root) {
  std::vector<pid_t> threads;
  const std::vector<pid_t> tree = root == 0 ? std::vector<pid_t>() : host::process_tree(root);
  for (const pid_t pid : tree) {
    for (const pid_t thread : host::threads_of(pid)) threads.push_back(thread);
  }
  if (root != 0 && threads.empty())
    return system_failure(ESRCH, "cannot follow the mappings of process {}", root);
  // It also takes a ring for each CPU that there could be.
  const size_t cpus = host::read_cpu_list("possible").size();
  if (threads.size() * cpus > kMostTreeEvents || cpus > 2 * host::read_cpu_list("online").size())
    threads.clear();
  state_->watcher = TRY(ProcessWatcher::open(threads));

  // /proc is read only now that reports arrive, so that no mapping is missed by both.
  for (const pid_t pid : root == 0 && !state_->is_lazy ? host::all_processes() : tree)
    state_->history.adopt(pid);
  return {};
}

void Symbolizer::add_cpu(int cpu) {
  if (state_->watcher && state_->watcher->add_cpu(cpu)) state_->history.note_loss();
}

bool Symbolizer::are_kernel_names_hidden() const { return state_->are_kernel_names_hidden; }

int Symbolizer::descriptor() const { return state_->watcher ? state_->watcher->descriptor() : -1; }

void Symbolizer::poll() {
  State& state = *state_;
  if (state.watcher) state.watcher->acknowledge();
  state.catch_up();
  state.trim();
}

uint64_t Symbolizer::lost_reports() const { return state_->watcher ? state_->watcher->lost() : 0; }

const std::set<host::Language>& Symbolizer::unnamed_languages() const { return state_->unnamed_languages; }

size_t Symbolizer::ended_count() const { return state_->history.ended_count(); }

void Symbolizer::keep(const abi::Image& image) {
  if (image.time >= state_->caught_up_to) state_->catch_up();
  state_->history.keep(image);
}

void Symbolizer::sweep() { state_->history.sweep(); }

Symbol Symbolizer::kernel(uint64_t address) {
  State& state = *state_;
  if (static_cast<int64_t>(address) >= 0) return {};
  if (!state.kernel) {
    state.kernel.emplace();
    state.kernel_read_at = now();
    state.has_kernel_missed = false;
    state.are_kernel_names_hidden =
        state.kernel->symbols().empty() || state.kernel->symbols().back().address == 0;
  }
  const std::optional<host::Kallsyms::Match> match = state.kernel->find(address);
  state.has_kernel_missed |= !match;
  if (!match) return {};
  return {.name = match->symbol->name,
          .offset = address - match->symbol->address,
          .module = match->symbol->module.empty() ? "kernel" : match->symbol->module,
          .size = match->size};
}

Symbol Symbolizer::user(const abi::Image& image, uint64_t address) {
  const AddressSpace::Place place = state_->locate(image, address);
  if (place.file != nullptr) {
    const auto match = place.file->symbol(place.address, state_->demangles, state_->debug_search(image))
                           .value_or(SymbolTable::Match{});
    return {.name = match.name,
            .offset =
                match.name.empty() ? place.address - place.file->function_start(place.address) : match.offset,
            .module = place.file->path(),
            .build_id = place.file->build_id(),
            .address_in_file = place.address,
            .language = language_of(match.name, *place.file)};
  }
  const auto users = [state = state_.get(), image] { return state->history.users(image); };
  const std::shared_ptr<const JitFiles> jit = state_->history.jit_files(image);
  PerfMap& compiled =
      state_->perf_maps.try_emplace({image.pid, image.time}, static_cast<pid_t>(image.pid), users, jit)
          .first->second;
  Symbol symbol = compiled.find(address);
  const MappedFile* unreadable = state_->history.find(image).file_at(address);
  if (symbol.name.empty() && unreadable != nullptr) symbol.module = unreadable->path();
  if (jit && unreadable == nullptr) symbol.language = jit->language;
  if (compiled.is_empty() && symbol.language != host::Language::kC)
    state_->unnamed_languages.insert(symbol.language);
  return symbol;
}

Symbol Symbolizer::user_caller(const abi::Image& image, uint64_t address) {
  Symbol symbol = user(image, address - 1);
  // A signal handler returns to the first instruction of a function.
  if (symbol.name.empty()) return user(image, address);
  ++symbol.offset;
  return symbol;
}

host::SourceFrames Symbolizer::user_source(const abi::Image& image, uint64_t address) {
  const AddressSpace::Place place = state_->locate(image, address);
  if (place.file == nullptr) return {};
  return place.file->source(place.address, state_->demangles, state_->debug_search(image));
}

std::vector<uint64_t> Symbolizer::unwind(const StackCopy& copy, size_t max_frames,
                                         const std::function<void(MappedFile&)>& meet) {
  return unwind_stack(copy, max_frames, [&](uint64_t address) -> CodeAt {
    const AddressSpace::Place place = state_->locate(copy.sample.image, address);
    MappedFile* const file = state_->history.find(copy.sample.image).file_at(address);
    if (file != nullptr && meet) meet(*file);
    if (place.file == nullptr) return {};
    const PythonInterpreter* const python = copy.python.empty() ? nullptr : place.file->python();
    return {.rules = place.file->frame_rules(place.address, state_->debug_search(copy.sample.image)),
            .python_flags = python != nullptr ? python->flags_at(place.address) : 0};
  });
}

void Symbolizer::listen(MappingListener listener) { state_->history.listen(std::move(listener)); }

MappedFile& Symbolizer::vdso() { return *state_->files.vdso(); }

}  // namespace sonde::symbols
