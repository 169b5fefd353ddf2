#include "host/kernel/known_faults.h"

#include <sys/utsname.h>

#include <cerrno>
#include <cstdio>
#include <string>

#include "base/file.h"

namespace sonde::host {
namespace {

struct Fault {
  Feature feature;
  KernelVersion first;
  KernelVersion fixed;
  std::string_view effect;
};

constexpr std::string_view kUserCopyHangs = "can deadlock when a timer or an NMI reads user memory";
constexpr std::string_view kSeccompKills = "kills a program under seccomp, as in a container, at a uretprobe";
constexpr std::string_view kVectorsGoWrong = "runs some vector instructions wrongly under a uprobe";

constexpr auto kFaults = std::to_array<Fault>({
    // "mm: Fix copy_from_user_nofault()"
    {Feature::kUserCopiesInInterrupts, {5, 19, 0}, {6, 1, 36}, kUserCopyHangs},
    {Feature::kUserCopiesInInterrupts, {6, 2, 0}, {6, 3, 10}, kUserCopyHangs},
    // "seccomp: passthrough uretprobe systemcall without filtering"
    {Feature::kReturnProbesUnderSeccomp, {6, 11, 0}, {6, 12, 14}, kSeccompKills},
    {Feature::kReturnProbesUnderSeccomp, {6, 13, 0}, {6, 13, 3}, kSeccompKills},
    // 6.1 and 6.12 have it, and 7.3 is the first release that has been seen to be without it.
    {Feature::kProbesOnVectorInstructions, {0, 0, 0}, {7, 3, 0}, kVectorsGoWrong},
});

KernelVersion leading_version(std::string_view text) {
  KernelVersion version{};
  std::sscanf(std::string(text).c_str(), "%u.%u.%u", version.data(), &version[1], &version[2]);
  return version;
}

}  // namespace

KernelVersion parse_kernel_version(std::string_view release, std::string_view version,
                                   std::string_view signature) {
  constexpr std::string_view kDebian = "Debian ";
  KernelVersion stated = leading_version(signature.substr(signature.rfind(' ') + 1));
  if (const size_t at = version.find(kDebian); at != std::string_view::npos)
    stated = leading_version(version.substr(at + kDebian.size()));
  const KernelVersion own = leading_version(release);
  return stated[0] == own[0] && stated[1] == own[1] ? stated : own;
}

KernelVersion running_kernel_version() {
  utsname system{};
  uname(&system);
  return parse_kernel_version(system.release, system.version,
                              read_file("/proc/version_signature").value_or(""));
}

Result<> check_known_fault(Feature feature, KernelVersion version) {
  for (const Fault& fault : kFaults) {
    if (fault.feature != feature || version < fault.first || version >= fault.fixed) continue;
    return std::unexpected(
        Error{.message = fmt::format("Linux {}.{}.{} {}", version[0], version[1], version[2], fault.effect),
              .code = EOPNOTSUPP,
              .help = fmt::format("{}.{}.{} has the fix; if this kernel has it too, pass --unsafe",
                                  fault.fixed[0], fault.fixed[1], fault.fixed[2])});
  }
  return {};
}

}  // namespace sonde::host
