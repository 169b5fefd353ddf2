#include "runtime/attach/perf.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "host/kernel/kprobes.h"
#include "host/kernel/perf_events.h"
#include "host/kernel/restrictions.h"
#include "runtime/attach/kernel_addresses.h"
#include "runtime/load/plan.h"

namespace sonde::runtime {
namespace {

using artifact::Hook;
using artifact::Mechanism;
using artifact::Site;

constexpr int kNotSupported = 524;  // the kernel's own ENOTSUPP
constexpr int kSemaphoreShift = 32;

Result<uint64_t> read_number(const std::string& path) {
  return std::strtoull(TRY(read_file(path)).c_str(), nullptr, 10);
}

void set_rate(perf_event_attr& attr, const Site& site) {
  attr.freq = site.frequency != 0 ? 1 : 0;
  attr.sample_period = site.frequency != 0 ? site.frequency : std::max<uint64_t>(site.period, 1);
}

// `text` keeps the string that the attributes point to.
Result<> describe_dynamic_probe(perf_event_attr& attr, Hook hook, const Site& site, std::string& text) {
  const bool in_kernel = traits(hook).is(Mechanism::kKprobe);
  attr.type = TRY(host::probe_event_type(in_kernel ? "kprobe" : "uprobe"));
  attr.config = traits(hook).is_return ? 1 : 0;
  if (!in_kernel) {
    text = site.target;
    attr.config |= site.semaphore_offset << kSemaphoreShift;
    attr.uprobe_path = address_of(text.c_str());
    attr.probe_offset = site.file_offset;
  } else if (site.symbol.empty()) {
    attr.kprobe_addr = site.address;
  } else {
    text = kprobe_function(site);
    attr.kprobe_func = address_of(text.c_str());
    attr.probe_offset = site.symbol_offset;
  }
  return {};
}

Result<> describe(perf_event_attr& attr, Hook hook, const Site& site, host::Host& host, std::string& text) {
  switch (hook) {
    case Hook::kInterval:
    case Hook::kProfile:
      attr.type = PERF_TYPE_SOFTWARE;
      attr.config = PERF_COUNT_SW_CPU_CLOCK;
      set_rate(attr, site);
      return {};
    case Hook::kPerfEvent:
      TRY(host::encode_perf_event(site.symbol, attr));
      set_rate(attr, site);
      return {};
    case Hook::kWatchpoint:
      attr.type = PERF_TYPE_BREAKPOINT;
      attr.bp_addr = site.address;
      attr.bp_type = site.watch_access;
      attr.bp_len = site.watch_length;
      attr.sample_period = 1;
      return {};
    case Hook::kTracepoint:
      attr.type = PERF_TYPE_TRACEPOINT;
      attr.config = TRY(host.tracepoint_id(site.target, site.symbol));
      return {};
    default:
      return describe_dynamic_probe(attr, hook, site, text);
  }
}

std::optional<Error> explain_for_hook(int code, Hook hook, const Site& site) {
  const bool is_kprobe = traits(hook).is(Mechanism::kKprobe);
  if (is_kprobe && (code == ENOENT || code == ESRCH))
    return Error{.message = "the kernel has no such function"};
  if (is_kprobe && code == EILSEQ) return Error{.message = "no instruction starts at that offset"};
  if (is_kprobe && (code == EINVAL || code == EADDRNOTAVAIL)) {
    return Error{.message =
                     "the kernel does not allow a probe there, or not one that does what this one does"};
  }
  if (traits(hook).is(Mechanism::kUprobe) && (code == kNotSupported || code == ENOEXEC))
    return refusal_of_instruction();
  if (hook == Hook::kRawTracepoint && code == ENOENT)
    return Error{.message = "the kernel has no such tracepoint"};
  if (hook == Hook::kWatchpoint && code == ENOSPC) return Error{.message = "the CPU has no watchpoint left"};
  if (hook == Hook::kWatchpoint && code == EINVAL) {
    return Error{.message = "the CPU cannot watch that",
                 .help = "the length is 1, 2, 4 or 8 and divides the address; the mode is w, rw or x"};
  }
  if (code == EINVAL && site.frequency != 0) {
    const uint64_t most = highest_sample_rate();
    if (most < site.frequency) {
      return Error{.message = fmt::format("the kernel allows at most {} samples a second", most),
                   .help = "lower the rate, or raise the sysctl kernel.perf_event_max_sample_rate"};
    }
  }
  return std::nullopt;
}

}  // namespace

Error refusal_of_instruction() {
  return {.message = "the kernel cannot put a probe on the instruction there"};
}

Error explain_attach_error(int code, Hook hook, const Site& site, host::Host& host) {
  if (std::optional<Error> restriction = code == EINVAL ? std::nullopt : host::restriction_behind(code))
    return *restriction;
  Result<> known = host.require(host::Feature::kPrivileges);
  if (known) known = hook == Hook::kPerfEvent ? host.check_counter(site.symbol) : require_hook(hook, host);
  if (!known) return known.error();
  if (std::optional<Error> error = explain_for_hook(code, hook, site)) return *error;
  Error error{.message = code == kNotSupported ? "the kernel does not support it" : std::strerror(code),
              .code = code};
  if (code == EPERM || code == EACCES) {
    error.help = "on many kernels this needs CAP_SYS_ADMIN; see also the sysctl kernel.perf_event_paranoid";
  }
  return error;
}

Result<Fd> open_site_event(Hook hook, const Site& site, PerfScope scope, host::Host& host) {
  perf_event_attr attr{};
  std::string text;
  if (const Result<> described = describe(attr, hook, site, host, text); !described) {
    if (std::optional<Error> restriction = host::restriction_behind(described.error().code))
      return std::unexpected(*restriction);
    TRY(require_hook(hook, host));
    return std::unexpected(described.error());
  }
  attr.disabled = 1;
  attr.inherit = hook == Hook::kWatchpoint && scope.pid > 0 ? 1 : 0;
  if (Fd event = host::open_perf_event(attr, scope.pid, scope.cpu)) return event;
  return std::unexpected(explain_attach_error(errno, hook, site, host));
}

int link_to_event(int program, const Fd& event, uint64_t cookie) {
  bpf_link_create_opts how{};
  how.sz = sizeof(how);
  how.perf_event.bpf_cookie = cookie;
  return bpf_link_create(program, event.get(), BPF_PERF_EVENT, &how);
}

uint64_t highest_sample_rate() {
  return read_number("/proc/sys/kernel/perf_event_max_sample_rate").value_or(UINT64_MAX);
}

bool can_read_counter_times() {
  static const bool kCan = host::has_helper(BPF_FUNC_perf_event_read_value);
  return kCan;
}

Result<Fd> open_packet_event(int cpu) {
  perf_event_attr attr{};
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_BPF_OUTPUT;
  attr.sample_type = PERF_SAMPLE_RAW;
  attr.sample_period = 1;
  attr.read_format = PERF_FORMAT_LOST;
  if (Fd event = host::open_perf_event(attr, -1, cpu)) return event;
  return system_failure(errno, "cannot open a buffer for packets on CPU {}", cpu);
}

}  // namespace sonde::runtime
