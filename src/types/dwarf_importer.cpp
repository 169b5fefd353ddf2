#include "types/dwarf_importer.h"

#include <dwarf.h>

#include <algorithm>

#include "host/binary/dwarf_entries.h"
#include "types/c_names.h"

namespace sonde::types {
namespace {

constexpr int kDeepestScope = 32;

// With split debug information, the unit is in a .dwo file, and only its skeleton has the addresses.
template <typename Visit>
void each_unit(Dwarf* dwarf, Visit visit) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  Dwarf_Die split;
  uint8_t kind = 0;
  while (dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, &kind, &die, &split) == 0) {
    visit(kind == DW_UT_skeleton && split.addr != nullptr ? split : die, die);
  }
}

// The type of `owner` without its typedefs and qualifiers.
std::optional<Dwarf_Die> bare_type_of(Dwarf_Die owner) {
  std::optional<Dwarf_Die> type = host::referred_entry(owner, DW_AT_type);
  return type && dwarf_peel_type(&*type, &*type) == 0 ? type : std::nullopt;
}

std::string_view plain_name(Dwarf_Die die) {
  const char* name = dwarf_diename(&die);
  return name == nullptr ? "" : name;
}

// The name is empty if the entry is not a type that a script can name.
std::string type_name(Dwarf_Die die, std::string_view alias = {}) {
  const std::string name(plain_name(die));
  if (name.empty()) return std::string(alias);
  switch (dwarf_tag(&die)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return "struct " + name;
    case DW_TAG_union_type:
      return "union " + name;
    case DW_TAG_enumeration_type:
      return "enum " + name;
    case DW_TAG_typedef:
      return name;
    default:
      return "";
  }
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
  std::optional<uint64_t> bytes = host::number_attribute(member, DW_AT_data_member_location);
  Dwarf_Attribute attribute;
  if (!bytes && dwarf_attr(&member, DW_AT_data_member_location, &attribute) != nullptr) {
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1) return std::nullopt;
    bytes = ops->number;
  }
  const uint64_t start = bytes.value_or(0) * 8;
  // Before DWARF 4 a bitfield's place counts from the most significant bit of its storage.
  const std::optional<uint64_t> from_top = host::number_attribute(member, DW_AT_bit_offset);
  if (!from_top) return start;
  return start + (host::number_attribute(member, DW_AT_byte_size).value_or(type->size) * 8) - *from_top -
         host::number_attribute(member, DW_AT_bit_size).value_or(0);
}

}  // namespace

Type DwarfImporter::find_type(std::string_view name) {
  index_names();
  const auto found = types_.find(name);
  return found == types_.end() ? nullptr : import(found->second);
}

std::optional<Enumerator> DwarfImporter::find_enumerator(std::string_view name) {
  index_names();
  const auto found = enumerators_.find(name);
  return found == enumerators_.end() ? std::nullopt : enumerator_of(import(found->second), name);
}

void DwarfImporter::list_types(std::vector<std::string>& names) {
  index_names();
  for (const auto& entry : types_) names.push_back(entry.first);
}

void DwarfImporter::list_constants(std::vector<std::string>& names) {
  index_names();
  for (const auto& entry : enumerators_) names.push_back(entry.first);
}

void DwarfImporter::index_names() {
  if (std::exchange(has_names_, true)) return;
  // dwz moves what several binaries share into a file of its own.
  for (Dwarf* dwarf : {dwarf_, dwarf_getalt(dwarf_)})
    each_unit(dwarf, [this](Dwarf_Die unit, Dwarf_Die /*skeleton*/) { index_children(unit, 0); });
}

void DwarfImporter::index_children(Dwarf_Die parent, int depth) {
  for (Dwarf_Die die : host::children_of(parent)) {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_enumerator) enumerators_.try_emplace(std::string(plain_name(die)), parent);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_member || is_declaration(die)) continue;
    if (std::string name = type_name(die); !name.empty()) types_.try_emplace(std::move(name), die);
    if (depth < kDeepestScope) index_children(die, depth + 1);
  }
}

void DwarfImporter::add_ranges(Dwarf_Die ranged, Dwarf_Die die, CodeMap& code) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&ranged, at, &base, &start, &end)) > 0;) {
    if (start != 0 && start < end) code.try_emplace(start, Code{.end = end, .die = die});
  }
}

