#include "lower/values/events.h"

#include <linux/bpf.h>

#include <utility>

#include "artifact/abi.h"
#include "artifact/value_abi.h"
#include "lower/core/layout.h"
#include "lower/values/storage.h"
#include "lower/values/strings.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kHeader = sizeof(abi::RecordHeader);
constexpr uint32_t kKernelOverhead = BPF_RINGBUF_HDR_SZ + 1;

void build_send(Emitter& s, bool urgent) {
  const Word record = s.argument(0);
  const Word size = s.argument(1);
  const Word losses = s.argument(2);
  const auto lose = [&] {
    s.atomic(mir::Op::kAtomicAdd, Emitter::at(losses), 1);
    s.leave(1);
  };
  const uint32_t ring = s.unit.bpf_map({.name = abi::kRing});
  Word flags = BPF_RB_FORCE_WAKEUP + 0;
  if (!urgent) {
    const Word capacity = s.load(s.unit.runtime_word(abi::kRingSize));
    const Word used = s.helper(BPF_FUNC_ringbuf_query, {s.map(ring), BPF_RB_AVAIL_DATA + 0});
    // Rounded by OR: Linux 6.12 ties `size + constant` to `size`, and loses its bounds in a comparison.
    const Word needed = s.add(s.bit_or(size, 7), kKernelOverhead);
    const Word reserve = s.binary(mir::Op::kDivide, capacity, abi::kRingReserveDivisor);
    s.when(s.less(s.subtract(capacity, reserve), s.add(used, needed)), lose);
    const Word to_mark = s.subtract(s.binary(mir::Op::kDivide, capacity, abi::kRingWakeDivisor), used);
    flags = s.select(s.less(to_mark, needed), BPF_RB_FORCE_WAKEUP + 0, BPF_RB_NO_WAKEUP + 0);
  }
  if (s.unit.settings.options.may_time_records()) {
    s.when(s.load(s.unit.constant({.kind = artifact::Constant::Kind::kTimesRecords})), [&] {
      const Word microseconds = s.binary(mir::Op::kDivide, s.helper(BPF_FUNC_ktime_get_ns), 1000);
      s.store(Emitter::at(record, offsetof(abi::RecordHeader, time)), microseconds, 4);
    });
  }
  s.when(s.helper(BPF_FUNC_ringbuf_output, {s.map(ring), record, size, flags}), lose);
}

Word send_as(Emitter& e, Action action, const Value& arguments, Type type) {
  const mir::Builder::Scope scope(e);
  const Address record = make_slot(e, "record", type, kHeader);
  store_value(e, record + kHeader, type, arguments);
  Word size = kHeader + type->size;
  if (!type->fields().empty()) {
    // A long string or a call tree at the end of the record is sent without its padding.
    const types::Field& last = type->fields().back();
    if (last.type->is(Kind::kString) && last.type->size > kStringHead) {
      const Word length = string_length(e, arguments.parts.back());
      size = e.add(e.at_most(length, last.type->size), kHeader + last.offset);
    } else if (last.type->is(Kind::kCallTree)) {
      const Word length = e.load(record + (kHeader + last.offset), 4);
      size = e.add(e.at_most(length, last.type->count), kHeader + last.offset + sizeof(abi::BufferHeader));
    }
  }
  action.arguments = layout_of(e.unit, type);
  return send_record(e, std::move(action), record, size);
}

}  // namespace

void send(Emitter& e, Action action, std::vector<Value> arguments) {
  const Value tuple = make_tuple(e, std::move(arguments));
  if (tuple.is_unknown()) return;
  e.when(
      is_short(e, tuple, tuple.type), [&] { send_as(e, action, tuple, short_type(e.types, tuple.type)); },
      [&] { send_as(e, action, tuple, tuple.type); });
}

Word send_numbers(Emitter& e, Action action, const std::vector<Word>& numbers) {
  std::vector<Value> arguments;
  arguments.reserve(numbers.size());
  for (const Word number : numbers) arguments.push_back(e.unsigned_value(number));
  const Value tuple = make_tuple(e, std::move(arguments));
  return send_as(e, std::move(action), tuple, tuple.type);
}

Word send_record(Emitter& e, Action action, Address record, Word size) {
  const bool urgent = traits(action.kind).is_urgent;
  const bool is_rare = e.runs_once() || (urgent && e.hook().is_rare) || action.kind == Action::Kind::kExit;
  e.unit.artifact.streams |= !is_rare || e.loop_depth() > 0 || e.callback_depth() > 0;
  action.location = e.unit.location(e.range);
  e.store(record, e.unit.action(std::move(action)));
  const uint32_t routine =
      e.unit.subroutine(urgent ? "send_urgent" : "send", [&](Emitter& s) { build_send(s, urgent); });
  const Address losses = e.unit.loss_counters({Cause::kRingFull}, e.program().name, {}, {});
  return e.call(routine, {e.pointer_to(record), size, e.pointer_to(losses)});
}

}  // namespace sonde::lower
