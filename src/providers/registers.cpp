#include "providers/registers.h"
#include "arch/arch.h"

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
    case kTwoRegisters:
      return unavailable(type, fmt::format("it is spread over two registers: read arg{} and arg{}",
                                           place.index, place.index + 1));
    case kVectorRegister:
      return unavailable(type, "it is passed in a vector register, which BPF cannot read");
    case kNotPassed:
      break;
  }
  return unavailable(type, "it is empty, and so is not passed");
}

}  // namespace sonde::providers
