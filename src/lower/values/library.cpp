#include "lower/values/library.h"

#include <algorithm>

#include "base/bytes.h"
#include "host/host.h"
#include "lower/context/arguments.h"
#include "lower/context/sites.h"
#include "lower/context/span.h"
#include "lower/values/fields.h"
#include "lower/values/memory.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using types::Adapter;
using Role = Adapter::Role;

constexpr int kDeepestShown = 4;

// A reference is a pointer, and Rust often has a reference to a reference.
Type object_type(Type type) {
  for (int depth = 0; depth < 2 && type->is(Kind::kPointer); ++depth) type = type->element;
  return type->adapter.role == Role::kNone && !type->is_complete && type->origin == types::Origin::kDebugInfo
             ? types::defined(type)
             : type;
}

Value object_of(Emitter& e, Value value) {
  while (value.is(Kind::kPointer)) value = element_at(e, value, 0);
  return value;
}

Word word_of(Emitter& e, const Value& object, uint32_t offset) {
  if (offset == Adapter::kLost) return rvalue(e, unavailable_part(e)).word;
  if (!object.is(Form::kRemote)) return e.load(object.address + offset);
  return value_at(e, e.types.integer(kWord, false), advanced(e, locate(e, object), offset)).word;
}

struct Stretch {
  Pointer start;
  Word count;
};

Stretch stretch_of(Emitter& e, const Value& object) {
  const Adapter& adapter = object.type->adapter;
  Stretch stretch{{.address = word_of(e, object, adapter.data), .space = Space::kUser}, adapter.extent};
  if (adapter.extent_is != Adapter::Extent::kFixed) stretch.count = word_of(e, object, adapter.extent);
  if (adapter.extent_is == Adapter::Extent::kEnd) {
    const uint32_t size = std::max(types::defined(adapter.element)->size, 1U);
    stretch.count = e.binary(mir::Op::kDivide, e.subtract(stretch.count, stretch.start.address), size);
  }
  if (adapter.role != Role::kTaggedText) return stretch;
  const Word first = e.bit_and(word_of(e, object, 0), 0xff);
  const Word is_long = e.bit_and(first, 1);
  // A short text is in the object, which may be the probe's own copy.
  return {{.address = e.select(is_long, stretch.start.address, e.add(locate(e, object).address, 1))},
          e.select(is_long, stretch.count, e.shift_right(first, 1))};
}

// It need not end in a NUL, and an empty one need not point anywhere.
Value read_counted(Emitter& e, const Stretch& text, uint32_t capacity, Word limit) {
  const Word length = e.at_most(e.select(e.less(text.count, limit), text.count, limit), capacity);
  const Address bytes = e.slot("text", (capacity + (2 * kWord)) & ~(kWord - 1));
  e.keep_in_frame(bytes);
  e.when(length, [&] { read_memory(e, bytes, e.at_most(length, capacity), text.start); });
  return read_string(e, {.address = e.scalar(e.pointer_to(bytes)), .space = Space::kKernel}, capacity,
                     length);
}

// The layouts are those of `itab`, `_type` and `name` in Go's runtime.
Value dynamic_type(Emitter& e, const Value& interface) {
  constexpr uint32_t kLongestName = 127;  // whose length takes one byte
  constexpr uint32_t kFlags = 20;
  constexpr uint32_t kNameOffset = 40;
  constexpr uint32_t kHasExtraStar = 2;
  const Result<host::UserSymbol> types = e.unit.host.user_symbol(e.first_site().target, "runtime.types");
  if (!types) return interface;
  const Word first = word_of(e, interface, interface.type->adapter.data);
  const Word names = e.add(load_bias(e, *types), types->address);
  const Type type = e.types.string(kLongestName + 1);
  const Address result = make_slot(e, "type", type);
  const auto name_it = [&] {
    const Word described = interface.type->adapter.role == Role::kInterface
                               ? read_word(e, e.add(first, kWord), Space::kUser)
                               : first;
    const Word name = e.add(names, read_word(e, e.add(described, kNameOffset), Space::kUser, 4, true));
    const Word skipped =
        e.not_equal(e.bit_and(read_word(e, e.add(described, kFlags), Space::kUser, 1), kHasExtraStar), 0);
    const Word size = read_word(e, e.add(name, 1), Space::kUser, 1);
    const Word start = e.add(e.add(name, 2), e.add(skipped, e.shift_right(size, 7)));
    const Stretch text{{.address = start, .space = Space::kUser}, e.subtract(size, skipped)};
    store_value(e, result, type, read_counted(e, text, type->count, kLongestName));
  };
  e.when(first, name_it, [&] { store_value(e, result, type, e.literal("nil")); });
  return memory_value(type, result);
}

bool is_shown_as_text(Type type) {
  const Adapter& adapter = type->adapter;
  return (adapter.is_text() || adapter.is_interface()) && adapter.data != Adapter::kLost &&
         adapter.extent != Adapter::kLost;
}

