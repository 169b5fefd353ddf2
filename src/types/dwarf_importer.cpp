#include "types/dwarf_importer.h"

#include <dwarf.h>

#include <algorithm>

#include "host/binary/dwarf_entries.h"
#include "types/c_names.h"
#include "types/library_types.h"

namespace sonde::types {
namespace {

constexpr int kDeepestScope = 32;

// Type units too. With split debug information, the entries are in a .dwo file.
std::vector<Dwarf_Die> all_units(Dwarf* dwarf) {
  std::vector<Dwarf_Die> units;
  // dwz moves what several binaries share into a file of its own.
  for (Dwarf* file : {dwarf, dwarf_getalt(dwarf)}) {
    Dwarf_Die die;
    Dwarf_Die split;
    uint8_t kind = 0;
    for (Dwarf_CU* unit = nullptr;
         file != nullptr && dwarf_get_units(file, unit, &unit, nullptr, &kind, &die, &split) == 0;)
      units.push_back(kind == DW_UT_skeleton && split.addr != nullptr ? split : die);
  }
  return units;
}

std::string_view plain_name(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

// The name is empty if the entry is not a type that a script can name.
std::string type_name(Dwarf_Die die, std::string_view alias = {}, const std::string& scope = {}) {
  if (plain_name(die).empty()) return std::string(alias);
  const std::string keyword = host::keyword_of(die);
  if (keyword.empty() && dwarf_tag(&die) != DW_TAG_typedef) return "";
  return keyword + scope + std::string(plain_name(die));
}

uint32_t size_of(Dwarf_Die die) {
  return static_cast<uint32_t>(host::number_attribute(die, DW_AT_byte_size).value_or(0));
}

bool is_declaration(Dwarf_Die die) { return dwarf_hasattr(&die, DW_AT_declaration) != 0; }

bool is_signed_encoding(Dwarf_Die die) {
  const uint64_t encoding = host::number_attribute(die, DW_AT_encoding).value_or(0);
  return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

// Nothing for a virtual base class, whose place is only known at run time.
std::optional<uint64_t> bit_position(Dwarf_Die member, Type type) {
  if (const auto position = host::number_attribute(member, DW_AT_data_bit_offset)) return position;
  const std::optional<uint64_t> bytes = host::member_offset(member);
  if (!bytes) return std::nullopt;
  const uint64_t start = *bytes * 8;
  // Before DWARF 4 a bitfield's place counts from the most significant bit of its storage.
  const std::optional<uint64_t> from_top = host::number_attribute(member, DW_AT_bit_offset);
  if (!from_top) return start;
  return start + (host::number_attribute(member, DW_AT_byte_size).value_or(type->size) * 8) - *from_top -
         host::number_attribute(member, DW_AT_bit_size).value_or(0);
}

// The expression of a virtual base is: dup, deref, the slot, minus, deref, plus.
std::optional<uint32_t> slot_of_virtual_base(Dwarf_Die base) {
  constexpr size_t kLength = 6;
  Dwarf_Attribute attribute;
  Dwarf_Op* steps = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&base, DW_AT_data_member_location, &attribute), &steps, &count) != 0 ||
      count != kLength || steps[0].atom != DW_OP_dup || steps[3].atom != DW_OP_minus)
    return std::nullopt;
  const bool is_literal = steps[2].atom >= DW_OP_lit0 && steps[2].atom <= DW_OP_lit31;
  return is_literal ? steps[2].atom - DW_OP_lit0 : steps[2].number;
}

// Two types of one name and size may still differ, as the variants of Rust's Option<u32> and Option<i32> do.
std::string outline_of(Dwarf_Die type) {
  std::string text;
  for (Dwarf_Die child : host::children_of(type)) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_member && is_declaration(child)) continue;
    if (tag != DW_TAG_member && tag != DW_TAG_enumerator && tag != DW_TAG_inheritance) continue;
    text.append(plain_name(child)).push_back(':');
    std::optional<Dwarf_Die> part = host::referred_entry(child, DW_AT_type);
    for (int depth = 0; part && plain_name(*part).empty() && depth < host::kMaxTypeDepth; ++depth)
      part = host::referred_entry(*part, DW_AT_type);
    text.append(part ? plain_name(*part) : "").push_back(';');
  }
  return text;
}

