#include "lower/context/arguments.h"

#include <algorithm>
#include <cstddef>

#include "arch/arch.h"
#include "artifact/abi.h"
#include "lower/context/entry_memory.h"
#include "lower/context/moves.h"
#include "lower/context/pieces.h"
#include "lower/context/sites.h"
#include "lower/context/span.h"
#include "lower/values/arithmetic.h"
#include "lower/values/fields.h"
#include "lower/values/library.h"
#include "lower/values/rvalue.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

using abi::FieldPlace;
using artifact::Constant;
using artifact::Hook;
using providers::Argument;
using providers::Place;

Word context_address(Emitter& e, Word offset) { return e.add(e.scalar(e.context_pointer()), offset); }

Word load_context(Emitter& e, uint32_t offset, uint32_t size = 8, bool is_signed = false) {
  if (e.has_hook(Hook::kTracepoint) && offset % size == 0)
    return e.load(Emitter::at(e.context_pointer(), offset), size, is_signed);
  // Other contexts are read a whole register at a time.
  if (offset % 8 + size > 8 || e.has_hook(Hook::kTracepoint)) {
    return read_word(e, context_address(e, offset), Space::kKernel, size, is_signed);
  }
  Word word = register_at_site(e, offset & ~7U);
  // The verifier would refuse arithmetic on a pointer whose type it follows.
  if (e.hook().has_typed_context) word = e.scalar(word);
  return e.extend(e.shift_right(word, offset % 8 * 8), size, is_signed);
}

Value dynamic_array(Type type, Word address, Word length) {
  Value array = remote_value(type, address, Space::kKernel);
  array.length = length;
  return array;
}

Value read_dynamic(Emitter& e, const Argument& argument) {
  const Word word = load_context(e, argument.place.offset, 4);
  const uint32_t origin = argument.place.kind == Place::Kind::kRelLoc ? argument.place.offset + 4 : 0;
  return dynamic_array(argument.type, context_address(e, e.add(e.bit_and(word, 0xffff), origin)),
                       e.shift_right(word, 16));
}

Value read_from_memory(Emitter& e, const Argument& argument) {
  const Place& place = argument.place;
  Word address = e.add(load_context(e, place.offset), place.displacement);
  if (place.scale != 0)
    address = e.add(address, e.multiply(load_context(e, place.index_offset), place.scale));
  if (!argument.type->is_scalar()) return remote_value(argument.type, address, place.space);
  return e.unsigned_value(read_word(e, address, place.space, place.size, place.is_signed));
}

Value read_parts(Emitter& e, const Argument& tuple) {
  std::vector<Value> parts;
  for (const Argument& part : tuple.parts)
    parts.push_back(part.place.kind == Place::Kind::kUnavailable ? unavailable_part(e)
                                                                 : rvalue(e, read_argument(e, part)));
  return make_tuple(e, std::move(parts));
}

Value read_by_site(Emitter& e, const Argument& argument) {
  const Address word = e.word_slot("argument", 0);
  Argument here{.name = argument.name, .type = argument.type, .why_unavailable = argument.why_unavailable};
  for (size_t site = 0; site < argument.place_at_site.size(); ++site) {
    here.place = argument.place_at_site[site];
    e.when(e.equal(site_number(e), site), [&] { e.store(word, read_argument(e, here).word); });
  }
  return e.unsigned_value(e.load(word));
}

Value read_place(Emitter& e, const Argument& argument, OptionalField* optional) {
  if (!argument.place_at_site.empty()) return read_by_site(e, argument);
  const Place& place = argument.place;
  switch (place.kind) {
    case Place::Kind::kContext:
      if (!argument.type->is_scalar())
        return remote_value(argument.type, context_address(e, place.offset), Space::kKernel);
      return e.unsigned_value(load_context(e, place.offset, std::min(place.size, 8U), place.is_signed));
    case Place::Kind::kImmediate:
      return e.unsigned_value(e.extend(place.displacement, place.size, place.is_signed));
    case Place::Kind::kMemory:
      return read_from_memory(e, argument);
    case Place::Kind::kDataLoc:
    case Place::Kind::kRelLoc:
      return read_dynamic(e, argument);
    case Place::Kind::kPieces:
      return argument.parts.empty() ? read_pieces(e, argument.type, place, optional)
                                    : read_parts(e, argument);
    case Place::Kind::kSyscallNumber:
      if (e.has_hook(Hook::kSyscallEnter)) return e.unsigned_value(load_context(e, 8));
      // The kernel takes the number as an int, whatever the rest of the register holds.
      return e.unsigned_value(
          read_word(e, e.add(load_context(e, 0), arch::kSyscallNumber), Space::kKernel, sizeof(int), true));
    case Place::Kind::kUnavailable:
      break;
  }
  e.error("argument-unavailable"_tag, fmt::format("'{}' cannot be read here", argument.name))
      .help(argument.why_unavailable);
  return e.unknown();
}

