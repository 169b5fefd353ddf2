#include "artifact/hooks.h"

#include <linux/bpf.h>

#include <array>

#include "base/enum_table.h"

namespace sonde::artifact {
namespace {

// clang-format off
constexpr auto kHooks = std::to_array<HookTraits>({
    {.hook = Hook::kBegin, .mechanism = Mechanism::kRuntime, .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
     .runs_once = true},
    {.hook = Hook::kEnd, .mechanism = Mechanism::kRuntime, .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
     .runs_once = true},
    {.hook = Hook::kTest, .mechanism = Mechanism::kRuntime, .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
     .runs_once = true},
    {.hook = Hook::kBench, .mechanism = Mechanism::kRuntime, .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT},
    {.hook = Hook::kSignal, .mechanism = Mechanism::kRuntime, .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT,
     .is_rare = true},
    {.hook = Hook::kInterval, .mechanism = Mechanism::kSampling, .section = "perf_event",
     .program_type = BPF_PROG_TYPE_PERF_EVENT, .has_cookie = true, .is_rare = true,
     .may_have_interrupts_off = true, .excludes_its_like = true},
    {.hook = Hook::kProfile, .mechanism = Mechanism::kSampling, .section = "perf_event",
     .program_type = BPF_PROG_TYPE_PERF_EVENT, .is_on_each_cpu = true, .has_cookie = true,
     .filters_by_process = true, .runs_in_traced_task = true, .may_have_interrupts_off = true,
     .excludes_its_like = true},
    {.hook = Hook::kPerfEvent, .mechanism = Mechanism::kSampling, .section = "perf_event",
     .program_type = BPF_PROG_TYPE_PERF_EVENT, .is_on_each_cpu = true, .runs_last_first = true,
     .has_cookie = true, .filters_by_process = true, .runs_in_traced_task = true,
     .may_have_interrupts_off = true, .may_run_in_helper = true, .excludes_its_like = true},
    {.hook = Hook::kWatchpoint, .mechanism = Mechanism::kSampling, .needs = Feature::kWatchpoints,
     .section = "perf_event", .program_type = BPF_PROG_TYPE_PERF_EVENT, .is_on_each_cpu = true,
     .has_cookie = true, .filters_by_process = true, .runs_in_traced_task = true,
     .may_have_interrupts_off = true, .may_run_in_helper = true, .excludes_its_like = true},
    // A program that returns 0 hides the event from every other user of perf.
    {.hook = Hook::kTracepoint, .mechanism = Mechanism::kTracepoint, .needs = Feature::kTracepoints,
     .section = "tracepoint", .program_type = BPF_PROG_TYPE_TRACEPOINT, .is_slow_to_detach = true,
     .has_cookie = true, .result = 1, .filters_by_process = true, .runs_in_traced_task = true,
     .may_have_interrupts_off = true, .may_run_in_helper = true, .excludes_its_like = true,
     .yields_to_map_access = true},
    {.hook = Hook::kSyscallEnter, .mechanism = Mechanism::kSyscallTable,
     .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT, .raw_tracepoint = "sys_enter", .has_cookie = true,
     .filters_by_process = true, .runs_in_traced_task = true},
    {.hook = Hook::kSyscallExit, .mechanism = Mechanism::kSyscallTable,
     .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT, .raw_tracepoint = "sys_exit", .has_cookie = true,
     .filters_by_process = true, .runs_in_traced_task = true},
    {.hook = Hook::kRawTracepoint, .mechanism = Mechanism::kRawTracepoint,
     .program_type = BPF_PROG_TYPE_RAW_TRACEPOINT, .filters_by_process = true, .runs_in_traced_task = true,
     .may_have_interrupts_off = true, .may_run_in_helper = true},
    {.hook = Hook::kBtfTracepoint, .mechanism = Mechanism::kRawTracepoint, .needs = Feature::kBtf,
     .section = "tp_btf", .program_type = BPF_PROG_TYPE_TRACING, .attach_type = BPF_TRACE_RAW_TP,
     .has_typed_context = true, .filters_by_process = true, .runs_in_traced_task = true,
     .may_have_interrupts_off = true, .may_run_in_helper = true},
    {.hook = Hook::kKprobe, .mechanism = Mechanism::kKprobe, .needs = Feature::kKprobes, .section = "kprobe",
     .program_type = BPF_PROG_TYPE_KPROBE, .multi_attach_type = BPF_TRACE_KPROBE_MULTI,
     .runs_last_first = true, .is_slow_to_detach = true, .has_cookie = true, .filters_by_process = true,
     .runs_in_traced_task = true, .may_have_interrupts_off = true, .may_run_in_helper = true,
     .excludes_its_like = true, .yields_to_map_access = true},
    // The stack of return addresses reverses the kernel's list of programs once more.
    {.hook = Hook::kKretprobe, .mechanism = Mechanism::kKprobe, .needs = Feature::kKprobes,
     .section = "kprobe", .program_type = BPF_PROG_TYPE_KPROBE, .multi_attach_type = BPF_TRACE_KPROBE_MULTI,
     .is_return = true, .is_slow_to_detach = true, .has_cookie = true, .filters_by_process = true,
     .runs_in_traced_task = true, .may_have_interrupts_off = true, .may_run_in_helper = true,
     .excludes_its_like = true, .yields_to_map_access = true},
    {.hook = Hook::kFentry, .mechanism = Mechanism::kTrampoline, .needs = Feature::kFentry,
     .section = "fentry", .program_type = BPF_PROG_TYPE_TRACING, .attach_type = BPF_TRACE_FENTRY,
     .runs_last_first = true, .is_slow_to_detach = true, .has_typed_context = true, .takes_kfuncs = true,
     .filters_by_process = true, .runs_in_traced_task = true, .may_have_interrupts_off = true,
     .may_run_in_helper = true},
    {.hook = Hook::kFexit, .mechanism = Mechanism::kTrampoline, .needs = Feature::kFentry, .section = "fexit",
     .program_type = BPF_PROG_TYPE_TRACING, .attach_type = BPF_TRACE_FEXIT, .is_return = true,
     .runs_last_first = true, .is_slow_to_detach = true, .has_typed_context = true, .takes_kfuncs = true,
     .filters_by_process = true, .runs_in_traced_task = true, .may_have_interrupts_off = true,
     .may_run_in_helper = true},
    {.hook = Hook::kUprobe, .mechanism = Mechanism::kUprobe, .needs = Feature::kUprobes, .section = "uprobe",
     .sleepable_section = "uprobe.s", .program_type = BPF_PROG_TYPE_KPROBE,
     .multi_attach_type = kAttachUprobeMulti, .runs_last_first = true, .has_cookie = true,
     .filters_by_process = true, .runs_in_traced_task = true},
    {.hook = Hook::kUretprobe, .mechanism = Mechanism::kUprobe, .needs = Feature::kUprobes,
     .section = "uprobe", .sleepable_section = "uprobe.s", .program_type = BPF_PROG_TYPE_KPROBE,
     .multi_attach_type = kAttachUprobeMulti, .is_return = true, .runs_last_first = true, .has_cookie = true,
     .filters_by_process = true, .runs_in_traced_task = true},
    {.hook = Hook::kIterator, .mechanism = Mechanism::kIterator, .needs = Feature::kIterators,
     .section = "iter", .sleepable_section = "iter.s", .program_type = BPF_PROG_TYPE_TRACING,
     .attach_type = BPF_TRACE_ITER, .has_typed_context = true, .takes_kfuncs = true, .filters_by_process = true},
    {.hook = Hook::kWaitsAtStart, .mechanism = Mechanism::kIterator, .needs = Feature::kIterators,
     .section = "iter", .sleepable_section = "iter.s", .program_type = BPF_PROG_TYPE_TRACING,
     .attach_type = BPF_TRACE_ITER, .has_typed_context = true, .filters_by_process = true,
     .stands_in_for_task = true},
    {.hook = Hook::kWaitsAtStop, .mechanism = Mechanism::kIterator, .needs = Feature::kIterators,
     .section = "iter", .sleepable_section = "iter.s", .program_type = BPF_PROG_TYPE_TRACING,
     .attach_type = BPF_TRACE_ITER, .has_typed_context = true, .filters_by_process = true,
     .stands_in_for_task = true},
});
// clang-format on
static_assert(is_in_enum_order(kHooks, &HookTraits::hook));

}  // namespace

std::span<const HookTraits> hooks() { return kHooks; }

}  // namespace sonde::artifact
