#include "runtime/attach/attacher.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "host/kernel/kprobes.h"
#include "host/kernel/perf_events.h"
#include "runtime/attach/new_abi.h"
#include "runtime/attach/refusals.h"

namespace sonde::runtime {
namespace {

using artifact::Mechanism;

// A slot for an open call takes about 64 bytes, and its pool has a pointer to each for every CPU.
uint32_t slots_for_each_event(const artifact::Artifact& artifact) {
  constexpr size_t kInAll = size_t{1} << 19;
  constexpr size_t kFewest = 256;
  size_t sites = 0;
  for (const artifact::Program& program : artifact.programs)
    sites += program.hook == artifact::Hook::kKretprobe ? program.sites.size() : 0;
  return std::clamp<size_t>(kInAll / std::max<size_t>(sites, 1), kFewest, ReturnEvents::kMostSlots);
}

uint32_t slots_for_each_link(uint32_t cpus) {
  constexpr uint32_t kPointers = 1U << 18;
  return std::clamp(kPointers / cpus, ReturnEvents::kMostSlots, 4 * ReturnEvents::kMostSlots);
}

}  // namespace

Attacher::Attacher(const artifact::Artifact& artifact, const Object& object, Confinement confinement,
                   host::Host& host, Progress& progress, std::vector<Link>& links,
                   ReturnEvents* return_events)
    : artifact_(artifact),
      object_(object),
      confinement_(confinement),
      host_(host),
      progress_(progress),
      links_(links),
      cpus_(host.online_cpus()),
      addresses_(artifact, host),
      return_events_(return_events),
      slots_in_event_(slots_for_each_event(artifact)) {}

std::vector<Attacher::Failure> Attacher::attach(uint32_t program) {
  program_ = program;
  program_fd_ = object_.program_fd(program);
  const std::vector<uint32_t>& sites = artifact_.programs[program].sites;
  if (hook().is(Mechanism::kSyscallTable)) {
    const char* const name = hook().raw_tracepoint;
    if (const Result<> kept = keep(bpf_raw_tracepoint_open(name, program_fd_), sites.front()); !kept) {
      for (const uint32_t site : sites) failures_.push_back({.site = site, .cause = kept.error()});
    }
    progress_.advance(sites.size());
  } else if (hook().is(Mechanism::kUprobe)) {
    attach_in_user_space();
    progress_.advance(sites.size());
  } else if (hook().is(Mechanism::kKprobe)) {
    attach_kprobes();
  } else {
    for (const uint32_t site : sites) {
      if (const Result<> attached = attach_site(site); !attached)
        failures_.push_back({.site = site, .cause = attached.error()});
      progress_.advance();
    }
  }
  return std::exchange(failures_, {});
}

std::vector<Attacher::Failure> Attacher::attach_stand_in(uint32_t program, const Fd& idle) {
  program_ = program;
  program_fd_ = idle.get();
  attach_in_user_space();
  return std::exchange(failures_, {});
}

Result<> Attacher::keep(int link, uint32_t site, Fd event) {
  if (link < 0)
    return std::unexpected(explain_attach_error(errno, hook().hook, artifact_.sites[site], host_));
  links_.push_back({.link = Fd(link),
                    .event = hook().is(Mechanism::kSampling) ? std::move(event) : Fd(),
                    .program = program_,
                    .site = site});
  return {};
}

Result<> Attacher::attach_to_event(uint32_t site, PerfScope scope) {
  Fd event = TRY(open_site_event(hook().hook, artifact_.sites[site], scope, host_));
  const int link = link_to_event(program_fd_, event, site);
  TRY(keep(link, site, std::move(event)));
  if (links_.back().event) links_.back().cpu = scope.cpu;
  return {};
}

Result<> Attacher::attach_on_cpu(uint32_t program, uint32_t site, int cpu) {
  program_ = program;
  program_fd_ = object_.program_fd(program);
  return attach_to_event(site, {.cpu = cpu});
}

Result<> Attacher::attach_site(uint32_t site) {
  const artifact::Site& place = artifact_.sites[site];
  const int program = program_fd_;
  if (hook().is(Mechanism::kIterator))
    return keep(bpf_link_create(program, 0, BPF_TRACE_ITER, nullptr), site);
  // Such a program was given its site when it was loaded.
  if (hook().program_type == BPF_PROG_TYPE_TRACING)
    return keep(bpf_raw_tracepoint_open(nullptr, program), site);
  if (hook().is(Mechanism::kRawTracepoint))
    return keep(bpf_raw_tracepoint_open(place.symbol.c_str(), program), site);
  const bool watches_user_memory = place.watch_access != 0 && static_cast<int64_t>(place.address) >= 0;
  if (watches_user_memory && confinement_.watchpoints != 0)
    return attach_to_event(site, {.pid = confinement_.watchpoints});
  if (hook().is_on_each_cpu) return attach_on_each_cpu(site);
  // An interval needs one timer. The rest run their programs on every CPU, wherever the event is.
  return attach_to_event(site, {.cpu = cpus_.front()});
}

Result<> Attacher::attach_on_each_cpu(uint32_t site) {
  const auto pmu = hook().hook == artifact::Hook::kPerfEvent
                       ? host::partial_pmu_of(artifact_.sites[site].symbol)
                       : std::nullopt;
  std::vector<std::string> gone;
  std::vector<std::string> without_pmu;
  for (const int cpu : cpus_) {
    if (pmu && !pmu->serves(cpu)) {
      without_pmu.push_back(std::to_string(cpu));
      continue;
    }
    const Result<> attached = attach_to_event(site, {.cpu = cpu});
    if (attached) continue;
    // It may have gone offline since it was listed.
    gone.push_back(std::to_string(cpu));
    if (attached.error().code != ENODEV || gone.size() == cpus_.size()) return attached;
  }
  if (without_pmu.size() == cpus_.size()) return failure("no CPU that is online has the PMU {}", pmu->name);
  const auto leaves_out = [&](const std::vector<std::string>& cpus, const std::string& why) {
    constexpr size_t kMostNamed = 8;
    if (cpus.empty()) return;
    shortfalls_.push_back({.program = program_,
                           .warning = {.message = fmt::format("this does not run on CPU {}, {}",
                                                              comma_separated(cpus, kMostNamed), why)}});
  };
  leaves_out(gone, "which was offline as it was attached");
  if (pmu) leaves_out(without_pmu, "as the event is one of the PMU " + pmu->name);
  return {};
}

void Attacher::attach_kprobes() {
  const bool is_multi = object_.use(program_) == Use::kMultiLink;
  std::vector<KernelFunction> functions;
  for (const uint32_t site : artifact_.programs[program_].sites) {
    const Result<std::vector<uint64_t>> addresses = addresses_.of(artifact_.sites[site], is_multi);
    if (!addresses) failures_.push_back({.site = site, .cause = addresses.error()});
    for (const uint64_t address : addresses.value_or(std::vector<uint64_t>())) {
      functions.push_back({.site = site, .address = address});
      if (const Result<> attached = is_multi ? Result<>{} : attach_kprobe(functions.back()); !attached)
        failures_.push_back({.site = site, .cause = attached.error()});
    }
    progress_.advance();
  }
  if (is_multi && !functions.empty()) {
    const bool has_pool = hook().is_return && host::return_links_have_pool(host_);
    slots_in_link_ = has_pool ? slots_for_each_link(host_.possible_cpus()) : 0;
    has_few_slots_ = has_pool && functions.front().address == KernelAddresses::kByName;
    attach_many(std::span<const KernelFunction>(functions));
  }
  note_failed_namesakes(functions);
  if (std::exchange(has_few_slots_, false) && !host::links_count_misses()) {
    shortfalls_.push_back(
        {.program = program_,
         .warning = {
             .message = "with more than a few calls open at once, this kernel will miss returns and not "
                        "count them",
             .help = "run as root, with tracefs writable and kernel.kptr_restrict below 2, or use fexit"}});
  }
}

Result<> Attacher::attach_kprobe(const KernelFunction& function) {
  const artifact::Site& site = artifact_.sites[function.site];
  const artifact::Site place = function.address == KernelAddresses::kByName
                                   ? site
                                   : artifact::Site{.address = function.address + site.symbol_offset};
  Fd event;
  if (hook().is_return && return_events_ != nullptr)
    event = return_events_->open(program_, place, slots_in_event_, cpus_.front());
  if (!event) {
    event = TRY(open_site_event(hook().hook, place, {.cpu = cpus_.front()}, host_));
    has_few_slots_ |= hook().is_return;
  }
  return keep(link_to_event(program_fd_, event, function.site), function.site);
}

// A site has failed only if all of its functions have.
void Attacher::note_failed_namesakes(std::span<const KernelFunction> functions) {
  std::map<uint32_t, std::vector<Error>> by_site;
  for (Failure& failure : std::exchange(failures_, {}))
    by_site[failure.site].push_back(std::move(failure.cause));
  for (const auto& [number, causes] : by_site) {
    const artifact::Site& site = artifact_.sites[number];
    const auto all = static_cast<size_t>(std::ranges::count(functions, number, &KernelFunction::site));
    if (causes.size() >= all || causes.back().code == EMFILE) {
      failures_.push_back({.site = number, .cause = causes.back()});
      continue;
    }
    // A wildcard names only what ftrace can trace.
    const auto* const traceable =
        site.from_wildcard ? host_.traceable_functions().value_or(nullptr) : nullptr;
    if (traceable != nullptr &&
        all - causes.size() >= host::count_named(*traceable, site.target, site.symbol))
      continue;
    shortfalls_.push_back(
        {.program = program_,
         .warning = {.message = fmt::format("{} is on only {} of the {} functions of that name: {}",
                                            site.name, all - causes.size(), all, causes.front().message)}});
  }
}

void Attacher::attach_in_user_space() {
  std::vector<Breakpoint> breakpoints = breakpoints_of(artifact_.programs[program_], artifact_);
  for (const Breakpoint& each : take_refused(breakpoints, artifact_, host_))
    failures_.push_back({.site = each.site, .cause = refusal_of_instruction()});
  if (object_.use(program_) == Use::kMultiLink) {
    std::map<std::pair<std::string_view, bool>, std::vector<Breakpoint>> groups;
    for (const Breakpoint& each : breakpoints) groups[{each.path, each.is_return}].push_back(each);
    for (const auto& [kind, group] : groups) attach_many(std::span(group));
  } else {
    for (const Breakpoint& each : breakpoints) {
      if (const Result<> attached = attach_breakpoint(each); !attached)
        failures_.push_back({.site = each.site, .cause = attached.error()});
    }
  }
  // A site with waypoints may have failed at several.
  std::ranges::sort(failures_, {}, &Failure::site);
  failures_.erase(std::ranges::unique(failures_, {}, &Failure::site).begin(), failures_.end());
}

Result<> Attacher::attach_breakpoint(const Breakpoint& breakpoint) {
  const artifact::Site place{.target = std::string(breakpoint.path),
                             .file_offset = breakpoint.file_offset,
                             .semaphore_offset = breakpoint.semaphore_offset};
  const pid_t pid = confinement_.user_probes;
  const Fd event =
      TRY(open_site_event(breakpoint.is_return ? artifact::Hook::kUretprobe : artifact::Hook::kUprobe, place,
                          pid != 0 ? PerfScope{.pid = pid} : PerfScope{.cpu = cpus_.front()}, host_));
  return keep(link_to_event(program_fd_, event, breakpoint.cookie), breakpoint.site);
}

// One site that the kernel refuses fails the whole link, so parts are tried until it is found. Each failure
// waits for RCU, which is why there are more parts than two.
template <typename Place>
void Attacher::attach_many(std::span<const Place> places) {
  const int link = link_many(places);
  if (link < 0 && places.size() > 1 && errno != EPERM && errno != EACCES && errno != EMFILE) {
    constexpr size_t kParts = 8;
    slots_in_link_ = std::min(slots_in_link_, ReturnEvents::kMostSlots);  // there may be many parts
    const size_t step = (places.size() + kParts - 1) / kParts;
    for (size_t at = 0; at < places.size(); at += step)
      attach_many(places.subspan(at, std::min(step, places.size() - at)));
    return;
  }
  if (const Result<> kept = keep(link, places.front().site); !kept) {
    for (const Place& place : places) failures_.push_back({.site = place.site, .cause = kept.error()});
  }
}

int Attacher::link_many(std::span<const KernelFunction> functions) {
  std::vector<const char*> names;
  std::vector<unsigned long> addresses;
  std::vector<__u64> cookies;
  for (const KernelFunction& function : functions) {
    names.push_back(artifact_.sites[function.site].symbol.c_str());
    addresses.push_back(function.address);
    cookies.push_back(function.site);
  }
  const bool is_by_name = functions.front().address == KernelAddresses::kByName;
  // The kernel sizes the pool by the length of the list, and probes a function once however often it is
  // there.
  const size_t slots_for_entry = size_t{2} * host_.possible_cpus();
  for (size_t i = 0; !is_by_name && addresses.size() * slots_for_entry < slots_in_link_; ++i) {
    addresses.push_back(functions[i % functions.size()].address);
    cookies.push_back(functions[i % functions.size()].site);
  }

  bpf_link_create_opts how{};
  how.sz = sizeof(how);
  how.kprobe_multi.flags = hook().is_return ? BPF_F_KPROBE_MULTI_RETURN : 0;
  how.kprobe_multi.cnt = static_cast<uint32_t>(cookies.size());
  how.kprobe_multi.cookies = cookies.data();
  if (is_by_name) {
    how.kprobe_multi.syms = names.data();
  } else {
    how.kprobe_multi.addrs = addresses.data();
  }
  return bpf_link_create(program_fd_, 0, BPF_TRACE_KPROBE_MULTI, &how);
}

int Attacher::link_many(std::span<const Breakpoint> breakpoints) {
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> semaphores;
  std::vector<uint64_t> cookies;
  for (const Breakpoint& each : breakpoints) {
    offsets.push_back(each.file_offset);
    semaphores.push_back(each.semaphore_offset);
    cookies.push_back(each.cookie);
  }
  return link_uprobe_multi(program_fd_, {.path = std::string(breakpoints.front().path),
                                         .offsets = offsets,
                                         .semaphores = semaphores,
                                         .cookies = cookies,
                                         .is_return = breakpoints.front().is_return,
                                         .pid = confinement_.user_probes});
}

}  // namespace sonde::runtime