std::optional<Dwarf_Die> variant_part_of(Dwarf_Die structure) {
  if (host::language_of(structure) != DW_LANG_Rust) return std::nullopt;
  for (Dwarf_Die child : host::children_of(structure)) {
    if (dwarf_tag(&child) == DW_TAG_variant_part && host::has_attribute(child, DW_AT_discr)) return child;
  }
  return std::nullopt;
}

// Each with its one member.
std::vector<std::pair<Dwarf_Die, Dwarf_Die>> variants_in(Dwarf_Die part) {
  std::vector<std::pair<Dwarf_Die, Dwarf_Die>> variants;
  for (Dwarf_Die child : host::children_of(part)) {
    Dwarf_Die member;
    if (dwarf_tag(&child) == DW_TAG_variant && dwarf_child(&child, &member) == 0)
      variants.emplace_back(child, member);
  }
  return variants;
}

}  // namespace

std::optional<Dwarf_Die> DwarfImporter::search(const Dies& index, std::string_view name) {
  do {
    if (const auto found = index.find(name); found != index.end()) return found->second;
    // Within a unit, the name at the top comes before one in a namespace.
    if (const auto nested = nested_types_.find(name); &index == &types_ && nested != nested_types_.end())
      return nested->second;
  } while (index_next_unit());
  return std::nullopt;
}

Type DwarfImporter::find_type(std::string_view name) {
  const std::optional<Dwarf_Die> found = search(types_, name);
  return found ? import(*found) : nullptr;
}

std::optional<Enumerator> DwarfImporter::find_enumerator(std::string_view name) {
  const std::optional<Dwarf_Die> found = search(enumerators_, name);
  return found ? enumerator_of(import(*found), name) : std::nullopt;
}

void DwarfImporter::list_types(std::vector<std::string>& names) {
  while (index_next_unit()) {
  }
  for (const Dies* index : {&types_, &nested_types_}) {
    for (const auto& entry : *index) names.push_back(entry.first);
  }
}

void DwarfImporter::list_constants(std::vector<std::string>& names) {
  while (index_next_unit()) {
  }
  for (const auto& entry : enumerators_) names.push_back(entry.first);
}

bool DwarfImporter::index_next_unit() {
  if (!unindexed_) std::ranges::reverse(unindexed_.emplace(all_units(dwarf_)));
  if (unindexed_->empty()) return false;
  index_children(unindexed_->back(), "", 0);
  unindexed_->pop_back();
  return true;
}

void DwarfImporter::index_children(Dwarf_Die parent, const std::string& scope, int depth) {
  for (Dwarf_Die die : host::children_of(parent)) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_enumerator) enumerators_.try_emplace(std::string(plain_name(die)), parent);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_member || is_declaration(die)) continue;
    if (std::string name = type_name(die); !name.empty()) {
      types_.try_emplace(type_name(die, {}, scope), die);
      if (!scope.empty()) nested_types_.try_emplace(std::move(name), die);
    }
    if (depth >= kDeepestScope || dwarf_haschildren(&die) == 0) continue;
    // Source code leaves out a namespace that is inline or has no name.
    const bool is_silent = plain_name(die).empty() || host::has_attribute(die, DW_AT_export_symbols);
    index_children(die, is_silent ? scope : scope + std::string(plain_name(die)) + "::", depth + 1);
  }
}

Function DwarfImporter::prototype_of(Dwarf_Die function) {
  // An instance of an inline function may list its parameters in any order, or not at all.
  const Dwarf_Die declaration = host::origin_of(function);
  std::optional<Dwarf_Die> result = host::bare_type(declaration);
  // An assembler leaves it unspecified.
  const bool is_unknown = result && dwarf_tag(&*result) == DW_TAG_unspecified_type;
  Function prototype{.result = is_unknown ? table_.unknown() : type_of(declaration)};
  for (Dwarf_Die child : host::children_of(declaration)) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter)
      prototype.parameters.push_back({.name = std::string(plain_name(child)), .type = type_of(child)});
  }
  return prototype;
}

