#include "lower/values/storage.h"

#include <linux/bpf.h>

#include <algorithm>
#include <cstring>

#include "lower/core/layout.h"
#include "lower/values/memory.h"

namespace sonde::lower {
namespace {

constexpr uint32_t kLargestInlineCopy = 256;
constexpr uint32_t kShortStackFrames = 24;
constexpr uint32_t kShortUnwoundFrames = 62;
constexpr uint32_t kShortTraceRecord = 248;

uint32_t round_to_word(uint32_t size) { return (size + 7) & ~7U; }

bool has_length_prefix(Type type) {
  return type->is(Kind::kBuffer) || type->is(Kind::kTraceRecord) || type->is(Kind::kCallTree);
}

bool is_elastic(Emitter& e, Type type) { return short_type(e.types, type) != type; }

bool has_c_aggregate(Type type) {
  if (type->is(Kind::kArray) || type->is(Kind::kStruct)) return true;
  return type->is_product() && std::ranges::any_of(type->fields(), [](const types::Field& field) {
           return has_c_aggregate(field.type);
         });
}

// `head` is the short type of an elastic type that the value's own type joins into.
Word fits_head(Emitter& e, const Value& value, Type head) {
  if (value.is(Form::kText)) return visible_text(value).size() < head->size;
  if (value.type->size < head->size) return 1;
  if (has_length_prefix(head)) return e.less(e.load(value.address, 4), head->count + 1);
  const uint32_t last = head->is(Kind::kString) ? 1 : 8;
  return e.equal(e.load(value.address + (head->size - last), last), 0);
}

void store_literal(Emitter& e, Address to, Type type, const Value& literal, Tails tails) {
  std::string text = visible_text(literal).substr(0, type->size);
  const bool whole = tails == Tails::kZeroed || text.size() >= kStringHead;
  const uint32_t size = whole ? type->size : std::min(type->size, kStringHead);
  const uint32_t used = round_to_word(static_cast<uint32_t>(text.size()));
  if (used > kLargestInlineCopy) {
    text.resize(used);
    copy_bytes(e, to, e.unit.read_only(fmt::format("__bt__text{}", e.unit.text(text)), text), used);
  } else {
    for (uint32_t offset = 0; offset < used; offset += 8)
      e.store(to + offset, string_word(e, literal, offset));
  }
  zero_bytes(e, to + used, size - used);
}

void store_padded(Emitter& e, Address to, uint32_t size, const Value& from, uint32_t start) {
  const uint32_t copied = std::max(std::min(size, from.type->size), start);
  copy_bytes(e, to + start, from.address + start, copied - start);
  zero_bytes(e, to + copied, size - copied);
}

// Strings, buffers, stacks and all else that is a run of bytes padded with zeros.
void store_bytes(Emitter& e, Address to, Type type, const Value& value, Tails tails) {
  const Type head = short_type(e.types, type);
  store_padded(e, to, head->size, value, 0);
  if (head == type) return;
  const mir::Builder::Code zero_tail = [&] { zero_bytes(e, to + head->size, type->size - head->size); };
  e.when(
      e.equal(fits_head(e, value, head), 0), [&] { store_padded(e, to, type->size, value, head->size); },
      tails == Tails::kZeroed ? zero_tail : nullptr);
}

void store_c_aggregate(Emitter& e, Address to, Type type, const Value& value) {
  if (type->size % 8 != 0) e.store(to + (type->size & ~7U), 0);
  if (value.is(Form::kRemote)) {
    read_memory(e, to, type->size, locate(e, value));
  } else {
    copy_bytes(e, to, value.address, type->size);
  }
}

void store_product(Emitter& e, Address to, Type type, const Value& value, Tails tails) {
  uint32_t zeroed_until = 0;
  for (size_t i = 0; i < type->fields().size(); ++i) {
    const types::Field& field = type->fields()[i];
    const Value part = part_for(e, value, type, i);
    if (!field.type->is_scalar() || field.type->size == 8) {
      store_value(e, to + field.offset, field.type, part, tails);
      continue;
    }
    if (field.offset >= zeroed_until) {
      e.store(to + (field.offset & ~7U), 0);
      zeroed_until = (field.offset & ~7U) + 8;
    }
    e.store(to + field.offset, part.word, field.type->size);
  }
}

bool borrows(const Value& value) { return value.is_borrowed || std::ranges::any_of(value.parts, borrows); }

Value make_product(Emitter& e, const std::vector<std::string>* names, std::vector<Value> parts) {
  std::vector<Type> elements;
  for (const Value& part : parts) {
    if (part.is_unknown()) return e.unknown();
    elements.push_back(part.type);
  }
  const Type type = names != nullptr ? e.types.record(*names, elements) : e.types.tuple(elements);
  return {.form = Form::kParts, .type = type, .parts = std::move(parts)};
}

}  // namespace

std::string visible_text(const Value& literal) { return literal.text.substr(0, literal.text.find('\0')); }

Type short_type(types::TypeTable& table, Type type) {
  switch (type->kind) {
    case Kind::kString:
      return type->size > kStringHead ? table.string(kStringHead) : type;
    case Kind::kBuffer:
      return type->size > kStringHead ? table.buffer(kStringHead - 8) : type;
    case Kind::kTraceRecord:
    case Kind::kCallTree:
      return type->count > kShortTraceRecord ? table.opaque(type->kind, kShortTraceRecord) : type;
    case Kind::kKernelStack:
    case Kind::kUserStack:
      if (type->count <= kShortStackFrames || type->stack_mode == artifact::StackMode::kBuildId) return type;
      return table.stack(type->kind, kShortStackFrames, type->stack_mode);
    case Kind::kUnwoundStack:
      return table.stack(type->kind, std::min(type->count, kShortUnwoundFrames), type->stack_mode);
    case Kind::kTuple:
    case Kind::kRecord: {
      if (type->size <= kStringHead) return type;
      std::vector<std::string> names;
      std::vector<Type> elements;
      for (const types::Field& field : type->fields()) {
        names.push_back(field.name);
        elements.push_back(short_type(table, field.type));
      }
      return type->is(Kind::kRecord) ? table.record(names, elements) : table.tuple(elements);
    }
    default:
      return type;
  }
}

Word is_short(Emitter& e, const Value& value, Type as) {
  const Type head = short_type(e.types, as);
  if (head == as) return 1;
  if (!as->is_product()) return fits_head(e, value, head);
  Word all = 1;
  for (size_t i = 0; i < as->fields().size() && !all.is(0); ++i) {
    if (!is_elastic(e, as->fields()[i].type)) continue;
    const Word one = is_short(e, part_for(e, value, as, i), as->fields()[i].type);
    if (!one.is(1)) all = all.is(1) || one.is(0) ? one : e.bit_and(all, one);
  }
  return all;
}

Address make_slot(Emitter& e, std::string name, Type type, uint32_t header) {
  const Address slot = e.slot(std::move(name), header + type->size);
  fit_slot(e, slot, type);
  return slot;
}

// The verifier wants stack memory to be written before a helper reads it, and aligned.
void fit_slot(Emitter& e, Address slot, Type type) {
  if (is_elastic(e, type) || has_c_aggregate(type)) e.keep_in_frame(slot);
  mir::Slot& described = e.routine().slots[slot.id];
  if (type->is_product() && described.size == type->size) described.layout = layout_of(e.unit, type);
}

void store_value(Emitter& e, Address to, Type type, const Value& value, Tails tails) {
  if (type->is_scalar()) {
    e.store(to, value.word);
  } else if (type->is_product()) {
    store_product(e, to, type, value, tails);
  } else if (value.is(Form::kText)) {
    store_literal(e, to, type, value, tails);
  } else if (type->is(Kind::kArray) || type->is(Kind::kStruct)) {
    store_c_aggregate(e, to, type, value);
  } else if (value.is(Form::kMemory)) {
    store_bytes(e, to, type, value, tails);
  }
}

void store_zero(Emitter& e, Address to, Type type) {
  if (type->is_scalar()) {
    e.store(to, 0);
  } else if (type->is_product() && is_elastic(e, type)) {
    for (const types::Field& field : type->fields()) store_zero(e, to + (field.offset & ~7U), field.type);
  } else {
    zero_bytes(e, to, round_to_word(short_type(e.types, type)->size));
  }
}

Value load_value(Emitter& e, Address from, Type type) {
  return type->is_scalar() ? scalar_value(type, e.load(from)) : memory_value(type, from);
}

void give_meaning(Emitter& e, const Value& value, mir::Meaning meaning) {
  if (value.is(Form::kWord)) e.give_meaning(value.word, meaning);
  if (value.is(Form::kMemory) && value.address.base == Address::Base::kSlot)
    e.routine().slots[value.address.id].holds_script_value = true;
}

Value copy_value(Emitter& e, const Value& value, Type type) {
  const Address slot = make_slot(e, "value", type);
  store_value(e, slot, type, value);
  return with_own_text(memory_value(type, slot), is_own(value));
}

Value in_memory(Emitter& e, const Value& value) {
  return value.is(Form::kMemory) ? value : copy_value(e, value, value.type);
}

Value detach(Emitter& e, const Value& value) {
  return borrows(value) ? copy_value(e, value, value.type) : value;
}

Value make_tuple(Emitter& e, std::vector<Value> parts) { return make_product(e, nullptr, std::move(parts)); }

Value make_record(Emitter& e, const std::vector<std::string>& names, std::vector<Value> parts) {
  return make_product(e, &names, std::move(parts));
}

Value part_of(Emitter& e, const Value& product, size_t index) {
  if (product.is(Form::kParts)) return product.parts[index];
  const types::Field& field = product.type->fields()[index];
  const Address address = product.address + field.offset;
  if (field.type->is_scalar()) {
    return scalar_value(field.type, e.load(address, field.type->size, field.type->is_signed));
  }
  Value part = memory_value(field.type, address);
  part.is_borrowed = product.is_borrowed;
  part.is_own_text = product.is_own_text;
  return part;
}

Value part_for(Emitter& e, const Value& product, Type type, size_t index) {
  if (!type->is(Kind::kRecord)) return part_of(e, product, index);
  const types::Field* field = product.type->field(type->fields()[index].name);
  return part_of(e, product, field - product.type->fields().data());
}

void copy_bytes(Emitter& e, Address to, Address from, uint32_t size) {
  if (size <= kLargestInlineCopy) {
    e.copy(to, from, size);
  } else {
    e.helper(BPF_FUNC_probe_read_kernel, {e.pointer_to(to), size, e.pointer_to(from)});
  }
}

// A read that fails fills its destination with zeros, and one from address 0 fails at once.
void zero_bytes(Emitter& e, Address to, uint32_t size) {
  if (size <= kLargestInlineCopy) {
    e.zero(to, size);
  } else {
    e.helper(BPF_FUNC_probe_read_kernel, {e.pointer_to(to), size, 0});
  }
}

Word string_word(Emitter& e, const Value& string, uint32_t offset) {
  if (!string.is(Form::kText)) return offset < string.type->size ? e.load(string.address + offset) : Word(0);
  const size_t length = visible_text(string).size();
  uint64_t word = 0;
  if (offset < length) std::memcpy(&word, string.text.data() + offset, std::min<size_t>(8, length - offset));
  return word;
}

}  // namespace sonde::lower
