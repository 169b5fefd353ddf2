#include "runtime/load/loader.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <bit>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "artifact/unwind_abi.h"
#include "base/bytes.h"
#include "host/kernel/restrictions.h"
#include "runtime/attach/perf.h"
#include "runtime/load/module_targets.h"
#include "runtime/load/verifier_log.h"
#include "runtime/relocate/sites.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Program;

// Collects what libbpf says while it exists. Its callback takes no context, hence the static members.
class LibbpfMessages {
 public:
  LibbpfMessages(const Options& options, size_t log_size) : previous_(libbpf_set_print(receive)) {
    collected.clear();
    shown = &options;
    shown_log_size = log_size;
  }
  LibbpfMessages(const LibbpfMessages&) = delete;
  LibbpfMessages& operator=(const LibbpfMessages&) = delete;
  ~LibbpfMessages() { libbpf_set_print(previous_); }

  static std::string take() { return std::exchange(collected, {}); }

 private:
  static int receive(libbpf_print_level level, const char* format, va_list arguments) {
    const bool is_shown =
        shown->debug_libbpf || (shown->debug_verifier && std::string_view(format).contains("LOAD LOG"));
    if (level != LIBBPF_WARN && !is_shown) return 0;
    char* text = nullptr;
    if (vasprintf(&text, format, arguments) < 0) return 0;
    const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
    if (is_shown) std::ignore = std::fputs(shorten_log(text, shown_log_size).c_str(), stderr);
    if (level == LIBBPF_WARN) collected += text;
    return 0;
  }

  static inline std::string collected;
  static inline const Options* shown = nullptr;
  static inline size_t shown_log_size = 0;
  libbpf_print_fn_t previous_;
};

// Stores a global of .rodata. False if the object lacks it.
bool set_read_only(bpf_object* object, std::string_view name, std::string_view value) {
  bpf_map* const map = bpf_object__find_map_by_name(object, ".rodata");
  const btf* const types = bpf_object__btf(object);
  if (map == nullptr || types == nullptr) return false;
  const int section_id = btf__find_by_name_kind(types, ".rodata", BTF_KIND_DATASEC);
  size_t size = 0;
  const void* const initial = bpf_map__initial_value(map, &size);
  if (section_id < 0 || initial == nullptr) return false;

  const btf_type* const section = btf__type_by_id(types, static_cast<uint32_t>(section_id));
  for (const btf_var_secinfo& variable : std::span(btf_var_secinfos(section), btf_vlen(section))) {
    const btf_type* const type = btf__type_by_id(types, variable.type);
    const char* const found = type != nullptr ? btf__name_by_offset(types, type->name_off) : nullptr;
    if (found == nullptr || name != found || uint64_t{variable.offset} + variable.size > size) continue;
    std::string bytes(static_cast<const char*>(initial), size);
    value.copy(&bytes[variable.offset], variable.size);
    return bpf_map__set_initial_value(map, bytes.data(), size) == 0;
  }
  return false;
}

size_t descriptors_for(bpf_object* object) {
  size_t count = 0;
  for (bpf_map* map = nullptr; (map = bpf_object__next_map(object, map)) != nullptr;) ++count;
  for (bpf_program* code = nullptr; (code = bpf_object__next_program(object, code)) != nullptr;)
    count += bpf_program__autoload(code) ? 1 : 0;
  return count;
}

class Loader {
 public:
  Loader(const artifact::Artifact& artifact, const Options& options, std::vector<Use>& uses, host::Host& host,
         Console& console)
      : artifact_(artifact),
        options_(options),
        uses_(uses),
        host_(host),
        console_(console),
        messages_(options, artifact.config.log_size) {}

  Result<ObjectHandle> load(const Constants& constants) {
    // libbpf loads all programs or none, so each that has to be left out costs another round.
    while (true) {
      ObjectHandle object = TRY(open());
      fit_to_machine(object.get(), constants);
      TRY(prepare_programs(object.get()));
      // libbpf takes a feature to be missing when it has no descriptor to try it with.
      TRY(host::check_spare_descriptors(descriptors_for(object.get())));
      const int code = -bpf_object__load(object.get());
      if (code == 0) return object;
      TRY(leave_out_refused(code));
    }
  }

 private:
  Result<ObjectHandle> open() {
    bpf_object_open_opts how{};
    how.sz = sizeof(how);
    how.object_name = "sonde";
    how.kernel_log_level = options_.debug_verifier ? 1 : 0;
    ObjectHandle object(bpf_object__open_mem(artifact_.elf.data(), artifact_.elf.size(), &how));
    if (object) return object;
    return std::unexpected(unexplained("cannot open the compiled programs", errno, LibbpfMessages::take()));
  }

  [[nodiscard]] bool is_of_script(std::string_view bpf_name) const {
    return std::ranges::any_of(artifact_.maps, [&](const artifact::Map& map) {
      return std::ranges::count(map.tables, bpf_name, &artifact::HashTable::bpf_name) != 0;
    });
  }