Type DwarfImporter::type_of(Dwarf_Die owner, std::string_view alias) {
  const std::optional<Dwarf_Die> type = host::referred_entry(owner, DW_AT_type);
  return type ? import(*type, alias) : table_.void_type();
}

Type DwarfImporter::import(Dwarf_Die die, std::string_view alias) {
  die = host::referred_entry(die, DW_AT_signature).value_or(die);
  // Valid types form cycles only through members, which are read later. The entry is void until it is
  // filled in, so that a cycle in a damaged file ends too.
  const auto [known, is_new] = imported_.try_emplace(die.addr, table_.void_type());
  if (!is_new) return known->second;
  const Type converted = convert(die, alias);
  return imported_[die.addr] = converted;
}

Type DwarfImporter::convert(Dwarf_Die die, std::string_view alias) {
  switch (dwarf_tag(&die)) {
    case DW_TAG_base_type:
      return number(die);
    case DW_TAG_pointer_type: {
      const int language = host::language_of(die);
      const bool is_reference =
          language == DW_LANG_Go || (language == DW_LANG_Rust && !plain_name(die).starts_with('*'));
      return table_.pointer(type_of(die), Space::kUnknown, is_reference);
    }
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return table_.pointer(type_of(die), Space::kUnknown, true);
    case DW_TAG_ptr_to_member_type:
    case DW_TAG_unspecified_type:
      return table_.pointer(table_.void_type());
    case DW_TAG_subroutine_type:  // in Go, a value of a function type is a pointer
      return size_of(die) == sizeof(uint64_t) ? table_.pointer(table_.void_type()) : table_.void_type();
    case DW_TAG_array_type:
      return array(die);
    case DW_TAG_enumeration_type:
      return enumeration(die, alias);
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return structure(die, alias);
    case DW_TAG_typedef:
      return type_of(die, plain_name(die));
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
      return type_of(die, alias);
    default:
      return table_.void_type();
  }
}

Type DwarfImporter::number(Dwarf_Die die) {
  if (host::number_attribute(die, DW_AT_encoding) == DW_ATE_boolean && size_of(die) == 1)
    return table_.boolean();
  const bool is_float = host::number_attribute(die, DW_AT_encoding) == DW_ATE_float;
  if (is_float && (size_of(die) == sizeof(float) || size_of(die) == sizeof(double)))
    return table_.floating(size_of(die));
  const uint32_t half = size_of(die) / 2;
  if (host::number_attribute(die, DW_AT_encoding) == DW_ATE_complex_float &&
      (half == sizeof(float) || half == sizeof(double))) {
    TypeInfo pair{.kind = Kind::kStruct,
                  .size = 2 * half,
                  .origin = Origin::kDebugInfo,
                  .name = std::string(plain_name(die))};
    pair.loaded_fields = {{.name = "real", .type = table_.floating(half)},
                          {.name = "imag", .type = table_.floating(half), .offset = half}};
    return define_once(die, std::move(pair));
  }
  return c_number(table_, size_of(die), is_signed_encoding(die));
}

Type DwarfImporter::array(Dwarf_Die die) {
  const std::optional<Dwarf_Die> element = host::bare_type(die);
  bool is_text = element && size_of(*element) == 1 &&
                 (plain_name(*element) == "char" || plain_name(*element) == "signed char");
  Type type = defined(type_of(die));
  std::vector<Dwarf_Die> dimensions = host::children_of(die);
  std::ranges::reverse(dimensions);
  for (const Dwarf_Die& dimension : dimensions) {
    const std::optional<uint64_t> last = host::number_attribute(dimension, DW_AT_upper_bound);
    const uint64_t count = last ? *last + 1 : host::number_attribute(dimension, DW_AT_count).value_or(0);
    type = table_.array(type, static_cast<uint32_t>(count), std::exchange(is_text, false));
  }
  return type;
}

