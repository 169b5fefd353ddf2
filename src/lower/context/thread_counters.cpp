#include "lower/context/thread_counters.h"

#include <linux/bpf.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "artifact/abi.h"
#include "lower/context/program.h"
#include "lower/context/span.h"
#include "lower/context/task_rows.h"

namespace sonde::lower {
namespace {

// A reading is a count, and the times for which the counter was enabled and really ran.
constexpr uint32_t kReadingSize = sizeof(bpf_perf_event_value);
constexpr int64_t kCount = offsetof(bpf_perf_event_value, counter);
constexpr int64_t kEnabled = offsetof(bpf_perf_event_value, enabled);
constexpr int64_t kRunning = offsetof(bpf_perf_event_value, running);
constexpr std::array kReadingWords{kCount, kEnabled, kRunning};

// A thread's storage: how often it was switched, then for each event its total over finished time slices,
// the CPU's reading at the start of this slice, and that CPU plus one (or 0 when no slice is open). So a
// switch that was not seen costs one slice, and is counted.
constexpr int64_t kSwitches = 0;
constexpr uint32_t kEvents = 8;
constexpr int64_t kTotal = 0;
constexpr int64_t kSliceStart = kTotal + kReadingSize;
constexpr int64_t kSliceCpu = kSliceStart + kReadingSize;
constexpr uint32_t kEventSize = kSliceCpu + 8;
constexpr uint32_t kReadTries = 4;

// Any probe may be the first to read a thread's counter. The rows are cut to size once all events are known.
uint32_t thread_storage(Unit& unit) {
  return task_map(unit, "counts", kEvents + (kEventSize * kMostPerfCounters), TaskRows::kHash);
}

Address event_in(Word store, size_t event) {
  return Emitter::at(store, static_cast<int64_t>(kEvents + (kEventSize * event)));
}

// A CPU that comes back online gets a new counter, which starts from zero.
Word is_open_here(Emitter& e, Address event, Address reading) {
  const Word is_same_counter =
      e.binary(mir::Op::kLessEqual, e.load(event + (kSliceStart + kCount)), e.load(reading + kCount));
  return e.bit_and(e.equal(e.load(event + kSliceCpu), e.add(e.cpu(), 1)), is_same_counter);
}

void open_slice(Emitter& e, Address event, Address reading) {
  e.copy(event + kSliceStart, reading, kReadingSize);
  e.store(event + kSliceCpu, e.add(e.cpu(), 1));
}

// Writes the thread's total with its open slice, which goes up to the CPU's `reading`.
void add_up(Emitter& e, Address sum, Address event, Address reading) {
  for (const int64_t word : kReadingWords) {
    const Word in_slice = e.subtract(e.load(reading + word), e.load(event + (kSliceStart + word)));
    e.store(sum + word, e.add(e.load(event + (kTotal + word)), in_slice));
  }
}

// Not zero if it failed.
Word read_cpu_counter(Emitter& e, size_t event, Address value) {
  const uint32_t events = e.unit.bpf_map({.name = fmt::format("{}{}", abi::kPerfCounterPrefix, event),
                                          .type = BPF_MAP_TYPE_PERF_EVENT_ARRAY,
                                          .key_size = 4,
                                          .value_size = 4});
  const auto with_times = [&] {
    return e.helper(BPF_FUNC_perf_event_read_value,
                    {e.map(events), BPF_F_CURRENT_CPU + 0, e.pointer_to(value), kReadingSize});
  };
  return e.choose(e.load(e.unit.runtime_word(abi::kReadsCounterTimes)), with_times, [&] {
    const Word count = e.helper(BPF_FUNC_perf_event_read, {e.map(events), BPF_F_CURRENT_CPU + 0});
    const Word failed = e.is_negative(count);
    e.zero(value, kReadingSize);
    e.store(value, e.select(failed, 0, count));
    return failed;
  });
}

// Writes the thread's reading where its argument points, and returns 1 if it could.
void build_thread_reading(Emitter& s, size_t event) {
  const Address result = Emitter::at(s.argument(0));
  const Address gaps = Emitter::at(s.argument(1));
  const Word store =
      find_or_add_task_row(s, thread_storage(s.unit), s.pure_helper(BPF_FUNC_get_current_task_btf));
  s.leave_if(s.equal(store, 0), 0);
  const Address value = s.slot("value", kReadingSize);
  // A uprobe can be preempted between its two reads.
  s.repeat(kReadTries, [&](Word, uint32_t done) {
    const Word switches = s.load(Emitter::at(store, kSwitches));
    s.when(read_cpu_counter(s, event, value), [&] { s.jump(done); });
    const Address own = event_in(store, event);
    s.when(s.equal(is_open_here(s, own, value), 0), [&] {
      s.when(s.load(own + kTotal), [&] { s.atomic(mir::Op::kAtomicAdd, gaps, 1); });
      open_slice(s, own, value);
    });
    add_up(s, result, own, value);
    s.leave_if(s.equal(switches, s.load(Emitter::at(store, kSwitches))), 1);
  });
}

struct Reading {
  Word is_read;
  std::array<Word, kReadingWords.size()> words;
};

Address failures(Emitter& e, const std::string& event) {
  return e.loss_counter(Cause::kWarning, "the counter " + event + " could not be read");
}

Reading read_thread_counter(Emitter& e, const std::string& event) {
  std::vector<std::string>& events = e.unit.artifact.perf_counters;
  const auto index = static_cast<size_t>(std::ranges::find(events, event) - events.begin());
  if (index == events.size()) events.push_back(event);
  const uint32_t routine = e.unit.subroutine(fmt::format("thread_count_{}", index),
                                             [&](Emitter& s) { build_thread_reading(s, index); });
  const mir::Builder::Scope scope(e);
  const Address slot = e.slot("reading", kReadingSize);
  e.zero(slot, kReadingSize);
  const Word is_read = e.call(routine, {e.pointer_to(slot), e.pointer_to(failures(e, event))});
  return {.is_read = is_read,
          .words = {e.load(slot + kCount), e.load(slot + kEnabled), e.load(slot + kRunning)}};
}

}  // namespace

// With enabled = whole * running + rest, it is count * whole + count * rest / running. The fraction is first
// reduced to terms of 32 bits, which is exact up to four seconds and errs by a billionth after that.
Word scale_count(mir::Builder& b, Word count, Word enabled, Word running) {
  const auto quotient = [&](Word x, Word y) { return b.binary(mir::Op::kDivide, x, y); };
  const auto remainder = [&](Word x, Word y) { return b.binary(mir::Op::kRemainder, x, y); };
  const Word unit = b.add(b.shift_right(running, 32), 1);
  const Word above = quotient(remainder(enabled, running), unit);
  const Word below = quotient(running, unit);
  const Word part = b.add(b.multiply(quotient(count, below), above),
                          quotient(b.multiply(remainder(count, below), above), below));
  return b.add(b.multiply(count, quotient(enabled, running)), part);
}

Word count_over_span(Emitter& e, const std::string& event) {
  const Reading after = read_thread_counter(e, event);
  Reading before;
  const Value was_read = at_entry(e, [&](Emitter& entry) {
    before = read_thread_counter(entry, event);
    return entry.unsigned_value(before.is_read);
  });
  std::array<Word, kReadingWords.size()> advances;
  for (size_t i = 0; i < advances.size(); ++i) {
    const Value start = at_entry(e, [&](Emitter& entry) { return entry.unsigned_value(before.words.at(i)); });
    advances.at(i) = e.subtract(after.words.at(i), start.word);
  }
  const auto [count, enabled, running] = advances;
  const Address result = e.word_slot("count", 0);
  const auto estimate = [&] {
    e.count_loss(Cause::kScaledCount, event);
    e.store(result, scale_count(e, count, enabled, running));
  };
  const auto give_up = [&] {
    e.count_loss(Cause::kWarning, "the counter " + event + " had no turn during the span, and gave 0");
  };
  e.when(
      e.bit_and(was_read.word, after.is_read),
      [&] {
        e.when(
            e.less(running, enabled), [&] { e.when(running, estimate, give_up); },
            [&] { e.store(result, count); });
      },
      [&] { e.atomic(mir::Op::kAtomicAdd, failures(e, event), 1); });
  return e.load(result);
}

void add_counter_switch_program(Unit& unit) {
  if (unit.artifact.perf_counters.empty()) return;
  unit.module.maps[thread_storage(unit)].value_size =
      kEvents + (kEventSize * unit.artifact.perf_counters.size());
  add_internal_program(unit, artifact::Hook::kBtfTracepoint, "sched_switch", [](Emitter& e) {
    const auto store_of = [&](int64_t argument) {
      return find_task_row(e, thread_storage(e.unit), e.load(Emitter::at(e.context_pointer(), 8 * argument)));
    };
    const Word previous = store_of(1);
    const Word next = store_of(2);
    e.when(e.equal(previous, 0), [&] { e.leave_if(e.equal(next, 0), 0); });
    const Address value = e.slot("value", kReadingSize);
    const auto count_gap = [&] {
      e.count_loss(Cause::kWarning, "counter() missed a time slice of a thread, and is too low");
    };
    for (size_t event = 0; event < e.unit.artifact.perf_counters.size(); ++event) {
      const Word is_read = e.equal(read_cpu_counter(e, event, value), 0);
      e.when(previous, [&] {
        const Address own = event_in(previous, event);
        e.when(
            e.bit_and(is_read, is_open_here(e, own, value)), [&] { add_up(e, own + kTotal, own, value); },
            [&] { e.when(e.load(own + kTotal), count_gap); });
        e.store(own + kSliceCpu, 0);
      });
      e.when(next, [&] {
        const Address own = event_in(next, event);
        e.when(e.load(own + kSliceCpu), count_gap);
        e.when(is_read, [&] { open_slice(e, own, value); }, [&] { e.store(own + kSliceCpu, 0); });
      });
    }
    e.when(previous, [&] { e.atomic(mir::Op::kAtomicAdd, Emitter::at(previous, kSwitches), 1); });
  });
}

}  // namespace sonde::lower
