// The Procedure Call Standard for the Arm 64-bit Architecture, section 6.8.
#include "arch/calling_convention.h"

#include <algorithm>

#include "arch/arch.h"
#include "base/bytes.h"

namespace sonde::arch {

constexpr uint32_t kLargestInRegisters = 16;
constexpr bool kReturnsAddressOfResult = false;

namespace {

constexpr uint32_t kVectorRegisters = 8;

// Up to four floating-point numbers of one size, and nothing else, go in a vector register each.
uint32_t vectors_of(const Passing& passing) {
  const uint32_t count =
      passing.integer_words == 0 && passing.float_size != 0 ? passing.size / passing.float_size : 0;
  return count <= 4 && !passing.by_reference ? count : 0;
}

}  // namespace

void Passing::add(const Scalar& scalar) {
  is_empty = false;
  is_aligned |= scalar.is_base_type && scalar.size >= (scalar.kind == Scalar::Kind::kComplex ? 32 : 16);
  const uint32_t part = scalar.kind == Scalar::Kind::kComplex ? scalar.size / 2 : scalar.size;
  if (scalar.kind == Scalar::Kind::kInteger || (float_size != 0 && float_size != part)) integer_words = 3;
  if (scalar.kind != Scalar::Kind::kInteger) float_size = part;
}

bool is_returned_in_memory(const Passing& result) {
  return result.by_reference || (result.size > kLargestInRegisters && vectors_of(result) == 0);
}

// The address for a large result is in x8, which takes no argument.
void CallingConvention::return_struct(const Passing& /*result*/) {}

ArgumentPlace CallingConvention::next(const Passing& parameter) {
  using enum ArgumentPlace::Kind;
  constexpr auto kRegisters = static_cast<uint32_t>(kCallArguments.size());
  if (is_returned_in_memory(parameter)) {
    if (integers_ == kRegisters) return {kPointerOnStack, take_stack(kWord, false)};
    return {kPointerInRegister, integers_++};
  }
  if (parameter.size == 0) return {kNotPassed};
  if (const uint32_t vectors = vectors_of(parameter); vectors != 0) {
    vectors_ += vectors;
    if (vectors_ <= kVectorRegisters) return {kVectorRegister};
    return {kStack, take_stack(parameter.size, parameter.is_aligned)};
  }
  const uint32_t words = (parameter.size + kWord - 1) / kWord;
  const uint32_t first = integers_ + (parameter.is_aligned ? integers_ % 2 : 0);
  // Once one has gone on the stack, so do all the later ones.
  integers_ = std::min(first + words, kRegisters);
  if (first + words > kRegisters) return {kStack, take_stack(parameter.size, parameter.is_aligned)};
  if (parameter.is_empty) return {kNotPassed};
  return {words > 1 ? kTwoRegisters : kRegister, first};
}

uint32_t CallingConvention::take_stack(uint32_t size, bool is_aligned) {
  const uint32_t slot = is_32_bit_ ? 4 : kWord;
  if (is_aligned) stack_ = (stack_ + 15) / 16 * 16;
  const uint32_t offset = stack_;
  stack_ += (size + slot - 1) / slot * slot;
  return offset;
}

}  // namespace sonde::arch
