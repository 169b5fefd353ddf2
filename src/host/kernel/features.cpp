#include "host/kernel/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/fd.h"
#include "base/text.h"
#include "host/host.h"
#include "host/kernel/btf.h"
#include "host/kernel/known_faults.h"
#include "host/kernel/kprobes.h"
#include "host/kernel/restrictions.h"

namespace sonde::host {
namespace {

using artifact::kAttachKprobeSession;
using artifact::kAttachUprobeMulti;

Result<> unless(bool present, std::string_view what, std::string_view help) {
  if (present) return {};
  return std::unexpected(Error{
      .message = fmt::format("this kernel has no {}", what), .code = EOPNOTSUPP, .help = std::string(help)});
}

bool has_event_source(std::string_view name) {
  // Without sysfs there is no telling, and attaching will say what is wrong.
  return access(fmt::format("/sys/bus/event_source/devices/{}", name).c_str(), F_OK) == 0 ||
         access("/sys/bus/event_source", F_OK) != 0;
}

// The errno of a request for a multi link that cannot succeed. How far the kernel gets with it tells
// whether it knows such links, and nothing is ever attached.
template <typename Details>
int link_error(uint32_t attach_type, const Details& details) {
  const Fd program = load_idle_program(BPF_PROG_TYPE_KPROBE, attach_type);
  if (!program) return errno;
  const struct {
    uint32_t program, target, attach_type, flags;
    Details details;
  } request{static_cast<uint32_t>(program.get()), 0, attach_type, 0, details};
  const Fd link(static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request))));
  return link ? 0 : errno;
}

bool has_kprobe_link(uint32_t attach_type) {
  const struct {
    uint32_t flags, count;
    uint64_t symbols, addresses, cookies;
  } unreadable{.count = 1, .addresses = 1};
  return link_error(attach_type, unreadable) == EFAULT;
}

bool has_uprobe_link() {
  const uint64_t offset = 0;
  struct {
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags;
    int32_t pid, padding;
  } directory{
      .path = reinterpret_cast<uintptr_t>("/"), .offsets = reinterpret_cast<uintptr_t>(&offset), .count = 1};
  if (link_error(kAttachUprobeMulti, directory) != EBADF) return false;
  // Early versions followed one thread of a process only. The same fix made them refuse this pid.
  directory.pid = -1;
  return link_error(kAttachUprobeMulti, directory) == EINVAL;
}

Result<> probe_tracing_program(Host& host, uint32_t attach_type, std::string_view function,
                               std::string_view what, std::string_view help) {
  const uint32_t id = find_btf_type(TRY(host.kernel_btf()), function, BTF_KIND_FUNC);
  // Without privileges the kernel will not say.
  if (id != 0 && !missing_capabilities().empty()) return {};
  if (id != 0 && load_idle_program(BPF_PROG_TYPE_TRACING, attach_type, id)) return {};
  const int code = id == 0 ? ENOENT : errno;
  if (std::optional<Error> restriction = restriction_behind(code)) return std::unexpected(*restriction);
  if (code != EPERM) return unless(false, what, help);
  return std::unexpected(Error{.message = fmt::format("this kernel does not permit {}", what),
                               .code = EPERM,
                               .help = "it refuses such programs even with CAP_BPF and CAP_PERFMON; a "
                                       "tracepoint may show the same event"});
}

bool has_private_stacks(Host& host) {
  const Result<const btf*> types = host.kernel_btf();
  return types && find_btf_field(*types, find_c_type(*types, "struct bpf_prog_aux"), "priv_stack_ptr");
}

}  // namespace

Fd load_idle_program(uint32_t type, uint32_t attach_type, uint32_t btf_id) {
  const std::array<bpf_insn, 2> code{{{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}}};
  bpf_attr attr{};
  std::memset(&attr, 0, sizeof(attr));
  attr.prog_type = type;
  attr.insn_cnt = code.size();
  attr.insns = reinterpret_cast<uintptr_t>(code.data());
  attr.license = reinterpret_cast<uintptr_t>("GPL");
  attr.expected_attach_type = attach_type;
  attr.attach_btf_id = btf_id;
  return Fd(static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr))));
}

