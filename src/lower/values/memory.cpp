#include "lower/values/memory.h"

#include <linux/bpf.h>

#include <algorithm>

#include "arch/arch.h"
#include "artifact/value_abi.h"
#include "lower/context/entry_memory.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

// Addresses below this are null pointers plus an offset: no page fault can make them readable.
constexpr uint64_t kLowestMapping = arch::kSmallestPage;

// Only uprobes may sleep. Perf event arrays are closed to programs that do.
bool takes_faults(Emitter& e, Space space) {
  if (space == Space::kKernel || !e.is_in_uprobe() || e.holds_rcu_lock() || e.unit.inference.reads_counters)
    return false;
  e.program().sleepable = true;
  return true;
}

std::string routine_name(const char* what, Space space, bool faults) {
  const char* where = space == Space::kKernel ? "_kernel" : "";
  return fmt::format("{}{}{}", what, space == Space::kUser ? "_user" : where, faults ? "_faulting" : "");
}

// Kernel addresses have their top bit set on every architecture that sonde runs on.
Word is_kernel_address(Emitter& s, Word address, Space space) {
  return space == Space::kUnknown ? s.is_negative(address) : Word(space == Space::kKernel);
}

// Not zero if it failed.
Word read_any(Emitter& s, const std::vector<Word>& arguments, Space space, bool faults) {
  return s.choose(
      is_kernel_address(s, arguments[2], space),
      [&] { return s.helper(BPF_FUNC_probe_read_kernel, arguments); },
      [&] { return s.helper(faults ? BPF_FUNC_copy_from_user : BPF_FUNC_probe_read_user, arguments); });
}

void build_read(Emitter& s, Space space, bool faults) {
  const std::vector<Word> arguments = {s.argument(0), s.argument(1), s.argument(2)};
  const Word failures = s.argument(3);
  const Word failed = read_any(s, arguments, space, faults);
  s.when(failed, [&] { s.atomic(mir::Op::kAtomicAdd, Emitter::at(failures), 1); });
}

// A string ends in its first page or the next, unless max_strlen is above a page: then try again.
Word read_user_string(Emitter& s, const std::vector<Word>& arguments, bool faults) {
  const Address length = s.word_slot("length", s.helper(BPF_FUNC_probe_read_user_str, arguments));
  if (!faults) return s.load(length);
  s.when(s.bit_and(s.is_negative(s.load(length)), s.less(kLowestMapping, arguments[2])), [&] {
    const Address byte = s.word_slot("byte", 0);
    for (uint64_t offset = 0; offset < s.config().max_strlen + arch::kSmallestPage;
         offset += arch::kSmallestPage) {
      s.when(s.is_negative(s.load(length)), [&] {
        s.helper(BPF_FUNC_copy_from_user, {s.pointer_to(byte), 1, s.add(arguments[2], offset)});
        s.store(length, s.helper(BPF_FUNC_probe_read_user_str, arguments));
      });
    }
  });
  return s.load(length);
}

Word read_any_string(Emitter& s, const std::vector<Word>& arguments, Space space, bool faults) {
  return s.choose(
      is_kernel_address(s, arguments[2], space),
      [&] { return s.helper(BPF_FUNC_probe_read_kernel_str, arguments); },
      [&] { return read_user_string(s, arguments, faults); });
}

void build_read_string(Emitter& s, Space space, bool faults) {
  const std::vector<Word> arguments = {s.argument(0), s.argument(1), s.argument(2)};
  const Word failures = s.argument(3);
  const Word length = read_any_string(s, arguments, space, faults);
  s.when(s.is_negative(length), [&] {
    s.atomic(mir::Op::kAtomicAdd, Emitter::at(failures), 1);
    s.leave(1);
  });
  s.leave(length);
}

}  // namespace

Pointer advanced(Emitter& e, Pointer pointer, Word bytes) {
  pointer.address = e.add(pointer.address, bytes);
  return pointer;
}

void read_memory(Emitter& e, Address to, Word size, Pointer from) {
  from = source_of_bytes(e, from, size);
  read_memory(e, to, size, from.address, from.space);
}

void read_memory(Emitter& e, Address to, Word size, Word from, Space space) {
  if (size.is(0)) return;
  const bool faults = takes_faults(e, space);
  const uint32_t routine = e.unit.subroutine(routine_name("read", space, faults),
                                             [&](Emitter& s) { build_read(s, space, faults); });
  e.call(routine, {e.pointer_to(to), size, from, e.pointer_to(e.loss_counter(Cause::kReadFailed))});
}

Word read_word(Emitter& e, Word from, Space space, uint32_t size, bool is_signed) {
  const mir::Builder::Scope scope(e);
  const Address word = e.slot("read", 8);
  read_memory(e, word, size, from, space);
  return e.load(word, size, is_signed);
}

