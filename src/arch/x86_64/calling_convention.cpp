// The System V ABI, for x86-64 and for i386.
#include "arch/calling_convention.h"

#include <bit>

#include "arch/arch.h"

namespace sonde::arch {

constexpr uint32_t kLargestInRegisters = 16;
constexpr bool kReturnsAddressOfResult = true;

namespace {

constexpr uint32_t kVectorRegisters = 8;

bool is_in_memory(const Passing& passing) {
  return passing.needs_memory || passing.is_packed || passing.size > kLargestInRegisters;
}

}  // namespace

void Passing::add(const Scalar& scalar) {
  is_empty = false;
  is_aligned |= scalar.is_base_type && scalar.size >= (scalar.kind == Scalar::Kind::kComplex ? 32 : 16);
  needs_memory |= scalar.is_long_double;
  if (scalar.kind == Scalar::Kind::kInteger && scalar.offset < kLargestInRegisters)
    integer_words |= (scalar.size > 8 ? 3U : 1U) << (scalar.offset / 8);
}

bool is_returned_in_memory(const Passing& result) { return result.by_reference || is_in_memory(result); }

// A result that fits no register goes where a hidden first argument points.
void CallingConvention::return_struct(const Passing& result) {
  if (is_32_bit_) stack_ = sizeof(uint32_t);
  if (is_returned_in_memory(result)) integers_ = 1;
}

ArgumentPlace CallingConvention::next(const Passing& parameter) {
  using enum ArgumentPlace::Kind;
  if (parameter.by_reference) {
    if (is_32_bit_ || integers_ == kCallArguments.size()) return {kPointerOnStack, take_stack(1, false)};
    return {kPointerInRegister, integers_++};
  }
  if (parameter.is_empty) return {kNotPassed};
  const uint32_t integers = std::popcount(parameter.integer_words);
  const uint32_t vectors = parameter.is_aligned && integers == 0 ? 1 : ((parameter.size + 7) / 8) - integers;
  if (is_32_bit_ || is_in_memory(parameter) || integers_ + integers > kCallArguments.size() ||
      vectors_ + vectors > kVectorRegisters) {
    return {kStack, take_stack(parameter.size, parameter.is_aligned && !is_32_bit_)};
  }
  const uint32_t first = integers_;
  integers_ += integers;
  vectors_ += vectors;
  if (vectors > 0) return {kVectorRegister};
  return {integers > 1 ? kTwoRegisters : kRegister, first};
}

uint32_t CallingConvention::take_stack(uint32_t size, bool is_aligned) {
  const uint32_t slot = is_32_bit_ ? 4 : 8;
  if (is_aligned) stack_ = (stack_ + 15) / 16 * 16;
  const uint32_t offset = slot + stack_;  // the return address comes first
  stack_ += (size + slot - 1) / slot * slot;
  return offset;
}

}  // namespace sonde::arch
