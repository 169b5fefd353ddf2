#include "types/library_types.h"

#include <dwarf.h>

#include <array>

#include "base/text.h"
#include "host/binary/dwarf_entries.h"

namespace sonde::types {
namespace {

using enum Adapter::Role;
using enum Adapter::Extent;

// A struct fits a row if it has both the name and the members. A path is names joined by dots, of which a
// star is the first pointer at any depth: Rust often rearranges what lies around it.
struct Row {
  std::string_view name;
  Adapter::Role role;
  std::string_view data;
  std::string_view extent;
  Adapter::Extent extent_is = kLength;
};

// clang-format off
constexpr auto kRows = std::to_array<Row>({
    // libstdc++
    {"basic_string<char,*", kText, "_M_dataplus._M_p", "_M_string_length"},
    {"basic_string_view<char,*", kText, "_M_str", "_M_len"},
    {"vector<*", kSequence, "_M_impl._M_start", "_M_impl._M_finish", kEnd},
    {"span<*", kSequence, "_M_ptr", "_M_extent._M_extent_value"},
    {"span<*", kSequence, "_M_ptr", "", kFixed},
    {"unique_ptr<*", kOwner, "_M_t.*"},
    {"shared_ptr<*", kOwner, "_M_ptr"},
    // libc++
    {"basic_string_view<char,*", kText, "__data_", "__size_"},
    {"basic_string_view<char,*", kText, "__data", "__size"},
    {"vector<*", kSequence, "__begin_", "__end_", kEnd},
    {"span<*", kSequence, "__data_", "__size_"},
    {"span<*", kSequence, "__data", "__size"},
    {"span<*", kSequence, "__data_", "", kFixed},
    {"span<*", kSequence, "__data", "", kFixed},
    {"unique_ptr<*", kOwner, "__ptr_.*"},
    {"shared_ptr<*", kOwner, "__ptr_"},
    // Rust
    {"&str", kText, "data_ptr", "length"},
    {"&mut str", kText, "data_ptr", "length"},
    {"*Box<str*", kText, "data_ptr", "length"},
    {"String", kText, "vec.buf.*", "vec.len"},
    {"&[*", kSequence, "data_ptr", "length"},
    {"&mut [*", kSequence, "data_ptr", "length"},
    {"*Box<[*", kSequence, "data_ptr", "length"},
    {"Vec<*", kSequence, "buf.*", "len"},
});

// Go gives these any name, and says what they are by its own attribute.
constexpr unsigned kGoKind = 0x2900;
constexpr auto kGoRows = std::to_array<std::pair<uint64_t, Row>>({
    {23, {"*", kSequence, "array", "len"}},
    {24, {"*", kText, "str", "len"}},
    {25, {"runtime.iface", kInterface, "tab"}},
    {25, {"runtime.eface", kEmptyInterface, "_type"}},
});
// clang-format on

// Clang only declares std::string, which the library defines. Its layout is part of each library's ABI, and
// the namespace tells which that is.
Adapter standard_string(Dwarf_Die structure) {
  const std::string space = host::enclosing_name(structure);
  if (space == "__cxx11") return {.role = kText, .data = 0, .extent = 8, .size = 32};
  if (space == "__1" || space == "__ndk1") return {.role = kTaggedText, .data = 16, .extent = 8, .size = 24};
  return {};
}

struct Member {
  Dwarf_Die entry;
  uint32_t offset = 0;
};

bool is_pointer(Dwarf_Die owner) {
  std::optional<Dwarf_Die> type = host::bare_type(owner);
  return type && dwarf_tag(&*type) == DW_TAG_pointer_type;
}

// A deleter that is a function is no candidate for the star.
bool points_to_data(Dwarf_Die owner) {
  std::optional<Dwarf_Die> target =
      is_pointer(owner) ? host::bare_type(*host::bare_type(owner)) : std::nullopt;
  return is_pointer(owner) && (!target || dwarf_tag(&*target) != DW_TAG_subroutine_type);
}

std::optional<Member> find_member(Dwarf_Die structure, std::string_view name, int depth) {
  if (depth > host::kMaxTypeDepth) return std::nullopt;
  for (Dwarf_Die child : host::children_of(structure)) {
    const int tag = dwarf_tag(&child);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || host::has_attribute(child, DW_AT_declaration))
      continue;
    const auto offset = static_cast<uint32_t>(host::member_offset(child).value_or(0));
    const std::string_view own = host::text_attribute(child, DW_AT_name);
    if (name == "*" ? points_to_data(child) : own == name) return Member{child, offset};
    const std::optional<Dwarf_Die> inner = name == "*" || own.empty() ? host::bare_type(child) : std::nullopt;
    if (std::optional<Member> found = inner ? find_member(*inner, name, depth + 1) : std::nullopt)
      return Member{found->entry, offset + found->offset};
  }
  return std::nullopt;
}

std::optional<Member> follow(Dwarf_Die structure, std::string_view path) {
  std::optional<Member> member;
  for (const std::string_view name : split(path, '.')) {
    if (member && name == "*" && points_to_data(member->entry)) break;
    const std::optional<Dwarf_Die> outer = member ? host::bare_type(member->entry) : structure;
    const std::optional<Member> inner = outer ? find_member(*outer, name, 0) : std::nullopt;
    if (!inner) return std::nullopt;
    member = {inner->entry, inner->offset + (member ? member->offset : 0)};
  }
  return member;
}

std::optional<Dwarf_Die> first_child(Dwarf_Die structure, int tag) {
  for (Dwarf_Die child : host::children_of(structure)) {
    if (dwarf_tag(&child) == tag) return child;
  }
  return std::nullopt;
}

std::optional<Adapter> fit(const Row& row, Dwarf_Die structure,
                           const std::function<Type(Dwarf_Die)>& type_of) {
  const std::optional<Member> data = follow(structure, row.data);
  if (!data || !is_pointer(data->entry)) return std::nullopt;
  Adapter adapter{.role = row.role, .data = data->offset, .extent_is = row.extent_is};
  if (row.extent_is == kFixed) {
    const std::optional<Dwarf_Die> count = first_child(structure, DW_TAG_template_value_parameter);
    const uint64_t value = count ? host::number_attribute(*count, DW_AT_const_value).value_or(~0U) : ~0U;
    if (value >= UINT32_MAX) return std::nullopt;
    adapter.extent = value;
  } else if (!row.extent.empty()) {
    const std::optional<Member> extent = follow(structure, row.extent);
    if (!extent) return std::nullopt;
    adapter.extent = extent->offset;
  }
  if (row.role != kSequence && row.role != kOwner) return adapter;

  // The pointer of a Rust Vec is to bytes.
  const std::optional<Dwarf_Die> parameter =
      row.name == "Vec<*" ? first_child(structure, DW_TAG_template_type_parameter) : std::nullopt;
  adapter.element = type_of(parameter.value_or(*host::bare_type(data->entry)));
  return adapter;
}

}  // namespace

Adapter adapter_for(Dwarf_Die structure, const std::function<Type(Dwarf_Die)>& type_of) {
  const std::string_view name = host::text_attribute(structure, DW_AT_name);
  const std::optional<uint64_t> go_kind = host::number_attribute(structure, kGoKind);
  for (const auto& [kind, row] : kGoRows) {
    if (go_kind == kind && wildcard_match(row.name, name))
      return fit(row, structure, type_of).value_or(Adapter{});
  }
  for (const Row& row : kRows) {
    if (!wildcard_match(row.name, name)) continue;
    if (const std::optional<Adapter> adapter = fit(row, structure, type_of)) return *adapter;
  }
  return name.starts_with("basic_string<char,") ? standard_string(structure) : Adapter{};
}

}  // namespace sonde::types
