#include "lower/context/entry_memory.h"

#include <algorithm>

#include "arch/arch.h"
#include "lower/context/span.h"
#include "lower/context/task.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kLargestCopy = arch::kSmallestPage;
constexpr uint32_t kSmallestStructCopy = 256;
constexpr uint32_t kPointerSize = 8;
constexpr uint32_t kListBytes = kJoinedBytes + ((kMostJoinedStrings + 1) * (EntryCopy::kBytes + 8));

uint32_t string_capacity(const Emitter& e) {
  return std::min<uint64_t>(e.config().max_strlen, kLargestCopy) + 1;
}

// A struct gets room to spare: it may be one of several, stand for a larger one, or grow under a bundle.
uint32_t bytes_capacity(const Emitter& e, Type type) {
  if (type->is(Kind::kPointer) && type->element->is(Kind::kStruct))
    return std::clamp(2 * type->element->size, kSmallestStructCopy, kLargestCopy);
  return std::clamp<uint64_t>(e.config().max_strlen, uint64_t{kMostJoinedStrings + 1} * kPointerSize,
                              kLargestCopy);
}

// Gives its length.
Word copy_string(Emitter& entry, Address copy, Pointer from) {
  const Word length = try_read_string(entry, copy + EntryCopy::kBytes, string_capacity(entry), from);
  entry.store(copy + EntryCopy::kAddress, from.address);
  entry.store(copy + EntryCopy::kLength, length);
  return length;
}

Word size_in_list(Emitter& e, Word length) {
  return e.bit_and(e.add(length, EntryCopy::kBytes + 7), ~uint64_t{7});
}

const EntryCopy& bytes_of(SpanPair& span, EntryPointer& pointer) {
  if (pointer.bytes) return *pointer.bytes;
  Emitter& entry = span.entry();
  const mir::Builder::Scope scope(entry);
  const EntryCopy& copy = pointer.bytes.emplace(span.reserve_copy(bytes_capacity(entry, pointer.value.type)));
  entry.store(copy.at_entry + EntryCopy::kAddress, pointer.value.word);
  entry.store(
      copy.at_entry + EntryCopy::kLength,
      try_read_pages(entry, copy.at_entry + EntryCopy::kBytes, copy.capacity, locate(entry, pointer.value)));
  return copy;
}

const EntryCopy& string_of(SpanPair& span, EntryPointer& pointer) {
  if (pointer.string) return *pointer.string;
  Emitter& entry = span.entry();
  const mir::Builder::Scope scope(entry);
  const EntryCopy& copy = pointer.string.emplace(span.reserve_copy(string_capacity(entry)));
  copy_string(entry, copy.at_entry, locate(entry, pointer.value));
  return copy;
}

const EntryCopy& strings_of(SpanPair& span, EntryPointer& pointer) {
  if (pointer.strings) return *pointer.strings;
  const Address array = bytes_of(span, pointer).at_entry;
  Emitter& entry = span.entry();
  const mir::Builder::Scope scope(entry);
  const EntryCopy& list =
      pointer.strings.emplace(span.reserve_copy(kListBytes + EntryCopy::kBytes + string_capacity(entry) + 8));
  const Address used = list.at_entry + EntryCopy::kLength;
  entry.store(used, 0);
  const Word count = entry.binary(mir::Op::kDivide, entry.load(array + EntryCopy::kLength), kPointerSize);
  entry.loop(entry.at_most(count, kMostJoinedStrings), [&](Word index) {
    const Word offset = entry.multiply(entry.at_most(index, kMostJoinedStrings), kPointerSize);
    const Pointer string{.address = entry.load(entry.indexed(array + EntryCopy::kBytes, offset)),
                         .space = pointer.value.type->space};
    entry.leave_if(entry.equal(string.address, 0), 1);
    entry.leave_if(entry.less(kListBytes, entry.load(used)), 1);
    const Address next =
        entry.indexed(list.at_entry + EntryCopy::kBytes, entry.at_most(entry.load(used), kListBytes));
    const Word taken = size_in_list(entry, copy_string(entry, next, string));
    entry.store(used, entry.add(entry.load(used), taken));
  });
  return list;
}

// Where the copy has the `size` bytes that were at `address`, or 0.
Word find_bytes(Emitter& e, Address copy, Word address, Word size) {
  const uint32_t routine = e.unit.subroutine("find_in_copy", [](Emitter& s) {
    const Address own = Emitter::at(s.argument(0));
    const Word offset = s.subtract(s.argument(1), s.load(own + EntryCopy::kAddress));
    const Word length = s.load(own + EntryCopy::kLength);
    s.leave_if(s.binary(mir::Op::kLessEqual, length, offset), 0);
    s.leave_if(s.less(s.subtract(length, offset), s.argument(2)), 0);
    s.leave(s.add(s.scalar(s.pointer_to(own + EntryCopy::kBytes)), offset));
  });
  return e.call(routine, {e.pointer_to(copy), address, size});
}

