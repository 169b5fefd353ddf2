#include "providers/calling_convention.h"

#include <algorithm>
#include <bit>

#include "providers/registers.h"

namespace sonde::providers {
namespace {

using types::Kind;
using types::Type;

constexpr uint32_t kVectorRegisters = 8;
constexpr uint32_t kLargestInRegisters = 16;

// A floating-point type is unknown to the language, and may have no size.
uint32_t size_of(Type type) { return type->is(Kind::kUnknown) && type->size == 0 ? 8 : type->size; }

// A bit for each 8 bytes of a small value that hold anything but floating-point numbers.
uint32_t integer_words(Type type, uint32_t offset) {
  if (type->is(Kind::kUnknown) || type->size == 0 || offset >= kLargestInRegisters) return 0;
  uint32_t words = 0;
  if (type->is(Kind::kStruct)) {
    for (const types::Field& field : type->fields())
      words |= integer_words(field.type, offset + field.offset);
  } else if (type->is(Kind::kArray)) {
    for (uint32_t i = 0; i < std::min(type->count, kLargestInRegisters); ++i) {
      words |= integer_words(type->element, offset + (i * type->element->size));
    }
  } else {
    words = (type->size > 8 ? 3 : 1) << (offset / 8);
  }
  return words;
}

// Hands out registers and stack slots in the order of the parameters.
class Allocator {
 public:
  Allocator(Type result, bool is_32_bit) : is_32_bit_(is_32_bit) {
    // A large result goes where a hidden first argument points.
    if (result == nullptr || !result->is(Kind::kStruct)) return;
    if (is_32_bit) stack_ = 4;
    if (result->size > kLargestInRegisters) integers_ = 1;
  }

  void place(Argument& argument) {
    const Type type = argument.type;
    const uint32_t size = size_of(type);
    const uint32_t integers = std::popcount(integer_words(type, 0));
    const uint32_t vectors = ((size + 7) / 8) - integers;
    const bool is_long_double = type->is(Kind::kUnknown) && size > 8;
    const bool in_registers = !is_32_bit_ && size <= kLargestInRegisters && !is_long_double &&
                              integers_ + integers <= reg::kCallArguments.size() &&
                              vectors_ + vectors <= kVectorRegisters;
    if (!in_registers) {
      argument.place = take_stack(size, size == kLargestInRegisters && !type->is(Kind::kStruct));
    } else if (integers == 1 && vectors == 0) {
      argument.place = {.offset = reg::kCallArguments.at(integers_), .size = size};
    } else {
      argument.place.kind = Place::Kind::kUnavailable;
      argument.why_unavailable =
          vectors > 0
              ? "it is passed in a vector register, which BPF cannot read"
              : fmt::format("it is spread over registers: read arg{} and arg{}", integers_, integers_ + 1);
    }
    if (in_registers) {
      integers_ += integers;
      vectors_ += vectors;
    }
    argument.place.is_signed = type->is_signed;
    if (type->is(Kind::kUnknown)) {
      argument.place.kind = Place::Kind::kUnavailable;
      argument.why_unavailable = "the language has no floating-point numbers";
    }
  }

 private:
  Place take_stack(uint32_t size, bool is_aligned) {
    const uint32_t slot = is_32_bit_ ? 4 : 8;
    if (is_aligned) stack_ = (stack_ + 15) / 16 * 16;
    const Place place = stack_place(stack_, size, is_32_bit_);
    stack_ += (size + slot - 1) / slot * slot;
    return place;
  }

  bool is_32_bit_;
  uint32_t integers_ = 0;
  uint32_t vectors_ = 0;
  uint32_t stack_ = 0;
};

}  // namespace

Place stack_place(uint32_t offset, uint32_t size, bool is_32_bit) {
  const uint32_t return_address = is_32_bit ? 4 : 8;
  return {.kind = Place::Kind::kMemory,
          .offset = reg::kSp,
          .size = size,
          .displacement = return_address + offset,
          .space = types::Space::kUser};
}

std::vector<Argument> place_parameters(const types::Function& function, bool is_32_bit, types::Table& table) {
  Allocator allocator(function.result, is_32_bit);
  std::vector<Argument> arguments;
  for (const auto& [name, type] : function.parameters) {
    Argument argument{.name = name.empty() ? fmt::format("arg{}", arguments.size()) : name, .type = type};
    const bool is_pointer = type->is(Kind::kPointer);
    if (is_pointer && is_32_bit) argument.type = table.integer(4, false);
    allocator.place(argument);
    if (is_pointer) argument.type = table.pointer(type->element, types::Space::kUser);
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

}  // namespace sonde::providers
