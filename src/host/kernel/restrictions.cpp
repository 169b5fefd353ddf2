#include "host/kernel/restrictions.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "host/host.h"
#include "host/kernel/known_faults.h"

namespace sonde::host {
namespace {

constexpr KernelVersion kOldestKernel{6, 1, 0};

std::unexpected<Error> forbidden(std::string message, std::string help) {
  return std::unexpected(Error{.message = std::move(message), .code = EPERM, .help = std::move(help)});
}

bool is_in_user_namespace() {
  constexpr uint64_t kInitial = 0xeffffffd;
  struct stat status{};
  return stat("/proc/self/ns/user", &status) == 0 && status.st_ino != kInitial;
}

// Vendors backport these, so an older version proves nothing.
std::vector<std::string_view> missing_from_kernel(Host& host) {
  constexpr std::array<std::pair<uint32_t, std::string_view>, 3> kHelpers{{
      {BPF_FUNC_get_attach_cookie, "attach cookies (5.15)"},
      {BPF_FUNC_task_pt_regs, "bpf_task_pt_regs (5.15)"},
      {BPF_FUNC_loop, "bpf_loop (5.17)"},
  }};
  std::vector<std::string_view> missing;
  for (const auto& [helper, name] : kHelpers) {
    if (!has_helper(helper)) missing.push_back(name);
  }
  // Without it, a probe that adds a row to a map can deadlock the kernel's own allocator.
  if (!host.kernel_type_size("struct bpf_mem_alloc") && !host.has_kernel_symbol("bpf_mem_alloc_init", ""))
    missing.emplace_back("a memory allocator that is safe in probes (6.1)");
  return missing;
}

Error too_few_descriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return {
      .message = fmt::format("this trace needs more open files than the {} that are allowed", limit.rlim_cur),
      .code = EMFILE,
      .help = "raise the limit (ulimit -n), or use fewer probes"};
}

}  // namespace

std::vector<std::string> missing_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return {};
  const uint64_t effective = sets[0].effective | uint64_t{sets[1].effective} << 32;
  const auto has = [&](int capability) { return (effective >> capability & 1) != 0; };
  std::vector<std::string> missing;
  if (has(CAP_SYS_ADMIN)) return missing;
  if (!has(CAP_BPF)) missing.emplace_back("CAP_BPF");
  if (!has(CAP_PERFMON)) missing.emplace_back("CAP_PERFMON");
  return missing;
}

Result<> check_tracing_is_possible(Host& host) {
  if (is_in_user_namespace()) {
    return forbidden(
        "this process is in a user namespace, whose root and capabilities do not count for tracing",
        "run it as the machine's own root: outside a rootless container, or with --userns=host");
  }
  if (const std::vector<std::string> missing = missing_capabilities(); !missing.empty()) {
    return forbidden(fmt::format("tracing needs privileges that this process lacks: {}",
                                 missing.size() == 1 ? missing[0] : missing[0] + " and " + missing[1]),
                     "run it as root, for example with sudo");
  }
  const KernelVersion version = running_kernel_version();
  if (version >= kOldestKernel) return {};
  const std::vector<std::string_view> missing = missing_from_kernel(host);
  if (missing.empty()) return {};
  return std::unexpected(
      Error{.message = fmt::format("Linux {}.{} lacks what sonde needs: {}", version[0], version[1],
                                   comma_separated(missing)),
            .code = EOPNOTSUPP,
            .help = "use Linux 6.1 or later, or a kernel to which these have been backported"});
}

std::optional<Error> restriction_behind(int code) {
  if (code == EMFILE) return too_few_descriptors();
  if (code != EPERM && code != EACCES && code != EINVAL) return std::nullopt;
  if (!missing_capabilities().empty() || is_in_user_namespace()) return std::nullopt;
  if (!load_idle_program(BPF_PROG_TYPE_KPROBE, 0) && errno != EMFILE) {
    return Error{.message = "this process is forbidden to load BPF programs, though it has the capabilities",
                 .code = EPERM,
                 .help = prctl(PR_GET_SECCOMP) > 0 ? "its seccomp filter must allow bpf and perf_event_open"
                                                   : "see the log of the security module, such as SELinux"};
  }
  // Its own file is in securityfs, which is often not mounted.
  if (has_helper(BPF_FUNC_probe_read_kernel)) return std::nullopt;
  return Error{.message = "the kernel is in lockdown, which forbids even root to look inside it",
               .code = EPERM,
               .help = "boot with lockdown=integrity in place of lockdown=confidentiality"};
}

Result<> check_spare_descriptors(size_t wanted) {
  // A binary, its debug file, a directory and a file of /proc may all be open at once.
  constexpr size_t kForFiles = 6;
  std::vector<Fd> spare(wanted + kForFiles);
  for (Fd& each : spare) {
    each = Fd(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    if (!each && errno == EMFILE) return std::unexpected(too_few_descriptors());
  }
  return {};
}

}  // namespace sonde::host
