#include "host/kernel/perf_events.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/fd.h"
#include "base/suggest.h"
#include "base/text.h"
#include "host/kernel/pfm_events.h"

namespace sonde::host {
namespace {

constexpr uint64_t kMillion = 1'000'000;

// Named as perf names them, and in the order of the kernel's enums.
void add_cache_events(std::vector<GenericEvent>& events) {
  constexpr std::array kCaches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array kOperations{"load", "store", "prefetch"};
  constexpr std::array kAccesses{"loads", "stores", "prefetches"};
  for (uint64_t cache = 0; cache < kCaches.size(); ++cache) {
    for (uint64_t operation = 0; operation < kOperations.size(); ++operation) {
      const uint64_t config = cache | operation << 8;
      events.push_back({fmt::format("{}-{}", kCaches.at(cache), kAccesses.at(operation)), "",
                        PERF_TYPE_HW_CACHE, config, kMillion});
      events.push_back({fmt::format("{}-{}-misses", kCaches.at(cache), kOperations.at(operation)), "",
                        PERF_TYPE_HW_CACHE, config | uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16,
                        kMillion});
    }
  }
}

std::vector<GenericEvent> make_generic_events() {
  constexpr uint32_t kSoftware = PERF_TYPE_SOFTWARE;
  constexpr uint32_t kHardware = PERF_TYPE_HARDWARE;
  std::vector<GenericEvent> events{
      {"cpu-clock", "cpu", kSoftware, PERF_COUNT_SW_CPU_CLOCK, kMillion},
      {"task-clock", "", kSoftware, PERF_COUNT_SW_TASK_CLOCK, kMillion},
      {"page-faults", "faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS, 100},
      {"context-switches", "cs", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES, 1000},
      {"cpu-migrations", "", kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS, 1},
      {"minor-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN, 100},
      {"major-faults", "", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1},
      {"alignment-faults", "", kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS, 1},
      {"emulation-faults", "", kSoftware, PERF_COUNT_SW_EMULATION_FAULTS, 1},
      {"dummy", "", kSoftware, PERF_COUNT_SW_DUMMY, 1},
      {"bpf-output", "", kSoftware, PERF_COUNT_SW_BPF_OUTPUT, 1},
      {"cpu-cycles", "cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES, kMillion},
      {"instructions", "", kHardware, PERF_COUNT_HW_INSTRUCTIONS, kMillion},
      {"cache-references", "", kHardware, PERF_COUNT_HW_CACHE_REFERENCES, kMillion},
      {"cache-misses", "", kHardware, PERF_COUNT_HW_CACHE_MISSES, kMillion},
      {"branch-instructions", "branches", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, kMillion / 10},
      {"branch-misses", "", kHardware, PERF_COUNT_HW_BRANCH_MISSES, kMillion / 10},
      {"bus-cycles", "", kHardware, PERF_COUNT_HW_BUS_CYCLES, kMillion / 10},
      {"frontend-stalls", "stalled-cycles-frontend", kHardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
       kMillion},
      {"backend-stalls", "stalled-cycles-backend", kHardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, kMillion},
      {"ref-cycles", "", kHardware, PERF_COUNT_HW_REF_CPU_CYCLES, kMillion},
  };
  add_cache_events(events);
  return events;
}

struct Modes {
  std::string_view event;
  bool user = false;
  bool kernel = false;
};

Modes split_modes(std::string_view name) {
  Modes modes{.event = name};
  for (size_t colon = 0; (colon = modes.event.rfind(':')) != std::string_view::npos;) {
    const std::string_view suffix = modes.event.substr(colon + 1);
    if (suffix.empty() || suffix.find_first_not_of("uk") != std::string_view::npos) break;
    modes.user |= suffix.contains('u');
    modes.kernel |= suffix.contains('k');
    modes.event = modes.event.substr(0, colon);
  }
  return modes;
}

std::unexpected<Error> unknown_event(std::string_view name) {
  std::vector<std::string> names;
  for (const GenericEvent& event : generic_events()) {
    names.push_back(event.name);
    if (!event.alias.empty()) names.push_back(event.alias);
  }
  std::string help = did_you_mean(name, names);
  if (help.empty()) help = "sonde -l 'software:*,hardware:*' lists this machine's events, such as task-clock";
  return std::unexpected(Error{fmt::format("unknown perf event '{}'", name), ENOENT, std::move(help)});
}

// libpfm4 weighs all the modifiers together, and does not know perf's ":uk".
Result<> encode_vendor_event(const Modes& modes, perf_event_attr& attr) {
  const std::optional<PfmEncoding> encoding =
      encode_with_pfm(fmt::format("{}{}{}", modes.event, modes.user ? ":u" : "", modes.kernel ? ":k" : ""));
  if (!encoding) return unknown_event(modes.event);
  attr.type = encoding->type;
  attr.config = encoding->config;
  attr.config1 = encoding->config1;
  attr.config2 = encoding->config2;
  attr.exclude_user = encoding->exclude_user;
  attr.exclude_kernel = encoding->exclude_kernel;
  attr.exclude_hv = encoding->exclude_hv;
  attr.exclude_host = encoding->exclude_host;
  attr.exclude_guest = encoding->exclude_guest;
  return {};
}

}  // namespace

std::span<const GenericEvent> generic_events() {
  static const std::vector<GenericEvent> events = make_generic_events();
  return events;
}

const GenericEvent* find_generic_event(std::string_view name) {
  name = split_modes(name).event;
  for (const GenericEvent& event : generic_events()) {
    if (event.name == name || (!name.empty() && event.alias == name)) return &event;
  }
  return nullptr;
}

Result<> encode_perf_event(std::string_view name, perf_event_attr& attr) {
  const Modes modes = split_modes(name);
  const auto raw = modes.event.starts_with('r')
                       ? to_unsigned(modes.event.substr(modes.event.starts_with("r0x") ? 3 : 1), 16)
                       : std::nullopt;
  attr.size = sizeof(attr);
  const GenericEvent* event = find_generic_event(modes.event);
  if (event == nullptr && !raw) return encode_vendor_event(modes, attr);
  attr.type = event != nullptr ? event->type : PERF_TYPE_RAW;
  attr.config = event != nullptr ? event->config : *raw;
  attr.exclude_user = modes.kernel && !modes.user;
  attr.exclude_kernel = modes.user && !modes.kernel;
  attr.exclude_hv = modes.user || modes.kernel;
  return {};
}

std::optional<PartialPmu> partial_pmu_of(std::string_view event) {
  perf_event_attr attr{};
  return encode_perf_event(event, attr) ? partial_pmu(attr.type) : std::nullopt;
}

Fd open_perf_event(perf_event_attr attr, int pid, int cpu, int leader) {
  attr.size = sizeof(attr);
  return Fd(static_cast<int>(syscall(SYS_perf_event_open, &attr, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
}

Result<> try_perf_event(std::string_view name) {
  perf_event_attr attr{};
  TRY(encode_perf_event(name, attr));
  if (attr.type == PERF_TYPE_SOFTWARE) return {};
  attr.disabled = 1;
  attr.exclude_kernel = attr.exclude_user == 0;  // so that it takes no privileges to ask
  const Fd event = open_perf_event(attr, 0, -1);
  // A refusal for want of privileges says nothing of the hardware.
  if (event || errno == EACCES || errno == EPERM) return {};
  const bool is_memory = attr.type == PERF_TYPE_HW_CACHE || name.contains("cache");
  return std::unexpected(Error{
      .message = fmt::format("this machine has no hardware counter for '{}'", name),
      .code = EOPNOTSUPP,
      .help = fmt::format("virtual machines often have no PMU; use a software event instead, such as '{}'",
                          is_memory ? "page-faults" : "task-clock")});
}

}  // namespace sonde::host
