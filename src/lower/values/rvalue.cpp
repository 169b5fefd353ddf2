#include "lower/values/rvalue.h"

#include <algorithm>

#include "base/number.h"
#include "lower/context/arguments.h"
#include "lower/values/fields.h"
#include "lower/values/library.h"
#include "lower/values/memory.h"
#include "lower/values/storage.h"
#include "lower/values/strings.h"

namespace sonde::lower {
namespace {

using artifact::Constant;

constexpr uint32_t kLargestValue = 32768;

// In a bundle, parameters given to the compiler only decide types, and values that must be constant.
const std::string* given_parameter(const Emitter& e, uint32_t index) {
  const std::vector<std::string>& all = e.unit.settings.options.parameters;
  return index <= all.size() ? &all[index - 1] : nullptr;
}

Value parameter_string(Emitter& e, const Value& parameter) {
  const std::string* given = given_parameter(e, parameter.parameter);
  const uint64_t offset = parameter.word.value();
  if (!e.is_portable() || (e.facts().is_built_in && given != nullptr)) {
    const std::string text = given != nullptr ? *given : "";
    if (offset > text.size()) {
      e.error("parameter-offset"_tag,
              fmt::format("${} has only {} characters", parameter.parameter, text.size()));
      return e.unknown();
    }
    return e.literal(text.substr(offset));
  }
  const Type type = e.types.string(e.config().max_strlen);
  const Value whole = memory_value(type, e.unit.constant({.kind = Constant::Kind::kParameterString,
                                                          .size = type->size,
                                                          .number = parameter.parameter,
                                                          .location = e.unit.location(e.range)}));
  if (offset == 0) return copy_value(e, whole, type);
  Pointer rest = locate(e, whole);
  rest.address = e.add(rest.address, std::min<uint64_t>(offset, type->size - 1));
  return read_string(e, rest, type->count, type->count - 1);
}

Value parameter_value(Emitter& e, const Value& parameter) {
  const std::string* given = given_parameter(e, parameter.parameter);
  const std::optional<Number> number = given != nullptr ? parse_number(*given) : Number{};
  if (!number) return with_own_text(parameter_string(e, parameter));
  if (e.is_portable()) {
    Constant constant{.kind = Constant::Kind::kParameterInteger, .number = parameter.parameter};
    const bool is_built_in = e.facts().is_built_in && given != nullptr;
    if (is_built_in) constant.assumed = number->bits;
    const Word late = e.late(std::move(constant));
    if (!is_built_in) return e.signed_value(e.add(late, parameter.word));
  }
  const uint64_t sum = number->bits + parameter.word.value();
  return e.literal(sum, number->is_negative && static_cast<int64_t>(sum) < 0);
}

Value text_of_array(Emitter& e, const Value& array) {
  const uint32_t capacity = array.type->count > 0 ? array.type->count : e.config().max_strlen;
  return read_string(e, locate(e, array), capacity,
                     array.length ? e.at_most(*array.length, capacity) : capacity);
}

Value read_aggregate(Emitter& e, const Value& remote) {
  if (remote.is(Kind::kArray) && remote.type->count == 0) {
    return scalar_value(e.types.pointer(remote.type->element, remote.space), remote.word);
  }
  if (!remote.type->is_complete && remote.type->size == 0) {
    e.error("incomplete-type"_tag, fmt::format("{} is declared but not defined", describe(remote.type)))
        .help("define it, or #include its header");
    return e.unknown();
  }
  if (remote.type->size > kLargestValue) {
    e.error("value-too-large"_tag, fmt::format("{} has {} bytes, and a value may have {}",
                                               describe(remote.type), remote.type->size, kLargestValue))
        .help("use the fields that you need, or keep a pointer to it");
    return e.unknown();
  }
  assume_layout(e, remote.type);
  return copy_value(e, remote, remote.type);
}

bool has_aggregate(const Value& value) {
  return value.is(Form::kAggregate) || std::ranges::any_of(value.parts, has_aggregate);
}

}  // namespace

Value rvalue(Emitter& e, const Value& value) {
  if (value.is_unknown()) return value;
  if (value.is(Form::kParameter)) return parameter_value(e, value);
  if (value.is(Form::kArgs)) return value.is_locals ? all_locals(e) : all_arguments(e);
  if (has_aggregate(value)) {
    e.error("aggregation-as-value"_tag, "an aggregation can only be assigned to a map")
        .help("write it as `@name = count();`, and read @name where you need the number");
    return e.unknown();
  }
  if (value.is(Kind::kUnavailable)) {
    e.error("argument-unavailable"_tag, "this part cannot be read here")
        .help("the compiler has not kept it where a probe can read it");
    return e.unknown();
  }
  if (value.is(Kind::kVoid)) {
    e.error("no-value"_tag, "this has no value");
    return e.unknown();
  }
  if (value.type->is_text) return text_of_array(e, value);
  return value.is(Form::kRemote) ? read_aggregate(e, value) : value;
}

Value rvalue_as_string(Emitter& e, const Value& value) {
  return value.is(Form::kParameter) ? with_own_text(parameter_string(e, value)) : rvalue(e, value);
}

Word truth(Emitter& e, const Value& value) {
  if (value.is(Kind::kBool)) return value.word;
  if (value.type->is_scalar()) return e.not_equal(value.word, 0);
  if (const std::optional<Value> pointer = nullable_word(e, value)) return e.not_equal(pointer->word, 0);
  if (value.is(Kind::kString)) return e.not_equal(character_at(e, value, 0), 0);
  if (!value.is_unknown()) {
    e.error("not-a-condition"_tag, fmt::format("{} is neither true nor false", describe(value.type)))
        .help(
            "a condition is a bool, an integer, a pointer or a string; test for a map's key with has_key()");
  }
  // The stand-in for an unknown value must not be a constant, so that both branches are still checked.
  return e.cpu();
}

}  // namespace sonde::lower
