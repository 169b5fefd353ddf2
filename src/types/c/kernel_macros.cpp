#include "types/c/kernel_macros.h"
#include "arch/arch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace sonde::types {
namespace {

struct StableMacro {
  std::string_view name;
  uint64_t value;
};

// Only what keeps its value from one kernel to the next.
// clang-format off
constexpr auto kStableMacros = std::to_array<StableMacro>({
    // linux/sched.h
    {"TASK_RUNNING", 0}, {"TASK_INTERRUPTIBLE", 1}, {"TASK_UNINTERRUPTIBLE", 2}, {"__TASK_STOPPED", 4},
    {"__TASK_TRACED", 8}, {"EXIT_DEAD", 0x10}, {"EXIT_ZOMBIE", 0x20}, {"TASK_PARKED", 0x40},
    {"TASK_DEAD", 0x80}, {"TASK_WAKEKILL", 0x100}, {"TASK_WAKING", 0x200}, {"TASK_NOLOAD", 0x400},
    {"TASK_NEW", 0x800}, {"TASK_KILLABLE", 0x102}, {"TASK_IDLE", 0x402}, {"TASK_REPORT_MAX", 0x100},
    {"TASK_COMM_LEN", 16}, {"PF_IDLE", 2}, {"PF_EXITING", 4}, {"PF_WQ_WORKER", 0x20},
    {"PF_KSWAPD", 0x20000}, {"PF_KTHREAD", 0x200000},
    // linux/socket.h
    {"AF_UNSPEC", 0}, {"AF_UNIX", 1}, {"AF_LOCAL", 1}, {"AF_INET", 2}, {"AF_INET6", 10}, {"AF_NETLINK", 16},
    {"AF_PACKET", 17}, {"AF_VSOCK", 40}, {"PF_UNIX", 1}, {"PF_INET", 2}, {"PF_INET6", 10}, {"MSG_OOB", 1},
    {"MSG_PEEK", 2}, {"MSG_TRUNC", 0x20}, {"MSG_DONTWAIT", 0x40}, {"MSG_WAITALL", 0x100},
    {"MSG_MORE", 0x8000}, {"SOL_SOCKET", 1}, {"SOL_TCP", 6},
    // net/tcp.h
    {"TCPHDR_FIN", 1}, {"TCPHDR_SYN", 2}, {"TCPHDR_RST", 4}, {"TCPHDR_PSH", 8}, {"TCPHDR_ACK", 0x10},
    // linux/fs.h and linux/stat.h
    {"MAY_EXEC", 1}, {"MAY_WRITE", 2}, {"MAY_READ", 4}, {"FMODE_READ", 1}, {"FMODE_WRITE", 2},
    {"S_IFMT", 0170000}, {"S_IFSOCK", 0140000}, {"S_IFLNK", 0120000}, {"S_IFREG", 0100000},
    {"S_IFBLK", 060000}, {"S_IFDIR", 040000}, {"S_IFCHR", 020000}, {"S_IFIFO", 010000},
    // linux/blkdev.h and linux/kdev_t.h
    {"SECTOR_SHIFT", 9}, {"SECTOR_SIZE", 512}, {"REQ_OP_BITS", 8}, {"REQ_OP_MASK", 0xff}, {"MINORBITS", 20},
    {"MINORMASK", 0xfffff},
    // linux/mm.h
    {"VM_READ", 1}, {"VM_WRITE", 2}, {"VM_EXEC", 4}, {"VM_SHARED", 8},
    // linux/err.h and linux/time.h
    {"MAX_ERRNO", 4095}, {"MSEC_PER_SEC", 1'000}, {"USEC_PER_MSEC", 1'000}, {"NSEC_PER_USEC", 1'000},
    {"USEC_PER_SEC", 1'000'000}, {"NSEC_PER_MSEC", 1'000'000}, {"NSEC_PER_SEC", 1'000'000'000},
});
// clang-format on

}  // namespace

std::optional<std::string> stable_kernel_macro(std::string_view name) {
  if (name == "PAGE_SIZE") return std::to_string(arch::page_size());
  if (name == "PAGE_SHIFT") return std::to_string(std::countr_zero(arch::page_size()));
  const auto* macro = std::ranges::find(kStableMacros, name, &StableMacro::name);
  return macro == kStableMacros.end() ? std::nullopt : std::optional(std::to_string(macro->value));
}

}  // namespace sonde::types
