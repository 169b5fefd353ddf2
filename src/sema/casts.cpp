#include "sema/casts.h"

#include "lower/values/arithmetic.h"
#include "lower/values/memory.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"
#include "lower/values/strings.h"

namespace sonde::sema {
namespace {

using lower::Emitter;
using lower::Form;
using lower::Kind;
using lower::Type;
using lower::Value;

uint32_t bytes_in(const Value& value) {
  return value.is(Kind::kString) ? value.type->count : value.type->size;
}

bool is_bytes(const Value& value) { return value.is(Kind::kArray) || value.is(Kind::kString); }

// The value's own bytes, as another type of the same size.
Value reinterpret(Emitter& e, const Value& value, Type type) {
  lower::Address bytes = e.slot("cast", std::max(value.type->size, type->size));
  e.keep_in_frame(bytes);
  lower::store_value(e, bytes, value.type, value, lower::Tails::kZeroed);
  if (type->is_scalar()) return lower::scalar_value(type, e.load(bytes, type->size, type->is_signed));
  return lower::memory_value(type, bytes);
}

std::optional<Value> to_array(Emitter& e, const Value& value, Type type) {
  if (!type->element->is_integer() || (!is_bytes(value) && !value.type->is_integer())) return std::nullopt;
  if (type->count == 0) type = e.types.array(type->element, bytes_in(value) / type->element->size);
  // A literal is as wide as its use.
  const bool widens = value.type->is_integer() && type->size <= 8 && type->size > value.type->size;
  if (type->size != bytes_in(value) && !widens) return std::nullopt;
  return value.is(Form::kRemote) ? lower::value_at(e, type, lower::locate(e, value))
                                 : reinterpret(e, value, type);
}

std::optional<Value> to_string(Emitter& e, const Value& value, Type type) {
  const uint32_t capacity = type->count > 0 ? type->count : e.config().max_strlen;
  if (value.is(Kind::kString))
    return type->count == 0 ? value : lower::resize_string(e, value, capacity, capacity - 1);
  if (!value.type->is_scalar() && !value.is(Kind::kArray)) return std::nullopt;
  const uint32_t limit = value.is(Kind::kArray) && value.type->size > 0 ? value.type->size : capacity;
  return lower::read_string(e, lower::locate(e, value), capacity, std::min(limit, capacity - 1));
}

std::optional<Value> converted(Emitter& e, const Value& value, Type type) {
  if (value.type == type && !value.is_literal) return value;
  if (type->is(Kind::kArray)) return to_array(e, value, type);
  if (type->is(Kind::kString)) return to_string(e, value, type);
  if (type->is(Kind::kBuffer) && type->count > 0 && (value.type->is_scalar() || is_bytes(value))) {
    return lower::read_prefixed(e, type, lower::locate(e, value), type->count);
  }
  if (type->is_product() && lower::join(e.types, type, value.type) == type)
    return lower::copy_value(e, value, type);
  if (!type->is_scalar()) return std::nullopt;
  if (value.type->is_scalar()) return lower::cast_scalar(e, value, type);
  if (type->is(Kind::kBool) && (value.is(Kind::kString) || value.type->is_text)) {
    return e.boolean(lower::truth(e, lower::rvalue(e, value)));
  }
  if (type->is(Kind::kPointer) && is_bytes(value)) {
    const lower::Pointer start = lower::locate(e, value);
    Value pointer = lower::scalar_value(e.types.pointer(type->element, start.space), start.address);
    pointer.entry = start.entry;
    return pointer;
  }
  if (value.is(Kind::kArray) && value.type->count == 0)
    return lower::cast_scalar(e, e.unsigned_value(value.word), type);
  if (is_bytes(value) && bytes_in(value) == type->size) return reinterpret(e, value, type);
  return std::nullopt;
}

}  // namespace

Value convert(Emitter& e, const Value& value, Type type) {
  Value source = value.is(Kind::kArray) ? value : lower::rvalue(e, value);
  source.origin = nullptr;  // the result does not widen with the variable
  if (source.is_unknown() || type->is(Kind::kUnknown)) return e.unknown();
  if (std::optional<Value> result = converted(e, source, type)) return *std::move(result);
  std::string help;
  if (type->is(Kind::kStruct)) {
    help = fmt::format("cast an address to a pointer: ({} *)", describe(type));
  } else if (is_bytes(source) || type->is(Kind::kArray)) {
    help = "an array casts to and from an integer of the same size, and text is not parsed as a number";
  }
  e.error("bad-cast"_tag, fmt::format("{} cannot be cast to {}", describe(source.type), describe(type)))
      .help(help);
  return e.unknown();
}

}  // namespace sonde::sema