// A field that is inline on one kernel may be dynamic on the next.
Value relocated_array(Emitter& e, Address place, Type type, OptionalField* optional) {
  const Word form = e.load(place + offsetof(FieldPlace, form), 1);
  const Word offset = e.load(place, 4);
  const Address start = e.word_slot("start", offset);
  const Address length = e.word_slot("length", e.load(place + offsetof(FieldPlace, size), 4));
  e.when(e.less(uint8_t{FieldPlace::kInline}, form), [&] {
    const Word word = read_word(e, context_address(e, offset), Space::kKernel, 4);
    const Word origin = e.select(e.equal(form, uint8_t{FieldPlace::kRelLoc}), e.add(offset, 4), 0);
    e.store(start, e.add(e.bit_and(word, 0xffff), origin));
    e.store(length, e.shift_right(word, 16));
  });
  note_presence(e, optional, form);
  return dynamic_array(type, context_address(e, e.load(start)), e.load(length));
}

Value relocated_event_field(Emitter& e, const std::string& name, Type type, OptionalField* optional) {
  if (type->is(Kind::kString) || type->is_text) type = e.types.array(e.types.integer(1, true), 0, true);
  const Address place = site_field(e, field_constant(e, Constant::Kind::kEventField, name, type));
  if (type->is(Kind::kArray)) return relocated_array(e, place, type, optional);
  return relocated_field(e, {.address = context_address(e, 0), .space = Space::kKernel}, place, type,
                         optional);
}

bool relocates_arguments(const Emitter& e) {
  return e.is_portable() && entry_context(e).hook == Hook::kTracepoint;
}

const Argument* find_among(const std::optional<std::vector<Argument>>& all, const std::string& name) {
  if (!all) return nullptr;
  const auto found = std::ranges::find(*all, name, &Argument::name);
  return found == all->end() ? nullptr : &*found;
}

const Argument* find_argument(const Emitter& e, const std::string& name) {
  return find_among(entry_context(e).args, name);
}

// Of what debug information describes, a part that is lost is said to be.
Value all_of(Emitter& e, const std::vector<Argument>& all,
             const std::function<Value(const std::string&, OptionalField*)>& read) {
  constexpr uint32_t kLargestShown = 4096;
  const bool is_source = entry_context(e).has_debug_info;
  std::vector<std::string> names;
  std::vector<Value> values;
  for (const Argument& argument : all) {
    const bool is_lost =
        argument.place.kind == Place::Kind::kUnavailable || argument.type->is(Kind::kUnknown) ||
        (is_source &&
         (argument.type->size > kLargestShown || (!argument.type->is_complete && argument.type->size == 0)));
    if (argument.is_left_out || (is_lost && !is_source) || std::ranges::count(names, argument.name) != 0)
      continue;
    const bool may_be_lost = !argument.place.frame.steps.empty() && e.span() == nullptr;
    OptionalField found;
    Value value = is_lost ? unavailable_part(e) : read(argument.name, may_be_lost ? &found : nullptr);
    if (may_be_lost)
      value = make_record(e, {types::kPresenceField, "value"}, {e.boolean(found.is_present), value});
    if (value.length && !value.type->is_text && value.type->count == 0) {
      value = read_prefixed(e, e.types.buffer(e.config().max_strlen), locate(e, value), *value.length);
    }
    names.push_back(argument.name);
    values.push_back(is_lost ? value : rvalue(e, value));
  }
  return make_record(e, names, std::move(values));
}

}  // namespace

Value read_argument(Emitter& e, const Argument& argument, OptionalField* optional) {
  if (argument.type->is(Kind::kUnknown) && argument.place.kind != Place::Kind::kUnavailable) {
    e.error("argument-unavailable"_tag,
            fmt::format("the argument '{}' has a type that BPF cannot use", argument.name));
    return e.unknown();
  }
  Value value = read_place(e, argument, optional);
  if (!value.is(Form::kWord)) return value;
  value = cast_scalar(e, value, argument.type);
  // A constant argument goes through a slot, or it would be folded like a literal and prune branches.
  if (value.word.is_constant()) value.word = e.load(e.word_slot("argument", value.word));
  if (e.hook().has_typed_context && argument.place.kind == Place::Kind::kContext) {
    value.provenance = std::make_shared<Provenance>(
        Provenance{.steps = {{.is_load = true, .offset = argument.place.offset}}});
  }
  return value;
}

