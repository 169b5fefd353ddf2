#include <dlfcn.h>
#include <link.h>
#include <linux/btf.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/directory.h"
#include "base/file.h"
#include "base/text.h"
#include "host/binary/binary_search.h"
#include "host/binary/code_index.h"
#include "host/binary/debug/debuginfod.h"
#include "host/binary/debug_file.h"
#include "host/binary/process_maps.h"
#include "host/host.h"
#include "host/kernel/bpf_programs.h"
#include "host/kernel/btf.h"
#include "host/kernel/cpus.h"
#include "host/kernel/debug_image.h"
#include "host/kernel/kprobes.h"
#include "host/kernel/modules.h"
#include "host/kernel/perf_events.h"
#include "host/kernel/processes.h"
#include "host/kernel/tracefs.h"

namespace sonde::host {
namespace {

using Names = std::vector<std::string>;
template <typename T>
using Cache = std::map<std::string, T, std::less<>>;

template <typename T, typename Read>
T& once(std::optional<T>& slot, Read read) {
  return slot ? *slot : slot.emplace(read());
}

template <typename T, typename Read>
T& once(Cache<T>& cache, std::string_view key, Read read) {
  const auto found = cache.find(key);
  return found != cache.end() ? found->second : cache.emplace(key, read()).first->second;
}

template <typename T>
Result<const T*> pointer_to(const Result<T>& result) {
  if (!result) return std::unexpected(result.error());
  return &*result;
}

DebugInfo open_debug_info(const std::string& path, const Options& options, Debuginfod debuginfod) {
  const auto binary = ElfFile::open(path, options.reading);
  return binary ? DebugInfo::find(*binary, path, options.debuginfo_directories, debuginfod) : DebugInfo();
}

class SystemHost final : public Host {
 public:
  explicit SystemHost(Options options) : options_(std::move(options)) {
    if (const char* path = std::getenv("BPFTRACE_BTF"); path != nullptr && options_.btf_path.empty()) {
      options_.btf_path = path;
    }
  }

  Result<const btf*> kernel_btf() override { return TRY(vmlinux()); }

  const btf* module_btf(std::string_view module) override {
    return once(module_types_, module,
                [&]() -> OwnedBtf {
                  if (!std::ranges::binary_search(btf_modules(), module)) return nullptr;
                  const Result<btf*> base = vmlinux();
                  return base ? read_btf(fmt::format("/sys/kernel/btf/{}", module), *base).value_or(nullptr)
                              : nullptr;
                })
        .get();
  }

  const Names& btf_modules() override {
    return once(btf_modules_, [&] {
      // The modules' types continue those of the running kernel, and fit no other file.
      if (!options_.btf_path.empty() && !is_same_file(options_.btf_path, kVmlinuxBtf)) return Names{};
      Names names = list_directory("/sys/kernel/btf").value_or(Names{});
      std::erase(names, "vmlinux");
      return names;
    });
  }

  Result<Names> tracepoint_subsystems() override { return TRY(tracefs())->directories("events"); }

  Result<Names> tracepoint_events(std::string_view subsystem) override {
    return once(events_, subsystem, [&]() -> Result<Names> {
      return TRY(tracefs())->directories(fmt::format("events/{}", subsystem));
    });
  }

  Result<uint64_t> tracepoint_id(std::string_view subsystem, std::string_view event) override {
    const std::optional<uint64_t> id = to_unsigned(trim(TRY(read_event_file(subsystem, event, "id"))));
    if (!id) return failure("tracepoint {}:{} has a malformed id", subsystem, event);
    return *id;
  }

  Result<const TracepointFormat*> tracepoint_format(std::string_view subsystem,
                                                    std::string_view event) override {
    return pointer_to(
        once(formats_, fmt::format("{}/{}", subsystem, event), [&]() -> Result<TracepointFormat> {
          return parse_tracepoint_format(TRY(read_event_file(subsystem, event, "format")));
        }));
  }

  const std::vector<KernelSymbol>& kernel_symbols() override {
    if (!kallsyms_) kallsyms_.emplace();
    return kallsyms_->symbols();
  }

  Result<const std::vector<KernelSymbol>*> traceable_functions() override {
    return pointer_to(once(functions_, [&] { return read_traceable_functions(); }));
  }

  Result<bool> is_traceable(std::string_view function, std::string_view module) override {
    if (!options_.traceable_functions.empty()) return Host::is_traceable(function, module);
    // The list of ftrace is by far the slowest source, so the others answer where they can. BTF has a few
    // functions that the kernel then refuses, and has some clones under their names in the source.
    if (symbol_count(function) == SymbolCount::kNone) return false;
    if (is_in_btf(function, module)) return true;
    if (!kernel_symbols().empty() && !has_kernel_symbol(function, module)) return false;
    return Host::is_traceable(function, module);
  }