  void fit_to_machine(bpf_object* object, const Constants& constants) {
    const auto resize = [&](const std::string& name, uint64_t entries) {
      if (bpf_map* const map = bpf_object__find_map_by_name(object, name.c_str())) {
        bpf_map__set_max_entries(map, static_cast<uint32_t>(std::max<uint64_t>(entries, 1)));
      }
    };
    const uint32_t cpus = host_.possible_cpus();
    const uint64_t cpu_slots = std::bit_ceil(cpus);
    const std::vector<int> online = host_.online_cpus();
    const uint64_t online_cpus = online.size();
    const uint64_t planned_cpus = scratch_rows(online, cpus);
    const bool shares_scratch = set_read_only(object, abi::kScratchMask, bytes_of(planned_cpus - 1));
    const uint64_t extra_cpus = std::max(online_cpus, abi::kPlannedCpus) - abi::kPlannedCpus;
    const uint64_t ring_bytes = ring_size(artifact_, online_cpus);
    set_read_only(object, abi::kMaxCpuId, bytes_of(cpu_slots - 1));
    set_read_only(object, abi::kRingSize, bytes_of(ring_bytes));
    set_read_only(object, abi::kExtraCpus, bytes_of(extra_cpus));
    set_read_only(object, abi::kConstants, constants.bytes);
    if (!artifact_.perf_counters.empty()) {
      set_read_only(object, abi::kReadsCounterTimes, bytes_of(uint64_t{can_read_counter_times() ? 1U : 0U}));
    }

    uint64_t dispatch_rows = 0;
    uint64_t tick_rows = 1;
    for (const Program& program : artifact_.programs) {
      dispatch_rows = std::max(dispatch_rows, uint64_t{program.dispatch_row} + 1);
      if (program.hook != Hook::kInterval) continue;
      for (const uint32_t site : program.sites) tick_rows = std::max(tick_rows, uint64_t{site} + 1);
    }
    resize(abi::kRing, ring_bytes);
    resize(abi::kScratch, (shares_scratch ? planned_cpus : cpu_slots) * artifact_.frames_per_cpu);
    resize(abi::kDirect, cpu_slots);
    resize(abi::kSites, artifact_.sites.size() + spare_sites(artifact_));
    resize(abi::kSyscalls, dispatch_rows * abi::kSyscallSlots);
    resize(abi::kPackets, cpus);
    resize(abi::kTicks, tick_rows);
    for (size_t i = 0; i < artifact_.perf_counters.size(); ++i)
      resize(abi::kPerfCounterPrefix + std::to_string(i), cpus);
    for (const artifact::Map& described : artifact_.maps) {
      for (const artifact::HashTable& table : described.tables) {
        if (const bpf_map* const map = bpf_object__find_map_by_name(object, table.bpf_name.c_str()))
          resize(table.bpf_name, bpf_map__max_entries(map) + (extra_cpus * table.rows_per_extra_cpu));
      }
    }
    // Each CPU sets free rows of an LRU map aside for itself, and the others then evict rows that are in use.
    constexpr uint64_t kRowsSetAside = 128;
    for (bpf_map* map = nullptr; (map = bpf_object__next_map(object, map)) != nullptr;) {
      if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH && !is_of_script(bpf_map__name(map)))
        resize(bpf_map__name(map), bpf_map__max_entries(map) + (planned_cpus * kRowsSetAside));
    }
    for (const char* name : {abi::kDirect, abi::kFollowed, abi::kTicks, abi::kUnwindCache}) {
      if (bpf_map* const map = bpf_object__find_map_by_name(object, name)) {
        bpf_map__set_map_flags(map, bpf_map__map_flags(map) | BPF_F_MMAPABLE);
      }
    }
  }

  Result<> prepare_programs(bpf_object* object) {
    for (bpf_program* code = nullptr; (code = bpf_object__next_program(object, code)) != nullptr;) {
      bpf_program__set_autoload(code, false);
    }
    for (size_t i = 0; i < uses_.size(); ++i) {
      if (uses_[i] == Use::kUnused) continue;
      const Program& program = artifact_.programs[i];
      bpf_program* const code = bpf_object__find_program_by_name(object, program.symbol.c_str());
      if (code == nullptr) return failure("the compiled object has no program {}", program.symbol);
      const artifact::HookTraits& hook = traits(program.hook);
      if (program.copies_user_memory && hook.is(artifact::Mechanism::kSampling) && !options_.unsafe) {
        if (const Result<> safe = host_.require(host::Feature::kUserCopiesInInterrupts); !safe)
          return console_.error("unsafe-probe"_tag, program.location, safe.error());
      }
      const uint32_t attach_type = uses_[i] == Use::kMultiLink ? hook.multi_attach_type : hook.attach_type;
      bpf_program__set_type(code, static_cast<bpf_prog_type>(hook.program_type));
      bpf_program__set_expected_attach_type(code, static_cast<bpf_attach_type>(attach_type));
      if (program.sleepable) bpf_program__set_flags(code, bpf_program__flags(code) | BPF_F_SLEEPABLE);
      if (const Result<> found =
              hook.program_type == BPF_PROG_TYPE_TRACING ? set_target(code, program) : Result<>{}) {
        bpf_program__set_autoload(code, true);
      } else {
        TRY(leave_out(i, found.error()));
      }
    }
    return {};
  }

  Result<> set_target(bpf_program* code, const Program& program) {
    const artifact::Site& site = artifact_.sites[program.sites.front()];
    // A bundle's function may be built into this kernel, and is then found by its name alone.
    const bool is_in_module = traits(program.hook).is(artifact::Mechanism::kTrampoline) &&
                              site.bpf_program == 0 && !site.target.empty();
    if (is_in_module && TRY(module_targets_.aim(program.symbol, site, host_))) return {};
    int traced = 0;
    if (site.bpf_program != 0) {
      traced = traced_programs_.emplace_back(bpf_prog_get_fd_by_id(site.bpf_program)).get();
      if (traced < 0) return failure("cannot attach {}: that BPF program is no longer loaded", site.name);
    }
    if (bpf_program__set_attach_target(code, traced, site.symbol.c_str()) == 0) return {};
    TRY(require_hook(program.hook, host_));
    return failure("cannot attach {}: this kernel's BTF does not describe it", site.name);
  }

  Result<> leave_out(size_t index, const Error& cause) {
    uses_[index] = Use::kUnused;
    const Program& program = artifact_.programs[index];
    if (program.sites.empty() || !artifact_.sites[program.sites.front()].from_wildcard) {
      return report_missing(artifact_, program, cause, console_);
    }
    if (artifact_.config.missing_probes != artifact::Config::Policy::kAllow) {
      console_.warning("probe-skipped"_tag, program.location, cause);
    }
    return {};
  }

  // Succeeds if loading is worth another try.
  Result<> leave_out_refused(int code) {
    const std::string messages = LibbpfMessages::take();
    const Refusal refusal = parse_refusal(messages);
    if (refusal.reason.empty()) TRY(host_.require(host::Feature::kPrivileges));
    // Lockdown takes helpers away, which the verifier then reports as unknown.
    const bool may_be_restricted = code != EACCES && (code != EINVAL || refusal.reason.contains("bpf_"));
    if (std::optional<Error> restriction = may_be_restricted ? host::restriction_behind(code) : std::nullopt)
      return std::unexpected(*restriction);
    const auto program = std::ranges::find(artifact_.programs, refusal.symbol, &Program::symbol);
    const auto index = static_cast<size_t>(program - artifact_.programs.begin());
    if (program == artifact_.programs.end() || uses_[index] == Use::kUnused) {
      return std::unexpected(unexplained("cannot load the compiled programs", code, messages));
    }
    if (const Result<> present = require_hook(program->hook, host_); !present)
      return leave_out(index, present.error());

    if (options_.verbose && !options_.debug_verifier)
      console_.write(shorten_log(messages, artifact_.config.log_size));
    // Older kernels give no reason for this one.
    const char* const unspoken = code == E2BIG ? "its number of maps is too high" : std::strerror(code);
    const std::string reason = refusal.reason.empty() ? unspoken : refusal.reason;
    // Before it reads any code, the kernel decides whether the function can be traced at all.
    if (traits(program->hook).is(artifact::Mechanism::kTrampoline) && !messages.contains("\n0: (")) {
      return leave_out(index, {.message = fmt::format("cannot attach {}: {}",
                                                      artifact_.sites[program->sites.front()].name, reason),
                               .help = "a kprobe may reach this function"});
    }
    const bool has_place = refusal.location != 0 && refusal.location < artifact_.locations.size();
    return console_.error("verifier-refusal"_tag, has_place ? refusal.location : program->location,
                          {.message = fmt::format("the kernel refuses {}: {}", program->name, reason),
                           .help = advice_for(reason)});
  }

  Error unexplained(std::string_view what, int code, const std::string& messages) {
    if (options_.verbose) console_.write(shorten_log(messages, artifact_.config.log_size));
    Error error = system_failure(code, "{}", what).error();
    if (messages.contains("failed to create") && (code == ENOMEM || code == E2BIG)) {
      error.help = "the maps are too large: lower max_map_keys, max_strlen or perf_rb_pages";
    } else if (!options_.verbose) {
      error.help = "-v shows libbpf's messages";
    }
    return error;
  }

  const artifact::Artifact& artifact_;
  const Options& options_;
  std::vector<Use>& uses_;
  host::Host& host_;
  Console& console_;
  LibbpfMessages messages_;
  std::vector<Fd> traced_programs_;
  ModuleTargets module_targets_;
};

}  // namespace

Result<> report_missing(const artifact::Artifact& artifact, const Program& program, const Error& cause,
                        Console& console) {
  using Policy = artifact::Config::Policy;
  const Policy policy = artifact.config.missing_probes;
  if (policy == Policy::kError) return console.error("cannot-attach"_tag, program.location, cause);
  if (policy == Policy::kWarn) console.warning("cannot-attach"_tag, program.location, cause);
  return {};
}

Result<ObjectHandle> load_elf(const artifact::Artifact& artifact, const Constants& constants,
                              const Options& options, std::vector<Use>& uses, host::Host& host,
                              Console& console) {
  return Loader(artifact, options, uses, host, console).load(constants);
}

}  // namespace sonde::runtime
