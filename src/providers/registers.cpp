#include "providers/registers.h"
#include "arch/arch.h"
#include "base/bytes.h"
#include "host/binary/clones.h"

namespace sonde::providers {

Argument plain_argument(std::string name, Place place, const Environment& env) {
  return {.name = std::move(name), .type = env.integer(8, false), .place = place};
}

void describe_call_registers(bool is_return, const Environment& env, Context& context) {
  context.has_registers = true;
  if (is_return) {
    context.retval = plain_argument("retval", {.offset = arch::kResult}, env);
    return;
  }
  for (const uint32_t offset : arch::kCallArguments) {
    context.numbered.push_back(
        plain_argument(fmt::format("arg{}", context.numbered.size()), {.offset = offset}, env));
  }
}

void describe_copy(const Match& match, Context& context) {
  if (!match.source) return;
  context.is_in_copy = match.source->is_in_copy;
  if (match.source->line != 0 || (!context.is_in_copy && !host::may_have_moved_arguments(match.site.symbol)))
    return;
  for (Argument& argument : context.numbered) {
    argument.place = {.kind = Place::Kind::kUnavailable};
    argument.why_unavailable =
        "an inlined copy or a clone is not called as the source declares: use args.NAME";
  }
}

// Scripts have always computed with it as a plain number, so only an integer takes the place of that.
void declare_result(const Argument& result, const Environment& env, Context& context) {
  context.declared_result = result;
  const types::Type type = result.type;
  if (!type->is_integer() || result.place.kind == Place::Kind::kUnavailable) return;
  context.retval = result;
  if (type->is_signed) {
    context.retval->type = env.catalog.table().declared_signed(type->size);
  } else if (type->is(types::Kind::kEnum)) {
    context.retval->type = env.integer(type->size, false);
  }
}

Argument unavailable(types::Type type, std::string why) {
  return {.type = type, .place = {.kind = Place::Kind::kUnavailable}, .why_unavailable = std::move(why)};
}

Argument argument_at(const arch::ArgumentPlace& place, uint32_t size, types::Type type, types::Space space) {
  using enum arch::ArgumentPlace::Kind;
  const auto in_memory = [&](uint32_t pointer, uint32_t displacement, uint32_t bytes) {
    return Place{.kind = Place::Kind::kMemory,
                 .offset = pointer,
                 .size = bytes,
                 .is_signed = type->is_signed,
                 .displacement = displacement,
                 .space = space};
  };
  switch (place.kind) {
    case kRegister:
      return {
          .type = type,
          .place = {
              .offset = arch::kCallArguments.at(place.index), .size = size, .is_signed = type->is_signed}};
    case kStack:
      return {.type = type, .place = in_memory(arch::kStackPointer, place.index, size)};
    case kPointerInRegister:
      return {.type = type, .place = in_memory(arch::kCallArguments.at(place.index), 0, type->size)};
    case kPointerOnStack:
      return unavailable(type, "it is passed by a pointer on the stack");
    case kTwoRegisters: {
      const auto part = [&](uint32_t index, uint32_t bytes) {
        return Piece{Piece::Kind::kValue, bytes, Formula::in_register(arch::kCallArguments.at(index))};
      };
      return {.type = type,
              .place = {.kind = Place::Kind::kPieces,
                        .space = space,
                        .pieces = {part(place.index, kWord), part(place.index + 1, size - kWord)}}};
    }
    case kVectorRegister:
      return unavailable(type, "it is passed in a vector register, which BPF cannot read");
    case kNotPassed:
      break;
  }
  return unavailable(type, "it is empty, and so is not passed");
}

}  // namespace sonde::providers
