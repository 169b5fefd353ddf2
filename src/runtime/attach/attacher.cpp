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
  } else if (object_.use(program) == Use::kMultiLink) {
    const bool by_binary = hook().is(Mechanism::kUprobe);
    std::map<std::string_view, std::vector<uint32_t>> groups;
    for (const uint32_t site : sites)
      groups[by_binary ? artifact_.sites[site].target : std::string_view()].push_back(site);
    for (const auto& [binary, group] : groups) attach_many(group);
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
  const int link = link_to_event(object_.program_fd(program_), event, cookie_of(site));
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
  if (hook().is(Mechanism::kUprobe) && confinement_.user_probes != 0)
    return attach_to_event(site, {.pid = confinement_.user_probes});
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

// One site that the kernel refuses fails the whole link, so parts are tried until it is found. Each failure
// waits for RCU, which is why there are more parts than two.
void Attacher::attach_many(std::span<const uint32_t> sites) {
  const bool in_kernel = hook().is(Mechanism::kKprobe);
  const int link = in_kernel ? link_kprobes(sites) : link_uprobes(sites);
  if (link < 0 && sites.size() > 1 && errno != EPERM && errno != EACCES && errno != EMFILE) {
    constexpr size_t kParts = 8;
    const size_t step = (sites.size() + kParts - 1) / kParts;
    for (size_t at = 0; at < sites.size(); at += step)
      attach_many(sites.subspan(at, std::min(step, sites.size() - at)));
    return;
  }
  if (const Result<> kept = keep(link, sites.front()); !kept) {
    for (const uint32_t site : sites) failures_.push_back({.site = site, .cause = kept.error()});
  }
  progress_.advance(sites.size());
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

int Attacher::link_kprobes(std::span<const uint32_t> sites) {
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

int Attacher::link_uprobes(std::span<const uint32_t> sites) {
  std::vector<uint64_t> offsets;
  std::vector<uint64_t> semaphores;
  std::vector<uint64_t> cookies;
  for (const uint32_t site : sites) {
    cookies.push_back(cookie_of(site));
    offsets.push_back(artifact_.sites[site].file_offset);
    semaphores.push_back(artifact_.sites[site].semaphore_offset);
  }
  return link_uprobe_multi(object_.program_fd(program_), {.path = artifact_.sites[sites.front()].target,
                                                          .offsets = offsets,
                                                          .semaphores = semaphores,
                                                          .cookies = cookies,
                                                          .is_return = hook().is_return,
                                                          .pid = confinement_.user_probes});
}

}  // namespace sonde::runtime
