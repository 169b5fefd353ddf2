#include "types/c_names.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace sonde::types {
namespace {

struct Alias {
  std::string_view name;
  uint8_t bytes;
  bool is_signed;
};

constexpr auto kFixedAliases = std::to_array<Alias>({
    {"size_t", 8, false},
    {"ssize_t", 8, true},
    {"uintptr_t", 8, false},
    {"intptr_t", 8, true},
    {"ptrdiff_t", 8, true},
});
constexpr auto kKernelAliases = std::to_array<Alias>({
    {"pid_t", 4, true},
    {"uid_t", 4, false},
    {"gid_t", 4, false},
    {"off_t", 8, true},
    {"loff_t", 8, true},
    {"dev_t", 4, false},
    {"ino_t", 8, false},
    {"umode_t", 2, false},
    {"sector_t", 8, false},
    {"gfp_t", 4, false},
    {"clockid_t", 4, true},
    {"key_t", 4, true},
    {"ktime_t", 8, true},
});

// Families of names that have a width in bits between a prefix and a suffix.
struct Family {
  std::string_view prefix;
  std::string_view suffix;
  bool is_signed;
};
constexpr auto kFamilies = std::to_array<Family>({
    {"u", "", false},
    {"s", "", true},
    {"__u", "", false},
    {"__s", "", true},
    {"__be", "", false},
    {"__le", "", false},
    {"uint", "_t", false},
    {"int", "_t", true},
    {"uint", "", false},
    {"int", "", true},
});
constexpr std::array<std::string_view, 4> kWidths = {"8", "16", "32", "64"};

Type find_alias(TypeTable& table, std::span<const Alias> aliases, std::string_view name) {
  const auto alias = std::ranges::find(aliases, name, &Alias::name);
  return alias == aliases.end() ? nullptr : table.integer(alias->bytes, alias->is_signed);
}

Type sized_integer(TypeTable& table, std::string_view name) {
  for (const Family& family : kFamilies) {
    if (!name.starts_with(family.prefix) || !name.ends_with(family.suffix)) continue;
    std::string_view width = name.substr(family.prefix.size());
    width = width.substr(0, width.size() - family.suffix.size());
    for (size_t i = 0; i < kWidths.size(); ++i) {
      if (width == kWidths[i]) return table.integer(1U << i, family.is_signed);
    }
  }
  return nullptr;
}

// C takes the words of "long unsigned int" in any order.
Type keyword_integer(TypeTable& table, std::string_view words) {
  if (words.empty()) return nullptr;
  uint32_t bytes = 4;
  bool is_signed = true;
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    words.remove_prefix(std::min(word.size() + 1, words.size()));
    if (word == "char") {
      bytes = 1;
    } else if (word == "short") {
      bytes = 2;
    } else if (word == "long") {
      bytes = 8;
    } else if (word == "unsigned") {
      is_signed = false;
    } else if (word != "signed" && word != "int") {
      return nullptr;
    }
  }
  return table.integer(bytes, is_signed);
}

}  // namespace

Type fixed_c_type(TypeTable& table, std::string_view name) {
  if (name == "void") return table.void_type();
  if (name == "bool" || name == "_Bool") return table.boolean();
  if (const Type type = keyword_integer(table, name)) return type;
  if (const Type type = sized_integer(table, name)) return type;
  return find_alias(table, kFixedAliases, name);
}

Type common_kernel_typedef(TypeTable& table, std::string_view name) {
  return find_alias(table, kKernelAliases, name);
}

std::vector<std::string> built_in_c_names() {
  std::vector<std::string> names = {"void", "bool", "char", "short", "int", "long", "unsigned"};
  for (const Alias& alias : kFixedAliases) names.emplace_back(alias.name);
  for (const Alias& alias : kKernelAliases) names.emplace_back(alias.name);
  for (const Family& family : kFamilies) {
    for (const std::string_view width : kWidths)
      names.emplace_back(family.prefix).append(width).append(family.suffix);
  }
  return names;
}

Type c_number(TypeTable& table, uint32_t bytes, bool is_signed) {
  if (bytes <= 8 && std::has_single_bit(bytes)) return table.integer(bytes, is_signed);
  return bytes == 0 ? table.void_type() : table.array(table.integer(1, false), bytes);
}

void add_member(std::vector<Field>& fields, std::string_view name, Type type, uint64_t bit_position,
                uint32_t bit_count) {
  const auto offset = static_cast<uint32_t>(bit_position / 8);
  if (name.empty()) {
    for (const Field& inner : type->fields()) {
      Field& added = fields.emplace_back(inner);
      (added.indirections.empty() ? added.offset : added.indirections.front().offset) += offset;
    }
    return;
  }
  // A bitfield of a 128-bit integer is more than a script can hold.
  if (bit_count != 0 && !type->is_integer()) return;
  fields.push_back({.name = std::string(name),
                    .type = type,
                    .offset = offset,
                    .bit_offset = static_cast<uint8_t>(bit_position % 8),
                    .bit_count = static_cast<uint8_t>(bit_count)});
}

}  // namespace sonde::types
