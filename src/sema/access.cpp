#include <charconv>

#include "base/suggest.h"
#include "lower/context/arguments.h"
#include "lower/context/span.h"
#include "lower/values/fields.h"
#include "lower/values/library.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"
#include "lower/values/strings.h"
#include "sema/evaluator.h"

namespace sonde::sema {
namespace {

Value out_of_range(Emitter& e, Type type, size_t count, const std::string& index) {
  e.error("index-out-of-range"_tag, fmt::format("{} has no element {}", describe(type), index))
      .help(count == 0 ? "it is empty" : fmt::format("its elements are 0 to {}", count - 1));
  return e.unknown();
}

Value tuple_element(Emitter& e, const Value& tuple, uint64_t index, const std::string& written) {
  const size_t count = tuple.type->fields().size();
  return index < count ? lower::part_of(e, tuple, index) : out_of_range(e, tuple.type, count, written);
}

}  // namespace

lower::OptionalField* Evaluator::optional_field() const {
  return mode_.fallible != nullptr ? &mode_.fallible->field : nullptr;
}

// Under a wildcard the error names every event that lacks the field, so it waits for the end of the pass.
Value Evaluator::argument_field(const ast::Name& name) {
  if (std::optional<Value> value = lower::named_argument(e(), name.text, optional_field())) {
    if (value->is(Form::kWord)) value->text = name.text;
    script_.missing_fields[name.range].is_found = true;
    return *std::move(value);
  }
  if (mode_.fallible != nullptr) {
    mode_.fallible->is_missing = true;
    return e().unknown();
  }
  Script::MissingField& missing = script_.missing_fields[name.range];
  missing.name = name.text;
  for (const uint32_t site : e().program().sites) missing.sites.insert(e().unit.artifact.sites[site].name);
  missing.notes = e().unit.reporter.expansions;
  return e().unknown();
}

Value Evaluator::missing_field(Type type, const ast::Name& name) {
  if (mode_.fallible != nullptr && type->is_complete) {
    mode_.fallible->is_missing = true;
    return e().unknown();
  }
  lower::report_unknown_field(e(), type, name.text, name.range);
  return e().unknown();
}

Value Evaluator::product_field(const Value& product, const ast::Name& name) {
  if (const types::Field* field = product.type->field(name.text)) {
    const Value part = lower::part_of(e(), product, field - product.type->fields().data());
    if (!part.type->is_optional()) return part;
    const Word is_lost = e().equal(lower::part_of(e(), part, 0).word, 0);
    e().when(is_lost,
             [&] { e().count_loss(lower::Cause::kWarning, "this value is unavailable, and reads as 0"); });
    return lower::part_of(e(), part, 1);
  }
  if (product.is(Kind::kRecord)) return missing_field(product.type, name);
  uint64_t index = ~uint64_t{0};
  std::from_chars(name.text.data(), name.text.data() + name.text.size(), index);
  return tuple_element(e(), product, index, name.text);
}

Value Evaluator::evaluate(const ast::Field& field, Use /*use*/) {
  Value object;
  {
    // Only the last field of a chain can be one that this machine has never seen.
    lower::OptionalField none;
    lower::OptionalField& optional = mode_.fallible != nullptr ? mode_.fallible->field : none;
    const ScopedValue<Type> inner(optional.assumed_type, nullptr);
    object = visit(*field.object);
  }
  if (object.is_unknown()) return e().unknown();
  if (object.is(Form::kArgs) && mode_.fallible != nullptr &&
      lower::is_unavailable(e(), object, field.name.text)) {
    mode_.fallible->is_missing = true;
    return e().unknown();
  }
  if (object.is_locals) return lower::named_local(e(), field.name.text, optional_field());
  if (object.is(Form::kArgs)) return argument_field(field.name);
  object = lower::as_declared(e(), object);
  if (object.type->is_product()) return product_field(lower::rvalue(e(), object), field.name);
  constexpr int kMostOwners = 8;
  for (int owners = 0; owners < kMostOwners; ++owners) {
    while (object.is(Kind::kPointer) && !object.type->element->is(Kind::kVoid) &&
           !object.type->element->is_integer()) {
      object = dereference(object);
    }
    const std::optional<Value> owned =
        object.type->field(field.name.text) == nullptr ? lower::owned_pointer(e(), object) : std::nullopt;
    if (!owned) break;
    object = *owned;
  }
  if (object.is(Kind::kUnavailable)) return lower::rvalue(e(), object);
  if (object.type->is_product()) return product_field(object, field.name);
  if (!object.is(Kind::kStruct)) {
    e().error("not-a-struct"_tag, field.name.range, fmt::format("{} has no fields", describe(object.type)))
        .help(object.type->is_scalar()
                  ? fmt::format("cast it to a pointer to its struct first: ((struct NAME *){}).{}",
                                script_.sources.text(field.object->range).substr(0, 40), field.name.text)
                  : "");
    return e().unknown();
  }
  // Rust names the parts of a tuple __0, __1 and so on.
  const bool is_number = field.name.text.find_first_not_of("0123456789") == std::string::npos;
  std::optional<Value> value =
      lower::struct_field(e(), object, (is_number ? "__" : "") + field.name.text, optional_field());
  if (value && value->is(Kind::kUnavailable) && mode_.fallible != nullptr) value.reset();
  return value ? *std::move(value) : missing_field(object.type, field.name);
}

Value Evaluator::evaluate(const ast::Index& index, Use /*use*/) {
  Value object = lower::as_declared(e(), visit(*index.object));
  if (object.type->is_reference && lower::has_elements(types::defined(object.type->element)))
    object = dereference(object);
  if (!object.is(Kind::kArray) && !lower::has_elements(object.type)) object = lower::rvalue(e(), object);
  if (may_assign(*index.index)) object = lower::detach(e(), object);
  const ModeScope required(*this, &Mode::fallible, nullptr);
  const Value position = object.is(Kind::kTuple) ? constant(*index.index) : value_of(*index.index);
  if (object.is_unknown() || position.is_unknown()) return e().unknown();
  if (!position.type->is_integer() || (object.is(Kind::kTuple) && !position.is_constant())) {
    e().error("bad-index"_tag, index.index->range,
              object.is(Kind::kTuple) ? "the index of a tuple must be a constant"
                                      : "an index must be an integer")
        .help(object.is(Kind::kTuple) ? "its elements may have different types: write $t.0, or use a map"
                                      : "only a @map takes other keys");
    return e().unknown();
  }
  const std::string written = std::to_string(position.word.signed_value());
  if (object.is(Kind::kTuple)) return tuple_element(e(), object, position.word.value(), written);
  if (lower::has_elements(object.type)) return lower::library_element(e(), object, position.word);
  object = lower::owned_pointer(e(), object).value_or(object);
  const bool has_bound = object.is(Kind::kString) || (object.is(Kind::kArray) && object.type->count > 0);
  if (has_bound && position.is_constant() && position.word.value() >= object.type->count) {
    return out_of_range(e(), object.type, object.type->count, written);
  }
  if (object.is(Kind::kString)) {
    return e().signed_value(e().extend(lower::character_at(e(), object, position.word), 1, true), 1);
  }
  if (object.is(Kind::kArray) || (object.is(Kind::kPointer) && !object.type->element->is(Kind::kVoid))) {
    return lower::element_at(e(), object, position.word);
  }
  e().error("not-indexable"_tag, index.object->range,
            fmt::format("{} cannot be indexed", describe(object.type)))
      .help(object.type->is_scalar()
                ? "cast an address to a pointer first, as in ((uint8 *)arg0)[1]; for a table, use a @map"
                : "");
  return e().unknown();
}

}  // namespace sonde::sema
