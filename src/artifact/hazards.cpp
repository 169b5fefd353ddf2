#include "artifact/hazards.h"

#include <linux/bpf.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace sonde::artifact {
namespace {

// clang-format off
constexpr auto kHelpers = std::to_array<HelperTraits>({
    // The ring has one lock. A hash map has one for each bucket, and an LRU map more for its lists. New rows
    // come from a reserve on each CPU, which is refilled later by an interrupt of its own.
    {.helper = BPF_FUNC_ringbuf_output, .takes_lock = true},
    {.helper = BPF_FUNC_map_update_elem, .takes_lock = true},
    {.helper = BPF_FUNC_map_delete_elem, .takes_lock = true},
    // Only when it is asked to create the storage.
    {.helper = BPF_FUNC_task_storage_get, .may_allocate = true},
    {.helper = BPF_FUNC_copy_from_user, .may_sleep = true},
    {.helper = BPF_FUNC_copy_from_user_task, .may_sleep = true},
    {.helper = BPF_FUNC_probe_read_user, .copies_user_memory = true},

    // These read under RCU, or with page faults off, or from a clock that is safe in an NMI.
    {BPF_FUNC_map_lookup_elem}, {BPF_FUNC_for_each_map_elem}, {BPF_FUNC_loop}, {BPF_FUNC_ringbuf_query},
    {BPF_FUNC_probe_read_kernel}, {BPF_FUNC_probe_read_kernel_str}, {BPF_FUNC_probe_read_user_str},
    {BPF_FUNC_ktime_get_ns}, {BPF_FUNC_ktime_get_boot_ns}, {BPF_FUNC_ktime_get_tai_ns}, {BPF_FUNC_jiffies64},
    {BPF_FUNC_get_attach_cookie}, {BPF_FUNC_get_func_ip}, {BPF_FUNC_get_smp_processor_id},
    {BPF_FUNC_get_numa_node_id}, {BPF_FUNC_get_prandom_u32}, {BPF_FUNC_get_current_task},
    {BPF_FUNC_get_current_task_btf}, {BPF_FUNC_task_pt_regs}, {BPF_FUNC_get_current_pid_tgid},
    {BPF_FUNC_get_current_uid_gid}, {BPF_FUNC_get_current_comm}, {BPF_FUNC_get_current_cgroup_id},
    {BPF_FUNC_get_current_ancestor_cgroup_id},
    {BPF_FUNC_get_socket_cookie}, {BPF_FUNC_perf_event_read}, {BPF_FUNC_perf_event_read_value},
    // These have a buffer for each level of nesting, or only try their locks, and fail when they must.
    {BPF_FUNC_get_stack}, {BPF_FUNC_get_task_stack}, {BPF_FUNC_skb_output}, {BPF_FUNC_seq_printf},
    // It is never reached.
    {BPF_FUNC_tail_call},
    // With interrupts off, the kernel sends the signal later.
    {BPF_FUNC_send_signal}, {BPF_FUNC_send_signal_thread},
    // The kernel allows these only in certain functions, or refuses them in interrupts.
    {BPF_FUNC_d_path}, {BPF_FUNC_override_return}, {BPF_FUNC_probe_write_user},
});
// clang-format on

// No helper of a probe reaches the events that begin so.
constexpr std::array<std::string_view, 7> kEventsOutsideHelpers{"sys_",  "sched_",  "block_",  "tcp_",
                                                                "inet_", "signal_", "softirq_"};

}  // namespace

const HelperTraits* helper_traits(uint32_t helper) {
  const auto* const found = std::ranges::find(kHelpers, helper, &HelperTraits::helper);
  return found != kHelpers.end() ? found : nullptr;
}

bool may_have_interrupts_off(Hook hook, const Site& site) {
  return traits(hook).may_have_interrupts_off &&
         !(hook == Hook::kTracepoint && site.target == kSyscallSubsystem);
}

bool may_run_in_helper(Hook hook, const Site& site) {
  const HookTraits& row = traits(hook);
  // Helpers hold their locks with interrupts off, so only the NMI of a hardware counter gets in.
  if (hook == Hook::kPerfEvent) return site.name.starts_with("hardware:");
  if (!row.is(Mechanism::kTracepoint) && !row.is(Mechanism::kRawTracepoint)) return row.may_run_in_helper;
  return std::ranges::none_of(kEventsOutsideHelpers,
                              [&](std::string_view prefix) { return site.symbol.starts_with(prefix); });
}

bool is_part_of_locking(const Site& site) {
  const std::string& name = site.symbol;
  return name.contains("spin_") || name.starts_with("lock_") || name.starts_with("contention_");
}

}  // namespace sonde::artifact