// A string that was cut serves only a read that ends before the cut.
Word find_string(Emitter& e, Address copy, Word address, Word size) {
  const Word is_whole = e.less(e.load(copy + EntryCopy::kLength), string_capacity(e));
  return find_bytes(e, copy, address, e.select(is_whole, 1, size));
}

Word find_in_list(Emitter& e, Address list, Word address, Word size, decltype(find_bytes)& find) {
  const mir::Builder::Scope scope(e);
  const Address wanted = e.word_slot("wanted", address);
  const Address wanted_size = e.word_slot("wanted_size", size);
  const Address cursor = e.word_slot("cursor", 0);
  const Address found = e.word_slot("found", 0);
  e.loop(kMostJoinedStrings, [&](Word) {
    e.leave_if(e.binary(mir::Op::kLessEqual, e.load(list + EntryCopy::kLength), e.load(cursor)), 1);
    const Address copy = e.indexed(list + EntryCopy::kBytes, e.at_most(e.load(cursor), kListBytes));
    e.store(found, find(e, copy, e.load(wanted), e.load(wanted_size)));
    e.leave_if(e.load(found), 1);
    e.store(cursor, e.add(e.load(cursor), size_in_list(e, e.load(copy + EntryCopy::kLength))));
  });
  return e.load(found);
}

// Whether the memory of the entry is gone, and another program's is at its addresses.
Word has_new_memory(Emitter& e) {
  const bool may_exec = std::ranges::any_of(e.program().sites, [&](uint32_t site) {
    return !e.is_in_uprobe() && e.unit.artifact.sites[site].symbol.contains(providers::kExec);
  });
  if (!may_exec) return 0;
  const auto memory = [](Emitter& side) {
    return side.unsigned_value(side.scalar(load_task_field(side, "mm")));
  };
  return e.not_equal(at_entry(e, memory).word, memory(e).word);
}

// `found` is the address in a copy, or 0. A read from address 0 fails, and is counted.
Pointer source(Emitter& e, Pointer from, Word found) {
  const auto at_return = [&]() -> Word {
    if (from.entry->is_demanded) return 0;
    if (from.space == Space::kKernel) return from.address;
    // The reader goes by the address now, and a process must not make it read the kernel's memory.
    const Word in_kernel = from.space == Space::kUser ? Word(0) : from.address;
    return e.select(e.is_negative(from.address), in_kernel, e.select(has_new_memory(e), 0, from.address));
  };
  return {.address = e.choose(
              found, [&] { return found; }, at_return),
          .space = from.space == Space::kKernel ? Space::kKernel : Space::kUnknown};
}

Pointer unlinked(Pointer pointer) { return {.address = pointer.address, .space = pointer.space}; }

}  // namespace

Value argument_at_entry(Emitter& e, const providers::Argument& argument,
                        const std::function<Value(Emitter&)>& compute) {
  Value first;
  Value value = at_entry(e, [&](Emitter& entry) { return first = compute(entry); });
  if (e.span() == nullptr || !first.is(Form::kWord) || !value.is(Form::kWord)) return value;
  // Only a syscall has a const argN, which is an address in the process.
  if (!first.is(Kind::kPointer) && argument.const_levels > 0)
    first.type = e.types.pointer(e.types.void_type(), Space::kUser);
  std::vector<EntryPointer>& pointers = e.span()->pointers();
  const auto index = static_cast<uint32_t>(std::ranges::find(pointers, argument.name, &EntryPointer::name) -
                                           pointers.begin());
  if (index == pointers.size()) pointers.push_back({.name = argument.name, .value = first});
  value.entry = {.argument = index, .levels = std::min(argument.const_levels, kDeepestEntryCopy)};
  return value;
}

std::optional<EntryLink> followed(std::optional<EntryLink> link) {
  if (!link || link->is_in_struct) return std::nullopt;
  ++link->depth;
  return is_read_at_entry(link) ? link : std::nullopt;
}

Pointer source_of_bytes(Emitter& e, Pointer from, Word size) {
  if (!is_read_at_entry(from.entry)) return unlinked(from);
  EntryPointer& pointer = e.span()->pointers()[from.entry->argument];
  if (from.entry->depth > 0)
    return source(e, from,
                  find_in_list(e, strings_of(*e.span(), pointer).at_return, from.address, size, find_bytes));
  return source(e, from, find_bytes(e, bytes_of(*e.span(), pointer).at_return, from.address, size));
}

Pointer source_of_string(Emitter& e, Pointer from, Word size) {
  if (!is_read_at_entry(from.entry)) return unlinked(from);
  if (from.entry->is_in_struct) return source_of_bytes(e, from, size);
  EntryPointer& pointer = e.span()->pointers()[from.entry->argument];
  if (from.entry->depth > 0)
    return source(e, from,
                  find_in_list(e, strings_of(*e.span(), pointer).at_return, from.address, size, find_string));
  return source(e, from, find_string(e, string_of(*e.span(), pointer).at_return, from.address, size));
}

}  // namespace sonde::lower
