#include "types/c/kernel_macros.h"
#include "arch/arch.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include "base/text.h"
#include "types/c/clang_macros.h"

namespace sonde::types {
namespace {

struct StableMacro {
  std::string_view name;
  int64_t value;
};

// Only what keeps its value from one kernel to the next.
// clang-format off
constexpr auto kStableMacros = std::to_array<StableMacro>({
    // linux/sched.h
    {"__TASK_STOPPED", 4}, {"TASK_STOPPED", 0x104}, {"TASK_NORMAL", 3}, {"PF_VCPU", 1},
    {"__TASK_TRACED", 8}, {"EXIT_DEAD", 0x10}, {"EXIT_ZOMBIE", 0x20}, {"TASK_PARKED", 0x40},
    {"TASK_DEAD", 0x80}, {"TASK_WAKEKILL", 0x100}, {"TASK_WAKING", 0x200}, {"TASK_NOLOAD", 0x400},
    {"TASK_NEW", 0x800}, {"TASK_KILLABLE", 0x102}, {"TASK_IDLE", 0x402}, {"TASK_REPORT_MAX", 0x100},
    {"TASK_COMM_LEN", 16}, {"PF_IDLE", 2}, {"PF_EXITING", 4}, {"PF_WQ_WORKER", 0x20},
    {"PF_KSWAPD", 0x20000}, {"PF_KTHREAD", 0x200000},
    // linux/socket.h
    {"AF_UNSPEC", 0}, {"AF_LOCAL", 1},
    {"AF_VSOCK", 40}, {"PF_UNIX", 1}, {"PF_INET", 2}, {"PF_INET6", 10}, {"MSG_OOB", 1},
    {"MSG_PEEK", 2}, {"MSG_TRUNC", 0x20}, {"MSG_DONTWAIT", 0x40}, {"MSG_WAITALL", 0x100},
    {"MSG_MORE", 0x8000}, {"SOL_SOCKET", 1}, {"SOL_TCP", 6},
    // net/tcp.h
    {"TCPHDR_FIN", 1}, {"TCPHDR_SYN", 2}, {"TCPHDR_RST", 4}, {"TCPHDR_PSH", 8}, {"TCPHDR_ACK", 0x10},
    {"TCPHDR_URG", 0x20}, {"TCPHDR_ECE", 0x40}, {"TCPHDR_CWR", 0x80}, {"TCP_INIT_CWND", 10},
    {"TCP_INFINITE_SSTHRESH", 0x7fffffff}, {"TCP_NAGLE_OFF", 1}, {"TCP_NAGLE_CORK", 2}, {"TCP_NAGLE_PUSH", 4},
    // net/sock.h, net/ip.h and linux/skbuff.h
    {"RCV_SHUTDOWN", 1}, {"SEND_SHUTDOWN", 2}, {"SHUTDOWN_MASK", 3}, {"IP_DF", 0x4000}, {"IP_MF", 0x2000},
    {"IP_OFFSET", 0x1fff}, {"CHECKSUM_NONE", 0}, {"CHECKSUM_UNNECESSARY", 1}, {"CHECKSUM_COMPLETE", 2},
    {"CHECKSUM_PARTIAL", 3}, {"NET_RX_SUCCESS", 0}, {"NET_RX_DROP", 1}, {"NET_XMIT_SUCCESS", 0},
    {"NET_XMIT_DROP", 1}, {"NET_XMIT_CN", 2},
    // linux/fs.h and linux/stat.h
    {"MAY_EXEC", 1}, {"MAY_WRITE", 2}, {"MAY_READ", 4}, {"FMODE_READ", 1}, {"FMODE_WRITE", 2},
    {"S_IFMT", 0170000}, {"S_IFSOCK", 0140000}, {"S_IFLNK", 0120000}, {"S_IFREG", 0100000},
    {"S_IFBLK", 060000}, {"S_IFDIR", 040000}, {"S_IFCHR", 020000}, {"S_IFIFO", 010000},
    {"MAY_APPEND", 8}, {"MAY_ACCESS", 0x10}, {"MAY_OPEN", 0x20}, {"MAY_CHDIR", 0x40}, {"FMODE_EXEC", 0x20},
    {"S_IRWXUGO", 0777}, {"S_IALLUGO", 07777}, {"S_IRUGO", 0444}, {"S_IWUGO", 0222}, {"S_IXUGO", 0111},
    {"DT_UNKNOWN", 0}, {"DT_FIFO", 1}, {"DT_CHR", 2}, {"DT_DIR", 4}, {"DT_BLK", 6}, {"DT_REG", 8},
    {"DT_LNK", 10}, {"DT_SOCK", 12}, {"DT_WHT", 14}, {"S_DT_SHIFT", 12}, {"READ", 0}, {"WRITE", 1},
    // linux/blkdev.h and linux/kdev_t.h
    {"SECTOR_SHIFT", 9}, {"SECTOR_SIZE", 512}, {"REQ_OP_BITS", 8}, {"REQ_OP_MASK", 0xff}, {"MINORBITS", 20},
    {"MINORMASK", 0xfffff},
    // linux/mm.h
    {"VM_READ", 1}, {"VM_WRITE", 2}, {"VM_EXEC", 4}, {"VM_SHARED", 8}, {"VM_MAYREAD", 0x10},
    {"VM_MAYWRITE", 0x20}, {"VM_MAYEXEC", 0x40}, {"VM_MAYSHARE", 0x80}, {"VM_GROWSDOWN", 0x100},
    {"VM_LOCKED", 0x2000}, {"VM_IO", 0x4000},
    // linux/sched/prio.h
    {"MAX_NICE", 19}, {"MAX_RT_PRIO", 100}, {"DEFAULT_PRIO", 120}, {"MAX_PRIO", 140},
    // linux/errno.h
    {"ERESTARTSYS", 512}, {"ERESTARTNOINTR", 513}, {"ERESTARTNOHAND", 514}, {"ENOIOCTLCMD", 515},
    {"ERESTART_RESTARTBLOCK", 516}, {"EPROBE_DEFER", 517}, {"ENOTSUPP", 524}, {"EIOCBQUEUED", 529},
    // linux/err.h and linux/time.h
    {"MAX_ERRNO", 4095}, {"MSEC_PER_SEC", 1'000}, {"USEC_PER_MSEC", 1'000}, {"NSEC_PER_USEC", 1'000},
    {"USEC_PER_SEC", 1'000'000}, {"NSEC_PER_MSEC", 1'000'000}, {"NSEC_PER_SEC", 1'000'000'000},
});
// clang-format on

// The kernel shares these headers' values with user space, which keeps them under other headers' names. Those
// that are not installed are passed over.
constexpr std::string_view kUserHeaders =
    "dirent.h fcntl.h limits.h poll.h sched.h signal.h sys/epoll.h sys/inotify.h sys/ioctl.h sys/mman.h "
    "sys/mount.h sys/resource.h sys/socket.h sys/stat.h sys/wait.h net/if.h net/if_arp.h netinet/in.h "
    "netinet/ip_icmp.h netinet/tcp.h netinet/udp.h linux/capability.h linux/futex.h linux/if_ether.h "
    "linux/magic.h linux/netlink.h linux/oom.h linux/prctl.h";

// These are in both, and differ.
constexpr std::string_view kOwnToUserSpace =
    "SIGRTMIN SIGRTMAX NSIG _NSIG O_LARGEFILE SOMAXCONN SIGSTKSZ MINSIGSTKSZ";

std::optional<int64_t> from_user_headers(std::string_view name) {
  const bool looks_like_macro = std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  if (!looks_like_macro || std::ranges::count(split(kOwnToUserSpace, ' '), name) != 0) return std::nullopt;
  std::string text;
  for (const std::string_view header : split(kUserHeaders, ' '))
    text += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", header);
  const std::string file = "<user>.c";
  const std::optional<CInteger> number = evaluate_integer(
      {.file = file, .arguments = {"-std=gnu11", "-w", "-D_GNU_SOURCE"}, .virtual_files = {{file, text}}},
      name);
  return number ? std::optional(number->value) : std::nullopt;
}

}  // namespace

std::optional<SuppliedMacro> find_kernel_macro(std::string_view name) {
  constexpr std::string_view kTable = "sonde's table of the kernel's constants";
  const auto page = static_cast<int64_t>(arch::page_size());
  if (name == "PAGE_SIZE") return SuppliedMacro{page, kTable};
  if (name == "PAGE_MASK") return SuppliedMacro{-page, kTable};
  if (name == "PAGE_SHIFT") return SuppliedMacro{std::countr_zero(arch::page_size()), kTable};
  const auto* macro = std::ranges::find(kStableMacros, name, &StableMacro::name);
  if (macro != kStableMacros.end()) return SuppliedMacro{macro->value, kTable};
  const std::optional<int64_t> value = from_user_headers(name);
  return value ? std::optional(SuppliedMacro{*value, "the headers of user space"}) : std::nullopt;
}

}  // namespace sonde::types
