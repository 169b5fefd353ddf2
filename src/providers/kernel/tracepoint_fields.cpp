#include "providers/kernel/tracepoint_fields.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"

namespace sonde::providers {
namespace {

using Field = host::TracepointFormat::Field;
using types::Type;

// A declared type without its qualifiers: "const char *const *" is "char" with two stars.
struct Declared {
  std::string base;
  size_t stars = 0;
};

Declared parse_declared(std::string text) {
  Declared declared{.stars = static_cast<size_t>(std::ranges::count(text, '*'))};
  std::ranges::replace(text, '*', ' ');
  for (const std::string_view word : split(text, ' ')) {
    if (word == "const" || word == "volatile" || word == "restrict" || word == "__user" ||
        word == "__iomem" || word == "__rcu")
      continue;
    if (word.starts_with("__attribute__")) break;
    declared.base += fmt::format("{}{}", declared.base.empty() ? "" : " ", word);
  }
  return declared;
}

// The types that need no look-up; null for all others.
Type plain_type(std::string_view name, const Environment& env) {
  struct Integers {
    uint32_t size;
    bool is_signed;
    std::string_view names;
  };
  // The kernel's char is unsigned.
  constexpr std::array<Integers, 8> kIntegers{{
      {1, false, "char,unsigned char,u8,__u8,uint8_t,bool"},
      {1, true, "signed char,s8,__s8,int8_t"},
      {2, false, "unsigned short,u16,__u16,uint16_t,__be16,__le16,umode_t"},
      {2, true, "short,s16,__s16,int16_t"},
      {4, false, "unsigned,unsigned int,u32,__u32,uint32_t,__be32,__le32,uid_t,gid_t"},
      {4, true, "int,s32,__s32,int32_t,pid_t"},
      {8, false, "unsigned long,unsigned long long,u64,__u64,uint64_t,__be64,__le64,size_t"},
      {8, true, "long,long long,s64,__s64,int64_t,ssize_t,loff_t"},
  }};
  if (name == "void") return env.catalog.table().void_type();
  for (const Integers& row : kIntegers) {
    if (std::ranges::count(split(row.names, ','), name) != 0) return env.integer(row.size, row.is_signed);
  }
  return nullptr;
}

// Null if it is not known.
Type declared_type(const Declared& declared, types::Space space, const Environment& env) {
  Type type = plain_type(declared.base, env);
  if (type == nullptr) type = env.catalog.find_type(declared.base, {});
  if (type == nullptr && declared.stars > 0) type = env.catalog.table().void_type();
  for (size_t i = 0; i < declared.stars; ++i) type = env.catalog.table().pointer(type, space);
  return type;
}

Type array_type(const Field& field, const Declared& declared, const Environment& env) {
  const bool is_inline = field.storage == Field::Storage::kInline;
  Type element = declared_type(declared, types::Space::kUnknown, env);
  // A CPU mask is dynamic without being declared as an array.
  const bool fits = element != nullptr && element->size != 0 &&
                    (is_inline ? field.size % element->size == 0 : element->is_scalar());
  if (!fits) element = env.integer(1, false);
  const bool is_text = declared.stars == 0 && (declared.base == "char" || declared.base == "signed char");
  return env.catalog.table().array(element, is_inline ? field.size / element->size : 0, is_text);
}

Type field_type(const Field& field, bool is_syscall, const Environment& env) {
  const Declared declared = parse_declared(field.type);
  if (field.is_array) return array_type(field, declared, env);
  if (declared.stars > 0)
    return declared_type(declared, is_syscall ? types::Space::kUser : types::Space::kUnknown, env);
  const bool is_word = std::has_single_bit(field.size) && field.size <= sizeof(uint64_t);
  if (declared.base == "bool" && field.size == 1) return env.catalog.table().boolean();
  const bool has_tag = declared.base.starts_with("struct ") || declared.base.starts_with("union ") ||
                       declared.base.starts_with("enum ");
  if (is_word && !has_tag) return env.integer(field.size, field.is_signed);
  const Type named = declared_type(declared, types::Space::kUnknown, env);
  if (named != nullptr && named->size == field.size) return named;
  return is_word ? env.integer(field.size, field.is_signed)
                 : env.catalog.table().array(env.integer(1, false), field.size);
}

}  // namespace

Argument field_argument(const Field& field, bool is_syscall, const Environment& env) {
  Place place{.offset = field.offset, .size = field.size, .is_signed = field.is_signed && !field.is_array};
  if (field.storage == Field::Storage::kDataLoc) place.kind = Place::Kind::kDataLoc;
  if (field.storage == Field::Storage::kRelLoc) place.kind = Place::Kind::kRelLoc;
  return {.name = field.name, .type = field_type(field, is_syscall, env), .place = place};
}

std::string field_declaration(const Field& field) {
  if (field.storage != Field::Storage::kInline) {
    return fmt::format("{} {}[] {}", field.storage == Field::Storage::kDataLoc ? "__data_loc" : "__rel_loc",
                       field.type, field.name);
  }
  if (!field.is_array) return fmt::format("{} {}", field.type, field.name);
  return fmt::format("{} {}[{}]", field.type, field.name,
                     field.count == 0 ? "" : std::to_string(field.count));
}

}  // namespace sonde::providers
