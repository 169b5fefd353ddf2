#include "lower/context/thread_counters.h"

#include <linux/bpf.h>

#include <algorithm>
#include <cstddef>

#include "artifact/abi.h"
#include "lower/context/program.h"
#include "lower/context/task_rows.h"

namespace sonde::lower {
namespace {

// A thread's storage: how often it was switched, then for each event its total over finished time slices,
// the CPU's count at the start of this slice, and that CPU plus one (or 0 when no slice is open). So a
// switch that was not seen costs one slice, and is counted.
constexpr int64_t kSwitches = 0;
constexpr uint32_t kEvents = 8;
constexpr uint32_t kEventSize = 24;
constexpr int64_t kTotal = 0;
constexpr int64_t kSliceStart = 8;
constexpr int64_t kSliceCpu = 16;
constexpr uint32_t kReadTries = 4;

// Any probe may be the first to read a thread's counter.
uint32_t thread_storage(Unit& unit) {
  return task_map(unit, "counts", kEvents + (kEventSize * kMostPerfCounters), TaskRows::kHash);
}

Address event_in(Word store, size_t event) {
  return Emitter::at(store, static_cast<int64_t>(kEvents + (kEventSize * event)));
}

Word is_open_here(Emitter& e, Address event) { return e.equal(e.load(event + kSliceCpu), e.add(e.cpu(), 1)); }

void open_slice(Emitter& e, Address event, Word count) {
  e.store(event + kSliceStart, count);
  e.store(event + kSliceCpu, e.add(e.cpu(), 1));
}

Word count_so_far(Emitter& e, Address event, Word count) {
  return e.add(e.load(event + kTotal), e.subtract(count, e.load(event + kSliceStart)));
}

// Not zero if it failed.
Word read_cpu_counter(Emitter& e, size_t event, Address value) {
  const uint32_t events = e.unit.bpf_map({.name = fmt::format("{}{}", abi::kPerfCounterPrefix, event),
                                          .type = BPF_MAP_TYPE_PERF_EVENT_ARRAY,
                                          .key_size = 4,
                                          .value_size = 4});
  const auto with_times = [&] {
    return e.helper(BPF_FUNC_perf_event_read_value, {e.map(events), BPF_F_CURRENT_CPU + 0,
                                                     e.pointer_to(value), sizeof(bpf_perf_event_value)});
  };
  return e.choose(e.load(e.unit.runtime_word(abi::kReadsCounterTimes)), with_times, [&] {
    const Word count = e.helper(BPF_FUNC_perf_event_read, {e.map(events), BPF_F_CURRENT_CPU + 0});
    const Word failed = e.is_negative(count);
    e.zero(value, sizeof(bpf_perf_event_value));
    e.store(value, e.select(failed, 0, count));
    return failed;
  });
}

}  // namespace

Word read_thread_counter(Emitter& e, const std::string& event) {
  std::vector<std::string>& events = e.unit.artifact.perf_counters;
  const auto index = static_cast<size_t>(std::ranges::find(events, event) - events.begin());
  if (index == events.size()) events.push_back(event);
  const uint32_t routine = e.unit.subroutine(fmt::format("thread_count_{}", index), [&](Emitter& s) {
    const Address scaled = Emitter::at(s.argument(0));
    const Address failed = Emitter::at(s.argument(1));
    const Word store =
        find_or_add_task_row(s, thread_storage(s.unit), s.pure_helper(BPF_FUNC_get_current_task_btf));
    const Address value = s.slot("value", sizeof(bpf_perf_event_value));
    // A uprobe can be preempted between its two reads.
    s.when(store, [&] {
      s.repeat(kReadTries, [&](Word, uint32_t done) {
        const Word switches = s.load(Emitter::at(store, kSwitches));
        s.when(read_cpu_counter(s, index, value), [&] { s.jump(done); });
        const Address own = event_in(store, index);
        s.when(s.equal(is_open_here(s, own), 0), [&] {
          s.when(s.load(own + kTotal), [&] { s.atomic(mir::Op::kAtomicAdd, failed, 1); });
          open_slice(s, own, s.load(value));
        });
        const Word count = count_so_far(s, own, s.load(value));
        s.when(s.equal(switches, s.load(Emitter::at(store, kSwitches))), [&] {
          const Word running = s.load(value + offsetof(bpf_perf_event_value, running));
          s.when(s.less(running, s.load(value + offsetof(bpf_perf_event_value, enabled))),
                 [&] { s.atomic(mir::Op::kAtomicAdd, scaled, 1); });
          s.leave(count);
        });
      });
    });
    s.atomic(mir::Op::kAtomicAdd, failed, 1);
  });
  return e.call(
      routine,
      {e.pointer_to(e.loss_counter(Cause::kScaledCount, event)),
       e.pointer_to(e.loss_counter(Cause::kWarning, "the counter " + event + " could not be read"))});
}

void add_counter_switch_program(Unit& unit) {
  if (unit.artifact.perf_counters.empty()) return;
  add_internal_program(unit, artifact::Hook::kBtfTracepoint, "sched_switch", [](Emitter& e) {
    const auto store_of = [&](int64_t argument) {
      return find_task_row(e, thread_storage(e.unit), e.load(Emitter::at(e.context_pointer(), 8 * argument)));
    };
    const Word previous = store_of(1);
    const Word next = store_of(2);
    e.when(e.equal(previous, 0), [&] { e.leave_if(e.equal(next, 0), 0); });
    const Address value = e.slot("value", sizeof(bpf_perf_event_value));
    const auto count_gap = [&] {
      e.count_loss(Cause::kWarning, "counter() missed a time slice of a thread, and is too low");
    };
    for (size_t event = 0; event < e.unit.artifact.perf_counters.size(); ++event) {
      const Word is_read = e.equal(read_cpu_counter(e, event, value), 0);
      const Word count = e.load(value);
      e.when(previous, [&] {
        const Address own = event_in(previous, event);
        e.when(
            e.bit_and(is_read, is_open_here(e, own)),
            [&] { e.store(own + kTotal, count_so_far(e, own, count)); },
            [&] { e.when(e.load(own + kTotal), count_gap); });
        e.store(own + kSliceCpu, 0);
      });
      e.when(next, [&] {
        const Address own = event_in(next, event);
        e.when(e.load(own + kSliceCpu), count_gap);
        e.when(is_read, [&] { open_slice(e, own, count); }, [&] { e.store(own + kSliceCpu, 0); });
      });
    }
    e.when(previous, [&] { e.atomic(mir::Op::kAtomicAdd, Emitter::at(previous, kSwitches), 1); });
  });
}

}  // namespace sonde::lower