Value read_entry_argument(Emitter& e, const Argument& argument) {
  return argument_at_entry(e, argument, [&](Emitter& entry) {
    entry.program().bound_to_sites |=
        !entry.context->has_registers || !argument.name.contains("arg") || entry.context->family == "usdt" ||
        (e.span() != nullptr && e.span()->kind() == providers::SpanKind::kMarkers);
    return read_argument(entry, argument);
  });
}

const providers::Context& entry_context(const Emitter& e) {
  return e.span() != nullptr ? *e.span()->entry().context : *e.context;
}

std::optional<Value> named_argument(Emitter& e, const std::string& name, OptionalField* optional) {
  const Argument* argument = find_argument(e, name);
  if (relocates_arguments(e) && (argument == nullptr || argument->place.kind != Place::Kind::kUnavailable)) {
    const Type assumed = optional != nullptr ? optional->assumed_type : nullptr;
    const Type type = argument != nullptr ? argument->type : assumed;
    if (type == nullptr) return std::nullopt;
    OptionalField found;
    Value value =
        argument_at_entry(e, argument != nullptr ? *argument : Argument{.name = name}, [&](Emitter& entry) {
          return relocated_event_field(entry, name, type, optional != nullptr ? &found : nullptr);
        });
    if (optional == nullptr) return value;
    const Value is_present = at_entry(e, [&](Emitter& entry) { return entry.boolean(found.is_present); });
    optional->is_present = e.bit_and(optional->is_present, is_present.word);
    return value;
  }
  if (argument == nullptr) return std::nullopt;
  Value value = argument_at_entry(e, *argument, [&](Emitter& entry) {
    entry.program().bound_to_sites = entry.program().bound_to_build = true;
    return read_argument(entry, *argument, e.span() == nullptr ? optional : nullptr);
  });
  if (e.span() != nullptr) value.argument = argument;
  return value;
}

Word has_named_argument(Emitter& e, const std::string& name) {
  const bool is_here = find_argument(e, name) != nullptr && !is_unavailable(e, {}, name);
  e.program().bound_to_build = true;
  if (!relocates_arguments(e) || e.span() != nullptr) return is_here;
  Constant constant = field_constant(e, Constant::Kind::kEventField, name, e.types.void_type());
  constant.required = false;
  if (e.facts().is_built_in)
    constant.assumed = is_here ? Constant::kAssumedPresent : Constant::kAssumedMissing;
  const Address place = site_field(e, constant);
  return e.facts().is_built_in ? Word(is_here)
                               : e.not_equal(e.load(place + offsetof(FieldPlace, form), 1), 0);
}

Value all_arguments(Emitter& e) {
  return all_of(e, entry_context(e).args.value_or(std::vector<Argument>()),
                [&](const std::string& name, OptionalField* optional) {
                  return named_argument(e, name, optional).value_or(e.unknown());
                });
}

bool is_unavailable(const Emitter& e, const Value& whole, const std::string& name) {
  const Argument* const found =
      whole.is_locals ? find_among(e.context->locals, name) : find_argument(e, name);
  if (found == nullptr) return whole.is_locals;
  return entry_context(e).has_debug_info && found->place.kind == Place::Kind::kUnavailable;
}

Value named_local(Emitter& e, const std::string& name, OptionalField* optional) {
  e.program().bound_to_sites = e.program().bound_to_build = true;
  if (const Argument* const local = find_among(e.context->locals, name))
    return read_argument(e, *local, optional);
  e.error("argument-unavailable"_tag, fmt::format("no variable '{}' is in scope here", name));
  return e.unknown();
}

Value all_locals(Emitter& e) {
  return all_of(
      e, e.context->locals.value_or(std::vector<Argument>()),
      [&](const std::string& name, OptionalField* optional) { return named_local(e, name, optional); });
}

Value read_result(Emitter& e) {
  const std::optional<Argument>& declared = e.context->declared_result;
  if (declared && declared->place.kind == Place::Kind::kUnavailable && !e.context->is_go) {
    e.warning("argument-unavailable"_tag, e.range,
              fmt::format("this is not the result of {}, but whatever was left in a register",
                          e.first_site().symbol))
        .help(declared->why_unavailable);
  }
  Value result = read_argument(e, *e.context->retval);
  result.hint.is_result = true;
  e.program().bound_to_build |= declared && e.context->is_go;
  if (declared && declared->type != result.type && declared->place.kind != Place::Kind::kUnavailable &&
      !declared->type->is(Kind::kInteger) && !e.context->is_go)
    result.argument = &*declared;
  return result;
}

Value as_declared(Emitter& e, const Value& value) {
  if (e.context == nullptr || !e.context->declared_result || value.argument != &*e.context->declared_result)
    return value;
  e.program().bound_to_build |= e.is_in_uprobe();
  return read_argument(e, *value.argument);
}

}  // namespace sonde::lower