std::optional<Dwarf_Die> DwarfImporter::covering(const CodeMap& code, uint64_t address) {
  auto found = code.upper_bound(address);
  if (found == code.begin() || address >= (--found)->second.end) return std::nullopt;
  return found->second.die;
}

std::optional<Function> DwarfImporter::function_at(uint64_t address) {
  // Clang does not write .debug_aranges, so the ranges come from the units themselves.
  if (units_.empty())
    each_unit(dwarf_, [this](Dwarf_Die unit, Dwarf_Die skeleton) { add_ranges(skeleton, unit, units_); });
  std::optional<Dwarf_Die> unit = covering(units_, address);
  if (!unit) return std::nullopt;
  const auto [code, is_new] = functions_.try_emplace(unit->addr);
  const auto add = [](Dwarf_Die* die, void* map) -> int {
    add_ranges(*die, *die, *static_cast<CodeMap*>(map));
    return DWARF_CB_OK;
  };
  if (is_new) dwarf_getfuncs(&*unit, add, &code->second, 0);
  const std::optional<Dwarf_Die> instance = covering(code->second, address);
  if (!instance) return std::nullopt;

  // An instance of an inline function may list its parameters in any order, or not at all.
  const Dwarf_Die die = host::referred_entry(*instance, DW_AT_abstract_origin).value_or(*instance);
  Function function{.result = parameter_type(die)};
  for (Dwarf_Die child : host::children_of(die)) {
    if (dwarf_tag(&child) != DW_TAG_formal_parameter) continue;
    function.parameters.push_back({.name = std::string(plain_name(child)), .type = parameter_type(child)});
  }
  return function;
}

Type DwarfImporter::parameter_type(Dwarf_Die owner) {
  const std::optional<Dwarf_Die> bare = bare_type_of(owner);
  const uint64_t encoding = bare ? host::number_attribute(*bare, DW_AT_encoding).value_or(0) : 0;
  return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? table_.unknown() : type_of(owner);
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
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return table_.pointer(type_of(die));
    case DW_TAG_ptr_to_member_type:
    case DW_TAG_unspecified_type:
      return table_.pointer(table_.void_type());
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
  return c_number(table_, size_of(die), is_signed_encoding(die));
}

Type DwarfImporter::array(Dwarf_Die die) {
  const std::optional<Dwarf_Die> element = bare_type_of(die);
  bool is_text = element && (plain_name(*element) == "char" || plain_name(*element) == "signed char");
  Type type = type_of(die);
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
                .is_signed = is_signed_encoding(bare_type_of(die).value_or(die)),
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
  Type& known = named_[{info.name, info.size, host::number_attribute(die, DW_AT_decl_line).value_or(0)}];
  if (known == nullptr) known = table_.define(std::move(info));
  return known;
}

Type DwarfImporter::structure(Dwarf_Die die, std::string_view alias) {
  TypeInfo info{.kind = Kind::kStruct,
                .size = size_of(die),
                .origin = Origin::kDebugInfo,
                .name = type_name(die, alias),
                .is_complete = !is_declaration(die)};
  if (info.is_complete) {
    info.load_fields = [this, die] { return members(die); };
  } else if (const Type defined = plain_name(die).empty() ? nullptr : find_type(info.name)) {
    return defined;
  }
  return define_once(die, std::move(info));
}

std::vector<Field> DwarfImporter::members(Dwarf_Die die) {
  std::vector<Field> inherited;
  std::vector<Field> own;
  for (Dwarf_Die child : host::children_of(die)) {
    const int tag = dwarf_tag(&child);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_declaration(child)) continue;
    const Type type = type_of(child);
    if (const std::optional<uint64_t> position = bit_position(child, type)) {
      add_member(tag == DW_TAG_member ? own : inherited, plain_name(child), type, *position,
                 static_cast<uint32_t>(host::number_attribute(child, DW_AT_bit_size).value_or(0)));
    }
  }
  std::erase_if(inherited,
                [&](const Field& field) { return std::ranges::count(own, field.name, &Field::name) > 0; });
  inherited.insert(inherited.end(), own.begin(), own.end());
  return inherited;
}

}  // namespace sonde::types
