#include "runtime/attach/attacher.h"

#include <bpf/bpf.h>

#include <algorithm>

#include "runtime/attach/new_abi.h"

namespace sonde::runtime {
namespace {

using artifact::Mechanism;

std::string_view module_of(const artifact::Site& site) {
  return site.target == "vmlinux" ? std::string_view() : site.target;
}

uint32_t site_of(uint32_t site) { return site; }
uint32_t site_of(const Breakpoint& breakpoint) { return breakpoint.site; }

}  // namespace

Attacher::Attacher(const artifact::Artifact& artifact, const Object& object, Confinement confinement,
                   host::Host& host, Progress& progress, std::vector<Link>& links)
    : artifact_(artifact),
      object_(object),
      confinement_(confinement),
      host_(host),
      progress_(progress),
      links_(links),
      cpus_(host.online_cpus()) {
  if (cpus_.empty()) cpus_.push_back(0);
}

std::vector<Attacher::Failure> Attacher::attach(uint32_t program) {
  program_ = program;
  const std::vector<uint32_t>& sites = artifact_.programs[program].sites;
  if (hook().is(Mechanism::kSyscallTable)) {
    const char* const name = hook().raw_tracepoint;
    if (const Result<> kept = keep(bpf_raw_tracepoint_open(name, object_.program_fd(program)), sites.front());
        !kept) {
      for (const uint32_t site : sites) failures_.push_back({.site = site, .cause = kept.error()});
    }
    progress_.advance(sites.size());
  } else if (hook().is(Mechanism::kUprobe)) {
    attach_in_user_space();
    progress_.advance(sites.size());
  } else if (object_.use(program) == Use::kMultiLink) {
    attach_many(std::span(sites));
    progress_.advance(sites.size());
  } else {
    for (const uint32_t site : sites) {
      if (const Result<> attached = attach_site(site); !attached)
        failures_.push_back({.site = site, .cause = attached.error()});
      progress_.advance();
    }
  }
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
  const int link = link_to_event(object_.program_fd(program_), event, site);
  return keep(link, site, std::move(event));
}

Result<> Attacher::attach_site(uint32_t site) {
  const artifact::Site& place = artifact_.sites[site];
  const int program = object_.program_fd(program_);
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
  if (hook().is_on_each_cpu) {
    for (const int cpu : cpus_) TRY(attach_to_event(site, {.cpu = cpu}));
    return {};
  }
  // An interval needs one timer. The rest run their programs on every CPU, wherever the event is.
  return attach_to_event(site, {.cpu = cpus_.front()});
}

void Attacher::attach_in_user_space() {
  const std::vector<Breakpoint> breakpoints = breakpoints_of(artifact_.programs[program_], artifact_);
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
  return keep(link_to_event(object_.program_fd(program_), event, breakpoint.cookie), breakpoint.site);
}

// One site that the kernel refuses fails the whole link, so parts are tried until it is found. Each failure
// waits for RCU, which is why there are more parts than two.
template <typename Place>
void Attacher::attach_many(std::span<const Place> places) {
  const int link = link_many(places);
  if (link < 0 && places.size() > 1 && errno != EPERM && errno != EACCES && errno != EMFILE) {
    constexpr size_t kParts = 8;
    const size_t step = (places.size() + kParts - 1) / kParts;
    for (size_t at = 0; at < places.size(); at += step)
      attach_many(places.subspan(at, std::min(step, places.size() - at)));
    return;
  }
  if (const Result<> kept = keep(link, site_of(places.front())); !kept) {
    for (const Place& place : places) failures_.push_back({.site = site_of(place), .cause = kept.error()});
  }
}

uint64_t Attacher::function_address(const artifact::Site& site) {
  if (addresses_.empty()) {
    for (const host::KernelSymbol& symbol : host_.kernel_symbols()) {
      if (symbol.is_function) addresses_.try_emplace({symbol.module, symbol.name}, symbol.address);
    }
  }
  const auto found = addresses_.find({module_of(site), site.symbol});
  return found == addresses_.end() ? 0 : found->second;
}

int Attacher::link_many(std::span<const uint32_t> sites) {
  // A name cannot say which module it means. Addresses can, but cost a reading of kallsyms.
  std::vector<const char*> names;
  std::vector<unsigned long> addresses;
  const bool in_modules =
      std::ranges::any_of(sites, [&](uint32_t site) { return !module_of(artifact_.sites[site]).empty(); });
  for (const uint32_t site : sites) {
    names.push_back(artifact_.sites[site].symbol.c_str());
    addresses.push_back(in_modules ? function_address(artifact_.sites[site]) : 0);
  }
  const std::vector<__u64> cookies(sites.begin(), sites.end());

  bpf_link_create_opts how{};
  how.sz = sizeof(how);
  how.kprobe_multi.flags = hook().is_return ? BPF_F_KPROBE_MULTI_RETURN : 0;
  how.kprobe_multi.cnt = static_cast<uint32_t>(sites.size());
  how.kprobe_multi.cookies = cookies.data();
  if (std::ranges::find(addresses, 0UL) == addresses.end()) {
    how.kprobe_multi.addrs = addresses.data();
  } else {
    how.kprobe_multi.syms = names.data();
  }
  return bpf_link_create(object_.program_fd(program_), 0, BPF_TRACE_KPROBE_MULTI, &how);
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
  return link_uprobe_multi(object_.program_fd(program_), {.path = std::string(breakpoints.front().path),
                                                          .offsets = offsets,
                                                          .semaphores = semaphores,
                                                          .cookies = cookies,
                                                          .is_return = breakpoints.front().is_return,
                                                          .pid = confinement_.user_probes});
}

}  // namespace sonde::runtime
