#include "arch/syscalls.h"

#include <array>
#include <unordered_map>
#include <utility>

#include "arch/arch.h"
#include "arch/syscall_table.h"
#include "base/text.h"

namespace sonde::arch {
namespace {

// From this number on, all architectures share one numbering.
constexpr size_t kFirstShared = 424;
constexpr std::string_view kShared =
    "pidfd_send_signal io_uring_setup io_uring_enter io_uring_register open_tree move_mount fsopen "
    "fsconfig fsmount fspick pidfd_open clone3 close_range openat2 pidfd_getfd faccessat2 process_madvise "
    "epoll_pwait2 mount_setattr quotactl_fd landlock_create_ruleset landlock_add_rule "
    "landlock_restrict_self memfd_secret process_mrelease futex_waitv set_mempolicy_home_node cachestat "
    "fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount lsm_get_self_attr "
    "lsm_set_self_attr lsm_list_modules mseal setxattrat getxattrat listxattrat removexattrat "
    "open_tree_attr file_getattr file_setattr listns rseq_slice_yield ";

// Syscalls whose events have another name.
constexpr auto kEventNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"stat", "newstat"},
    {"fstat", "newfstat"},
    {"lstat", "newlstat"},
    {"uname", "newuname"},
    {"sendfile", "sendfile64"},
    {"umount2", "umount"},
    {"fadvise64", kFadviseEvent},
});

}  // namespace

const std::vector<std::string>& syscall_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> table;
    for (const std::string_view name : split(kOwnSyscalls, ' ')) table.emplace_back(name == "-" ? "" : name);
    table.resize(kFirstShared);
    for (const std::string_view name : split(kShared, ' ')) table.emplace_back(name);
    return table;
  }();
  return names;
}

std::string_view syscall_event_name(std::string_view syscall) {
  for (const auto& [name, event] : kEventNames) {
    if (name == syscall) return event;
  }
  return syscall;
}

std::optional<uint32_t> syscall_number_of_event(std::string_view name) {
  static const auto numbers = [] {
    std::unordered_map<std::string_view, uint32_t> table;
    const std::vector<std::string>& names = syscall_names();
    for (uint32_t number = 0; number < names.size(); ++number) {
      if (!names[number].empty()) table.emplace(syscall_event_name(names[number]), number);
    }
    return table;
  }();
  const auto found = numbers.find(name);
  if (found == numbers.end()) return std::nullopt;
  return found->second;
}

}  // namespace sonde::arch