// A union, or an enum of Rust, may hold something else where a string would be.
bool holds_text(Type type, int depth) {
  if (is_shown_as_text(type)) return true;
  const bool is_plain = type->is(Kind::kStruct) && type->origin == types::Origin::kDebugInfo &&
                        !type->is_variant && !type->name.starts_with("union ");
  if (depth >= kDeepestShown || (!is_plain && !type->is_product())) return false;
  const std::vector<types::Field>& fields = type->fields();
  // Anonymous unions show only in their members, which overlap.
  for (size_t i = 1; is_plain && i < fields.size(); ++i) {
    const auto overlaps = [&](const types::Field& other) {
      return other.offset == fields[i].offset && other.type->size != 0 && fields[i].type->size != 0 &&
             other.bit_count == 0 && other.indirections.empty();
    };
    if (std::any_of(fields.begin(), fields.begin() + static_cast<ptrdiff_t>(i), overlaps)) return false;
  }
  return std::ranges::any_of(fields,
                             [&](const types::Field& field) { return holds_text(field.type, depth + 1); });
}

Value shown(Emitter& e, const Value& value, int depth) {
  if (!holds_text(value.type, depth)) return value;
  if (is_shown_as_text(value.type))
    return value.type->adapter.is_interface() ? dynamic_type(e, value)
                                              : library_text(e, value).value_or(value);
  std::vector<std::string> names;
  std::vector<Value> parts;
  for (const types::Field& field : value.type->fields()) {
    const bool is_lost = field.type->is(Kind::kUnavailable) || !field.indirections.empty() ||
                         (!field.type->is_complete && field.type->size == 0);
    const Value part = is_lost ? unavailable_part(e)
                       : value.type->is_product()
                           ? part_of(e, value, names.size())
                           : struct_field(e, value, field.name, nullptr).value_or(e.unknown());
    if (std::ranges::count(names, field.name) != 0 && !field.name.empty()) continue;
    parts.push_back(is_lost ? part : rvalue(e, shown(e, part, depth + 1)));
    names.push_back(field.name);
  }
  const bool is_tuple = value.is(Kind::kTuple) || value.type->name.starts_with("struct (");
  return is_tuple ? make_tuple(e, std::move(parts)) : make_record(e, names, std::move(parts));
}

}  // namespace

std::optional<Value> library_text(Emitter& e, const Value& value, uint32_t capacity, Word limit) {
  const Value typed = as_declared(e, value);
  if (!object_type(typed.type)->adapter.is_text()) return std::nullopt;
  const auto read = [&](Emitter& there, const Value& text, Word most) {
    return read_counted(there, stretch_of(there, object_of(there, text)), capacity, most);
  };
  if (typed.argument == nullptr || typed.type != typed.argument->type || e.span() == nullptr ||
      !limit.is_constant())
    return read(e, typed, limit);
  // The function may change or free the text before it returns.
  return at_entry(e,
                  [&](Emitter& entry) { return read(entry, read_argument(entry, *typed.argument), limit); });
}

std::optional<Value> library_text(Emitter& e, const Value& value) {
  const auto capacity = static_cast<uint32_t>(e.config().max_strlen);
  return library_text(e, value, capacity, capacity);
}

std::optional<Value> library_length(Emitter& e, const Value& value) {
  const Value typed = as_declared(e, value);
  if (!has_elements(object_type(typed.type))) return std::nullopt;
  const Value object = object_of(e, typed);
  const Adapter& adapter = object.type->adapter;
  const bool is_stored = adapter.extent_is == Adapter::Extent::kLength && adapter.role != Role::kTaggedText;
  return e.signed_value(is_stored ? word_of(e, object, adapter.extent) : stretch_of(e, object).count);
}

bool has_elements(Type type) { return type->adapter.is_text() || type->adapter.role == Role::kSequence; }

Value library_element(Emitter& e, const Value& object, Word index) {
  const Stretch stretch = stretch_of(e, object);
  const Type element = object.type->adapter.is_text() ? e.types.integer(1, false)
                                                      : types::defined(object.type->adapter.element);
  const Word is_inside = e.less(index, stretch.count);
  e.when(e.equal(is_inside, 0),
         [&] { e.count_loss(Cause::kWarning, "index beyond the length; the element reads as 0"); });
  Pointer place = advanced(e, stretch.start, e.multiply(index, element->size));
  if (!element->is_scalar()) {
    place.address = e.select(is_inside, place.address, 0);
    return value_at(e, element, place);
  }
  const Word word =
      e.choose(is_inside, [&] { return value_at(e, element, place).word; }, [] { return Word(0); });
  return scalar_value(element->is(Kind::kPointer) ? e.types.in_user_space(element) : element, word);
}

std::optional<Value> owned_pointer(Emitter& e, const Value& object) {
  const Adapter& adapter = object.type->adapter;
  if (adapter.role != Role::kOwner) return std::nullopt;
  return scalar_value(e.types.pointer(adapter.element, Space::kUser), word_of(e, object, adapter.data));
}

std::optional<Value> nullable_word(Emitter& e, const Value& object) {
  const Adapter& adapter = object.type->adapter;
  return adapter.is_interface() ? e.unsigned_value(word_of(e, object, adapter.data))
                                : owned_pointer(e, object);
}

Value as_shown(Emitter& e, const Value& value) {
  const Value typed = as_declared(e, value);
  return rvalue(e, shown(e, typed, 0));
}

Value unavailable_part(Emitter& e) { return memory_value(e.types.unavailable(), e.slot("nothing", kWord)); }

}  // namespace sonde::lower