Result<std::vector<Feature>> parse_disabled_features(std::string_view list) {
  std::vector<Feature> features;
  for (const std::string_view name : split(list, ',')) {
    if (name == "kprobe_multi") {
      features.push_back(Feature::kKprobeMulti);
    } else if (name == "kprobe_session") {
      features.push_back(Feature::kKprobeSession);
    } else if (name == "uprobe_multi") {
      features.push_back(Feature::kUprobeMulti);
    } else {
      return std::unexpected(Error{.message = fmt::format("unknown feature '{}'", name),
                                   .help = "the features are kprobe_multi, kprobe_session and uprobe_multi"});
    }
  }
  return features;
}

// A bare call is refused either way: for the helper itself, or else for its arguments. libbpf's own
// probe does not know how newer kernels word the first.
bool has_helper(uint32_t helper) {
  const std::array<bpf_insn, 2> code = {
      {{.code = BPF_JMP | BPF_CALL, .imm = static_cast<int32_t>(helper)}, {.code = BPF_JMP | BPF_EXIT}}};
  std::string log(4096, '\0');
  bpf_prog_load_opts options{.sz = sizeof(options),
                             .log_level = 1,
                             .log_size = static_cast<uint32_t>(log.size()),
                             .log_buf = log.data()};
  const Fd program(bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", code.data(), code.size(), &options));
  return !log.contains("cannot use helper") && !log.contains("unknown func") && !log.contains("invalid func");
}

Result<> probe_feature(Feature feature, Host& host) {
  switch (feature) {
    case Feature::kPrivileges:
      return check_tracing_is_possible(host);
    case Feature::kBtf:
      TRY(host.kernel_btf());
      return {};
    case Feature::kModuleBtf:
      return unless(!host.btf_modules().empty(), "modules with BTF",
                    "it needs CONFIG_DEBUG_INFO_BTF_MODULES");
    case Feature::kTracepoints:
      TRY(host.tracepoint_subsystems());
      return {};
    case Feature::kKprobes:
      return unless(has_event_source("kprobe"), "kprobes",
                    "it was built without CONFIG_KPROBE_EVENTS; a tracepoint may show the same event");
    case Feature::kKprobeMulti:
      return unless(has_kprobe_link(BPF_TRACE_KPROBE_MULTI), "kprobe_multi links", "it needs CONFIG_FPROBE");
    case Feature::kKprobeSession:
      return unless(has_kprobe_link(kAttachKprobeSession), "kprobe sessions", "they came with Linux 6.10");
    case Feature::kRoomyReturnLinks:
      return unless(has_roomy_return_links(host), "kprobe_multi links that count what they miss",
                    "they need Linux 6.7 and CONFIG_FPROBE");
    case Feature::kUprobes:
      return unless(has_event_source("uprobe"), "uprobes", "it was built without CONFIG_UPROBE_EVENTS");
    case Feature::kUprobeMulti:
      return unless(has_uprobe_link(), "uprobe_multi links", "they came with Linux 6.6");
    case Feature::kFentry:
      return probe_tracing_program(host, BPF_TRACE_FENTRY, "vfs_read", "fentry probes",
                                   "it needs CONFIG_FUNCTION_TRACER and CONFIG_DEBUG_INFO_BTF");
    case Feature::kIterators:
      return probe_tracing_program(host, BPF_TRACE_ITER, "bpf_iter_task", "BPF iterators",
                                   "it needs CONFIG_DEBUG_INFO_BTF");
    case Feature::kWatchpoints:
      return unless(has_event_source("breakpoint"), "watchpoints", "it needs CONFIG_HAVE_HW_BREAKPOINT");
    case Feature::kHardwareCounters:
      return host.check_counter("cycles");
    case Feature::kUserCopiesInInterrupts: {
      Result<> fixed = check_known_fault(feature, running_kernel_version());
      // The lock is taken by the checks of CONFIG_HARDENED_USERCOPY.
      const bool is_unhardened =
          !fixed && !host.kernel_symbols().empty() && !host.has_kernel_symbol("__check_object_size", "");
      return is_unhardened ? Result<>{} : fixed;
    }
    case Feature::kReturnProbesUnderSeccomp:
    case Feature::kProbesOnVectorInstructions:
      return check_known_fault(feature, running_kernel_version());
    case Feature::kStacksOfThreads:
      return unless(!has_private_stacks(host), "programs that always run on their threads' stacks",
                    "that changed in Linux 6.13");
  }
  return {};
}

}  // namespace sonde::host