  bool may_have_namesakes(std::string_view name) override {
    return symbol_count(name) == SymbolCount::kUnknown;
  }

  std::string unloaded_module_with(std::string_view symbols, std::string_view likely_name) override {
    return find_unloaded_module(symbols, likely_name);
  }

  std::vector<BpfFunction> bpf_functions() override { return list_bpf_functions(); }

  Names find_binaries(const std::string& name, int pid) override {
    return once(searches_, fmt::format("{}:{}", pid, name), [&] { return search_binaries(name, pid); });
  }

  std::string program_of(int pid) override {
    const std::string link = process_directory(pid) + "/exe";
    return std::string(Region{.path = link_target(link)}.unmarked_path());
  }

  Result<const Binary*> binary(const std::string& path) override {
    return pointer_to(once(binaries_, path, [&] {
      return read_binary(path, options_.debuginfo_directories, options_.reading);
    }));
  }

  bool fetch_symbols(const std::string& path) override {
    const Binary* const stripped = binary(path).value_or(nullptr);
    if (stripped == nullptr || stripped_binaries_.contains(path)) return false;
    const std::shared_ptr<ElfFile> file =
        fetch_symbol_file(*stripped->file, path, options_.debuginfo_directories);
    if (!file) return false;
    stripped_binaries_.insert(binaries_.extract(path));
    load_symbols(*binaries_.emplace(path, *stripped).first->second, file);
    return true;
  }

  Dwarf* dwarf(const std::string& path) override { return debug_info(path).dwarf(); }
  Dwarf* local_dwarf(const std::string& path) override { return local_debug_info(path).dwarf(); }
  std::string why_no_dwarf(const std::string& path) override { return debug_info(path).problem(); }
  CodeIndex* code_index(const std::string& path) override {
    Dwarf* const entries = dwarf(path);
    return entries == nullptr ? nullptr : &once(code_indices_, path, [&] { return CodeIndex(entries); });
  }

  Result<std::string> kernel_debug_file() override {
    return find_kernel_debug_file(options_.debuginfo_directories);
  }

  Names debuginfo_directories() override { return options_.debuginfo_directories; }

  // Only for a library that we have loaded anyway: loading another would run its code with our privileges.
  std::optional<uint64_t> resolve_ifunc(const std::string& path, std::string_view name) override {
    const std::unique_ptr<void, int (*)(void*)> library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                                                        dlclose);
    if (!library) return std::nullopt;
    void* function = dlsym(library.get(), std::string(name).c_str());
    Dl_info info{};
    link_map* map = nullptr;
    if (function == nullptr ||
        dladdr1(function, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) == 0 ||
        !runs_from(reinterpret_cast<uintptr_t>(function), path)) {
      return std::nullopt;
    }
    return reinterpret_cast<uintptr_t>(function) - map->l_addr;
  }

  Result<> require(Feature feature) override {
    if (std::ranges::count(options_.disabled_features, feature) != 0)
      return failure("disabled by --no-feature");
    return once(features_[feature], [&] { return probe_feature(feature, *this); });
  }

  Result<> check_counter(std::string_view event) override {
    return once(counters_, event, [&] { return try_perf_event(event); });
  }

  uint32_t possible_cpus() override {
    return once(possible_cpus_, [] { return static_cast<uint32_t>(read_cpu_list("possible").back() + 1); });
  }

  std::vector<int> online_cpus() override { return read_cpu_list("online"); }

  Result<uint64_t> cgroup_id(const std::string& path) override {
    struct stat status{};
    struct statfs file_system{};
    if (stat(path.c_str(), &status) != 0 || statfs(path.c_str(), &file_system) != 0) {
      return system_failure(errno, "cannot find the cgroup {}", path);
    }
    if (file_system.f_type != CGROUP2_SUPER_MAGIC || !S_ISDIR(status.st_mode)) {
      return failure("{} is not a directory of the cgroup2 file system", path);
    }
    return status.st_ino;
  }

  uint64_t pid_namespace() override {
    constexpr uint64_t kInitial = 0xeffffffc;
    struct stat status{};
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == kInitial ? 0 : status.st_ino;
  }

 private:
  static constexpr const char* kVmlinuxBtf = "/sys/kernel/btf/vmlinux";

  Result<btf*> vmlinux() {
    const Result<OwnedBtf>& types = once(vmlinux_, [&]() -> Result<OwnedBtf> {
      Result<OwnedBtf> read = read_btf(options_.btf_path.empty() ? kVmlinuxBtf : options_.btf_path);
      if (read) return read;
      return std::unexpected(
          Error{.message = read.error().message,
                .code = ENODATA,
                .help = "kernel types need CONFIG_DEBUG_INFO_BTF, or BPFTRACE_BTF naming a BTF file"});
    });
    return TRY(pointer_to(types))->get();
  }