Type DwarfImporter::enumeration(Dwarf_Die die, std::string_view alias) {
  TypeInfo info{.kind = Kind::kEnum,
                .size = size_of(die) == 0 ? 4 : size_of(die),
                .is_signed = is_signed_encoding(host::bare_type(die).value_or(die)),
                .origin = Origin::kDebugInfo,
                .name = type_name(die, alias)};
  if (info.size > sizeof(uint64_t)) return c_number(table_, info.size, false);
  for (const Dwarf_Die& child : host::children_of(die)) {
    const std::optional<uint64_t> value = host::number_attribute(child, DW_AT_const_value);
    if (value)
      info.enumerators.push_back(
          {.name = std::string(plain_name(child)), .value = static_cast<int64_t>(*value)});
  }
  // DWARF 2 does not say whether an enum is signed.
  info.is_signed |= info.size < sizeof(int64_t) &&
                    std::ranges::any_of(info.enumerators, [](const auto& each) { return each.value < 0; });
  return define_once(die, std::move(info));
}

Type DwarfImporter::define_once(Dwarf_Die die, TypeInfo info) {
  if (info.name.empty()) return table_.define(std::move(info));
  Type& known = named_[{info.name, info.size, outline_of(die)}];
  if (known == nullptr) known = table_.define(std::move(info));
  return known;
}

Type DwarfImporter::structure(Dwarf_Die die, std::string_view alias) {
  TypeInfo info{.kind = Kind::kStruct,
                .size = size_of(die),
                .origin = Origin::kDebugInfo,
                .name = type_name(die, alias),
                .is_complete = !is_declaration(die)};
  info.adapter = adapter_for(die, [this](Dwarf_Die owner) { return type_of(owner); });
  if (info.is_complete) {
    info.load_fields = [this, die] { return members(die); };
  } else if (!plain_name(die).empty()) {
    info.size = info.adapter.size;
    info.find_definition = [this, name = info.name] { return find_type(name); };
  }
  if (const std::optional<Dwarf_Die> part = variant_part_of(die)) {
    info.is_variant = true;
    for (const auto& [variant, member] : variants_in(*part)) {
      if (const std::optional<uint64_t> value = host::number_attribute(variant, DW_AT_discr_value))
        info.enumerators.push_back(
            {.name = std::string(plain_name(member)), .value = static_cast<int64_t>(*value)});
    }
    // Its outline would be empty, and so would not tell it from a namesake.
    return table_.define(std::move(info));
  }
  return define_once(die, std::move(info));
}

// A library's string can be read without its definition, which may be in no unit at all.
Type DwarfImporter::member_type(Dwarf_Die member) {
  const Type type = type_of(member);
  return type->adapter.is_text() ? type : defined(type);
}

std::vector<Field> DwarfImporter::members(Dwarf_Die die) {
  std::vector<Field> own;
  if (const std::optional<Dwarf_Die> part = variant_part_of(die)) {
    const auto add = [&](Dwarf_Die member) {
      own.push_back({.name = own.empty() ? "" : std::string(plain_name(member)),
                     .type = type_of(member),
                     .offset = static_cast<uint32_t>(host::member_offset(member).value_or(0))});
    };
    add(host::referred_entry(*part, DW_AT_discr).value_or(*part));
    for (const auto& [variant, member] : variants_in(*part)) add(member);
    return own;
  }

  std::vector<Field> inherited;
  for (Dwarf_Die child : host::children_of(die)) {
    const int tag = dwarf_tag(&child);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_declaration(child)) continue;
    const Type type = member_type(child);
    if (const std::optional<uint64_t> position = bit_position(child, type)) {
      add_member(tag == DW_TAG_member ? own : inherited, plain_name(child), type, *position,
                 static_cast<uint32_t>(host::number_attribute(child, DW_AT_bit_size).value_or(0)));
    } else if (const std::optional<uint32_t> slot = slot_of_virtual_base(child)) {
      for (Field field : type->fields()) {
        field.indirections.insert(field.indirections.begin(), {.slot = *slot});
        inherited.push_back(std::move(field));
      }
    }
  }
  // A member hides those of the bases, and a virtual base may be reached in several ways.
  std::vector<Field> all;
  for (Field& field : inherited) {
    const bool is_repeat =
        !field.indirections.empty() && std::ranges::count(all, field.name, &Field::name) > 0;
    if (!is_repeat && std::ranges::count(own, field.name, &Field::name) == 0) all.push_back(std::move(field));
  }
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

}  // namespace sonde::types
