#include "providers/user/user_arguments.h"

#include <dwarf.h>

#include <algorithm>

#include "host/binary/clones.h"
#include "host/binary/dwarf_entries.h"
#include "providers/user/calling_convention.h"
#include "providers/user/dwarf_location.h"

namespace sonde::providers {
namespace {

std::string spell_dwarf_type(Dwarf_Die owner, int depth) {
  std::optional<Dwarf_Die> type = host::referred_entry(owner, DW_AT_type);
  if (!type || depth > host::kMaxTypeDepth) return "void";
  std::string name(host::text_attribute(*type, DW_AT_name));
  const auto inner = [&] { return spell_dwarf_type(*type, depth + 1); };
  switch (dwarf_tag(&*type)) {
    case DW_TAG_pointer_type:
      return inner() + "*";
    case DW_TAG_reference_type:
      return inner() + "&";
    case DW_TAG_rvalue_reference_type:
      return inner() + "&&";
    case DW_TAG_const_type: {
      const std::string target = inner();
      return target.ends_with('*') ? target + " const" : "const " + target;
    }
    case DW_TAG_array_type:
      return inner() + "[]";
    case DW_TAG_subroutine_type:
      return inner() + " ()";
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
      return "struct " + name;
    case DW_TAG_union_type:
      return "union " + name;
    case DW_TAG_enumeration_type:
      return "enum " + name;
    default:
      return name.empty() ? inner() : name;
  }
}

std::optional<Dwarf_Die> function_entry(Dwarf* dwarf, uint64_t address) {
  if (dwarf == nullptr) return std::nullopt;
  struct Search {
    uint64_t address;
    std::optional<Dwarf_Die> found;
  } search{.address = address};
  const auto visit = [](Dwarf_Die* function, void* state) -> int {
    auto& self = *static_cast<Search*>(state);
    if (dwarf_haspc(function, self.address) != 1) return DWARF_CB_OK;
    self.found = *function;
    return DWARF_CB_ABORT;
  };
  // Clang writes no index of addresses.
  if (Dwarf_Die unit; dwarf_addrdie(dwarf, address, &unit) != nullptr)
    dwarf_getfuncs(&unit, visit, &search, 0);
  if (search.found) return search.found;
  for (host::CompileUnit& unit : host::units_of(dwarf)) {
    if (!search.found && dwarf_haspc(&unit.lines, address) == 1)
      dwarf_getfuncs(&unit.entries, visit, &search, 0);
  }
  return search.found;
}

std::vector<Dwarf_Die> parameters_of(Dwarf_Die function) {
  std::vector<Dwarf_Die> parameters = host::children_of(function);
  std::erase_if(parameters, [](Dwarf_Die& child) { return dwarf_tag(&child) != DW_TAG_formal_parameter; });
  return parameters;
}

// A copy of an inline function may list its parameters in any order, or not at all.
Dwarf_Die declaration_of(Dwarf_Die function) {
  return host::referred_entry(function, DW_AT_abstract_origin).value_or(function);
}

// Go does not, nor do the copies of a function that a compiler specialises.
bool follows_abi(Dwarf_Die function, const Match& match, const host::Binary& binary) {
  const std::string& name = match.site.symbol;
  return !binary.is_go && host::number_attribute(function, DW_AT_calling_convention) != DW_CC_nocall &&
         !host::may_have_moved_arguments(name);
}

std::optional<Place> stated_place(Dwarf_Die function, const Argument& argument, const Match& match) {
  for (const Dwarf_Die& parameter : parameters_of(function)) {
    if (host::text_attribute(parameter, DW_AT_name) != argument.name) continue;
    if (match.site.symbol_offset != 0)
      return place_inside(parameter, function, match.binary, match.site.address);
    return argument.type->is_scalar() ? register_at_entry(parameter, match.site.address) : std::nullopt;
  }
  return std::nullopt;
}

// What the debug information says goes before the ABI, which holds only at a function's entry.
void correct_place(Dwarf_Die function, const Match& match, const host::Binary& binary, Argument& argument) {
  if (argument.type->is(types::Kind::kUnknown)) return;
  // A 32-bit binary numbers its registers otherwise.
  if (const std::optional<Place> place =
          binary.is_32_bit ? std::nullopt : stated_place(function, argument, match)) {
    argument.place = *place;
    argument.place.size = argument.type->size;
    argument.place.is_signed = argument.type->is_signed;
  } else if (match.site.symbol_offset != 0 || !follows_abi(function, match, binary)) {
    argument.place.kind = Place::Kind::kUnavailable;
    argument.why_unavailable =
        "the debug information puts it neither in one register nor in memory at this instruction";
  }
}

}  // namespace

std::optional<std::vector<Argument>> user_arguments(const Match& match, const host::Binary& binary,
                                                    const Environment& env) {
  const std::optional<types::Function> prototype =
      env.catalog.user_function(match.binary, match.site.address);
  const std::optional<Dwarf_Die> function = function_entry(env.host.dwarf(match.binary), match.site.address);
  if (!prototype || !function) return std::nullopt;
  const std::vector<Dwarf_Die> declared = parameters_of(declaration_of(*function));
  if (declared.size() != prototype->parameters.size()) return std::nullopt;

  CallingConvention convention(*function, binary.is_32_bit);
  std::vector<Argument> arguments;
  for (const auto& [name, type] : prototype->parameters) {
    Argument argument = convention.next(declared[arguments.size()], type);
    argument.name = name.empty() ? fmt::format("arg{}", arguments.size()) : name;
    correct_place(*function, match, binary, argument);
    if (type->is(types::Kind::kPointer))
      argument.type = env.catalog.table().pointer(type->element, types::Space::kUser);
    arguments.push_back(std::move(argument));
  }
  return arguments;
}

std::vector<std::string> spell_user_parameters(const Match& match, const Environment& env) {
  std::vector<std::string> lines;
  const std::optional<Dwarf_Die> function = function_entry(env.host.dwarf(match.binary), match.site.address);
  if (!function) return lines;
  for (const Dwarf_Die& parameter : parameters_of(declaration_of(*function))) {
    lines.push_back(
        fmt::format("{} {}", spell_dwarf_type(parameter, 0), host::text_attribute(parameter, DW_AT_name)));
  }
  return lines;
}

}  // namespace sonde::providers
