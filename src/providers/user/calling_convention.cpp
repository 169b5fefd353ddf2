#include "providers/user/calling_convention.h"

#include <dwarf.h>

#include <algorithm>

#include "arch/arch.h"
#include "base/bytes.h"
#include "host/binary/dwarf_entries.h"
#include "providers/registers.h"

namespace sonde::providers {
namespace {

using arch::Passing;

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
  if (host::number_attribute(method, DW_AT_virtuality).value_or(0) != 0) return true;
  if (host::has_attribute(method, DW_AT_artificial) || host::has_attribute(method, DW_AT_deleted) ||
      host::number_attribute(method, DW_AT_defaulted) == DW_DEFAULTED_in_class) {
    return false;
  }
  const std::string_view name = host::text_attribute(method, DW_AT_name);
  const std::string_view class_name = host::text_attribute(type, DW_AT_name);
  if (name != class_name.substr(0, class_name.find('<'))) return name.starts_with('~');
  const std::vector<Dwarf_Die> parameters = host::children_of(method);
  std::optional<Dwarf_Die> reference = parameters.size() == 2 ? host::bare_type(parameters[1]) : std::nullopt;
  const std::optional<Dwarf_Die> source = reference ? host::bare_type(*reference) : std::nullopt;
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
  const std::optional<uint64_t> stated = host::number_attribute(type, DW_AT_calling_convention);
  // A compiler leaves out the members of a class with virtual functions, or with an explicit instantiation.
  passing.by_reference |= stated == DW_CC_pass_by_reference || host::has_attribute(type, DW_AT_declaration);
  for (Dwarf_Die member : host::children_of(type)) {
    const int tag = dwarf_tag(&member);
    if (tag == DW_TAG_subprogram && !stated) passing.by_reference |= forbids_copying_bits(member, type);
    const bool is_stored = (tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
                           !host::has_attribute(member, DW_AT_declaration);
    if (const std::optional<Dwarf_Die> inner = is_stored ? host::bare_type(member) : std::nullopt) {
      const uint64_t position =
          host::number_attribute(member, DW_AT_data_member_location)
              .value_or(host::number_attribute(member, DW_AT_data_bit_offset).value_or(0) / 8);
      passing.is_packed |=
          !host::has_attribute(member, DW_AT_bit_size) && is_misaligned(*inner, offset + position);
      classify(*inner, offset + position, depth + 1, passing);
    }
  }
}

void classify_scalar(Dwarf_Die type, uint32_t offset, Passing& passing) {
  Passing::Scalar scalar{.offset = offset,
                         .size = byte_size(type),
                         .is_base_type = dwarf_tag(&type) == DW_TAG_base_type,
                         .is_long_double = host::text_attribute(type, DW_AT_name) == "long double"};
  const std::optional<uint64_t> encoding = host::number_attribute(type, DW_AT_encoding);
  if (encoding == DW_ATE_float) scalar.kind = Passing::Scalar::Kind::kFloat;
  if (encoding == DW_ATE_complex_float) scalar.kind = Passing::Scalar::Kind::kComplex;
  passing.add(scalar);
}

void classify(Dwarf_Die type, uint32_t offset, int depth, Passing& passing) {
  if (depth > host::kMaxTypeDepth) return;
  if (is_class(type)) {
    classify_members(type, offset, depth, passing);
  } else if (dwarf_tag(&type) != DW_TAG_array_type) {
    classify_scalar(type, offset, passing);
  } else if (const std::optional<Dwarf_Die> element = host::bare_type(type)) {
    const uint32_t end = std::min(byte_size(type), arch::kLargestInRegisters);
    for (uint32_t at = 0; at < end; at += std::max(byte_size(*element), 1U))
      classify(*element, offset + at, depth + 1, passing);
  }
}

Passing passing_of(Dwarf_Die owner) {
  Passing passing;
  if (const std::optional<Dwarf_Die> type = host::bare_type(owner)) {
    passing.size = byte_size(*type);
    classify(*type, 0, 0, passing);
  }
  return passing;
}

}  // namespace

CallingConvention::CallingConvention(Dwarf_Die function, bool is_32_bit, types::Space space)
    : convention_(is_32_bit), space_(space) {
  const std::optional<Dwarf_Die> result = host::bare_type(function);
  if (result && is_class(*result)) convention_.return_struct(passing_of(function));
}

Argument CallingConvention::next(Dwarf_Die parameter, types::Type type) {
  const Passing passing = passing_of(parameter);
  return argument_at(convention_.next(passing), passing.size, type, space_);
}

Pieces result_pieces(Dwarf_Die function, types::Type type) {
  const Passing passing = passing_of(function);
  if (arch::is_returned_in_memory(passing) && type->is(types::Kind::kStruct)) {
    if (!arch::kReturnsAddressOfResult) return {{.size = type->size}};
    return {{Piece::Kind::kMemory, type->size, Formula::in_register(arch::kResult)}};
  }
  Pieces pieces;
  bool is_first = true;
  for (uint32_t at = 0; at < std::min(type->size, arch::kLargestInRegisters); at += kWord) {
    Piece& piece = pieces.emplace_back(Piece{.size = std::min(type->size - at, kWord)});
    if ((passing.integer_words >> (at / kWord) & 1) == 0) continue;
    piece.kind = Piece::Kind::kValue;
    piece.formula =
        Formula::in_register(std::exchange(is_first, false) ? arch::kResult : arch::kSecondResult);
  }
  return pieces;
}

void place_words_of_32_bits(std::vector<Argument>& arguments) {
  constexpr uint32_t kWord = sizeof(uint32_t);
  Passing word{.size = kWord};
  word.add({.size = kWord});
  arch::CallingConvention convention(true);
  for (Argument& argument : arguments)
    argument.place = argument_at(convention.next(word), kWord, argument.type, types::Space::kUser).place;
}

}  // namespace sonde::providers