Word read_string_bytes(Emitter& e, Address to, Word size, Pointer from) {
  from = source_of_string(e, from, size);
  const bool faults = takes_faults(e, from.space);
  const uint32_t routine = e.unit.subroutine(routine_name("read_string", from.space, faults),
                                             [&](Emitter& s) { build_read_string(s, from.space, faults); });
  return e.call(routine,
                {e.pointer_to(to), size, from.address, e.pointer_to(e.loss_counter(Cause::kReadFailed))});
}

Word try_read_string(Emitter& e, Address to, uint32_t size, Pointer from) {
  const Word length =
      read_any_string(e, {e.pointer_to(to), size, from.address}, from.space, takes_faults(e, from.space));
  return e.select(e.is_negative(length), 0, length);
}

// Only the first page is known to be the program's, so no fault is taken for the second.
Word try_read_pages(Emitter& e, Address to, uint32_t size, Pointer from) {
  const auto read = [&](Word bytes, bool faults) {
    return read_any(e, {e.pointer_to(to), bytes, from.address}, from.space, faults);
  };
  const auto read_first_page = [&] {
    const Word in_page = e.subtract(arch::kSmallestPage, e.bit_and(from.address, arch::kSmallestPage - 1));
    const Word bytes = e.at_most(in_page, size);
    return e.select(read(bytes, takes_faults(e, from.space)), 0, bytes);
  };
  return e.choose(read(size, false), read_first_page, [&] { return Word(size); });
}

Value read_string(Emitter& e, Pointer from, uint32_t capacity, Word limit) {
  const Type type = e.types.string(capacity);
  // The helper always writes a NUL, for which a full string has no room of its own.
  const bool may_fill = !limit.is_constant() || limit.value() >= type->size;
  const uint32_t spare = may_fill ? 8 : 0;
  const Address text = make_slot(e, "str", type, spare);
  const Word size = e.add(limit, 1);
  from = source_of_string(e, from, size);
  const bool is_elastic = type->size > kStringHead;
  e.zero(text, is_elastic ? kStringHead : type->size + spare);
  read_string_bytes(e, text, size, from);
  if (is_elastic) {
    e.when(e.load(text + (kStringHead - 1), 1), [&] {
      zero_bytes(e, text, type->size);
      read_string_bytes(e, text, size, from);
    });
  }
  return memory_value(type, text);
}

Value read_prefixed(Emitter& e, Type type, Pointer from, Word length) {
  const Address value = make_slot(e, "bytes", type);
  const Type head = short_type(e.types, type);
  zero_bytes(e, value, head->size);
  if (head != type) {
    e.when(e.less(head->count, length), [&] { zero_bytes(e, value + head->size, type->size - head->size); });
  }
  const Word bounded = e.at_most(length, type->count);
  e.store(value, bounded, 4);
  if (type->count > 0) read_memory(e, value + sizeof(abi::BufferHeader), bounded, from);
  return memory_value(type, value);
}

Pointer locate(Emitter& e, const Value& value) {
  if (value.is(Form::kRemote)) return {.address = value.word, .space = value.space, .entry = value.entry};
  if (value.is(Form::kWord)) return {.address = value.word, .space = value.type->space, .entry = value.entry};
  Address address = value.address;
  if (value.is(Form::kText)) {
    address = e.unit.read_only(fmt::format("__bt__bytes{}", e.unit.text(value.text)), value.text + '\0');
  } else if (value.is(Form::kParts)) {
    address = in_memory(e, value).address;
  }
  return {.address = e.scalar(e.pointer_to(address + (value.is(Kind::kBuffer) ? 8 : 0))),
          .space = Space::kKernel};
}

Value value_at(Emitter& e, Type type, Pointer at) {
  if (type->is(Kind::kArray) || type->is(Kind::kStruct)) {
    Value remote = remote_value(type, at.address, at.space);
    remote.entry = at.entry;
    if (remote.entry) remote.entry->is_in_struct = true;
    return remote;
  }
  if (type->is(Kind::kString)) return read_string(e, at, type->count, type->count);
  if (!type->is_scalar()) {
    const Address copy = make_slot(e, "read", type);
    read_memory(e, copy, type->size, at);
    return memory_value(type, copy);
  }
  const uint32_t size = std::min(type->size, 8U);
  const Pointer source = source_of_bytes(e, at, size);
  const Word word = read_word(e, source.address, source.space, size, type->is_signed);
  // User memory holds only user addresses; the kernel's holds both kinds.
  if (type->is(Kind::kPointer) && at.space == Space::kUser) type = e.types.in_user_space(type);
  Value value = scalar_value(type, type->is(Kind::kBool) ? e.not_equal(word, 0) : word);
  value.entry = followed(at.entry);
  return value;
}

}  // namespace sonde::lower