  DebugInfo& local_debug_info(const std::string& path) {
    return once(debug_info_, path, [&] { return open_debug_info(path, options_, Debuginfod::kUnasked); });
  }

  DebugInfo& debug_info(const std::string& path) {
    DebugInfo& local = local_debug_info(path);
    if (local.dwarf() != nullptr || !uses_debuginfod()) return local;
    return once(fetched_debug_info_, path,
                [&] { return open_debug_info(path, options_, Debuginfod::kAsked); });
  }

  // Whether our own code at `address` is from that file. After an upgrade, the dynamic linker still knows the
  // old library by the name of the new one.
  bool runs_from(uint64_t address, const std::string& path) {
    const std::vector<Region>& own =
        once(own_code_, [] { return parse_executable_regions(read_file("/proc/self/maps").value_or("")); });
    return std::ranges::any_of(own, [&](const Region& region) {
      return region.start <= address && address < region.end && !region.is_deleted() &&
             is_same_file(region.path, path);
    });
  }

  SymbolCount symbol_count(std::string_view name) {
    return once(symbol_counts_, name, [&] { return ask_for_symbol(std::string(name), *this); });
  }

  bool is_in_btf(std::string_view function, std::string_view module) {
    if ((module.empty() || module == kVmlinux) && has_kfunc(function)) return true;
    return std::ranges::any_of(btf_modules(), [&](const std::string& each) {
      const btf* types = module.empty() || module == each ? module_btf(each) : nullptr;
      return types != nullptr && find_btf_type(types, function, BTF_KIND_FUNC) != 0;
    });
  }

  Result<const Tracefs*> tracefs() { return pointer_to(once(tracefs_, Tracefs::open)); }

  Result<std::string> read_event_file(std::string_view subsystem, std::string_view event, const char* file) {
    const Tracefs& tracing = *TRY(tracefs());
    const auto is_name = [](std::string_view name) { return !name.contains('/') && !name.starts_with('.'); };
    if (is_name(subsystem) && is_name(event)) {
      Result<std::string> text = tracing.read(fmt::format("events/{}/{}/{}", subsystem, event, file));
      if (text || text.error().code != ENOENT) return text;
    }
    return std::unexpected(
        Error{fmt::format("this kernel has no tracepoint {}:{}", subsystem, event), ENOENT});
  }

  Result<std::vector<KernelSymbol>> read_traceable_functions() {
    if (!options_.traceable_functions.empty()) {
      functions_text_ = TRY(read_file(options_.traceable_functions));
    } else if (const Result<const Tracefs*> tracing = tracefs()) {
      functions_text_ = (*tracing)->read("available_filter_functions").value_or("");
    }
    if (!functions_text_.empty() || !options_.traceable_functions.empty())
      return parse_function_list(functions_text_);
    // Without ftrace's list, any function may be traceable, and the kernel decides when it is attached.
    std::vector<KernelSymbol> functions = kernel_symbols();
    std::erase_if(functions, [](const KernelSymbol& symbol) {
      return !symbol.is_function || symbol.name.starts_with("__pfx_") || symbol.name.contains(".cold");
    });
    sort_by_name(functions);
    return functions;
  }

  Options options_;
  std::optional<Result<OwnedBtf>> vmlinux_;
  Cache<OwnedBtf> module_types_;
  std::optional<Names> btf_modules_;
  std::optional<Result<Tracefs>> tracefs_;
  Cache<Result<Names>> events_;
  Cache<Result<TracepointFormat>> formats_;
  std::optional<Kallsyms> kallsyms_;
  Cache<SymbolCount> symbol_counts_;
  std::string functions_text_;
  std::optional<Result<std::vector<KernelSymbol>>> functions_;
  Cache<Names> searches_;
  Cache<Result<Binary>> binaries_;
  Cache<Result<Binary>> stripped_binaries_;  // replaced by fetch_symbols(), but perhaps still pointed to
  Cache<DebugInfo> debug_info_;
  Cache<DebugInfo> fetched_debug_info_;
  Cache<CodeIndex> code_indices_;
  std::optional<std::vector<Region>> own_code_;
  std::map<Feature, std::optional<Result<>>> features_;
  Cache<Result<>> counters_;
  std::optional<uint32_t> possible_cpus_;
};

}  // namespace

std::unique_ptr<Host> make_system_host(Options options) {
  return std::make_unique<SystemHost>(std::move(options));
}

}  // namespace sonde::host
