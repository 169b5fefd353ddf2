#include "providers/user/calling_convention.h"

#include <dwarf.h>

#include <algorithm>
#include <bit>

#include "providers/registers.h"
#include "providers/user/dwarf_entries.h"

namespace sonde::providers {
namespace {

constexpr uint32_t kVectorRegisters = 8;
constexpr uint32_t kLargestInRegisters = 16;

// How a value travels.
struct Passing {
  uint32_t size = 0;
  uint32_t integer_words = 0;  // a bit for each 8 bytes that hold anything but floating-point numbers
  bool is_empty = true;
  bool in_memory = false;
  bool is_aligned = false;    // to 16 bytes
  bool by_reference = false;  // a C++ object that cannot be copied bit by bit
};

bool is_class(Dwarf_Die type) {
  const int tag = dwarf_tag(&type);
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

uint32_t byte_size(Dwarf_Die type) {
  Dwarf_Word size = 0;
  return dwarf_aggregate_size(&type, &size) == 0 ? size : sizeof(uint64_t);
}

// A destructor, or a copy or move constructor, that the class provides itself. Clang says so outright.
bool forbids_copying_bits(Dwarf_Die method, Dwarf_Die type) {
  if (number_attribute(method, DW_AT_virtuality).value_or(0) != 0) return true;
  if (has_attribute(method, DW_AT_artificial) || has_attribute(method, DW_AT_deleted) ||
      number_attribute(method, DW_AT_defaulted) == DW_DEFAULTED_in_class) {
    return false;
  }
  const std::string_view name = text_attribute(method, DW_AT_name);
  const std::string_view class_name = text_attribute(type, DW_AT_name);
  if (name != class_name.substr(0, class_name.find('<'))) return name.starts_with('~');
  const std::vector<Dwarf_Die> parameters = children_of(method);
  std::optional<Dwarf_Die> reference = parameters.size() == 2 ? bare_type(parameters[1]) : std::nullopt;
  const std::optional<Dwarf_Die> source = reference ? bare_type(*reference) : std::nullopt;
  return reference && source && source->addr == type.addr && dwarf_tag(&*reference) != DW_TAG_pointer_type;
}

// As in a packed struct.
bool is_misaligned(Dwarf_Die type, uint64_t offset) {
  const uint32_t size = byte_size(type);
  const bool is_scalar = dwarf_tag(&type) == DW_TAG_pointer_type || dwarf_tag(&type) == DW_TAG_base_type;
  return is_scalar && size != 0 && size <= sizeof(uint64_t) && offset % size != 0;
}

void classify(Dwarf_Die type, uint32_t offset, int depth, Passing& passing);

void classify_members(Dwarf_Die type, uint32_t offset, int depth, Passing& passing) {
  const std::optional<uint64_t> stated = number_attribute(type, DW_AT_calling_convention);
  // A compiler leaves out the members of a class with virtual functions, or with an explicit instantiation.
  passing.by_reference |= stated == DW_CC_pass_by_reference || has_attribute(type, DW_AT_declaration);
  for (Dwarf_Die member : children_of(type)) {
    const int tag = dwarf_tag(&member);
    if (tag == DW_TAG_subprogram && !stated) passing.by_reference |= forbids_copying_bits(member, type);
    const bool is_stored =
        (tag == DW_TAG_member || tag == DW_TAG_inheritance) && !has_attribute(member, DW_AT_declaration);
    if (const std::optional<Dwarf_Die> inner = is_stored ? bare_type(member) : std::nullopt) {
      const uint64_t position =
          number_attribute(member, DW_AT_data_member_location)
              .value_or(number_attribute(member, DW_AT_data_bit_offset).value_or(0) / 8);
      passing.in_memory |= !has_attribute(member, DW_AT_bit_size) && is_misaligned(*inner, offset + position);
      classify(*inner, offset + position, depth + 1, passing);
    }
  }
}

void classify_scalar(Dwarf_Die type, uint32_t offset, Passing& passing) {
  const uint32_t size = byte_size(type);
  const uint64_t encoding = number_attribute(type, DW_AT_encoding).value_or(0);
  const bool is_float = encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
  passing.is_empty = false;
  passing.is_aligned |=
      dwarf_tag(&type) == DW_TAG_base_type && size >= (encoding == DW_ATE_complex_float ? 32 : 16);
  passing.in_memory |= text_attribute(type, DW_AT_name) == "long double";
  if (!is_float && offset < kLargestInRegisters)
    passing.integer_words |= (size > 8 ? 3U : 1U) << (offset / 8);
}

void classify(Dwarf_Die type, uint32_t offset, int depth, Passing& passing) {
  if (depth > kMaxTypeDepth) return;
  if (is_class(type)) {
    classify_members(type, offset, depth, passing);
  } else if (dwarf_tag(&type) != DW_TAG_array_type) {
    classify_scalar(type, offset, passing);
  } else if (const std::optional<Dwarf_Die> element = bare_type(type)) {
    const uint32_t end = std::min(byte_size(type), kLargestInRegisters);
    for (uint32_t at = 0; at < end; at += std::max(byte_size(*element), 1U))
      classify(*element, offset + at, depth + 1, passing);
  }
}

Passing passing_of(Dwarf_Die owner) {
  Passing passing;
  if (const std::optional<Dwarf_Die> type = bare_type(owner)) {
    passing.size = byte_size(*type);
    classify(*type, 0, 0, passing);
    passing.in_memory |= passing.size > kLargestInRegisters;
  }
  return passing;
}

Argument unavailable(types::Type type, std::string why) {
  return {.type = type, .place = {.kind = Place::Kind::kUnavailable}, .why_unavailable = std::move(why)};
}

}  // namespace

CallingConvention::CallingConvention(Dwarf_Die function, bool is_32_bit) : is_32_bit_(is_32_bit) {
  // A result that fits no register goes where a hidden first argument points.
  const std::optional<Dwarf_Die> result = bare_type(function);
  if (!result || !is_class(*result)) return;
  const Passing passing = passing_of(function);
  if (is_32_bit) stack_ = sizeof(uint32_t);
  if (passing.by_reference || passing.in_memory) integers_ = 1;
}

Argument CallingConvention::next(Dwarf_Die parameter, types::Type type) {
  const Passing passing = passing_of(parameter);
  if (passing.by_reference) {
    if (is_32_bit_ || integers_ == reg::kCallArguments.size()) {
      take_stack(1, false);
      return unavailable(type, "it is passed by a pointer on the stack");
    }
    return {.type = type,
            .place = {.kind = Place::Kind::kMemory,
                      .offset = reg::kCallArguments.at(integers_++),
                      .size = type->size,
                      .space = types::Space::kUser}};
  }
  if (passing.is_empty) return unavailable(type, "it is empty, and so is not passed");
  const uint32_t integers = std::popcount(passing.integer_words);
  const uint32_t vectors = passing.is_aligned && integers == 0 ? 1 : ((passing.size + 7) / 8) - integers;
  Argument argument{.type = type};
  if (is_32_bit_ || passing.in_memory || integers_ + integers > reg::kCallArguments.size() ||
      vectors_ + vectors > kVectorRegisters) {
    argument.place = take_stack(passing.size, passing.is_aligned && !is_32_bit_);
  } else {
    if (vectors > 0) {
      argument = unavailable(type, "it is passed in a vector register, which BPF cannot read");
    } else if (integers > 1) {
      argument = unavailable(type, fmt::format("it is spread over two registers: read arg{} and arg{}",
                                               integers_, integers_ + 1));
    } else {
      argument.place = {.offset = reg::kCallArguments.at(integers_), .size = passing.size};
    }
    integers_ += integers;
    vectors_ += vectors;
  }
  argument.place.is_signed = type->is_signed;
  return type->is(types::Kind::kUnknown) ? unavailable(type, "the language has no floating-point numbers")
                                         : argument;
}

Place CallingConvention::take_stack(uint32_t size, bool is_aligned) {
  const uint32_t slot = is_32_bit_ ? 4 : 8;
  if (is_aligned) stack_ = (stack_ + 15) / 16 * 16;
  const Place place = stack_place(stack_, size, is_32_bit_);
  stack_ += (size + slot - 1) / slot * slot;
  return place;
}

Place stack_place(uint32_t offset, uint32_t size, bool is_32_bit) {
  const uint32_t return_address = is_32_bit ? 4 : 8;
  return {.kind = Place::Kind::kMemory,
          .offset = reg::kSp,
          .size = size,
          .displacement = return_address + offset,
          .space = types::Space::kUser};
}

}  // namespace sonde::providers
